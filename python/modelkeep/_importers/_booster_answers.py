"""Asks a booster for the answers that the proof compares, under the names of a Model's methods."""

import importlib
from typing import Any

import numpy as np

from modelkeep._importers._booster_libraries import Library
from modelkeep._importers._frames import first_installed
from modelkeep._importers._part import Columns, Input
from modelkeep._model import Model
from modelkeep._tables import is_arrow, is_pandas
from modelkeep._tensors import Array


class BoosterAnswers:
    def __init__(self, library: Library, model: Model, columns: Columns, categorical: list[int]) -> None:
        """`model` is the converted booster, and `categorical` has the positions of its categories."""
        self._library, self._methods, self._is_classifier = library, model.methods, model.classes is not None
        self._categorical = {position: columns[position] for position in categorical}

    def __call__(self, rows: Any) -> dict[str, Any]:
        try:
            return self._answers(self._as_the_library_takes(rows))
        except Exception as error:  # Each library has a class of error of its own
            raise ValueError(f"{self._library.name} does not take these rows: {error}") from error

    def _answers(self, rows: Any) -> dict[str, Any]:
        library = self._library
        answers = {"decision_function": library.scores(rows)}
        predicted = library.predict(rows)
        if library.is_classifier and "predict_proba" in self._methods:
            answers["predict_proba"] = library.source.predict_proba(rows)
        if predicted is not None and (library.is_wrapper or not self._is_classifier):
            answers["predict"] = predicted
        elif predicted is not None:
            answers |= self._of_classifying_booster(predicted, answers["decision_function"])
        return {method: answer for method, answer in answers.items() if method in self._methods}

    def _of_classifying_booster(self, predicted: Array, scores: Array) -> dict[str, Array]:
        """A booster's `predict` gives probabilities, except for the objectives that give labels."""
        if predicted.shape != scores.shape or "predict_proba" not in self._methods:
            return {"predict": predicted}
        return {
            "predict_proba": np.column_stack([1 - predicted, predicted]) if predicted.ndim == 1 else predicted
        }

    def _as_the_library_takes(self, rows: Any) -> Any:
        if is_arrow(rows):
            rows = rows.to_pandas() if first_installed(["pandas"]) else np.asarray(rows)
        if not is_pandas(rows):
            if self._categorical and self._library.needs_category_dtype:
                raise ValueError("it was fitted with categories, which only a pandas frame can give it")
            return rows
        columns = {}
        for position in range(rows.shape[1]):
            column = rows.iloc[:, position].reset_index(drop=True)
            if position in self._categorical:
                column = self._as_categories(column, self._categorical[position])
            elif column.dtype == object:
                column = column.astype(np.float64, errors="ignore")
            columns[position] = column
        return type(rows)(columns).set_axis(rows.columns, axis=1)

    def _as_categories(self, column: Any, source: Input | None) -> Any:
        """The rows that the proof makes hold plain text or floats, where the user's frame had categories."""
        if column.dtype == "category":
            return column
        if column.dtype.kind == "f" and column.notna().all() and (column % 1 == 0).all():
            column = column.astype(np.int64)
        if not self._library.needs_category_dtype:
            return column
        if source is None or source.categories is None:
            return column.astype("category")
        # The sample's dtype may list only some of the categories, but it shows what type they have.
        pandas = importlib.import_module("pandas")
        known = pandas.Index(source.categories)
        codes = known.get_indexer(column)
        if source.category_dtype is not None:
            known = known.astype(source.category_dtype.categories.dtype)
        elif known.dtype.kind == "f" and (known % 1 == 0).all():
            known = known.astype(np.int64)
        return pandas.Categorical.from_codes(codes, known)
