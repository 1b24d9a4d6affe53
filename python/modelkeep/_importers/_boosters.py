"""Converts a model of XGBoost, LightGBM or CatBoost.

The trees are read by the C++ decoders, from the bytes that the library saves. What is added here is what
those bytes leave out: a wrapper's labels and settings, and the names of some categories.
"""

import itertools
from typing import Any

import numpy as np

from modelkeep._importers._booster_answers import BoosterAnswers
from modelkeep._importers._booster_libraries import Library
from modelkeep._importers._part import Arithmetic, Columns, Fields, Part, f64, labels, refuse, step, texts
from modelkeep._importers._routing import note_categories, selection, side_by_side
from modelkeep._model import Model

# These belong to the outermost model, and the booster may be a step of another.
_OUTER_FIELDS = ("inputs", "targets")
_LINK_OF_PROBABILITY = {"logistic": "sigmoid", "sigmoids": "sigmoid", "softmax": "softmax"}
_CLASSIFIER_FIELDS = ("classes", "probability", "positive_when", "score_threshold", "multilabel")


def convert(library: Library, columns: Columns) -> Part:
    has_category_dtype = [source is not None and source.category_dtype is not None for source in columns]
    decoded = library.decode(np.flatnonzero(has_category_dtype).tolist())
    fields = {name: value for name, value in decoded.fields.items() if name not in _OUTER_FIELDS}
    steps = [dict(entry) for entry in fields["steps"]] if decoded.kind == "pipeline" else []
    last: Fields = steps[-1] if steps else {"kind": decoded.kind, "fields": fields}
    if library.is_wrapper:
        last["kind"], last["fields"] = _as_the_wrapper_answers(library, last["kind"], dict(last["fields"]))
    part = Part("pipeline", fields | {"steps": steps}) if steps else Part(last["kind"], last["fields"])
    part.arithmetic, part.tolerance = Arithmetic.EXACT, library.tolerance
    part.heeds_containers = bool(last["fields"].get("sparse_zero_is_missing"))

    named = note_categories(decoded, columns)
    categorical = set(library.categorical_columns())
    # Older releases of XGBoost save no names. They take each category by its place in the frame's dtype.
    unnamed = [
        position
        for position in sorted(categorical.difference(named) if library.needs_category_dtype else [])
        if has_category_dtype[position]
    ]
    training = dict(fields.get("training", {})) | {"producer": library.producer()}
    if unnamed:
        encode = _encoder_of_frame_categories(columns, unnamed)
        part = step(
            "pipeline", {"steps": [encode.entry("encode"), part.entry("trees")]}, inner=[encode, part]
        )
    part.fields["training"] = training
    # A category that the library takes by its code, with no name, needs no preparing.
    prepared = named + unnamed if library.needs_category_dtype else sorted(categorical)
    part.ask = BoosterAnswers(library, Model(part.kind, part.fields), columns, prepared)
    return part


def fitted_names(library: Library, labels_of_sample: list[str]) -> tuple[list[str], int | None]:
    """The names of the booster's columns, if it has any, and their number."""
    inputs = library.decode().inputs
    # LightGBM saves a space as an underscore. The sample shows how the name was really spelled.
    spelled = {label.replace(" ", "_"): label for label in labels_of_sample}
    spelled |= {label: label for label in labels_of_sample}
    return [spelled.get(name, name) for name in inputs.names], inputs.width


def _as_the_wrapper_answers(library: Library, kind: str, fields: Fields) -> tuple[str, Fields]:
    """A file is a classifier or a regressor by its objective, but a wrapper is one by its class."""
    family, _, role = kind.rpartition("_")
    fields |= library.wrapper_fields()
    if library.is_classifier and role == "regressor":
        if fields.pop("link", None) != "sigmoid":
            refuse(library.source, "an objective that gives no probabilities")
        fields.pop("raw_scores", None)
        fields["probability"] = "logistic"
    elif not library.is_classifier and role == "classifier":
        if fields.get("probability") not in _LINK_OF_PROBABILITY:
            refuse(library.source, "an objective that gives only labels")
        fields |= {"link": _LINK_OF_PROBABILITY[fields["probability"]], "raw_scores": True}
        fields = {name: value for name, value in fields.items() if name not in _CLASSIFIER_FIELDS}
    if library.is_classifier and not library.saves_labels:
        fields["classes"] = labels(library.source, library.source.classes_)
    return f"{family}_{'classifier' if library.is_classifier else 'regressor'}", fields


def _encoder_of_frame_categories(columns: Columns, positions: list[int]) -> Part:
    """Replaces the categories in these columns by their codes, and keeps all the columns in order."""
    parts = []
    for is_encoded, run in itertools.groupby(range(len(columns)), set(positions).__contains__):
        taken = list(run)
        sources = [columns[position] for position in taken]
        part = selection(sources)
        if is_encoded:
            part = step("ordinal_encoder", {"columns": [_codebook(source) for source in sources]})
        parts.append(("", part, taken, 1.0))
    return side_by_side(len(columns), parts)


def _codebook(source: Any) -> Fields:
    source.categories = source.category_dtype.categories.tolist()
    source.is_text = all(isinstance(category, str) for category in source.categories)
    return {
        "categories": texts(source.categories) if source.is_text else f64(source.categories),
        "codes": np.arange(len(source.categories), dtype=np.float64),
        "missing": np.nan,
    }
