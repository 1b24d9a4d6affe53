"""Asks a fitted estimator for its answers, as a whole or one step at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from modelkeep._errors import UnsupportedFormat
from modelkeep._importers import _neighbors
from modelkeep._importers._booster_libraries import library_of
from modelkeep._importers._comparison import Answers
from modelkeep._importers._frames import copy_of
from modelkeep._importers._part import Estimator, Part, class_name, dense, f64, is_missing, texts
from modelkeep._tensors import Array


class Source:
    def __init__(self, estimator: Estimator, steps: list[Estimator], part: Part, methods: list[str]) -> None:
        """`steps` are those of the estimator laid flat. `part` and `methods` are those of its conversion."""
        self.estimator, self.steps, self._methods = estimator, steps, methods
        self._tied = part.tied
        booster = library_of(steps[-1])
        self.name = booster.name if booster else "scikit-learn"
        self._ask_booster = next(one.ask for one in reversed(part.walk()) if one.ask) if booster else None
        # A booster's own `score` may be another measure, such as one of ranking.
        self.has_score = booster is None

    def answers(self, rows: Any) -> Answers:
        """The answers of every method that the converted model has too."""
        answers = self._answers(self.estimator, rows, self.before_last_step)
        if "inverse_transform" in self._methods and hasattr(self.estimator, "inverse_transform"):
            inverse = self.estimator.inverse_transform(answers["transform"].copy())
            answers["inverse_transform"] = _as_array(inverse)
        if not answers:
            raise UnsupportedFormat(f"this {type(self.estimator).__name__} has no method to compare")
        return answers

    def answers_of_last_step(self, rows: Array) -> Answers:
        return self._answers(self.steps[-1], rows, copy_of)

    def before_last_step(self, rows: Any) -> Any:
        rows = copy_of(rows)
        for step in self.steps[:-1]:
            rows = step.transform(rows)
        return rows

    def tied_neighbors(self, rows: Any, is_single: bool) -> Array:
        """Marks the rows whose neighbours are decided by a tie or a rounding error."""
        return self._tied(rows, is_single) if self._tied else np.zeros(rows.shape[0], dtype=bool)

    def _answers(self, estimator: Estimator, rows: Any, to_last_step: Callable[[Any], Any]) -> Answers:
        last = self.steps[-1]
        if self._ask_booster:
            return {method: _as_array(one) for method, one in self._ask_booster(to_last_step(rows)).items()}
        if class_name(last) == "DBSCAN":
            return {"predict": _neighbors.nearest_core_labels(last, to_last_step(rows), is_single=False)[0]}
        answers = {}
        for method in self._methods:
            if method == "score_samples" and class_name(last) == "PCA":
                # This is the one method of PCA that takes no sparse rows.
                given = to_last_step(rows)
                answers[method] = last.score_samples(dense(given) if hasattr(given, "toarray") else given)
            elif method not in ("score", "inverse_transform") and hasattr(estimator, method):
                answers[method] = _as_array(getattr(estimator, method)(copy_of(rows)))
        if class_name(last) == "IsotonicRegression" and "transform" in answers:
            # This is the one transformer that gives a vector, where a model gives a matrix of one column.
            answers["transform"] = answers["transform"].reshape(-1, 1)
        return answers


def _as_array(answer: Any) -> Array:
    # A classifier with several outputs gives a matrix of probabilities for each.
    array = np.hstack(answer) if isinstance(answer, list) else dense(answer)
    if array.dtype.kind not in "OUT":
        return array
    if any(isinstance(cell, str) for cell in array.flat):
        return texts("" if is_missing(cell) else cell for cell in array.flat).reshape(array.shape)
    return f64([np.nan if is_missing(cell) else cell for cell in array.flat]).reshape(array.shape)
