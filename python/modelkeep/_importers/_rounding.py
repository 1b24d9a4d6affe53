"""Tells a row that has no single right answer from a wrong answer.

The last bits of a matrix product depend on the order of its sums, which differs between libraries, CPUs and
even batch sizes. Usually that is far within the tolerance. But a tree after PCA can then take another branch,
and a classifier can pick another label for a row on its boundary. A difference is put down to this only if
scikit-learn itself moves as far when the input of its last step changes by no more than such a rounding
error.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from modelkeep._importers._comparison import Comparison, differing
from modelkeep._importers._frames import take_rows
from modelkeep._importers._part import Arithmetic, Part, dense, f64
from modelkeep._importers._source import Source
from modelkeep._model import Model
from modelkeep._sparse import is_scipy
from modelkeep._tensors import Array

_NUDGES = 6
# The most cells of a last step's sparse input that are made dense to be nudged.
_MAX_CELLS = 1 << 21


def excuse_rounding(
    comparison: Comparison, source: Source, part: Part, rows: Any, tolerance: float, *, is_single: bool
) -> None:
    """Clears those of the comparison's differences that a rounding error accounts for."""
    earlier = part.inner[: len(source.steps) - 1]
    last = part.inner[len(earlier) :] if earlier else [part]
    try:
        theirs = source.before_last_step(rows)
        chosen = np.ones(rows.shape[0], dtype=bool)
        if is_scipy(theirs) and math.prod(theirs.shape) > _MAX_CELLS:
            chosen = comparison.wrong_rows()
            chosen &= np.cumsum(chosen) <= max(_MAX_CELLS // theirs.shape[1], 4)
            rows, theirs = take_rows(rows, chosen), theirs.tocsr()[chosen]
        theirs = dense(theirs)
        inputs = list(_our_input(earlier, rows, theirs, tolerance))
        if any(step.least_exact() != Arithmetic.EXACT for step in last):
            inputs += _nudged(theirs, 1e-5 if is_single else 1e-13)
        unmoved = source.answers_of_last_step(theirs)
        moved = [source.answers_of_last_step(one) for one in inputs]
    except (ValueError, TypeError):
        # The last step takes text, and so has no rounding errors before it.
        return
    for answers in moved:
        for method, other in answers.items():
            ours, expected = comparison.found[method][chosen], comparison.expected[method][chosen]
            wrong = differing(ours, other, comparison.tolerances[method])
            if comparison.tolerances[method] > 0:
                wrong &= ~(np.abs(f64(ours) - expected) <= np.abs(f64(other) - expected))
            # The last step speaks for the whole estimator only where the two agree to begin with.
            wrong |= differing(unmoved[method], expected, comparison.tolerances[method])
            comparison.wrong[method][chosen] &= wrong


def _our_input(earlier: list[Part], rows: Any, theirs: Array, tolerance: float) -> Iterator[Array]:
    """What modelkeep gives the last step, if its sums may differ. A large difference is left out."""
    if all(step.least_exact() == Arithmetic.EXACT for step in earlier):
        return
    # The rows have the columns in the fitted order, so the model needs no names.
    fields = {"steps": [step.entry("") for step in earlier]}
    ours = Model("pipeline", fields).transform(rows)
    yield np.where(differing(ours, f64(theirs), tolerance), f64(theirs), ours)


def _nudged(rows: Array, size: float) -> list[Array]:
    """Copies in which each number has moved by a rounding error, each with its mirror image."""
    numbers = f64(rows)
    sizes = size * (np.abs(numbers) + np.abs(np.nan_to_num(numbers)).mean(axis=1, keepdims=True))
    random = np.random.default_rng(0)
    steps = [sizes * random.choice([-1, 1], numbers.shape) for _ in range(_NUDGES)]
    dtype = np.float32 if rows.dtype == np.float32 else np.float64
    return [(numbers + sign * step).astype(dtype) for step in steps for sign in (1, -1)]
