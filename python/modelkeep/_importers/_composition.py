"""Estimators made of others, and the choice of a converter for each."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from modelkeep._errors import InvalidInput, UnsupportedFormat
from modelkeep._importers import (
    _columns,
    _histogram_boosting,
    _kernels,
    _linear,
    _neighbors,
    _networks,
    _scalers,
    _trees,
)
from modelkeep._importers._part import Columns, Estimator, Fields, Part, class_name, refuse, refuse_option
from modelkeep._model import Model

_NUMBER_CONVERTERS = (
    _linear.CONVERTERS
    | _kernels.CONVERTERS
    | _neighbors.CONVERTERS
    | _trees.CONVERTERS
    | _networks.CONVERTERS
    | _scalers.CONVERTERS
)
_SEARCHES = ("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV")

Steps = list[tuple[str, Estimator]]


def unwrapped(estimator: Estimator) -> Estimator:
    """The best model of a search, or the one inside a FrozenEstimator."""
    if class_name(estimator) == "FrozenEstimator":
        return unwrapped(estimator.estimator)
    if class_name(estimator) not in _SEARCHES:
        return estimator
    if not estimator.refit:
        refuse_option(estimator, "refit")
    _expect_fitted(estimator)
    return unwrapped(estimator.best_estimator_)


def steps_of(estimator: Estimator, name: str = "") -> Steps:
    """The estimators that rows go through in turn, with nested pipelines laid flat."""
    if estimator is None or isinstance(estimator, str):
        return []
    estimator = unwrapped(estimator)
    if class_name(estimator) == "Pipeline":
        prefix = name and name + "__"
        return [
            step for inner_name, inner in estimator.steps for step in steps_of(inner, prefix + inner_name)
        ]
    return [(name, estimator)]


def convert(estimator: Estimator, columns: Columns, name: str = "", *, answers: bool = False) -> Part:
    """With `answers` it has all the estimator's methods; without, only `transform` is needed of it."""
    steps = steps_of(estimator, name)
    if answers and steps and class_name(steps[-1][1]) in ("RFE", "RFECV"):
        # These predict with the model that they fitted to the columns they kept.
        steps += steps_of(
            steps[-1][1].estimator_, steps[-1][0] + "__estimator" if steps[-1][0] else "estimator"
        )
    parts: list[Part] = []
    for step_name, step in steps:
        if parts:
            columns = _outputs(parts[-1])
        with _naming(step_name):
            parts.append(_convert_one(step, columns, step_name))
    if len(parts) <= 1:
        return parts[0] if parts else _columns.selection(columns)
    entries = [part.entry(step_name) for part, (step_name, _) in zip(parts, steps, strict=True)]
    return Part("pipeline", {"steps": entries}, parts[-1].outputs, inner=parts)


def _outputs(part: Part) -> Columns:
    if part.outputs is not None:
        return part.outputs
    return [None] * _output_width(part)


def _output_width(part: Part) -> int:
    if part.kind == "pipeline":
        return len(_outputs(part.inner[-1]))
    model = Model(part.kind, part.fields)
    return int(model.transform(np.empty((0, model.inputs.width or 0))).shape[1])


@contextmanager
def _naming(step: str) -> Iterator[None]:
    """Names the innermost step in an error."""
    try:
        yield
    except (UnsupportedFormat, InvalidInput) as error:
        if step and error.field is None:
            error.problem, error.field = str(error), f"step {step!r}"
            error.args = (f"{error.field}: {error.problem}",)
        raise


def _expect_fitted(estimator: Estimator) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise InvalidInput(f"this {type(estimator).__name__} is not fitted") from None


def _convert_one(estimator: Estimator, columns: Columns, name: str) -> Part:
    kind = class_name(estimator)
    takes_columns = _columns.CONVERTERS | _histogram_boosting.CONVERTERS
    if kind not in (*_NUMBER_CONVERTERS, *takes_columns, "ColumnTransformer", "FeatureUnion"):
        raise UnsupportedFormat(
            f"cannot import {kind}; docs/scikit-learn.md lists the estimators that import"
        )
    _expect_fitted(estimator)
    if kind == "Normalizer" and not hasattr(estimator, "n_features_in_"):
        raise InvalidInput("this Normalizer is not fitted")
    if kind in _NUMBER_CONVERTERS:
        part = _NUMBER_CONVERTERS[kind](estimator)
    elif kind in takes_columns:
        part = takes_columns[kind](estimator, columns)
    else:
        part = _union(estimator, columns, name)
    part.is_single |= any(_holds_float32(value) for value in vars(estimator).values())
    part.fields["training"] = {"estimator": kind, "settings": _settings(estimator)}
    return part


def _holds_float32(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    return bool(getattr(first, "dtype", None) == np.float32)


def _settings(estimator: Estimator) -> Fields:
    """Those of its parameters that are single values."""
    simple = (bool, int, float, str, np.integer, np.floating, np.bool_)
    return {
        name: value for name, value in estimator.get_params(deep=False).items() if isinstance(value, simple)
    }


def _union(estimator: Estimator, columns: Columns, name: str) -> Part:
    if class_name(estimator) == "FeatureUnion":
        members = [(label, member, range(len(columns))) for label, member in estimator.transformer_list]
    else:
        positions = estimator._transformer_to_input_indices
        members = [(label, member, positions[label]) for label, member, _ in estimator.transformers_]
    parts = []
    outputs: Columns = []
    for label, member, taken in members:
        if member == "drop" or len(taken) == 0:
            continue
        part = convert(member, [columns[i] for i in taken], f"{name}__{label}" if name else label)
        weight = (estimator.transformer_weights or {}).get(label, 1.0)
        given = _outputs(part)
        if weight != 1 and any(source and source.is_text for source in given):
            refuse(estimator, f"a weight on the text that {label!r} gives")
        parts.append((label, part, taken, weight))
        outputs += given if weight == 1 else [None] * len(given)
    union = _columns.side_by_side(len(columns), parts)
    union.outputs = outputs
    return union
