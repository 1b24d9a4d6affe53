"""from_sklearn: converts an estimator, proves the result, and keeps a few made-up rows with their answers."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from modelkeep._errors import InvalidInput, UnsupportedFormat
from modelkeep._importers._columns import check_none_in_text
from modelkeep._importers._composition import convert, fitted_input, steps_of, unwrapped
from modelkeep._importers._containers import drop_needless_notes
from modelkeep._importers._frames import take_rows
from modelkeep._importers._part import Estimator, Fields, Part, sklearn_release, texts
from modelkeep._importers._proof import Proof
from modelkeep._importers._sample import Sample, naming_the_sample
from modelkeep._importers._source import Source
from modelkeep._model import Model

_OLDEST_RELEASE = (1, 6)


def from_sklearn(estimator: Any, *, sample: Any, target: str | Sequence[str] | None = None) -> Model:
    """Converts a fitted estimator, pipeline or search, and proves that it gives the same answers.

    `sample` is rows like those it was fitted with, in any form that `predict` takes. The answers are compared
    on them and on harder rows made from them, and none of them is stored. `target` names what the estimator
    predicts, for the headings that the command writes. Raises UnsupportedFormat, naming the step or option,
    for what cannot be converted, and StructureMismatch if any method's answers differ.
    """
    import sklearn

    if sklearn_release() < _OLDEST_RELEASE:
        raise UnsupportedFormat(f"from_sklearn needs scikit-learn 1.6 or later, found {sklearn.__version__}")
    if not isinstance(estimator, sklearn.base.BaseEstimator):
        raise TypeError(f"expected a scikit-learn estimator, found {type(estimator).__qualname__}")
    estimator = unwrapped(estimator)
    names = [str(name) for name in fitted_input(estimator, "feature_names_in_", [])]
    with naming_the_sample():
        given = Sample(sample, names, fitted_input(estimator, "n_features_in_", None))

    part = convert(estimator, list(given.inputs), answers=True)
    check_none_in_text(given.inputs, from_arrow=given.is_arrow)
    drop_needless_notes(part)
    fields = part.fields | _names(estimator, part, names, target)
    fields["training"] = {"producer": f"scikit-learn {sklearn.__version__}"} | fields.get("training", {})
    model = Model(part.kind, fields)
    if not model.methods:
        raise UnsupportedFormat(
            f"cannot import a {type(estimator).__name__} that gives both text and numbers"
        )
    needs_labels = any(one.kind == "column_transformer" for one in part.walk())
    with naming_the_sample():
        rows, cells, form = given.for_model(model.inputs, needs_labels=needs_labels)

    steps = [step for _, step in steps_of(estimator)] or [estimator]
    proof = Proof(Source(estimator, steps, model.methods), part, model, cells, form)
    proof.check_sample(rows)
    if target is not None:
        _check_target_count(model, rows, len(fields["targets"]))
    proof.check_hard_rows()
    probes = proof.make_probes()
    return Model(part.kind, fields | {"probes": probes}) if probes else model


def _names(estimator: Estimator, part: Part, inputs: list[str], target: str | Sequence[str] | None) -> Fields:
    fields = {"inputs": texts(inputs)} if inputs else {}
    if target is not None:
        fields["targets"] = texts([target] if isinstance(target, str) else target)
    if part.is_step and hasattr(estimator, "transform") and not hasattr(estimator, "predict"):
        # Not every transformer can name its outputs, which are then numbered.
        with suppress(AttributeError, ValueError):
            fields["outputs"] = texts(estimator.get_feature_names_out())
    return fields


def _check_target_count(model: Model, rows: Any, names: int) -> None:
    """Catches the targets themselves in place of their name, which would put them all in the file."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        first = take_rows(rows, np.arange(rows.shape[0]) == 0)
        outputs = model.predict(first).size if "predict" in model.methods else 0
    if names != outputs:
        raise InvalidInput(f"target: expected a name for each predicted column ({outputs}), found {names}")
