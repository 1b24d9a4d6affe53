"""TargetEncoder, which gives each category the mean target that it had in training."""

import numpy as np

from modelkeep._importers._columns import codebook
from modelkeep._importers._knots import knot_fields
from modelkeep._importers._part import ColumnConverter, Columns, Estimator, Part, f64, in_turn, step
from modelkeep._importers._routing import selection


def _target_encoder(encoder: Estimator, columns: Columns) -> Part:
    if encoder.target_type_ == "multiclass":
        return _by_class(encoder, columns)
    entries = [
        codebook(encoder, position, f64(codes), columns) | {"unknown": float(encoder.target_mean_)}
        for position, codes in enumerate(encoder.encodings_)
    ]
    return step("ordinal_encoder", {"columns": entries})


def _by_class(encoder: Estimator, columns: Columns) -> Part:
    """A column has an output for each class. Its categories are numbered once, and each output is a table.

    An unseen category gets the number after the last, where a table has the class's share of all rows.
    """
    classes = len(encoder.classes_)
    entries = [
        codebook(encoder, position, f64(np.arange(len(known))), columns) | {"unknown": float(len(known))}
        for position, known in enumerate(encoder.categories_)
    ]
    tables = [
        np.append(codes, encoder.target_mean_[output % classes])
        for output, codes in enumerate(encoder.encodings_)
    ]
    look_up = knot_fields([np.arange(len(table)) for table in tables]) | {"values": np.concatenate(tables)}
    repeated = selection([None] * len(columns), np.repeat(np.arange(len(columns)), classes))
    return in_turn([step("ordinal_encoder", {"columns": entries}), repeated, step("interpolation", look_up)])


COLUMN_CONVERTERS: dict[str, ColumnConverter] = {"TargetEncoder": _target_encoder}
