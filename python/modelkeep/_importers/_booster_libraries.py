"""How XGBoost, LightGBM and CatBoost are asked for a model's saved bytes and for its answers.

Each class here takes either the library's own booster or its scikit-learn wrapper.
"""

import importlib
import math
import warnings
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from modelkeep._errors import InvalidInput
from modelkeep._importers._part import Estimator, Fields, refuse
from modelkeep._model import Model, loads


class Library(ABC):
    name: str
    # The Python package, and the names of its classes that import.
    package: str
    native_classes: tuple[str, ...]
    wrapper_classes: tuple[str, ...]
    # How far an answer may lie from the library's, relative to its size.
    tolerance = 1e-9
    # Whether it takes categories only from pandas columns of the dtype "category".
    needs_category_dtype = True
    saves_labels = False

    def __init__(self, source: Estimator) -> None:
        self.source = source
        self.is_wrapper = type(source).__name__ in self.wrapper_classes
        self.is_classifier = type(source).__name__.endswith("Classifier")

    def producer(self) -> str:
        return f"{self.name} {importlib.import_module(self.package).__version__}"

    def decode(self, frame_categories: list[int] | None = None) -> Model:
        """The model, as the C++ decoder reads it from the bytes that the library saves.

        `frame_categories` are the columns that have pandas' dtype "category" in the sample. Until they are
        known, the model may take codes in place of categories.
        """
        if not self._is_fitted():
            raise InvalidInput(f"this {type(self.source).__name__} is not fitted")
        return self._load(frame_categories)

    def _is_fitted(self) -> bool:
        return not self.is_wrapper or bool(self.source.__sklearn_is_fitted__())

    @abstractmethod
    def _load(self, frame_categories: list[int] | None) -> Model: ...

    @abstractmethod
    def scores(self, rows: Any) -> Any:
        """The raw scores, before any link."""

    def predict(self, rows: Any) -> Any:
        """A wrapper gives labels or numbers. A booster gives the scores after their link."""
        return self.source.predict(rows)

    def wrapper_fields(self) -> Fields:
        """The fields of the last step that only the wrapper knows."""
        return {}

    def categorical_columns(self) -> list[int]:
        """The columns that the library takes as categories, whether or not it saved their names."""
        return []


class XGBoost(Library):
    name, package = "XGBoost", "xgboost"
    native_classes = ("Booster",)
    wrapper_classes = ("XGBClassifier", "XGBRegressor", "XGBRanker", "XGBRFClassifier", "XGBRFRegressor")
    # It works out its links in float32.
    tolerance = 1e-5

    def _booster(self) -> Any:
        return self.source.get_booster() if self.is_wrapper else self.source

    def _load(self, frame_categories: list[int] | None) -> Model:
        booster = self._booster()
        # After early stopping the wrapper stops at the best round, while the booster uses every tree.
        stops_early = self.is_wrapper and booster.attr("best_iteration") is not None
        rounds = None if _is_linear(booster) else "best" if stops_early else "all"
        with warnings.catch_warnings():
            if frame_categories != []:
                # Names that the file has lost are taken from the sample instead.
                warnings.filterwarnings("ignore", ".*codes in place of names")
            return loads(bytes(booster.save_raw("ubj")), format="xgboost", rounds=rounds)

    def _matrix(self, rows: Any) -> Any:
        return importlib.import_module("xgboost").DMatrix(rows, enable_categorical=True)

    def scores(self, rows: Any) -> Any:
        given = rows if self.is_wrapper else self._matrix(rows)
        return self.source.predict(given, output_margin=True, validate_features=False)

    def predict(self, rows: Any) -> Any:
        return self.source.predict(rows if self.is_wrapper else self._matrix(rows), validate_features=False)

    def wrapper_fields(self) -> Fields:
        missing = self.source.missing
        return {} if missing is None or math.isnan(missing) else {"missing_value": float(missing)}

    def categorical_columns(self) -> list[int]:
        return [position for position, kind in enumerate(self._booster().feature_types or []) if kind == "c"]


def _is_linear(booster: Any) -> bool:
    return '"name":"gblinear"' in booster.save_config()


class LightGBM(Library):
    name, package = "LightGBM", "lightgbm"
    native_classes = ("Booster",)
    wrapper_classes = ("LGBMClassifier", "LGBMRegressor", "LGBMRanker")

    def _load(self, frame_categories: list[int] | None) -> Model:
        if self.is_wrapper and self.source.get_params().get("pred_early_stop"):
            refuse(self.source, "pred_early_stop=True")
        if self.is_classifier and callable(self.source.objective):
            refuse(self.source, "an objective of your own, for which it gives no labels; import its booster_")
        booster = self.source.booster_ if self.is_wrapper else self.source
        # The file lists the categories of some columns without saying which, and the sample shows that.
        meaning = "codes" if frame_categories is None else None
        if frame_categories and len(frame_categories) == len(booster.pandas_categorical or []):
            meaning = "categories:" + ",".join(map(str, frame_categories))
        return loads(booster.model_to_string().encode(), format="lightgbm", type=meaning)

    def scores(self, rows: Any) -> Any:
        return self.source.predict(rows, raw_score=True)


class CatBoost(Library):
    name, package = "CatBoost", "catboost"
    native_classes = ("CatBoost",)
    wrapper_classes = ("CatBoostClassifier", "CatBoostRegressor", "CatBoostRanker")
    needs_category_dtype = False
    saves_labels = True

    def _is_fitted(self) -> bool:
        return bool(self.source.is_fitted())

    def _load(self, frame_categories: list[int] | None) -> Model:
        return loads(self.source._serialize_model(), format="catboost")

    def scores(self, rows: Any) -> Any:
        return importlib.import_module("catboost").CatBoost.predict(self.source, rows, "RawFormulaVal")

    def categorical_columns(self) -> list[int]:
        return list(self.source.get_cat_feature_indices())

    def predict(self, rows: Any) -> Any:
        """The plain CatBoost class applies no link, so it has only its scores to compare."""
        if not self.is_wrapper:
            return None
        answers = np.asarray(self.source.predict(rows))
        # The labels of three classes or more come as a column.
        return answers[:, 0] if self.is_classifier and answers.shape[1:] == (1,) else answers


def library_of(source: object) -> Library | None:
    """None unless this is one of the libraries' own classes. A subclass could answer otherwise."""
    kind = type(source)
    for library in (XGBoost, LightGBM, CatBoost):
        is_listed = kind.__name__ in library.native_classes + library.wrapper_classes
        if is_listed and kind.__module__.partition(".")[0] == library.package:
            return library(source)
    return None
