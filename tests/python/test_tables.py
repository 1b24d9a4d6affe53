"""Rows in every container give the same answers, by name, with their missing cells."""

import datetime
import decimal
import sqlite3
import subprocess
import sys

import duckdb
import modelkeep
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest


def weighted(names):
    """Gives the first input plus ten times the second."""
    return modelkeep.Model(
        "linear_regressor", {"coefficients": np.array([1.0, 10]), "inputs": np.array(names)}
    )


def coded(categories):
    """Gives a category's position, 9 for a missing cell and -1 for an unseen one."""
    codes = np.arange(len(categories), dtype=float)
    book = {"categories": np.array(categories), "codes": codes, "missing": 9.0, "unknown": -1.0}
    return modelkeep.Model("ordinal_encoder", {"columns": [book], "inputs": np.array(["kind"])})


LONG = "longer than the twelve bytes of a view"
WORDS = [LONG, None, "é", "", LONG]
FRAME = pd.DataFrame({"b": [3, 4], "when": pd.Timestamp(0), "a": [1.0, 2.0]})


@pytest.mark.parametrize(
    "make",
    [
        lambda: pl.from_pandas(FRAME),
        lambda: pa.RecordBatch.from_pandas(FRAME),
        lambda: pa.Table.from_pandas(FRAME).to_reader(max_chunksize=1),
        lambda: duckdb.sql("select * from (values (3, today(), 1.0), (4, today(), 2.0)) t(b, c, a)"),
        lambda: pa.table({"a": pa.array([1, 2], pa.float16()), "b": pa.array([3, 4], pa.uint64())}),
        lambda: pa.table({"a": pa.array([1.0, 2]).dictionary_encode(), "b": [decimal.Decimal(3), 4]}),
        lambda: FRAME.to_dict("records"),
        lambda: list(FRAME.itertuples()),
        lambda: [row for _, row in FRAME.iterrows()],
        lambda: FRAME.rename(columns={"a": " A"}),
        lambda: pd.concat([FRAME, FRAME[["when"]]], axis=1),
    ],
)
def test_columns_are_found_by_name_in_every_container(make):
    assert weighted(["a", "b"]).predict(make()).tolist() == [31, 42]
    assert weighted(["a", "b"]).score(make(), [31, 42]) == 1


@pytest.mark.parametrize(
    "column",
    [
        pa.array(WORDS),
        pa.array(WORDS, pa.large_string()),
        pa.array(WORDS, pa.string_view()),
        pa.array(["x", "y", *WORDS]).slice(2),
        pa.array(WORDS).dictionary_encode(),
        pa.array(WORDS).dictionary_encode(null_encoding="encode"),
        pa.chunked_array([pa.array(WORDS[:2]).dictionary_encode(), pa.array(WORDS[2:]).dictionary_encode()]),
    ],
    ids=lambda column: str(column.type),
)
def test_a_null_is_a_missing_cell_in_every_layout_of_text(column):
    model, table = coded(["", "é", LONG]), pa.table({"kind": column})
    for rows in (table, {"kind": column}, pl.from_arrow(table), duckdb.from_arrow(table)):
        assert model.transform(rows).ravel().tolist() == [2, 9, 1, 0, 2]


def test_polars_categories_and_columns_of_nothing_but_nulls():
    model = coded(["", "é", LONG])
    for dtype in (pl.Categorical, pl.Enum(["é", "", LONG])):
        assert model.transform(pl.DataFrame({"kind": WORDS}, {"kind": dtype})).ravel().tolist() == [
            2,
            9,
            1,
            0,
            2,
        ]
    assert model.transform(pl.DataFrame({"kind": [None]})).tolist() == [[9]]
    assert model.transform(pl.DataFrame(schema={"kind": pl.String})).shape == (0, 1)


def test_a_stream_counts_rows_and_unseen_categories_over_all_its_chunks():
    table = pa.concat_tables([pa.table({"kind": ["a", "b"], "a": [1, 2], "b": [3, 4]})] * 3)
    with pytest.warns(modelkeep.ModelWarning, match="3 of 6 rows") as warnings:
        coded(["a"]).transform(table)
    assert len(warnings) == 1
    gap = pa.table({"kind": ["a"], "a": [1], "b": pa.array([None], pa.int64())})
    with pytest.raises(modelkeep.InvalidCell, match=r"row 6, column 'b': .*missing"):
        weighted(["a", "b"]).predict(pa.concat_tables([table, gap]))


def test_a_reservoir_runs_on_through_the_chunks_of_a_stream(root):
    model, levels = modelkeep.load(root / "examples/data/waves.rclib"), np.sin(np.arange(9.0))
    table = pa.table({"level": pa.chunked_array([levels[:4], levels[4:]])})
    assert np.array_equal(model.predict(table), model.predict(levels))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (pa.table({"a": [1], "b": [datetime.date.min]}), 'column "b": .* found dates or times'),
        (pl.DataFrame({"a": [1], "b": [[1]]}), "found lists"),
        (pl.DataFrame({"a": [1], "c": [1]}), "lacks the column 'b'; it has 'a', 'c'"),
        (pa.table([[1], [2], [3]], names=["a", "b", "b"]), "2 columns named 'b'"),
        ([{"a": 1}, {"a": 2}], "lacks the column 'b'"),
        ([{"a": 1, "b": 1}, {"a": 2}], "row 1, column 'b': .*missing"),
        (pd.DataFrame([[1, 2]], columns=[2023, 2024]), "lacks the columns 'a', 'b'"),
        (pd.DataFrame([[1, 2]], columns=[1, 0]), "lacks the columns 'a', 'b'"),
        (pd.Series([1, 2], index=[2023, 2024]), "lacks the columns 'a', 'b'"),
    ],
)
def test_a_table_with_other_labels_or_types_is_refused_and_never_taken_in_order(rows, message):
    with pytest.raises(modelkeep.InvalidInput, match=message):
        weighted(["a", "b"]).predict(rows)


def test_labels_that_are_numbers_match_names_that_are_their_text():
    frame = pd.DataFrame([[1, 2]], columns=[2024, 2023])
    for rows in (frame, frame.iloc[0], frame.to_dict("list"), frame.to_dict("records")):
        assert weighted(["2023", "2024"]).predict(rows).tolist() == [12]
    assert weighted(["1", "0"]).predict(pd.DataFrame([[1, 2]])).tolist() == [12]


def test_an_empty_name_is_a_name_and_is_pandas_unnamed():
    assert weighted(["", "a"]).inputs.names == ["", "a"]
    assert weighted(["", "a"]).predict({"a": 1, "": 2}).tolist() == [12]
    assert weighted(["", "a"]).predict({"a": 1, "Unnamed: 0": 2}).tolist() == [12]
    assert weighted(["Unnamed: 0", "a"]).predict(pl.read_csv(b",a\n2,1\n")).tolist() == [12]


def test_a_frames_text_is_matched_with_its_spaces():
    with pytest.warns(modelkeep.ModelWarning):
        assert coded([" a"]).transform({"kind": [" a", "a"]}).tolist() == [[0], [-1]]


@pytest.mark.parametrize("count", [300, 20_000])
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_long_frame_gives_the_answers_of_its_matrix(count, order):
    matrix = np.asarray(np.random.default_rng(0).normal(size=(count, 2)), order=order)
    model, frame = weighted(["a", "b"]), pd.DataFrame(matrix, columns=["b", "a"], copy=False)
    assert np.array_equal(model.predict(frame), model.predict(matrix[:, ::-1]))


def test_a_long_frame_is_not_copied():
    script = """
import modelkeep, numpy as np, pandas as pd, resource
frame = pd.DataFrame({str(i): np.full(500_000, 1.0) for i in range(32)}, copy=False)
fields = {"coefficients": np.ones(32), "inputs": np.array(list(frame)[::-1])}
model = modelkeep.Model("linear_regressor", fields)
model.predict(frame[:9])
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
assert (model.predict(frame) == 32).all()
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""
    grown_kib = int(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout)
    assert grown_kib < 500_000 * 32 * 8 / 1024 / 4


def test_rows_with_labels_of_their_own_are_never_taken_by_position():
    model, frame = weighted(["a a", "b b"]), pd.DataFrame({"b b": [3.0, 4], "a a": [1.0, 2]})
    database = sqlite3.connect(":memory:")
    frame.to_sql("rows", database, index=False)
    database.row_factory = sqlite3.Row
    for rows in (
        database.execute("select * from rows").fetchall(),
        pl.from_pandas(frame).to_struct(),
        pa.Table.from_pandas(frame).to_struct_array(),
        list(frame.to_records(index=False)),
    ):
        assert model.predict(rows).tolist() == [31, 42]
    database.close()
    with pytest.warns(modelkeep.ModelWarning, match="lost some of their names"):
        assert model.predict(list(frame[["a a", "b b"]].itertuples(index=False))).tolist() == [31, 42]
    with pytest.raises(modelkeep.InvalidInput, match="different indexes"):
        model.predict({"a a": frame["a a"], "b b": frame["b b"][::-1]})
    with pytest.raises(modelkeep.InvalidInput, match="collect"):
        model.predict(pl.from_pandas(frame).lazy())
