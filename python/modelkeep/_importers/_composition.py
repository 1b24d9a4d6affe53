"""Converts an estimator step by step, choosing a converter for each."""

from functools import partial
from typing import Any

import numpy as np

from modelkeep._errors import InvalidInput
from modelkeep._importers import _boosters, _linear
from modelkeep._importers._booster_libraries import library_of
from modelkeep._importers._containers import frame_output
from modelkeep._importers._converters import COLUMN_CONVERTERS, CONVERTERS, NESTING_CONVERTERS
from modelkeep._importers._frames import copy_of, take_columns
from modelkeep._importers._nesting import Steps, expect_fitted, inner_name, steps_of
from modelkeep._importers._part import (
    Columns,
    Convert,
    Estimator,
    Fields,
    Part,
    class_name,
    in_turn,
    refuse,
    ties_within,
)
from modelkeep._importers._refusals import Refusals, refuse_class
from modelkeep._importers._registered import registered_part
from modelkeep._importers._routing import selection, side_by_side
from modelkeep._model import Model

_UNIONS = ("ColumnTransformer", "FeatureUnion")
_REFUSED = "refused"


def convert(estimator: Estimator, columns: Columns) -> Part:
    """The estimator with all its methods. One UnsupportedFormat lists the steps that do not import."""
    refusals = Refusals()
    part = _convert_steps(refusals, "", estimator, columns, "")
    refusals.raise_any()
    return part


def _convert_steps(
    refusals: Refusals, outer: str, estimator: Estimator, columns: Columns, name: str, *, answers: bool = True
) -> Part:
    """With its first two arguments given, this is a Convert. `outer` names the enclosing step."""
    steps = steps_of(estimator, inner_name(outer, name))
    ends_in_elimination = answers and bool(steps) and class_name(steps[-1][1]) in ("RFE", "RFECV")
    if ends_in_elimination:
        # These predict with the model that they fitted to the columns they kept.
        steps += steps_of(steps[-1][1].estimator_, inner_name(steps[-1][0], "estimator"))
    parts: list[Part] = []
    for step_name, one in steps:
        # A step that is refused leaves this in its place, and the steps after it are still tried.
        part = Part(_REFUSED, {})
        with refusals.of_step(step_name):
            if parts:
                columns = _outputs(parts[-1], getattr(one, "n_features_in_", 1))
            part = _convert_one(one, columns, partial(_convert_steps, refusals, step_name))
        part.estimator = one
        parts.append(part)
    if ends_in_elimination:
        # Their own `transform` selects columns, so that of LinearDiscriminantAnalysis must not stand in for
        # it.
        _linear.drop_projection(parts[-1])
    if not parts:
        return selection(columns)
    whole = in_turn(parts, [step_name for step_name, _ in steps])
    whole.tied = ties_within([(part, partial(_through, steps[:index])) for index, part in enumerate(parts)])
    return whole


def _through(steps: Steps, rows: Any) -> Any:
    rows = copy_of(rows)
    for _, one in steps:
        rows = one.transform(rows)
    return rows


def _outputs(part: Part, guessed_width: int = 1) -> Columns:
    """The guess is used only after a refusal, to go on looking for others."""
    if any(one.kind == _REFUSED for one in part.walk()):
        return [None] * guessed_width
    if part.outputs is not None:
        return part.outputs
    part.output_width = _output_width(part)
    return [None] * part.output_width


def _output_width(part: Part) -> int:
    if part.kind == "pipeline":
        return len(_outputs(part.inner[-1]))
    model = Model(part.kind, part.fields)
    return int(model.transform(np.empty((0, model.inputs.width or 0))).shape[1])


def _convert_one(estimator: Estimator, columns: Columns, convert_inner: Convert) -> Part:
    kind = class_name(estimator)
    if part := registered_part(estimator, columns):
        part.output_notes |= frame_output(estimator)
        part.fields["training"] = {"estimator": kind}
        return part
    if library := library_of(estimator):
        part = _boosters.convert(library, columns)
        part.fields["training"] |= {"estimator": type(estimator).__name__, "settings": _settings(estimator)}
        return part
    if kind not in (*CONVERTERS, *COLUMN_CONVERTERS, *NESTING_CONVERTERS, *_UNIONS):
        refuse_class(estimator)
    # The first needs no fitting of its own around a fitted classifier, and the second learns nothing.
    if kind not in ("FixedThresholdClassifier", "HashingVectorizer"):
        expect_fitted(estimator)
    if kind == "Normalizer" and not hasattr(estimator, "n_features_in_"):
        raise InvalidInput("this Normalizer is not fitted")
    if kind in CONVERTERS:
        part = CONVERTERS[kind](estimator)
    elif kind in COLUMN_CONVERTERS:
        part = COLUMN_CONVERTERS[kind](estimator, columns)
    else:
        part = NESTING_CONVERTERS.get(kind, _union)(estimator, columns, convert_inner)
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


def _union(estimator: Estimator, columns: Columns, convert_inner: Convert) -> Part:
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
        part = convert_inner(member, [columns[i] for i in taken], label, answers=False)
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
    union = side_by_side(len(columns), parts)
    union.outputs, union.output_width = outputs, len(outputs)
    union.tied = ties_within([(part, partial(take_columns, positions=taken)) for _, part, taken, _ in parts])
    if not frame_output(estimator):
        union.output_notes = {"container": "array"}
        if hasattr(estimator, "sparse_output_"):
            union.output_notes["sparse"] = bool(estimator.sparse_output_)
    return union
