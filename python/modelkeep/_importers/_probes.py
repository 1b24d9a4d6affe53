"""Probes: a few random rows like the sample's, which a file keeps with the source's answers for `verify`."""

import hashlib

import numpy as np

from modelkeep._importers._cells import Cells
from modelkeep._importers._documents import made_up_documents
from modelkeep._importers._part import Fields, Input, texts
from modelkeep._tensors import Array

_MAX_ROWS = 8
# A wide model gets fewer rows, so that they do not dwarf its weights. It always gets one.
_MAX_CELLS = 32768
# Enough of a sparse row is filled in to try a fair share of the weights.
_LEAST_DENSITY = 1 / 16
_MADE_UP_TEXT = "made up"


def make_up(
    sample: Cells, inputs: list[Input], unused: Array, *, answer_width: int = 0, is_sparse: bool = False
) -> Cells:
    """Random rows, none of which is one of the sample's. There may be none. `unused` marks such columns.

    `answer_width` is the number of values in a row of `transform`, which the probes store too.
    """
    wanted = min(_MAX_ROWS, max(_MAX_CELLS // max(sample.width, answer_width), 1))
    # Spare rows make up for those that turn out to be the sample's own.
    count = 8 * wanted if sample.width <= _MAX_CELLS else 2
    # With a seed that anyone knew, the rows would give away each column's least and greatest value exactly.
    digest = hashlib.sha256(np.ascontiguousarray(sample.numbers).data).digest()
    random = np.random.default_rng(int.from_bytes(digest))

    shares = random.random((count, sample.width))
    made = Cells(
        _as_sparse(sample.numbers, shares, random) if is_sparse else _within_ranges(sample.numbers, shares),
        {},
    )
    made.numbers[:, unused] = 0
    # Categories and terms come from the model, which holds them anyway, so no text of the sample's is stored.
    for position, source in enumerate(inputs):
        if source.terms and not source.categories:
            made.numbers[:, position] = 0
            made.texts[position] = made_up_documents(source.terms, count, random)
        elif position in sample.texts:
            made.numbers[:, position] = 0
            made.texts[position] = random.choice(texts(source.categories or [_MADE_UP_TEXT]), count)
        elif source.categories:
            made.numbers[:, position] = random.choice(source.categories, count)
    has_gaps = np.asarray(np.isnan(sample.numbers).any(axis=0))
    for position, column in sample.texts.items():
        has_gaps[position] = any(cell is None for cell in column)
    for gap in np.flatnonzero(has_gaps).tolist():
        made.put(random.random(count) < 0.25, gap, None)

    # A row of zeros may be among those of a sparse sample that `sample` leaves out.
    drawn = (row for row in range(count) if not is_sparse or np.nan_to_num(made.numbers[row]).any())
    fresh = (row for row in drawn if not _holds(sample, made, row))
    return made.take(np.array([row for _, row in zip(range(wanted), fresh, strict=False)], dtype=int))


def stored_rows(rows: Cells) -> Fields:
    """The fields `rows` and `texts` of the probes."""
    numbers = rows.numbers.copy()
    positions: dict[str, int] = {}
    for position, column in rows.texts.items():
        numbers[:, position] = [
            np.nan if cell is None else positions.setdefault(cell, len(positions)) for cell in column
        ]
    return {"rows": numbers} | ({"texts": texts(positions)} if rows.texts else {})


def _within_ranges(numbers: Array, shares: Array) -> Array:
    """For each share from 0 to 1, the number that lies so far along its column's range."""
    finite = np.isfinite(numbers)
    low = np.min(numbers, axis=0, where=finite, initial=np.inf)
    high = np.max(numbers, axis=0, where=finite, initial=-np.inf)
    is_empty = low > high
    low[is_empty], high[is_empty] = 0, 1
    margin = np.where(low == high, np.maximum(np.abs(low), 1) / 2, 0)
    drawn: Array = (1 - shares) * (low - margin) + shares * (high + margin)
    return drawn


def _as_sparse(numbers: Array, shares: Array, random: np.random.Generator) -> Array:
    """Rows that are mostly zeros. All columns share one range, since a sample shows few values of each."""
    entries = numbers[numbers != 0]
    drawn = _within_ranges(entries[:, np.newaxis], shares)
    return np.where(random.random(shares.shape) < max(entries.size / numbers.size, _LEAST_DENSITY), drawn, 0)


def _holds(sample: Cells, made: Cells, row: int) -> bool:
    same = (sample.numbers == made.numbers[row]) | (np.isnan(sample.numbers) & np.isnan(made.numbers[row]))
    matches = same.all(axis=1)
    for position, column in sample.texts.items():
        matches &= column == made.texts[position][row]
    return bool(matches.any())
