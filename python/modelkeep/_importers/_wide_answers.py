"""Compares a transformer's sparse output on a large sample, without making it dense.

A model's `transform` is always dense, so it cannot be asked for thousands of rows of a million columns. Both
sides instead multiply each row by the same few vectors of random weights, which the model does as one more
step on its sparse rows. A wrong entry changes every one of its row's products.
"""

from typing import Any

import numpy as np

from modelkeep._errors import StructureMismatch
from modelkeep._importers._part import Part
from modelkeep._model import Model

_VECTORS = 2
# Stands for a missing value, which a product cannot take.
_STAND_IN = 7.25


def expect_same_entries(model: Model, part: Part, rows: Any, theirs: Any, tolerance: float) -> None:
    """`theirs` is the sparse matrix that the source gives for `rows`, and `model` was made from `part`."""
    theirs = theirs.tocsr().astype(np.float64)
    theirs.data[np.isnan(theirs.data)] = _STAND_IN
    width = theirs.shape[1]
    weights = np.random.default_rng(0).uniform(1, 2, (_VECTORS, width))
    steps = [
        part.entry(""),
        {"kind": "imputer", "fields": {"fill": np.full(width, _STAND_IN), "columns": np.arange(width)}},
        {"kind": "linear_regressor", "fields": {"coefficients": weights}},
    ]
    names = {"inputs": model["inputs"]} if "inputs" in model.keys() else {}  # noqa: SIM118
    found = Model("pipeline", {"steps": steps} | names).predict(rows)
    wrong = (np.abs(found - theirs @ weights.T) > tolerance * (abs(theirs) @ weights.T)).any(axis=1)
    if wrong.any():
        raise StructureMismatch(
            f"transform differs from scikit-learn on {wrong.sum()} of {len(wrong)} rows of the sample, "
            f"such as row {wrong.argmax()}"
        )
