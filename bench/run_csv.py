"""Scores 1,000,000 rows from a CSV file to a CSV file, beside polars with NumPy.

modelkeep is timed as the whole command: starting, loading the model, and writing to a file that the shell
has opened. The peer runs in this process, which has already imported polars and holds the coefficients. It
reads the whole table with `read_csv`, multiplies in NumPy and calls `write_csv`; a second peer streams the
same arithmetic as a polars expression. Nothing is synced. The last rows give the least that the
reading could cost (csv_floor.cpp), and the command's peak memory.
"""

import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import modelkeep
import numpy as np
import polars as pl
from harness import BUILD, THREADS, duration, output_of, race, report, timed
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

ROWS = 1_000_000
NUMBERS = [f"x{index}" for index in range(10)]
CATEGORIES = {
    "city": ["Aberdeen", "Bergen", "Cork", "Gdansk", "La Coruna", "Porto, old town", "Riga", "Turku"],
    "plan": ["basic", "free", "plus"],
}


@dataclass
class Job:
    title: str
    table: Path
    model: Path
    with_numpy: Callable[[pl.DataFrame], pl.DataFrame]
    answer: pl.Expr
    ids: tuple[str, ...] = ()


def weighted_sum(columns: list[str], weights: np.ndarray, intercept: float) -> pl.Expr:
    return pl.sum_horizontal(pl.col(name) * w for name, w in zip(columns, weights, strict=True)) + intercept


def saved(estimator: object, sample: pl.DataFrame, path: Path) -> Path:
    modelkeep.save(modelkeep.from_sklearn(estimator, sample=sample), path)
    return path


def write_tables(folder: Path) -> None:
    random = np.random.default_rng(0)
    numbers = pl.DataFrame(random.normal(size=(ROWS, len(NUMBERS))), schema=NUMBERS)
    numbers.write_csv(folder / "long.csv")
    numbers.write_csv(folder / "short.csv", float_precision=4)
    texts = {
        name: pl.Series(values).gather(random.integers(len(values), size=ROWS))
        for name, values in CATEGORIES.items()
    }
    ids = pl.format("customer-{}", pl.int_range(ROWS)).alias("id")
    numbers.select(ids, *NUMBERS[:4]).with_columns(**texts).write_csv(folder / "text.csv", float_precision=4)


def number_jobs(folder: Path) -> list[Job]:
    sample = pl.read_csv(folder / "long.csv", n_rows=2000)
    rows = sample.to_numpy()
    linear = LinearRegression().fit(sample, rows @ np.arange(len(NUMBERS)) + rows[:, 0] ** 2)
    classifier = LogisticRegression().fit(sample, rows[:, :3].argmax(axis=1))
    scores = [
        weighted_sum(NUMBERS, *line) for line in zip(classifier.coef_, classifier.intercept_, strict=True)
    ]
    best = (
        pl.when((scores[0] >= scores[1]) & (scores[0] >= scores[2]))
        .then(0)
        .when(scores[1] >= scores[2])
        .then(1)
        .otherwise(2)
    )

    def predict(table: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame({"prediction": table.to_numpy() @ linear.coef_ + linear.intercept_})

    def classify(table: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame(
            {"prediction": (table.to_numpy() @ classifier.coef_.T + classifier.intercept_).argmax(axis=1)}
        )

    models = [
        (
            "Linear model",
            saved(linear, sample, folder / "linear.safetensors"),
            predict,
            weighted_sum(NUMBERS, linear.coef_, linear.intercept_),
        ),
        ("Classifier", saved(classifier, sample, folder / "classifier.safetensors"), classify, best),
    ]
    tables = {
        "10 numbers of 17 digits": folder / "long.csv",
        "10 numbers of 4 decimals": folder / "short.csv",
    }
    return [
        Job(f"{name}, {cells}", table, *rest) for name, *rest in models for cells, table in tables.items()
    ]


def text_job(folder: Path) -> Job:
    sample = pl.read_csv(folder / "text.csv", n_rows=2000).drop("id")
    encoder = make_column_transformer(
        (OneHotEncoder(sparse_output=False), list(CATEGORIES)), remainder="passthrough"
    )
    target = np.random.default_rng(1).normal(size=len(sample))
    pipeline = make_pipeline(encoder, LinearRegression()).fit(sample, target)
    weights, intercept = list(pipeline[-1].coef_), pipeline[-1].intercept_
    effects = pl.sum_horizontal(
        pl.col(name).replace_strict({value: weights.pop(0) for value in values}, return_dtype=pl.Float64)
        for name, values in CATEGORIES.items()
    )
    slopes = np.array(weights)

    def predict(table: pl.DataFrame) -> pl.DataFrame:
        sums = table.select(NUMBERS[:4]).to_numpy() @ slopes + table.select(effects).to_numpy()[:, 0]
        return table.select("id", prediction=sums + intercept)

    model = saved(pipeline, sample, folder / "pipeline.safetensors")
    answer = effects + weighted_sum(NUMBERS[:4], slopes, intercept)
    return Job(
        "Pipeline, 4 numbers, 2 categories and an id", folder / "text.csv", model, predict, answer, ("id",)
    )


def command_of(job: Job) -> list[str | Path]:
    return [BUILD / "modelkeep", "predict", job.model, job.table, *(["--id", *job.ids] if job.ids else [])]


def compare(job: Job, folder: Path, rounds: int) -> None:
    def ours(out: Path) -> None:
        with out.open("wb") as file:
            subprocess.run(command_of(job), stdout=file, check=True)

    writers: dict[str, Callable[[Path], object]] = {
        "modelkeep": ours,
        "polars with NumPy": lambda out: job.with_numpy(pl.read_csv(job.table)).write_csv(out),
        "polars, streaming": lambda out: (
            pl.scan_csv(job.table).select(*job.ids, prediction=job.answer).sink_csv(out)
        ),
    }
    outputs = {name: folder / f"answers{index}.csv" for index, name in enumerate(writers)}

    def contender(name: str) -> Callable[[], float]:
        def onto_new_file() -> float:
            outputs[name].unlink(missing_ok=True)
            return timed(lambda: writers[name](outputs[name]))()

        return onto_new_file

    seconds = race({name: contender(name) for name in writers}, rounds)
    own, *others = (pl.read_csv(path) for path in outputs.values())
    for other in others:
        np.testing.assert_allclose(own[:, -1], other[:, -1], rtol=1e-9, atol=1e-12)
        if len(own) != ROWS or not own[:, :-1].equals(other[:, :-1]):
            raise SystemExit(f"{job.title}: the rows differ")
    report(job.title, seconds, list(writers)[1:])


def peak_memory(job: Job) -> int:
    """Read while the command is held up by a full pipe, just short of its end."""
    size = len(subprocess.run(command_of(job), stdout=subprocess.PIPE, check=True).stdout)
    with subprocess.Popen(command_of(job), stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        process.stdout.read(size - (256 << 10))
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.stdout.read()
    return int(status.split("VmHWM:")[1].split()[0]) << 10


def report_floor(table: Path) -> None:
    runs = [output_of(BUILD / "bench_csv_floor", table, THREADS).split() for _ in range(5)]
    for work, seconds in zip(
        ("only read", "read and parsed"), np.median(np.array(runs, dtype=float), axis=0), strict=True
    ):
        print(f"| {table.name}, {work} | {duration(seconds)} | | | |")


def main(folder: Path, rounds: int = 5) -> None:
    if not (folder / "text.csv").exists():
        write_tables(folder)
        os.sync()
    jobs = [*number_jobs(folder), text_job(folder)]
    for job in jobs:
        compare(job, folder, rounds)
    for name in ("long.csv", "short.csv"):
        report_floor(folder / name)
    print(f"| Peak memory | {max(map(peak_memory, (jobs[0], jobs[-1]))) / (1 << 20):.1f} MiB | | | |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
        main(Path(scratch))
