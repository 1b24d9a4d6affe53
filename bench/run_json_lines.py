"""predict --jsonl: round trips from Node to a child process, and a file beside polars and NumPy."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import modelkeep
import numpy as np
import polars as pl
from harness import BUILD, ROOT, duration, output_of, race, report, timed
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

ROWS = 500_000
NUMBERS = [f"x{i}" for i in range(8)]
PLANS = ["basic", "family", "pro", "student"]
OPTIONS = ["--id", "id", "--method", "predict_proba"]


def customers(count: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    numbers = {name: random.normal(50, 20, count).round(3) for name in NUMBERS}
    return pl.DataFrame({"id": np.arange(count), "plan": random.choice(PLANS, count), **numbers})


def fitted() -> tuple[Pipeline, modelkeep.Model]:
    rows = customers(1000).drop("id").to_pandas()
    prepare = make_column_transformer((OneHotEncoder(), ["plan"]), (StandardScaler(), NUMBERS))
    source = make_pipeline(prepare, LogisticRegression()).fit(
        rows, rows["x0"] + 9 * (rows["plan"] == "pro") > rows["x1"]
    )
    return source, modelkeep.from_sklearn(source, sample=rows)


def with_polars(source: Pipeline, rows: Path, answers: Path) -> None:
    """The pipeline written out by hand, which is far quicker than calling scikit-learn."""
    scaler, linear = source[0].named_transformers_["standardscaler"], source[1]
    weights = linear.coef_[0, len(PLANS) :] / scaler.scale_
    frame = pl.read_ndjson(rows)
    plans = frame["plan"].cast(pl.Enum(PLANS)).to_physical().to_numpy()
    scores = frame.select(NUMBERS).to_numpy() @ weights + linear.coef_[0][plans]
    chance = 1 / (1 + np.exp(weights @ scaler.mean_ - linear.intercept_[0] - scores))
    pl.DataFrame({"id": frame["id"], "proba_false": 1 - chance, "proba_true": chance}).write_ndjson(answers)


def score_file(source: Pipeline, model: Path, folder: Path) -> None:
    rows, ours, theirs = (folder / f"{name}.jsonl" for name in ("rows", "ours", "theirs"))
    customers(ROWS).write_ndjson(rows)

    def with_command() -> None:
        # Like the peer, it does not wait for the disk, as -o would.
        with ours.open("wb") as output:
            subprocess.run([BUILD / "modelkeep", "predict", model, rows, *OPTIONS], stdout=output, check=True)

    seconds = race(
        {
            "modelkeep": timed(with_command),
            "polars and NumPy": timed(lambda: with_polars(source, rows, theirs)),
        }
    )
    np.testing.assert_allclose(pl.read_ndjson(ours).to_numpy(), pl.read_ndjson(theirs).to_numpy(), atol=1e-12)
    report(f"{ROWS:,} lines, {rows.stat().st_size / 1e6:.0f} MB", seconds, ["polars and NumPy"])


def round_trips(source: Pipeline, model: Path, folder: Path) -> None:
    rows = customers(100)
    rows.write_ndjson(folder / "requests.jsonl")
    os.environ["PATH"] = f"{BUILD}{os.pathsep}{os.environ['PATH']}"

    def from_node() -> float:
        printed = output_of(
            "node", ROOT / "examples/serve_from_node.mjs", model, folder / "requests.jsonl", *OPTIONS
        )
        answers = pl.read_ndjson("\n".join(printed.splitlines()[:100]).encode()).drop("id").to_numpy()
        np.testing.assert_allclose(answers, source.predict_proba(rows.drop("id").to_pandas()), atol=1e-12)
        median = re.search(r"median round trip: (\S+) ms", printed)
        return float(median[1]) / 1000 if median else sys.exit("the example printed no time")

    print(f"| A round trip from Node | {duration(race({'modelkeep': from_node}, 3)['modelkeep'])} | | | |")


def main() -> None:
    source, model = fitted()
    with tempfile.TemporaryDirectory() as name:
        path = Path(name) / "model.safetensors"
        modelkeep.save(model, path, durable=False)
        score_file(source, path, Path(name))
        round_trips(source, path, Path(name))


if __name__ == "__main__":
    main()
