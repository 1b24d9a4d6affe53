"""Follows a rounding error from the step that made it to the answer, at any depth.

A logarithm or a matrix product may differ from scikit-learn's in the last bit. If a bin's edge, a decision
threshold or a steep stretch of a calibration curve comes later, the answers can then be far apart, and
neither is wrong. To tell this from a fault, the rows go through a copy of the estimator in which each inner
estimator with such arithmetic passes on modelkeep's numbers in place of its own, wherever the two are within
the tolerance. A difference is excused only if that copy then gives modelkeep's answer.
"""

import copy
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from modelkeep._errors import Error
from modelkeep._importers._comparison import Comparison, differing
from modelkeep._importers._frames import copy_of
from modelkeep._importers._part import Arithmetic, Part, dense, f64
from modelkeep._importers._source import Source
from modelkeep._model import Model
from modelkeep._tables import is_pandas
from modelkeep._tensors import Array

_METHODS = ("transform", "decision_function", "predict_proba", "predict", "score_samples")


def excuse_inner_rounding(
    comparison: Comparison, source: Source, whole: Part, rows: Any, tolerance: float
) -> None:
    """Clears those of the comparison's differences that the last bits of an inner estimator account for."""
    inexact = [part for part in whole.walk()[1:] if part.estimator is not None and _is_inexact(part)]
    if not inexact:
        return
    copies: dict[int, Any] = {}
    twin = copy.copy(source)
    twin.estimator, twin.steps = copy.deepcopy((source.estimator, source.steps), copies)
    for part in inexact:
        if id(part.estimator) in copies:
            _substitute(copies[id(part.estimator)], _as_step(part), tolerance)
    for method, answers in twin.answers(rows).items():
        # The two inverses were given different rows.
        if method != "inverse_transform":
            ours = comparison.found[method]
            comparison.wrong[method] &= differing(ours, answers, comparison.tolerances[method])


def _as_step(part: Part) -> Model:
    """On their own these projections may work in float32, which as steps they never do."""
    if part.kind in ("pca", "linear_map"):
        return Model("pipeline", {"steps": [part.entry("")]})
    return Model(part.kind, part.fields)


def _is_inexact(part: Part) -> bool:
    """Trees find their leaves exactly, but may add them up in another order."""
    return any(one.arithmetic != Arithmetic.EXACT or one.kind.startswith("tree_") for one in part.walk())


def _substitute(estimator: Any, model: Model, tolerance: float) -> None:
    for method in _METHODS:
        gives_labels = method == "predict" and model.classes is not None
        if method in model.methods and hasattr(estimator, method) and not gives_labels:
            setattr(estimator, method, _blended(getattr(estimator, method), model, method, tolerance))


def _blended(own: Callable[..., Any], model: Model, method: str, tolerance: float) -> Callable[..., Any]:
    # scikit-learn tells what sort of scores it has by the name of the method that gave them.
    @functools.wraps(own)
    def answer(rows: Any, *arguments: Any, **options: Any) -> Any:
        theirs = own(copy_of(rows), *arguments, **options)
        try:
            expected = f64(theirs)
            ours = f64(model.run(method, rows)).reshape(expected.shape)
        except (Error, ValueError, TypeError):
            return theirs
        blend = np.where(differing(ours, expected, tolerance), expected, ours)
        return _like(theirs, blend) if method == "transform" else blend

    return answer


def _like(original: Any, values: Array) -> Any:
    """The values in the container of `original`, and in its dtypes if those can hold them."""
    if is_pandas(original):
        frame = type(original)(values, index=original.index, columns=original.columns)
        return frame.astype({label: dtype for label, dtype in original.dtypes.items() if dtype.kind == "f"})
    dtype = dense(original).dtype
    if dtype.kind != "f":
        return original
    # A later step that follows the dtype of its rows rounds as modelkeep's does only if it sees the same one.
    narrowed = values.astype(dtype)
    values = narrowed if np.array_equal(narrowed, values, equal_nan=True) else values
    if hasattr(original, "schema"):
        return type(original)(values, schema=original.columns, orient="row")
    return type(original)(values) if hasattr(original, "toarray") else values
