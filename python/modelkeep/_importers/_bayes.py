"""Naive Bayes. Whatever part of a class's score does not depend on the row goes into its intercept."""

from functools import partial
from typing import Any

import numpy as np

from modelkeep._importers._part import (
    Arithmetic,
    ColumnConverter,
    Columns,
    Converter,
    Estimator,
    Fields,
    Part,
    class_fields,
    f64,
    i64,
    refuse,
    refuse_option,
)
from modelkeep._tensors import Array

# For the prior of a class that had no rows, in a kind that takes only finite numbers.
_LOGARITHM_OF_ZERO = -1e300


def _bayes(estimator: Estimator, fields: Fields, intercepts: Array, arithmetic: Arithmetic) -> Part:
    fields = fields | class_fields(estimator) | {"intercepts": f64(intercepts)}
    return Part("naive_bayes", fields, arithmetic=arithmetic)


def _count_fields(estimator: Estimator, weights: Array) -> Fields:
    if not np.isfinite(weights).all():
        # scikit-learn would multiply 0 by infinity in dense rows, but not in sparse ones.
        refuse_option(estimator, "alpha", "a feature then has the probability 0; use a tiny one, like 1e-10")
    return {"features": "counts", "log_weights": np.ascontiguousarray(f64(weights).T)}


def _multinomial(estimator: Estimator) -> Part:
    fields = _count_fields(estimator, estimator.feature_log_prob_)
    return _bayes(estimator, fields, estimator.class_log_prior_, Arithmetic.SUMS)


def _complement(estimator: Estimator) -> Part:
    fields = _count_fields(estimator, estimator.feature_log_prob_)
    return _bayes(estimator, fields, np.zeros(len(estimator.classes_)), Arithmetic.SUMS)


def _bernoulli(estimator: Estimator) -> Part:
    with np.errstate(all="ignore"):
        absent = np.log(1 - np.exp(estimator.feature_log_prob_))
        fields = _count_fields(estimator, estimator.feature_log_prob_ - absent)
    intercepts = estimator.class_log_prior_ + absent.sum(axis=1)
    if estimator.binarize is None:
        return _bayes(estimator, fields, intercepts, Arithmetic.SUMS)
    fields["threshold"] = float(estimator.binarize)
    # NumPy compares float32 rows with a Python number in float32, but with one of its own float64 in float64.
    if (np.zeros(1, np.float32) + estimator.binarize).dtype == np.float32:
        fields["precision"] = "rows"
    # The weights are added in the order that SciPy adds them.
    return _bayes(estimator, fields, intercepts, Arithmetic.EXACT)


def _gaussian(estimator: Estimator) -> Part:
    if not (estimator.var_ > 0).all():
        refuse(estimator, "a variance of 0", "fit it with a var_smoothing above 0")
    with np.errstate(divide="ignore"):
        intercepts = np.log(estimator.class_prior_) - 0.5 * np.log(2.0 * np.pi * estimator.var_).sum(axis=1)
    fields = {
        "means": f64(estimator.theta_),
        "scales": 1 / np.sqrt(f64(estimator.var_)),
        "log_weights": np.maximum(f64(intercepts), _LOGARITHM_OF_ZERO),
    }
    # A column that hardly varies makes the scores huge, and the probabilities depend on their differences.
    part = Part("gaussian_mixture", fields | class_fields(estimator), arithmetic=Arithmetic.CANCELLING_SUMS)
    part.tied = partial(_lost_in_rounding, estimator)
    return part


def _lost_in_rounding(estimator: Estimator, rows: Any, is_single: bool) -> Array:
    """Marks the rows whose scores are so large that their last bits show in the source's probabilities."""
    scores = estimator.predict_joint_log_proba(rows)
    ranked = np.sort(np.maximum(f64(scores), _LOGARITHM_OF_ZERO), axis=1)
    others, best = ranked[:, :-1], ranked[:, -1:]
    noise = np.finfo(scores.dtype).eps * (np.abs(others) + np.abs(best))
    shown = np.minimum(noise, 1) * np.exp(np.minimum(others - best + 4 * noise, 0))
    return np.asarray((shown > (5e-5 if is_single else 5e-7)).any(axis=1))


def _categorical(estimator: Estimator, columns: Columns) -> Part:
    tables = [f64(table).T for table in estimator.feature_log_prob_]
    if any(np.isnan(table).any() for table in tables):
        refuse_option(estimator, "alpha", "a class without rows then has no probabilities")
    for source, table in zip(columns, tables, strict=False):
        if source:
            source.categories = list(range(len(table)))
    fields = {
        "features": "categories",
        "log_weights": np.ascontiguousarray(np.vstack(tables)),
        "category_counts": i64([len(table) for table in tables]),
    }
    return _bayes(estimator, fields, estimator.class_log_prior_, Arithmetic.EXACT)


CONVERTERS: dict[str, Converter] = {
    "BernoulliNB": _bernoulli,
    "ComplementNB": _complement,
    "GaussianNB": _gaussian,
    "MultinomialNB": _multinomial,
}
COLUMN_CONVERTERS: dict[str, ColumnConverter] = {"CategoricalNB": _categorical}
