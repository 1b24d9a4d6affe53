"""Bins, quantiles, splines, imputers and calibration, on the rows where their answers jump or bend."""

import modelkeep
import numpy as np
import pandas as pd
import pytest
from modelkeep._importers import _knots
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    Binarizer,
    KBinsDiscretizer,
    PowerTransformer,
    QuantileTransformer,
    SplineTransformer,
    TargetEncoder,
)
from sklearn.svm import SVC
from sklearn_cases.mapping import METHODS, IterativeImputer
from sklearn_data import assert_same_answers, numbers, orchard, targets, with_gaps

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn", "ignore::FutureWarning")

TRAIN, FRESH = numbers(90, 0), numbers(60, 1)
LABELS = targets(TRAIN)


def imported(estimator, rows=TRAIN, target=None):
    return modelkeep.from_sklearn(estimator.fit(rows, target), sample=rows)


@pytest.mark.parametrize("fitted_as", [np.float64, np.float32])
@pytest.mark.parametrize(
    "step",
    [
        KBinsDiscretizer(7, encode="ordinal"),
        KBinsDiscretizer(4, strategy="uniform", encode="onehot-dense"),
        QuantileTransformer(n_quantiles=25),
        QuantileTransformer(n_quantiles=1),
        QuantileTransformer(n_quantiles=90, output_distribution="normal"),
        SplineTransformer(9, knots="quantile"),
        SplineTransformer(degree=4, extrapolation="periodic", include_bias=False),
        SplineTransformer(degree=0, extrapolation="linear"),
        SplineTransformer(extrapolation="continue"),
        Binarizer(threshold=0.1),
        Binarizer(threshold=np.float64(0.1)),
    ],
    ids=lambda step: type(step).__name__,
)
def test_gives_the_same_bits_on_and_beside_training_values(step, fitted_as):
    rows = np.column_stack([TRAIN[:, 0].round(1), TRAIN[:, 1].round(), np.full(90, 0.1), TRAIN[:, 3]])
    source = clone(step)
    if getattr(step, "extrapolation", "") == "periodic" and np.isnan(source.fit_transform(rows)).any():
        # Older releases divide by the constant column's period of 0, and the import refuses their NaN.
        rows = rows[:, [0, 1, 3, 3]]
    model = imported(source, rows.astype(fitted_as))
    for dtype in (np.float64, np.float32):
        on = np.vstack([rows, 3 * FRESH]).astype(dtype)
        near = np.vstack([on, np.nextafter(on, np.inf), np.nextafter(on, -np.inf)])
        np.testing.assert_array_equal(model.transform(near), source.transform(near))


def test_the_proof_finds_an_edge_that_is_one_bit_off(monkeypatch):
    right = _knots.knot_fields
    monkeypatch.setattr(_knots, "knot_fields", lambda edges: right([np.nextafter(one, 99) for one in edges]))
    with pytest.raises(modelkeep.StructureMismatch, match="float64 rows on the edges"):
        imported(make_pipeline(SimpleImputer(), KBinsDiscretizer(strategy="uniform", encode="ordinal")))


def test_quantiles_leave_the_absent_entries_of_a_sparse_matrix():
    rows = sparse.csr_matrix(np.maximum(TRAIN, 0))
    source = QuantileTransformer(n_quantiles=20, output_distribution="normal")
    model = imported(source, rows)
    np.testing.assert_array_equal(model.transform(rows), source.transform(rows).toarray())
    np.testing.assert_array_equal(model.transform(rows.toarray()), source.transform(rows.toarray()))


@pytest.mark.parametrize(
    ("step", "cell", "problem"),
    [
        (PowerTransformer("box-cox"), 0, "expected a number above 0, found 0"),
        (SplineTransformer(extrapolation="error"), 99, r"expected a number from [\d.]+ to [\d.]+, found 99"),
        (KBinsDiscretizer(), np.nan, "expected a finite number, found a missing value"),
        (QuantileTransformer(n_quantiles=9), np.inf, "expected a finite number, found inf"),
    ],
)
def test_a_cell_that_scikit_learn_refuses_is_named(step, cell, problem):
    frame = pd.DataFrame(np.abs(TRAIN), columns=list("abcd"))
    model = imported(step, frame)
    frame.loc[7, "c"] = cell
    with pytest.raises(modelkeep.InvalidCell, match=f"row 7, column .c.: {problem}"):
        model.transform(frame)


@pytest.mark.parametrize(
    "step",
    [
        Binarizer(),
        KBinsDiscretizer(2),
        KNNImputer(add_indicator=True),
        MissingIndicator(features="all"),
        PowerTransformer(),
        QuantileTransformer(n_quantiles=9),
        SplineTransformer(2, degree=1),
        TargetEncoder(),
    ],
    ids=lambda step: type(step).__name__,
)
def test_the_command_heads_the_outputs_as_scikit_learn_does(step, command, tmp_path):
    frame = pd.DataFrame(TRAIN[:, :2].round(), columns=["age", "size"])
    modelkeep.save(imported(step, frame, LABELS["text"]), tmp_path / "model.safetensors")
    frame[["size", "age"]].to_csv(tmp_path / "rows.csv", index=False)
    command("predict", tmp_path / "model.safetensors", tmp_path / "rows.csv", "-o", tmp_path / "out.csv")
    found = pd.read_csv(tmp_path / "out.csv")
    assert found.columns.tolist() == step.get_feature_names_out().tolist()
    expected = step.transform(frame)
    np.testing.assert_allclose(
        found, expected.toarray() if sparse.issparse(expected) else expected, atol=1e-12
    )


def test_a_target_encoder_warns_once_of_an_unseen_category():
    table, fruit = orchard(80, 0)
    source = TargetEncoder()
    model = imported(source, table[["soil"]], fruit)
    rows = pd.DataFrame({"soil": ["peat", "clay", np.nan]})
    with pytest.warns(modelkeep.ModelWarning, match="1 of 3 rows had a category not seen") as caught:
        np.testing.assert_array_equal(model.transform(rows), source.transform(rows))
    assert len(caught) == 1


def test_rows_with_tied_donors_are_left_out_and_counted():
    rows = with_gaps(TRAIN.round(), 0)
    with pytest.warns(modelkeep.ModelWarning, match=r"\d+ of 90 sample rows were left out .* a tie"):
        imported(make_pipeline(KNNImputer(), LogisticRegression()), rows, LABELS["two"])


@pytest.mark.filterwarnings("ignore:.*left out of the comparison")
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_a_gap_with_few_donors_or_none(weights):
    nan = np.nan
    rows = np.array([[1, 2, nan], [4, 8, nan], [nan, nan, 5], [nan, 3, 7], [nan, nan, 12], [2, 1, nan]])
    fresh = np.array([[nan, nan, nan], [3, nan, nan], [nan, 2, nan], [nan, nan, 6.5], [4, nan, 7]])
    source = KNNImputer(n_neighbors=2, weights=weights)
    np.testing.assert_allclose(imported(source, rows).transform(fresh), source.transform(fresh), 1e-7)


@pytest.mark.parametrize(
    ("estimator", "option"),
    [
        (KNNImputer(weights=np.ones_like), "weights=ones_like"),
        (IterativeImputer(sample_posterior=True, max_iter=1), "sample_posterior=True"),
        (IterativeImputer(KNeighborsClassifier(1), max_iter=1), "estimator=KNeighborsClassifier"),
    ],
)
def test_refused_options(estimator, option):
    with pytest.raises(modelkeep.UnsupportedFormat, match=option):
        imported(estimator, with_gaps(TRAIN.round(), 0))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("outside", ["clip", "nan", "raise"])
def test_isotonic_regression(outside, dtype):
    source = IsotonicRegression(increasing=outside != "nan", out_of_bounds=outside)
    values = TRAIN[:, 0].astype(dtype)
    model = imported(source, values, LABELS["real"] * (-1 if outside == "nan" else 1))
    fresh = np.r_[values, FRESH[:, 0] / 3 if outside == "raise" else 3 * FRESH[:, 0]]
    np.testing.assert_allclose(
        model.predict(fresh), source.predict(fresh), 0, 0 if dtype == np.float64 else 1e-6
    )
    np.testing.assert_array_equal(model.transform(fresh), model.predict(fresh)[:, np.newaxis])
    if outside == "raise":
        with pytest.raises(modelkeep.InvalidCell, match="row 1, column 0: expected a number from"):
            model.predict([0, 99])


@pytest.mark.filterwarnings("ignore:.*left out of the comparison")
@pytest.mark.parametrize("method", METHODS)
def test_calibrating_a_frozen_pipeline_of_text_and_float32(method):
    table, fruit = orchard(150, 0)
    table = table.astype({"girth": np.float32})
    columns = make_column_transformer((TargetEncoder(), ["soil", "slope"]), (PowerTransformer(), ["girth"]))
    frozen = FrozenEstimator(make_pipeline(columns, LogisticRegression()).fit(table[:70], fruit[:70]))
    source = CalibratedClassifierCV(frozen, method=method)
    model = imported(source, table[70:], fruit[70:].to_numpy())
    assert_same_answers(model, source, orchard(50, 1)[0])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("method", METHODS[:2])
@pytest.mark.parametrize(
    "base", [LogisticRegression(), KNeighborsClassifier(), SVC(decision_function_shape="ovo")]
)
def test_a_fold_that_never_saw_a_class(method, base):
    labels = np.digitize(LABELS["real"], [-2, -1, 0, 1])
    everything = np.arange(90)
    folds = [(everything[labels != 1], everything), (everything[labels > 2], everything)]
    source = CalibratedClassifierCV(base, method=method, cv=folds)
    assert_same_answers(imported(source, TRAIN, labels), source, FRESH)


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("base", [KNeighborsClassifier(5), RandomForestClassifier(10, random_state=0)])
def test_a_probability_equal_to_the_threshold_is_positive(base, label):
    source = FixedThresholdClassifier(base, threshold=0.6, pos_label=label)
    model = imported(source, TRAIN, LABELS["two"])
    assert (source.predict_proba(FRESH)[:, label] == 0.6).any()
    assert model.predict(FRESH).tolist() == source.predict(FRESH).tolist()


def test_thresholds_around_a_fitted_classifier():
    frame = pd.DataFrame(TRAIN, columns=list("abcd"))
    labels = np.array(["keep", "leave"])[LABELS["two"]]
    fitted = CalibratedClassifierCV(cv=2).fit(frame, labels)
    scoring = make_scorer(f1_score, pos_label="keep")
    tuned = TunedThresholdClassifierCV(fitted, scoring=scoring, cv="prefit", refit=False).fit(frame, labels)
    for source in (FixedThresholdClassifier(fitted, threshold=0.2), tuned):
        model = modelkeep.from_sklearn(source, sample=frame)
        assert model.inputs.names == list("abcd")
        assert_same_answers(model, source, pd.DataFrame(FRESH, columns=list("abcd")))


@pytest.mark.filterwarnings("ignore::modelkeep.ModelWarning")
def test_a_number_beside_a_whole_category_is_unseen():
    source = TargetEncoder(target_type="continuous", cv=2)
    model = imported(source, np.resize([-2.0, 0, 3], (90, 1)), LABELS["real"])
    rows = np.array([[-3], [-2], [-1], [-1e-300], [-0.0], [1e-300], [0.5], [3], [3.5], [4], [1e300]])
    np.testing.assert_array_equal(model.transform(rows), source.transform(rows))
