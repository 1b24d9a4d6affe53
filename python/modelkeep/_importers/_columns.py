"""The steps that can take text: imputers, encoders and selectors."""

import functools
import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from modelkeep._errors import UnsupportedFormat, warn
from modelkeep._importers._containers import encoder_output, frame_output
from modelkeep._importers._part import (
    ColumnConverter,
    Columns,
    Estimator,
    Fields,
    Input,
    Part,
    f64,
    i64,
    is_missing,
    is_number,
    refuse,
    step,
    texts,
)
from modelkeep._importers._routing import selection, text_columns
from modelkeep._tensors import Array

_NO_COLUMN = -1.0


def _selector(estimator: Estimator, columns: Columns) -> Part:
    part = selection(columns, estimator.get_support(indices=True))
    part.fields["joins_dtypes"] = True
    if frame_output(estimator):
        part.fields["keeps_frames"] = True
    return part


def _check_fill(imputer: Estimator, source: Input, fill: object) -> None:
    if imputer.strategy != "constant":
        # The sample's column may be empty, and so show no type.
        source.is_text = isinstance(fill, str)
    if source.is_text and not isinstance(fill, str):
        refuse(imputer, f"the fill {fill!r} for the text in column {source.name}")
    if source.is_text and is_missing(imputer.missing_values):
        source.missing_text = "none" if imputer.missing_values is None else "nan"


def check_none_in_text(inputs: Sequence[Input], *, from_arrow: bool) -> None:
    """modelkeep has one missing value, but to an imputer of NaN, None is a value like any other."""
    for source in inputs:
        if source.nan_imputer is None or source.missing_text == "none":
            continue
        if from_arrow and source.is_text:
            warn(
                f"modelkeep fills the nulls in column {source.name}. SimpleImputer fills only NaN there, "
                "and so leaves those of polars and Arrow as they are unless its missing_values is None"
            )
        elif source.has_none and not from_arrow:
            raise UnsupportedFormat(
                f"cannot import SimpleImputer with None in column {source.name}, which it does not count as "
                "missing; use NaN"
            )


def _imputer(estimator: Estimator, columns: Columns) -> Part:
    marker, statistics = estimator.missing_values, estimator.statistics_
    if statistics.dtype != getattr(estimator, "_fill_dtype", statistics.dtype) and _all_numbers(statistics):
        # As at transform, where a fill takes the dtype of the training data.
        known = np.array([not is_missing(fill) for fill in statistics])
        statistics = statistics.astype(object)
        statistics[known] = statistics[known].astype(estimator._fill_dtype)
    # To an imputer of NaN, None is a value, and may be the most frequent one. The cell then stays missing.
    unfilled = [position for position, fill in enumerate(statistics) if fill is None]
    kept = [
        position
        for position, fill in enumerate(statistics)
        if estimator.keep_empty_features or fill is None or not is_missing(fill)
    ]
    for position in set(kept).difference(unfilled):
        if source := columns[position]:
            _check_fill(estimator, source, statistics[position])

    # A text fill for a column of numbers is stored as NaN. To a later encoder, either is an unseen category.
    fields: Fields = {
        "fill": f64([fill if is_number(fill) else math.nan for fill in statistics]),
        "columns": i64(kept),
    }
    if of_text := text_columns(columns):
        fields |= of_text | {"text_fill": texts(fill if isinstance(fill, str) else "" for fill in statistics)}
    if unfilled:
        fields["unfilled"] = i64(unfilled)
    if not is_missing(marker):
        fields["marker"] = marker if isinstance(marker, str) else float(marker)
    indicators = estimator.indicator_.features_ if estimator.add_indicator else []
    if len(indicators) > 0:
        fields["indicators"] = i64(indicators)
    # An imputer that was fitted on objects makes objects of all its rows, which later steps take as float64.
    if estimator._fit_dtype.kind != "O":
        fields["precision"] = "rows"
        if estimator.strategy in ("most_frequent", "constant"):
            fields["keeps_dtype"] = True
    for position in kept:
        if (source := columns[position]) and estimator._fit_dtype.kind == "O" and isinstance(marker, float):
            source.nan_imputer = (fields, position)
    return step("imputer", fields, [columns[position] for position in kept] + [None] * len(indicators))


def _all_numbers(values: Any) -> bool:
    return all(is_number(value) for value in values)


def _note_missing_category(encoder: Estimator, source: Input, category: object) -> None:
    source.missing_text = "none" if category is None else "nan"
    if source.nan_imputer is None:
        return
    # None got past the imputer in training. If the sample shows that NaN does not occur, missing cells must
    # too.
    if not source.has_only_none:
        refuse(encoder, f"None as a category of column {source.name}, after an imputer that fills only NaN")
    fields, position = source.nan_imputer
    fields["unfilled"] = np.union1d(fields.get("unfilled", i64([])), [position])


def codebook(encoder: Estimator, position: int, codes: Array, columns: Columns) -> Fields:
    """The entry for one column, given the code of each of its categories."""
    source = columns[position]
    column = f"column {source.name if source else position}"
    everything = encoder.categories_[position]
    absent = np.array([is_missing(category) for category in everything], dtype=bool)
    categories = everything[~absent]
    if len(set(f64(codes[absent]).view(np.uint64))) > 1:
        refuse(encoder, f"None and NaN as two categories of {column}; use one of them")
    if source is not None and absent.any():
        _note_missing_category(encoder, source, everything[absent][0])

    is_text = all(isinstance(category, str) for category in categories) and (
        len(categories) > 0 or (source is not None and source.is_text)
    )
    if not is_text and (everything.dtype.kind in "mM" or not _all_numbers(categories)):
        refuse(encoder, f"categories that are not all text or all numbers in {column}")
    if not is_text and any(abs(int(one)) > 2**53 for one in categories if isinstance(one, int | np.integer)):
        refuse(encoder, f"integer categories beyond 2**53 in {column}; make them text")
    if source is not None:
        source.is_text, source.categories = is_text, categories.tolist()

    entry: Fields = {
        "categories": texts(categories) if is_text else f64(categories),
        "codes": f64(codes[~absent]),
    }
    if absent.any():
        entry["missing"] = float(codes[absent][0])
    return entry


def _grouped_codes(encoder: Estimator, position: int) -> tuple[Array, bool]:
    """Each category's number, where the infrequent ones share the last, and whether there are any such."""
    mapping = encoder._default_to_infrequent_mappings[position] if encoder._infrequent_enabled else None
    codes = np.arange(len(encoder.categories_[position]), dtype=np.float64)
    if mapping is not None:
        codes[: len(mapping)] = mapping
    return codes, mapping is not None


def _encoder_step(kind: str, encoder: Estimator, entries: list[Fields]) -> Part:
    part = step(kind, {"columns": entries})
    part.is_single = np.dtype(encoder.dtype) in (np.float16, np.float32)
    part.output_notes = encoder_output(encoder)
    return part


@functools.cache
def _unknown_is_infrequent(handle_unknown: str) -> bool:
    """Asks the installed release, since in 1.6 and 1.7 "warn" gives zeros, against their own manual."""
    from sklearn import config_context
    from sklearn.preprocessing import OneHotEncoder

    if handle_unknown != "warn":
        return handle_unknown != "ignore"
    with warnings.catch_warnings(), config_context(transform_output="default"):
        warnings.simplefilter("ignore")
        trial = OneHotEncoder(handle_unknown="warn", min_frequency=2).fit([[0], [0], [1]])
        return bool(trial.transform([[2]]).sum() > 0)


def ordinal_encoder(encoder: Estimator, columns: Columns) -> Part:
    def as_output(code: float) -> float:
        return float(np.asarray(code).astype(encoder.dtype))

    entries = []
    for position in range(len(columns)):
        codes = f64(_grouped_codes(encoder, position)[0].astype(encoder.dtype))
        if position in encoder._missing_indices:
            codes[encoder._missing_indices[position]] = as_output(encoder.encoded_missing_value)
        entries.append(codebook(encoder, position, codes, columns))
        if encoder.handle_unknown == "use_encoded_value":
            entries[-1]["unknown"] = as_output(encoder.unknown_value)
    return _encoder_step("ordinal_encoder", encoder, entries)


def _one_hot_encoder(encoder: Estimator, columns: Columns) -> Part:
    entries = []
    for position, width in enumerate(encoder._n_features_outs):
        codes, has_infrequent = _grouped_codes(encoder, position)
        joins_infrequent = has_infrequent and _unknown_is_infrequent(encoder.handle_unknown)
        # The code of unknown categories goes last, so that dropping a column treats it like the others.
        codes = np.append(codes, codes.max() if joins_infrequent else _NO_COLUMN)
        drops = encoder._drop_idx_after_grouping
        if drops is not None and drops[position] is not None:
            codes = np.where(codes == drops[position], _NO_COLUMN, codes - (codes > drops[position]))
        entries.append(codebook(encoder, position, codes[:-1], columns) | {"width": int(width)})
        if encoder.handle_unknown != "error":
            entries[-1]["unknown"] = float(codes[-1])
    return _encoder_step("one_hot_encoder", encoder, entries)


_SELECTORS = (
    "SelectKBest",
    "SelectPercentile",
    "SelectFpr",
    "SelectFdr",
    "SelectFwe",
    "GenericUnivariateSelect",
    "VarianceThreshold",
    "SelectFromModel",
    "SequentialFeatureSelector",
    "RFE",
    "RFECV",
)

COLUMN_CONVERTERS: dict[str, ColumnConverter] = dict.fromkeys(_SELECTORS, _selector) | {
    "SimpleImputer": _imputer,
    "OrdinalEncoder": ordinal_encoder,
    "OneHotEncoder": _one_hot_encoder,
}
