"""CatBoost's frozen files, from Python and from the command. The C++ tests replay all their answers."""

import json
from pathlib import Path

import modelkeep
import numpy as np
import pandas as pd
import polars
import pytest

FOLDER = Path(__file__).resolve().parents[1] / "fixtures" / "catboost" / "1.2.10"
CATEGORIES = ["city", "size", "shop", "member"]

pytestmark = pytest.mark.filterwarnings("ignore:.*not seen in training")


def frozen(name):
    """The model, its rows with the dtypes that it was trained on, and CatBoost's answers."""
    missing = {"na_values": {column: [""] for column in ("age", "price", "gappy", "steps", "constant")}}
    rows = pd.read_csv(FOLDER / f"{name}.csv", keep_default_na=False, **missing)
    return (
        modelkeep.load(FOLDER / f"{name}.cbm"),
        rows,
        json.loads((FOLDER / f"{name}.answers.json").read_text()),
    )


CONTAINERS = {
    "frame": lambda rows: rows,
    "reordered": lambda rows: rows[rows.columns[::-1]],
    "categorical": lambda rows: rows.astype(dict.fromkeys(CATEGORIES, "category")),
    "nullable": lambda rows: rows.astype({"shop": "Int64", "member": "boolean", "city": "string"}),
    "spelled": lambda rows: rows.astype({"member": int}).astype({"member": str, "shop": str}),
    "objects": lambda rows: rows.to_numpy(object),
    "lists": lambda rows: rows.to_numpy(object).tolist(),
    "dicts": lambda rows: rows.to_dict("records"),
    "polars": lambda rows: polars.DataFrame(rows.to_dict("list")),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_categories_are_spelled_as_in_training_whatever_holds_them(container):
    model, rows, expected = frozen("every_ctr")
    assert {column.name for column in model.inputs.columns if column.type == "text"} == set(CATEGORIES)
    assert model.predict(CONTAINERS[container](rows)).tolist() == expected["predict"]


def test_rows_get_the_same_answers_before_and_after_the_tables_are_indexed():
    model, rows, expected = frozen("every_ctr")
    assert [model.predict(rows[i : i + 1])[0] for i in range(20)] == expected["predict"][:20]
    for first in range(0, len(rows), 8):
        fresh = modelkeep.load(FOLDER / "every_ctr.cbm")
        assert fresh.predict(rows[first : first + 8]).tolist() == expected["predict"][first : first + 8]


def test_integer_categories_may_come_among_numbers():
    model, rows, _ = frozen("every_ctr")
    whole = np.arange(2 * rows.shape[1]).reshape(2, -1) % 2
    expected = model.predict(pd.DataFrame(whole, columns=rows.columns).astype(dict.fromkeys(CATEGORIES, str)))
    mixed = [
        [int(cell) if name in CATEGORIES else float(cell) for name, cell in zip(rows, row, strict=True)]
        for row in whole
    ]
    assert model.predict(whole).tolist() == model.predict(mixed).tolist() == expected.tolist()


def test_floats_and_missing_cells_are_no_categories():
    model, rows, _ = frozen("every_ctr")
    with pytest.raises(
        modelkeep.InvalidInput, match='column "shop": expected categories as text or integers'
    ):
        model.predict(rows.astype({"shop": float}))
    with pytest.raises(
        modelkeep.InvalidInput, match=r"row 3.*city.*expected a category, found a missing value"
    ):
        model.predict(rows.assign(city=rows["city"].mask(rows.index == 3)))


@pytest.mark.parametrize(("name", "dtype"), [("binary", "O"), ("multiclass", "i8"), ("threshold", "?")])
def test_labels_keep_their_type(name, dtype):
    model, rows, expected = frozen(name)
    found = model.predict(rows)
    assert (found.tolist(), found.dtype) == (expected["predict"], np.dtype(dtype))


def test_the_command_predicts_converts_and_compares(command, tmp_path):
    _, _, expected = frozen("binary")
    portable = tmp_path / "binary.safetensors"
    command("convert", FOLDER / "binary.json", portable)
    command("verify", FOLDER / "binary.cbm", portable)
    command("diff", FOLDER / "binary.cbm", portable)
    assert "catboost" in command("inspect", FOLDER / "binary.cbm").stdout
    done = command("predict", FOLDER / "binary.cbm", FOLDER / "binary.csv")
    assert done.stdout.split() == ["prediction", *expected["predict"]]
    assert "not seen in training" in done.stderr
