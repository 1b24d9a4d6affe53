"""from_sklearn: convert, compare, and keep a few made-up rows with their answers."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from modelkeep._errors import InvalidInput, StructureMismatch, UnsupportedFormat, warn
from modelkeep._importers import _neighbors
from modelkeep._importers._composition import convert, steps_of, unwrapped
from modelkeep._importers._part import Estimator, Fields, Part, class_name, dense, f64, is_missing, texts
from modelkeep._importers._proof import compare, differing
from modelkeep._importers._sample import Sample, aligned, expect_columns, stored_rows, take_rows
from modelkeep._model import Model
from modelkeep._tensors import Array

_OLDEST_RELEASE = (1, 6)
# scikit-learn subtracts large products to work these out, which can lose half the digits.
_ROUGH_KINDS = {"kmeans", "knn_classifier", "knn_regressor", "pca", "kernel_pca"}
# These do no arithmetic on their input in its own dtype.
_WIDENING_KINDS = {
    "tree_classifier",
    "tree_regressor",
    "isolation_forest",
    "svm_classifier",
    "svm_regressor",
    "column_selector",
    "column_transformer",
    "one_hot_encoder",
    "ordinal_encoder",
    "pipeline",
}
_TABLE_KINDS = {
    "pipeline",
    "column_transformer",
    "column_selector",
    "imputer",
    "one_hot_encoder",
    "ordinal_encoder",
    "polynomial_features",
}


def from_sklearn(estimator: Any, *, sample: Any, target: str | Sequence[str] | None = None) -> Model:
    """Converts a fitted estimator, pipeline or search, and proves on `sample` that it gives the same answers.

    `sample` is rows like those it was fitted with; none of them is stored. `target` names what it predicts,
    for the headings that the command writes. Raises UnsupportedFormat, naming the step or option, for what
    cannot be converted, and StructureMismatch if any method's answers differ.
    """
    import sklearn

    if tuple(int(number) for number in sklearn.__version__.split(".")[:2]) < _OLDEST_RELEASE:
        raise UnsupportedFormat(f"from_sklearn needs scikit-learn 1.6 or later, found {sklearn.__version__}")
    if not isinstance(estimator, sklearn.base.BaseEstimator):
        raise TypeError(f"expected a scikit-learn estimator, found {type(estimator).__qualname__}")
    estimator = unwrapped(estimator)
    steps = [step for _, step in steps_of(estimator)] or [estimator]
    names = [str(name) for name in getattr(steps[0], "feature_names_in_", [])]
    rows = Sample(aligned(sample, names, getattr(steps[0], "n_features_in_", None)), names)

    part = convert(estimator, list(rows.inputs), answers=True)
    fields = part.fields | _names(estimator, part, names, target)
    fields["training"] = {"producer": f"scikit-learn {sklearn.__version__}"} | fields.get("training", {})
    model = Model(part.kind, fields)
    expect_columns(sample, model.inputs)
    if not model.methods:
        raise UnsupportedFormat(
            f"cannot import a {type(estimator).__name__} that gives both text and numbers"
        )

    proof = _Proof(estimator, steps, model, part, rows)
    proof.check_sample()
    if target is not None:
        proof.check_target_count(len(fields["targets"]))
    probes = proof.make_probes()
    return Model(part.kind, fields | {"probes": probes}) if probes else model


def _names(estimator: Estimator, part: Part, inputs: list[str], target: str | Sequence[str] | None) -> Fields:
    fields = {"inputs": texts(inputs)} if inputs else {}
    if target is not None:
        fields["targets"] = texts([target] if isinstance(target, str) else target)
    if part.kind in _TABLE_KINDS and hasattr(estimator, "transform") and not hasattr(estimator, "predict"):
        # Not every transformer can name its outputs, which are then numbered.
        with suppress(AttributeError, ValueError):
            fields["outputs"] = texts(estimator.get_feature_names_out())
    return fields


class _Proof:
    def __init__(
        self, estimator: Estimator, steps: list[Estimator], model: Model, part: Part, sample: Sample
    ) -> None:
        self.estimator, self.steps, self.model, self.sample = estimator, steps, model, sample
        kinds = {one.kind for one in part.walk()}
        has_float32 = sample.is_single or any(one.is_single for one in part.walk())
        self.is_single = has_float32 and not kinds <= _WIDENING_KINDS
        self.tolerance = 1e-4 if self.is_single else 1e-6 if kinds & _ROUGH_KINDS else 1e-9

    def check_sample(self) -> None:
        rows, count = self.sample.rows, self.sample.rows.shape[0]
        tied = self._tied(rows)
        if tied.all():
            raise InvalidInput("every row of the sample is tied between neighbours, so none can be compared")
        if tied.any():
            warn(
                f"{tied.sum()} of {count} sample rows were left out of the comparison: "
                "a tie or a rounding error decides their neighbours, so modelkeep may answer differently"
            )
            rows = take_rows(rows, ~tied)
        self._compare(rows, "the sample")

    def check_target_count(self, names: int) -> None:
        """Given the targets themselves in place of their names, the file would hold them all."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            predicts = "predict" in self.model.methods
            outputs = self.model.predict(take_rows(self.sample.rows, slice(1))).size if predicts else 0
        if names != outputs:
            raise InvalidInput(
                f"target: expected a name for each predicted column ({outputs}), found {names}"
            )

    def make_probes(self) -> Fields | None:
        rows, columns = self.sample.make_up(self.model.inputs)
        if rows.shape[0] == 0:
            return None
        try:
            kept = ~self._tied(rows)
            outputs = self._compare(take_rows(rows, kept), "made-up rows") if kept.any() else None
        except StructureMismatch:
            raise
        except (ValueError, TypeError) as error:
            warn(f"the model has no probes, since it does not take made-up rows: {error}")
            return None
        stored = stored_rows([column[kept] for column in columns], self.model.inputs)
        return outputs and stored | {"outputs": outputs, "tolerance": self.tolerance}

    def _compare(self, rows: Any, where: str) -> dict[str, Array]:
        with warnings.catch_warnings():
            # Both sides' warnings about these rows, such as of unseen categories, say nothing of the import.
            warnings.simplefilter("ignore", UserWarning)
            expected = self._answers(rows)
            try:
                compare(self.model, rows, expected, self.tolerance, source="scikit-learn", where=where)
                self._compare_score(rows, expected, where)
            except StructureMismatch as error:
                if self.is_single:
                    error.args = (f"{error}. scikit-learn worked in float32; fit and sample in float64",)
                raise
        return expected

    def _answers(self, rows: Any) -> dict[str, Array]:
        if class_name(self.steps[-1]) == "DBSCAN":
            return {"predict": self._nearest_cores(rows)[0]}
        answers = {}
        for method in self.model.methods:
            if method == "score_samples" and class_name(self.steps[-1]) == "PCA":
                # The one method of PCA that takes no sparse rows.
                given = self._before_last_step(rows)
                answers[method] = self.steps[-1].score_samples(
                    dense(given) if hasattr(given, "toarray") else given
                )
            elif method not in ("score", "inverse_transform") and hasattr(self.estimator, method):
                answers[method] = _as_array(getattr(self.estimator, method)(rows.copy()))
        if "inverse_transform" in self.model.methods and hasattr(self.estimator, "inverse_transform"):
            inverse = self.estimator.inverse_transform(answers["transform"].copy())
            answers["inverse_transform"] = _as_array(inverse)
        if not answers:
            raise UnsupportedFormat(f"this {type(self.estimator).__name__} has no method to compare")
        return answers

    def _compare_score(self, rows: Any, expected: dict[str, Array], where: str) -> None:
        from sklearn.base import is_clusterer
        from sklearn.metrics import r2_score

        if "score" not in self.model.methods or "predict" not in expected or rows.shape[0] < 2:
            return
        predicted = expected["predict"]
        if is_clusterer(self.steps[-1]):
            ours, theirs = self.model.score(rows), self.estimator.score(rows.copy())
        else:
            # The sample has no targets, so each row takes those predicted for the one before it.
            targets = np.roll(predicted, 1, axis=0)
            ours = self.model.score(rows, targets)
            if self.model.classes is not None or predicted.dtype.kind != "f":
                theirs = (predicted == targets).reshape(len(targets), -1).all(axis=1).mean()
            elif (np.std(predicted, axis=0) > 0.01 * np.abs(predicted).max()).all():
                # R² is offset so that it is far from 0, and compared only where rounding cannot swamp it.
                ours, theirs = 2 - ours, 2 - r2_score(f64(targets), f64(predicted))
            else:
                return
        if differing(np.array(ours), np.array(theirs), min(100 * self.tolerance, 1e-2)).any():
            raise StructureMismatch(f"score differs from scikit-learn on {where}")

    def _before_last_step(self, rows: Any) -> Any:
        rows = rows.copy()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            for step in self.steps[:-1]:
                rows = step.transform(rows)
        return rows

    def _nearest_cores(self, rows: Any) -> tuple[Array, Array]:
        return _neighbors.nearest_core_labels(self.steps[-1], self._before_last_step(rows), self.is_single)

    def _tied(self, rows: Any) -> Array:
        last = self.steps[-1]
        if class_name(last) == "DBSCAN":
            return self._nearest_cores(rows)[1]
        if class_name(last) in ("KNeighborsClassifier", "KNeighborsRegressor"):
            return _neighbors.tied_at_last_neighbor(last, self._before_last_step(rows), self.is_single)
        return np.zeros(rows.shape[0], dtype=bool)


def _as_array(answer: Any) -> Array:
    # A classifier with several outputs gives a matrix of probabilities for each.
    array = np.hstack(answer) if isinstance(answer, list) else dense(answer)
    if array.dtype.kind not in "OUT":
        return array
    if any(isinstance(cell, str) for cell in array.flat):
        return texts("" if is_missing(cell) else cell for cell in array.flat).reshape(array.shape)
    return f64([np.nan if is_missing(cell) else cell for cell in array.flat]).reshape(array.shape)
