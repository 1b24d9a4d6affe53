"""Rows that are likely to show a fault in a conversion, and that a sample seldom has.

Each is a row of the sample with something changed. They are compared and never stored.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from modelkeep._importers._cells import Cells, Form
from modelkeep._importers._documents import awkward_documents
from modelkeep._tensors import Array

# These bound each set of rows, so that a wide model, or one with many categories, still imports quickly.
_MAX_ROWS = 1024
_MAX_CELLS = 1 << 20
_MAX_ROWS_WITH_A_CHANGED_COLUMN = 64
# Any edge below this fits in float32, with room to go beyond it.
_LARGEST_EDGE = 1e37
_UNSEEN_TEXT = "a category that was never seen"


class HardRows(NamedTuple):
    # Names the rows in an error.
    description: str
    cells: Cells
    form: Form


def hard_rows(
    sample: Cells, form: Form, unused: Array, *, widest_row: int, normalizes: bool
) -> Iterator[HardRows]:
    """`unused` marks such columns. `widest_row` is the most values that a dense row has in any step."""
    limit = min(_MAX_ROWS, max(_MAX_CELLS // widest_row, 4))
    first = sample.take(np.arange(min(len(sample), limit)))
    categorical = [position for position, source in enumerate(form.inputs) if source.categories]
    if categorical:
        yield HardRows("rows with each category", _each_category(first, form, categorical, limit), form)
        unseen = [_unseen_category(form.inputs[position].categories or []) for position in categorical]
        yield HardRows("rows with an unseen category", _one_changed(first, categorical, unseen, limit), form)
    yield from _rows_on_edges(first, form, limit)
    if any(source.terms for source in form.inputs):
        yield HardRows("awkward documents", _with_awkward_documents(sample, form, limit), form)
    used = np.flatnonzero(~unused).tolist()
    with_gaps = _one_changed(first, used, [None] * len(used), limit)
    if used:
        yield HardRows("rows with a missing cell", with_gaps, form)
    for description, other in _other_forms(form, has_text=bool(sample.texts)):
        if other.library != "scipy":
            yield HardRows(description, first, other)
            continue
        # Most of scikit-learn's trees refuse NaN in a sparse matrix, which must not cost the other rows.
        yield HardRows(description, first.take(np.flatnonzero(~np.isnan(first.numbers).any(axis=1))), other)
        if used and form.library != "scipy":
            yield HardRows("sparse rows with a missing cell", with_gaps, other)
    if normalizes:
        tiny = Cells(first.numbers * 1e-8 / max(np.nanmax(np.abs(first.numbers), initial=0), 1), first.texts)
        tiny.numbers[:, categorical] = first.numbers[:, categorical]
        yield HardRows("tiny float32 rows", tiny, _with_dtype(form, np.float32))


def _cycled(rows: Cells, count: int) -> Cells:
    return rows.take(np.arange(count) % len(rows))


def _each_category(rows: Cells, form: Form, positions: list[int], limit: int) -> Cells:
    """Every column goes through its categories at once. Past the limit, they are spread evenly over them."""
    most = max(len(form.inputs[position].categories or []) for position in positions)
    made = _cycled(rows, min(most, limit))
    for position in positions:
        categories = np.array(form.inputs[position].categories, dtype=object)
        made.put(slice(None), position, np.resize(_spread(categories, len(made)), len(made)))
    return made


def _rows_on_edges(rows: Cells, form: Form, limit: int) -> Iterator[HardRows]:
    """Rows on each edge and as near to it as their dtype allows, and rows beyond the outer edges.

    Those are kept apart, since some steps refuse them.
    """
    edges = {
        position: source.edges[np.abs(source.edges) < _LARGEST_EDGE]
        for position, source in enumerate(form.inputs)
        if source.edges is not None and not source.categories and position not in rows.texts
    }
    edges = {position: numbers for position, numbers in edges.items() if len(numbers) > 0}
    for dtype in (np.float64, np.float32) if edges else ():
        inside, outside = {}, {}
        for position, numbers in edges.items():
            on = _spread(numbers, max(limit // 3, 1)).astype(dtype)
            near = np.concatenate([on, np.nextafter(on, -np.inf), np.nextafter(on, np.inf)])
            is_inside = (near >= numbers[0]) & (near <= numbers[-1])
            reach = numbers[-1] - numbers[0] + 1
            inside[position] = near[is_inside]
            outside[position] = np.append(near[~is_inside], [numbers[0] - reach, numbers[-1] + reach])
        other = _with_dtype(form, dtype)
        other = form if other.dtypes == form.dtypes else other
        for where, values in (("on the edges of", inside), ("beyond", outside)):
            made = _cycled(rows, max(len(one) for one in values.values()))
            for position, column in values.items():
                made.put(slice(None), position, np.resize(column, len(made)))
            yield HardRows(f"{dtype.__name__} rows {where} a step's intervals", made, other)


def _spread(values: Array, limit: int) -> Array:
    """At most so many of the values, at even distances from the first to the last."""
    return values.take(np.linspace(0, len(values) - 1, min(len(values), limit)).round().astype(int))


def _with_awkward_documents(sample: Cells, form: Form, limit: int) -> Cells:
    made = _cycled(sample, min(limit, _MAX_ROWS_WITH_A_CHANGED_COLUMN))
    for position, source in enumerate(form.inputs):
        if source.terms:
            made.texts[position] = awkward_documents(source.terms, sample.texts[position], len(made))
    return made


def _unseen_category(categories: list[object]) -> object:
    numbers = [abs(float(category)) for category in categories if isinstance(category, int | float)]
    return 2 * max(numbers) + 3 if numbers else _UNSEEN_TEXT


def _one_changed(rows: Cells, positions: list[int], values: list[object], limit: int) -> Cells:
    """A row for each column, with its value in that column. If there are many columns, a row has several."""
    made = _cycled(rows, min(len(positions), limit, _MAX_ROWS_WITH_A_CHANGED_COLUMN))
    if not rows.texts:
        made.numbers[np.arange(len(positions)) % max(len(made), 1), positions] = np.array(values, np.float64)
        return made
    for index, (position, value) in enumerate(zip(positions, values, strict=True)):
        made.put(index % len(made), position, value)
    return made


def _with_dtype(form: Form, dtype: type[np.floating], every: int = 1) -> Form:
    """The form with `dtype` in every column of numbers, or in every second one."""
    wanted = np.dtype(dtype)
    if every == 1 and len(set(form.dtypes)) == 1 and form.dtypes[0].kind != "O":
        return replace(form, dtypes=[wanted] * len(form.dtypes))
    dtypes = [own if own.kind == "O" or index % every else wanted for index, own in enumerate(form.dtypes)]
    return replace(form, dtypes=dtypes)


def _other_forms(form: Form, *, has_text: bool) -> Iterator[tuple[str, Form]]:
    single, double = _with_dtype(form, np.float32), _with_dtype(form, np.float64)
    if single.dtypes != form.dtypes:
        yield "the sample as float32", single
    if double.dtypes != form.dtypes:
        yield "the sample as float64", double
    if form.is_frame and 1 < len(form.dtypes) <= _MAX_ROWS:
        yield "the sample with both float32 and float64 columns", _with_dtype(double, np.float32, every=2)
    if not has_text and np.dtype(object) not in form.dtypes:
        is_sparse = form.library == "scipy"
        other = replace(double, library="numpy" if is_sparse else "scipy")
        yield f"the sample as a {'dense' if is_sparse else 'sparse'} matrix", other
