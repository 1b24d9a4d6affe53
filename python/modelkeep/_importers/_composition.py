"""Estimators made of others, and the choice of a converter for each."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from modelkeep._errors import InvalidInput, UnsupportedFormat
from modelkeep._importers import (
    _boosters,
    _columns,
    _histogram_boosting,
    _kernels,
    _linear,
    _neighbors,
    _networks,
    _scalers,
    _trees,
)
from modelkeep._importers._booster_libraries import library_of
from modelkeep._importers._containers import frame_output
from modelkeep._importers._part import (
    Columns,
    Estimator,
    Fields,
    Part,
    class_name,
    refuse,
    refuse_option,
    step,
)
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
        return [one for inner_name, inner in estimator.steps for one in steps_of(inner, prefix + inner_name)]
    return [(name, estimator)]


def fitted_input(estimator: Estimator, attribute: str, otherwise: Any) -> Any:
    """`feature_names_in_` or `n_features_in_`, of the first step that sees the rows and knows it."""
    steps = steps_of(estimator)
    if not steps:
        return otherwise
    first = steps[0][1]
    if class_name(first) != "FeatureUnion":
        return getattr(first, attribute, otherwise)
    # A FeatureUnion asks only its first member, which may have been dropped.
    known = (fitted_input(member, attribute, None) for _, member in first.transformer_list)
    return next((value for value in known if value is not None), otherwise)


def convert(estimator: Estimator, columns: Columns, name: str = "", *, answers: bool = False) -> Part:
    """With `answers`, the result has all the estimator's methods. Without, only its `transform` is needed."""
    steps = steps_of(estimator, name)
    ends_in_elimination = answers and bool(steps) and class_name(steps[-1][1]) in ("RFE", "RFECV")
    if ends_in_elimination:
        # These predict with the model that they fitted to the columns they kept.
        steps += steps_of(
            steps[-1][1].estimator_, steps[-1][0] + "__estimator" if steps[-1][0] else "estimator"
        )
    parts: list[Part] = []
    for step_name, one in steps:
        if parts:
            columns = _outputs(parts[-1])
        with _naming(step_name):
            parts.append(_convert_one(one, columns, step_name))
    if ends_in_elimination:
        # Their own `transform` selects columns, so that of LinearDiscriminantAnalysis must not stand in for
        # it.
        _linear.drop_projection(parts[-1])
    if len(parts) <= 1:
        return parts[0] if parts else _columns.selection(columns)
    entries = [part.entry(step_name) for part, (step_name, _) in zip(parts, steps, strict=True)]
    return step("pipeline", {"steps": entries}, parts[-1].outputs, parts)


def _outputs(part: Part) -> Columns:
    if part.outputs is not None:
        return part.outputs
    part.output_width = _output_width(part)
    return [None] * part.output_width


def _output_width(part: Part) -> int:
    if part.kind == "pipeline":
        return len(_outputs(part.inner[-1]))
    model = Model(part.kind, part.fields)
    return int(model.transform(np.empty((0, model.inputs.width or 0))).shape[1])


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Names the innermost step in an error."""
    try:
        yield
    except (UnsupportedFormat, InvalidInput) as error:
        if name and error.field is None:
            error.problem, error.field = str(error), f"step {name!r}"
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
    if library := library_of(estimator):
        part = _boosters.convert(library, columns)
        part.fields["training"] |= {"estimator": type(estimator).__name__, "settings": _settings(estimator)}
        return part
    takes_columns = _columns.CONVERTERS | _histogram_boosting.CONVERTERS
    if kind not in (*_NUMBER_CONVERTERS, *takes_columns, "ColumnTransformer", "FeatureUnion"):
        raise UnsupportedFormat(
            f"cannot import {kind}; the manual's page on scikit-learn lists the estimators that import"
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
    part.output_notes |= frame_output(estimator)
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
        if getattr(estimator, "sparse_output_", False):
            part.output_notes["container"] = "array"
        elif class_name(member) == "FunctionTransformer" and not member.validate:
            part.output_notes |= frame_output(estimator)
        given = _outputs(part)
        if weight != 1 and any(source and source.is_text for source in given):
            refuse(estimator, f"a weight on the text that {label!r} gives")
        parts.append((label, part, taken, weight))
        outputs += given if weight == 1 else [None] * len(given)
    union = _columns.side_by_side(len(columns), parts)
    union.outputs, union.output_width = outputs, len(outputs)
    if not frame_output(estimator):
        union.output_notes = {"container": "array"}
        if hasattr(estimator, "sparse_output_"):
            union.output_notes["sparse"] = bool(estimator.sparse_output_)
    return union
