"""from_xgboost, from_lightgbm and from_catboost, which need no scikit-learn."""

from collections.abc import Sequence
from typing import Any

from modelkeep._importers._booster_libraries import CatBoost, Library, LightGBM, XGBoost, library_of
from modelkeep._importers._boosters import convert, fitted_names
from modelkeep._importers._part import name_fields
from modelkeep._importers._proof import proved
from modelkeep._importers._sample import Sample, labels_of, naming_the_sample
from modelkeep._model import Model


def from_xgboost(booster: Any, *, sample: Any, target: str | Sequence[str] | None = None) -> Model:
    """Converts an xgboost.Booster or one of its wrappers, with the proof that `from_sklearn` describes."""
    return _import(XGBoost, booster, sample, target)


def from_lightgbm(booster: Any, *, sample: Any, target: str | Sequence[str] | None = None) -> Model:
    """Converts a lightgbm.Booster or one of its wrappers, with the proof that `from_sklearn` describes."""
    return _import(LightGBM, booster, sample, target)


def from_catboost(booster: Any, *, sample: Any, target: str | Sequence[str] | None = None) -> Model:
    """Converts a model of any of CatBoost's classes, with the proof that `from_sklearn` describes."""
    return _import(CatBoost, booster, sample, target)


def _import(wanted: type[Library], booster: Any, sample: Any, target: str | Sequence[str] | None) -> Model:
    library = library_of(booster)
    if not isinstance(library, wanted):
        found = f"{type(booster).__module__}.{type(booster).__qualname__}"
        raise TypeError(f"expected a model of one of {wanted.name}'s own classes, found {found}")
    names, width = fitted_names(library, labels_of(sample))
    with naming_the_sample():
        given = Sample(sample, names, width)
    part = convert(library, list(given.inputs))
    model = Model(part.kind, part.fields | name_fields(names, target))
    return proved(model, part, [booster], booster, given)
