"""The rule by which a converted model's answers are compared with its source's."""

from collections.abc import Mapping
from typing import Any, NoReturn, TypeAlias

import numpy as np

from modelkeep._errors import StructureMismatch
from modelkeep._importers._part import f64
from modelkeep._model import Model
from modelkeep._tensors import Array

# Each method's answers, by its name.
Answers: TypeAlias = dict[str, Array]


def differing(found: Array, expected: Array, tolerance: float) -> Array:
    """Which elements differ. `verify` replays probes by the same rule (src/api/probes.cpp)."""
    if tolerance == 0 or "O" in (found.dtype.kind, expected.dtype.kind):
        both_nan = (found != found) & (expected != expected)
        return np.asarray((found.astype(object) != expected.astype(object)) & ~both_nan, dtype=bool)
    found, expected = f64(found), f64(expected)
    typical = (np.abs(expected[np.isfinite(expected)]) / max(expected.size, 1)).sum()
    return ~np.isclose(found, expected, rtol=tolerance, atol=tolerance * typical, equal_nan=True)


class Comparison:
    """A model's answers for some rows, beside those that are `expected` of it."""

    def __init__(
        self,
        model: Model,
        rows: Any,
        expected: Mapping[str, Array],
        tolerance: float,
        *,
        source: str,
        where: str,
    ) -> None:
        """`source` and `where` name the library and the rows in an error."""
        self.expected, self._source, self._where = expected, source, where
        self.found: Answers = {}
        # For each method, which elements differ. The caller may clear those that it can account for.
        self.wrong: Answers = {}
        self.tolerances: dict[str, float] = {}
        for method, theirs in expected.items():
            ours = model.run(method, expected["transform"] if method == "inverse_transform" else rows)
            if ours.shape != theirs.shape:
                raise StructureMismatch(
                    f"{method} has shape {list(ours.shape)} on {where}, but {list(theirs.shape)} in {source}"
                )
            gives_labels = method == "predict" and (model.classes is not None or ours.dtype.kind != "f")
            self.found[method], self.tolerances[method] = ours, 0 if gives_labels else tolerance
            self.wrong[method] = differing(ours, theirs, self.tolerances[method])

    def wrong_rows(self) -> Array:
        each = [wrong.reshape(len(wrong), -1).any(axis=1) for wrong in self.wrong.values()]
        rows: Array = np.logical_or.reduce(each)
        return rows

    def expect_agreement(self) -> None:
        for method, wrong in self.wrong.items():
            if wrong.any():
                self._fail(method, np.argwhere(wrong))

    def _fail(self, method: str, places: Array) -> NoReturn:
        ours, theirs, first = self.found[method], self.expected[method], tuple(places[0])
        raise StructureMismatch(
            f"{method} differs from {self._source} on {len(set(places[:, 0]))} of {len(ours)} rows of "
            f"{self._where}: row {first[0]} gives {ours.item(first)!r}, not {theirs.item(first)!r}"
        )
