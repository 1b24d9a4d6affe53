"""The baselines, which give the same answer for every row."""

import numpy as np

from modelkeep._importers._combination import constant
from modelkeep._importers._part import ColumnConverter, Columns, Estimator, Part, class_fields, refuse_option


def _regressor(dummy: Estimator, columns: Columns) -> Part:
    return constant(columns, {"predict": dummy.constant_})


def _classifier(dummy: Estimator, columns: Columns) -> Part:
    if dummy.strategy in ("stratified", "uniform"):
        refuse_option(dummy, "strategy", "its answers are random, so use 'prior' or 'most_frequent'")
    probabilities = dummy.predict_proba(np.zeros((1, 1)))
    each = probabilities if isinstance(probabilities, list) else [probabilities]
    values = {"predict": [shares.argmax() for shares in each], "predict_proba": np.hstack(each)}
    return constant(columns, values, **class_fields(dummy))


COLUMN_CONVERTERS: dict[str, ColumnConverter] = {"DummyClassifier": _classifier, "DummyRegressor": _regressor}
