"""from_sklearn: converts an estimator, proves the result, and keeps a few made-up rows with their answers."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from modelkeep._errors import UnsupportedFormat
from modelkeep._importers._booster_libraries import library_of
from modelkeep._importers._boosters import fitted_names
from modelkeep._importers._columns import check_none_in_text
from modelkeep._importers._composition import convert
from modelkeep._importers._containers import drop_needless_notes
from modelkeep._importers._elementwise import allow_approximations
from modelkeep._importers._nesting import first_reader, fitted_input, steps_of, unwrapped
from modelkeep._importers._part import (
    Estimator,
    Fields,
    Part,
    class_name,
    name_fields,
    sklearn_release,
    texts,
)
from modelkeep._importers._proof import proved
from modelkeep._importers._registered import is_registered
from modelkeep._importers._sample import Sample, labels_of, naming_the_sample
from modelkeep._importers._sample_times import SampleTimes
from modelkeep._model import Model

_OLDEST_RELEASE = (1, 6)


def from_sklearn(estimator: Any, *, sample: Any, target: str | Sequence[str] | None = None) -> Model:
    """Converts a fitted estimator, pipeline or search, and proves that it gives the same answers.

    `sample` is rows like those it was fitted with, in any form that `predict` takes. The answers are compared
    on them and on harder rows made from them, and none of them is stored. `target` names what the estimator
    predicts, for the headings that the command writes. Raises UnsupportedFormat, naming every step or option
    that cannot be converted, and StructureMismatch if any method's answers differ.
    """
    import sklearn

    if sklearn_release() < _OLDEST_RELEASE:
        raise UnsupportedFormat(f"from_sklearn needs scikit-learn 1.6 or later, found {sklearn.__version__}")
    booster = library_of(estimator)
    if booster and not booster.is_wrapper:
        raise TypeError(f"expected a scikit-learn estimator; a booster takes from_{booster.package}")
    if not booster and not isinstance(estimator, sklearn.base.BaseEstimator) and not is_registered(estimator):
        raise TypeError(f"expected a scikit-learn estimator, found {type(estimator).__qualname__}")
    estimator = unwrapped(estimator)
    steps = [step for _, step in steps_of(estimator)] or [estimator]
    reader = first_reader(estimator)
    if booster := library_of(reader):
        names, width = fitted_names(booster, labels_of(sample))
    else:
        names = [str(name) for name in fitted_input(estimator, "feature_names_in_", [])]
        width = fitted_input(estimator, "n_features_in_", None)
    if not booster and not names and class_name(reader) != type(reader).__name__:
        # A class of the user's own may read columns by name, and yet keep no list of them.
        names = (
            labels_of(sample) if all(isinstance(one, str) for one in getattr(sample, "columns", [])) else []
        )
    times = SampleTimes(sample)
    with naming_the_sample():
        given = Sample(times.as_numbers(), names, width)

    part = convert(estimator, list(given.inputs))
    check_none_in_text(given.inputs, from_arrow=given.is_arrow)
    drop_needless_notes(part)
    allow_approximations(part)
    fields = part.fields | _names(estimator, part, names, target)
    fields["training"] = {"producer": f"scikit-learn {sklearn.__version__}"} | fields.get("training", {})
    model = Model(part.kind, fields)
    if not model.methods:
        raise UnsupportedFormat(
            f"cannot import a {type(estimator).__name__} that gives both text and numbers"
        )
    model = times.noted_in(proved(model, part, steps, estimator, given), given.positions)
    times.check(estimator, model)
    return model


def _names(estimator: Estimator, part: Part, inputs: list[str], target: str | Sequence[str] | None) -> Fields:
    fields = name_fields(inputs, target)
    if part.is_step and hasattr(estimator, "transform") and not hasattr(estimator, "predict"):
        # Not every transformer can name its outputs, which are then numbered.
        with suppress(AttributeError, ValueError):
            names = texts(estimator.get_feature_names_out())
            # KNNImputer leaves out the names of empty columns even if it keeps the columns.
            if part.output_width in (None, len(names)):
                fields["outputs"] = names
    return fields
