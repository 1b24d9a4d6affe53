"""Rows in a form that the command does not read, or in the model's place, are named for what they are."""

import io
import json
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pytest

ROWS = pd.DataFrame({"level": [0.5, 0.25], "site": ["a", "b"]})
RECORDS = ROWS.to_dict("records")


def workbook(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        archive.writestr("xl/workbook.xml", "<workbook/>")


def database(path):
    with closing(sqlite3.connect(path)) as connection:
        ROWS.to_sql("rows", connection)


def array(path):
    content = io.BytesIO()
    np.save(content, np.ones((2, 1)))
    path.write_bytes(content.getvalue())


TABLES = [
    (ROWS.to_parquet, "a Parquet file", "read_parquet"),
    (pl.DataFrame(RECORDS).write_parquet, "a Parquet file", "read_parquet"),
    (ROWS.to_feather, "an Arrow or Feather file", "read_ipc"),
    (workbook, "a workbook", "as CSV"),
    (database, "an SQLite database", "sqlite3 -csv"),
]
OTHERS = [
    (pl.DataFrame(RECORDS).write_ipc_stream, "an Arrow stream", "read_ipc_stream"),
    (lambda path: ROWS.to_csv(path, compression="zip"), "a zip archive", "unzip -p"),
    (lambda path: ROWS.to_csv(path, compression="gzip"), "a gzip archive", "zcat"),
    (lambda path: ROWS.to_csv(path, compression="bz2"), "a bzip2 archive", "bzcat"),
    (lambda path: ROWS.to_csv(path, compression="xz"), "an xz archive", "xzcat"),
    (lambda path: ROWS.to_csv(path, encoding="utf-16"), "not UTF-8 text but UTF-16", "as UTF-8"),
    (ROWS.to_pickle, "a Python pickle", "model.predict"),
    (array, "a NumPy file", "numpy.load"),
]
JSON = [
    (json.dumps(RECORDS[0]), "JSON, not CSV", "--jsonl"),
    (ROWS.to_json(orient="records", lines=True), "JSON, not CSV", "--jsonl"),
    ("[0.5, 0.25]\n", "JSON, not CSV", "--jsonl"),
    ("\ufeff" + json.dumps(RECORDS[0], indent=2), "a JSON record", "jq -c . "),
    (json.dumps(RECORDS), "a JSON array", "jq -c '.[]'"),
    (json.dumps(RECORDS, indent=2), "a JSON array", "jq -c '.[]'"),
    ("[[0.5], [0.25]]", "a JSON array", "jq -c '.[]'"),
]


@pytest.fixture
def model(root):
    return root / "examples/data/waves.rclib"


@pytest.mark.parametrize(("write", "name", "advice"), TABLES + OTHERS)
def test_a_binary_file_given_as_rows(command, model, tmp_path, write, name, advice):
    write(tmp_path / "rows")
    for flags in ([], ["--jsonl"]):
        message = command("predict", model, "rows", *flags, cwd=tmp_path, status=1).stderr
        assert message.startswith(f"modelkeep: rows: this is {name}; ")
        assert advice in message


@pytest.mark.parametrize(("write", "name", "advice"), TABLES)
def test_a_table_given_as_the_model(command, model, tmp_path, write, name, advice):
    write(tmp_path / "rows")
    message = command("predict", "rows", model, cwd=tmp_path, status=1).stderr
    assert message.startswith(f"modelkeep: rows: this is {name}, which holds rows, not a model; ")
    assert advice in message


@pytest.mark.parametrize(("text", "name", "advice"), JSON)
def test_json_given_as_csv_or_as_the_model(command, model, tmp_path, text, name, advice):
    (tmp_path / "rows.json").write_text(text)
    message = command("predict", model, "rows.json", cwd=tmp_path, status=1).stderr
    assert message.startswith(f"modelkeep: rows.json: this is {name}")
    assert advice in message
    assert "looks like rows" in command("predict", "rows.json", model, cwd=tmp_path, status=1).stderr


@pytest.mark.parametrize("heading", ["PAR1", "ARROW1", "[mm]", "[1]", "{level}", "[0-10],[mm]"])
def test_a_heading_that_only_starts_like_one_is_read(command, model, heading):
    rest = ",1" * heading.count(",")
    done = command("predict", model, "-", "--columns", "1", input=f"{heading}\n0.5{rest}\n0.25{rest}\n")
    assert len(done.stdout.splitlines()) == 3


@pytest.mark.parametrize("name", ["out.parquet", "out.XLSX", "out.csv.gz", "out.tsv", "out.json"])
def test_an_output_whose_name_promises_another_form_is_csv_with_a_warning(command, model, tmp_path, name):
    printed = command("predict", model, "-", input="level\n0.5\n").stdout
    done = command("predict", model, "-", "-o", name, input="level\n0.5\n", cwd=tmp_path)
    assert f"warning: {name} is written as plain CSV" in done.stderr
    assert (tmp_path / name).read_text() == printed


@pytest.mark.parametrize(
    ("name", "is_misleading"),
    [("out.parquet", True), ("out.json", False), ("out.txt", False), ("out", False)],
)
def test_json_lines_get_that_warning_too(command, model, tmp_path, name, is_misleading):
    done = command("predict", model, "-", "--jsonl", "-o", name, input='{"level": 0.5}\n', cwd=tmp_path)
    assert ("is written as plain JSON Lines" in done.stderr) == is_misleading
