"""Comparing a converted model's answers with its source's."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from modelkeep._errors import StructureMismatch
from modelkeep._importers._part import f64
from modelkeep._model import Model
from modelkeep._tensors import Array


def differing(found: Array, expected: Array, tolerance: float) -> Array:
    """Which elements differ. This is also the rule by which `verify` replays probes."""
    if tolerance == 0 or "O" in (found.dtype.kind, expected.dtype.kind):
        return np.asarray(found.astype(object) != expected.astype(object), dtype=bool)
    found, expected = f64(found), f64(expected)
    typical = (np.abs(expected[np.isfinite(expected)]) / max(expected.size, 1)).sum()
    return ~np.isclose(found, expected, rtol=tolerance, atol=tolerance * typical, equal_nan=True)


def compare(
    model: Model, rows: Any, expected: Mapping[str, Array], tolerance: float, *, source: str, where: str
) -> None:
    """Raises StructureMismatch unless the model gives `expected`, by method, for the rows."""
    for method, theirs in expected.items():
        ours = model.run(method, expected["transform"] if method == "inverse_transform" else rows)
        if ours.shape != theirs.shape:
            raise StructureMismatch(
                f"{method} has shape {list(ours.shape)} on {where}, but {list(theirs.shape)} in {source}"
            )
        gives_labels = method == "predict" and (model.classes is not None or ours.dtype.kind != "f")
        wrong = np.argwhere(differing(ours, theirs, 0 if gives_labels else tolerance))
        if len(wrong) > 0:
            first = tuple(wrong[0])
            raise StructureMismatch(
                f"{method} differs from {source} on {len(set(wrong[:, 0]))} of {len(ours)} rows of {where}: "
                f"row {first[0]} gives {ours.item(first)!r}, not {theirs.item(first)!r}"
            )
