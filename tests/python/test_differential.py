"""Random pipelines on random awkward tables, in every container, beside scikit-learn.

The environment variable MODELKEEP_DRAWS, such as 0:10000, chooses other seeds than the usual 200. Each step
that sklearn_cases lists also gets pipelines of its own, the more the more seeds there are.
"""

import csv
import io
import itertools
import os
import subprocess
import warnings
from collections import Counter

import modelkeep
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from modelkeep._importers._part import sklearn_release
from random_pipelines import draw_pipeline, draw_pipeline_around, draw_tables, pick
from sklearn_cases import listed, seeded
from threadpoolctl import threadpool_limits

SEEDS = range(*map(int, os.environ.get("MODELKEEP_DRAWS", "0:200").split(":")))
SEEDS_IN_A_TEST = 50
NULLABLE = {"float32": "Float32", "float64": "Float64", "int8": "Int8", "int16": "Int16", "int64": "Int64"}
# After these the last bits are a matter of the order of sums.
SUMMING = ("PCA", "Normalizer", "Ridge", "Logistic", "SVR", "KNeighbors", "KMeans", "MLP")
STEPS = [
    (place, step)
    for place in ("number_step", "text_step", "last_step")
    for step in listed(f"{place.upper()}S")
]


def frame(table, missing, text_dtype=object, nullable=False):
    def series(column):
        if column.dtype == object:
            return pd.Series([missing if cell is None else cell for cell in column], dtype=text_dtype)
        return pd.Series(column, dtype=NULLABLE.get(column.dtype.name, "boolean") if nullable else None)

    return pd.DataFrame(dict(zip(table.names, map(series, table.columns), strict=True)))


def arrow(table):
    columns = [
        pa.array(c, pa.string() if c.dtype == object else None, from_pandas=True) for c in table.columns
    ]
    return pa.table(columns, names=table.names)


def polars(table):
    columns = arrow(table).columns
    return pl.DataFrame({name: pl.from_arrow(one) for name, one in zip(table.names, columns, strict=True)})


def in_chunks(table, random):
    """The Arrow table in slices that start at an offset, with its text in a random layout."""
    layout = pick(random, [pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())])
    columns = [column.cast(layout) if column.type == pa.string() else column for column in table.columns]
    whole = pa.table(columns, names=table.column_names)
    return pa.concat_tables([whole.slice(0, 3), whole.slice(3, 0), whole.slice(3)])


def records(table):
    rows = zip(*(column.tolist() for column in table.columns), strict=True)
    return [dict(zip(table.names, row, strict=True)) for row in rows]


def as_csv(table, order, random):
    """With an id column, since a row of nothing but empty cells is no record."""
    out = io.StringIO()
    style = {
        "delimiter": pick(random, ",;\t"),
        "quoting": pick(random, [csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL]),
    }
    writer = csv.writer(
        out, lineterminator=pick(random, ["\n", "\r\n"]), **(style if random.random() < 0.5 else {})
    )
    order = sorted(order, key=lambda i: table.names[i] not in ("", "Unnamed: 0"))
    header = ["" if table.names[i] == "Unnamed: 0" else table.names[i] for i in order]
    writer.writerow([header[0], "id", *header[1:]] if header[0] == "" else ["id", *header])
    for number, record in enumerate(records(table)):
        cells = [None if cell != cell else cell for cell in (record[table.names[i]] for i in order)]
        writer.writerow([cells[0], f"r{number}", *cells[1:]] if header[0] == "" else [f"r{number}", *cells])
    return out.getvalue()


def containers(table, missing, random):
    """Yields a name, rows for modelkeep with their columns in a random order, and rows for scikit-learn.

    modelkeep has one missing value, so scikit-learn gets missing text spelled as it was in training.
    Otherwise it gets the very container, or the nearest frame where it takes no such thing.
    """
    order = random.permutation(len(table.names)).tolist()
    plain = frame(table, missing)
    wide = frame(table.with_numbers(lambda column: column.astype(np.float64)), missing)
    matrix = plain.to_numpy()
    yield "numpy", matrix, pd.DataFrame(matrix, columns=table.names, dtype=matrix.dtype)
    yield "pandas object", frame(table, pick(random, [None, np.nan])).iloc[:, order], plain
    yield "pandas categorical", frame(table, None, "category").iloc[:, order], plain
    nullable = frame(table, None, "string", nullable=True)
    yield "pandas nullable", nullable.iloc[:, order], frame(table, missing, nullable=True)
    yield "records", [dict(reversed(record.items())) for record in records(table)], wide
    yield "csv", as_csv(table, order, random), wide

    is_narrow = any(column.dtype == np.float32 for column in table.columns)
    if missing is not None and is_narrow:
        # scikit-learn can be asked neither on a frame, which it rounds otherwise, nor with None for NaN.
        table = table.rows(~table.lacks_text())
    theirs = wide if missing is not None and table.lacks_text().any() else polars(table)
    yield "polars", polars(table).select(pl.nth(order)), theirs
    yield "arrow", in_chunks(arrow(table), random).select(order), theirs


def dense(values):
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values, dtype=float)


def is_undecided(source, method, rows, row):
    """Whether scikit-learn's own answer for a row jumps if its last step's input moves a little."""
    given = dense(source[:-1].transform(rows) if len(source) > 1 else rows)[row]
    if hasattr(source[-1], "kneighbors"):
        distances = source[-1].kneighbors([given], source[-1].n_neighbors + 1)[0][0]
        return np.isclose(distances[-2], distances[-1], rtol=1e-4, atol=1e-6)
    nudges = np.random.default_rng(0).normal(size=(64, len(given))) * 1e-6 * (1 + np.nanmax(np.abs(given)))
    dtype = getattr(source[-1], "cluster_centers_", given).dtype
    answers = dense(getattr(source[-1], method)((given + nudges).astype(dtype)))
    return np.ptp(answers, axis=0).max() > 1e-3


def missing_option(training, fresh):
    """NA is a category only if the model holds it. Where it is an unseen one, the user has to say so."""
    unseen = {
        cell for i in fresh.text_positions() for cell in set(fresh.columns[i]) - set(training.columns[i])
    }
    return ["--missing", "?"] if unseen & {"NA", "None"} else []


def run_command(build, path, text, *options):
    arguments = [build / "modelkeep", "predict", path, "-", *options]
    done = subprocess.run(arguments, input=text.encode(), capture_output=True, check=False)
    # Warnings of a record that was left out, or of a cell that lost its spaces, count as refusals here.
    if done.returncode == 1 or b"for comments" in done.stderr or b"dropped the spaces" in done.stderr:
        raise modelkeep.InvalidInput(done.stderr.decode())
    assert done.returncode == 0, done.stderr
    return np.array(list(csv.reader(io.StringIO(done.stdout.decode())))[1:], dtype=float)


def check_draw(seed, build, path, outcomes, **listed_step):
    """`listed_step` is a step that the pipeline must have, under the name of its place."""
    random = np.random.default_rng(seed)
    training, fresh = draw_tables(random)
    while "text_step" in listed_step and not training.text_positions():
        training, fresh = draw_tables(random)
    missing, fitted_on = pick(
        random, [(np.nan, "pandas"), (np.nan, "pandas"), (None, "pandas"), (None, "polars")]
    )
    if listed_step:
        source = draw_pipeline_around(random, training, missing, **listed_step)
    else:
        source = draw_pipeline(random, training, fresh, missing)
    rows = polars(training) if fitted_on == "polars" else frame(training, missing)
    try:
        source.fit(rows, random.integers(3, size=len(rows)))
        method = "predict" if hasattr(source, "predict") else "transform"
        getattr(source, method)(rows)
    except (ValueError, TypeError, AttributeError):
        outcomes["not fitted"] += 1
        return
    try:
        modelkeep.save(modelkeep.from_sklearn(source, sample=rows), path, durable=False)
    except (modelkeep.InvalidInput, modelkeep.UnsupportedFormat) as error:
        outcomes[f"refused: import: {error}"] += 1
        return
    except ValueError as error:
        # The manual lists this limit of KMeans under older releases.
        if fitted_on != "polars" or sklearn_release() >= (1, 8) or "Buffer dtype mismatch" not in str(error):
            raise
        outcomes["refused: import: float32 in polars"] += 1
        return
    model = modelkeep.load(path)
    modelkeep.verify(path)
    sums = has_sums(source) or any(
        type(step).__name__ not in listed("EXACT") for step in listed_step.values()
    )

    known = {}
    for name, ours, theirs in containers(fresh, missing, random):
        try:
            if id(theirs) not in known:
                known[id(theirs)] = theirs, dense(getattr(source, method)(theirs))
        except (ValueError, TypeError, AttributeError):
            outcomes["scikit-learn refused"] += 1
            continue
        expected = known[id(theirs)][1].reshape(len(theirs), -1)
        try:
            if name == "csv":
                found = run_command(build, path, ours, "--method", method, *missing_option(training, fresh))
            else:
                found = model.run(method, ours)
        except modelkeep.InvalidInput as error:
            outcomes[f"refused: {name}: {error}"] += 1
            continue
        tolerance = 1e-4 if sums else 1e-13
        close = np.isclose(found.reshape(expected.shape), expected, tolerance, tolerance, equal_nan=True)
        for row in np.flatnonzero(~close.all(axis=1)):
            has_no_answer = sums and is_undecided(source, method, theirs, row)
            assert has_no_answer, f"seed {seed}, {name}, row {row}: {source}"
            outcomes["rows with no single answer"] += 1
        outcomes["agreed"] += 1


def has_sums(source):
    steps = [value for value in source.get_params().values() if hasattr(value, "fit")]
    return any(type(step).__name__.startswith(SUMMING) for step in steps)


@pytest.mark.parametrize("first", SEEDS[::SEEDS_IN_A_TEST])
def test_every_container_gets_scikit_learns_answer(first, build, tmp_path, record_property):
    outcomes = Counter()
    seeds = list(itertools.islice(range(first, SEEDS.stop), SEEDS_IN_A_TEST))
    # On rows this few, scikit-learn's threads only wait for each other.
    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.simplefilter("ignore")
        for seed in seeds:
            try:
                check_draw(seed, build, tmp_path / "model.safetensors", outcomes)
            except modelkeep.Error as error:
                error.add_note(f"seed {seed}")
                raise
    record_property("outcomes", dict(outcomes))
    # A refusal is no wrong answer, but the test must not pass by refusing everything.
    assert outcomes["agreed"] > 6 * len(seeds), outcomes


@pytest.mark.parametrize(
    "index",
    range(len(STEPS)),
    ids=[f"{type(step).__name__}-{index}" for index, (_, step) in enumerate(STEPS)],
)
def test_each_listed_step_gets_scikit_learns_answer(index, build, tmp_path):
    place, step = STEPS[index]
    outcomes = Counter()
    wanted = 6 * max(len(SEEDS) // 200, 1)
    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.simplefilter("ignore")
        # scikit-learn cannot fit every step to every table, so there are seeds to spare.
        for seed in SEEDS[:: 10 if len(SEEDS) > 20 else 1]:
            check_draw(
                [seed, index], build, tmp_path / "model.safetensors", outcomes, **{place: seeded(step)}
            )
            if outcomes["agreed"] >= wanted:
                return
    pytest.fail(f"too few comparisons: {outcomes}")
