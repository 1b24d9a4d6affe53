"""What the import refuses, what it proves, and what it leaves in the file."""

import re
import subprocess
import sys

import modelkeep
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.cluster import DBSCAN
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, KernelPCA
from sklearn.ensemble import GradientBoostingRegressor, IsolationForest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.manifold import Isomap
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.semi_supervised import LabelPropagation
from sklearn.svm import SVC
from sklearn_data import numbers, orchard, targets

ROWS = numbers(40, 0)
LABELS = targets(ROWS)["two"]


class Doubled(LinearRegression):
    def predict(self, rows):
        return 2 * super().predict(rows)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (LabelPropagation(), "cannot import LabelPropagation"),
        (Doubled(), "Doubled"),
        (SVC(kernel=lambda a, b: a @ b.T), "SVC with kernel=<lambda>"),
        (KernelPCA(2, kernel="poly", degree=1.5, coef0=99), "KernelPCA with degree=1.5"),
        (KNeighborsClassifier(metric="canberra"), "metric='canberra'"),
        (KNeighborsClassifier(weights=np.ones_like), "weights=ones_like"),
        (KNeighborsClassifier(metric_params={"w": np.ones(4)}), "metric_params="),
        (DBSCAN(metric="hamming"), "metric='hamming'"),
        (GradientBoostingRegressor(n_estimators=1, init=Ridge()), "init=Ridge()"),
        (GridSearchCV(Ridge(), {"alpha": [1]}, cv=2, refit=False), "refit=False"),
        (make_pipeline(FunctionTransformer(np.sort), Ridge()), "step 'functiontransformer': .* func=sort"),
        (
            make_pipeline(make_column_transformer((Isomap(n_components=1), [0, 1])), Ridge()),
            "step 'columntransformer__isomap': cannot import Isomap",
        ),
    ],
)
def test_refuses_a_step_or_option_by_name(estimator, message):
    estimator.fit(ROWS, LABELS)
    with pytest.raises(modelkeep.UnsupportedFormat, match=message):
        modelkeep.from_sklearn(estimator, sample=ROWS)


@pytest.mark.parametrize(
    ("estimator", "cells", "message"),
    [
        (OneHotEncoder(), ["a", None, np.nan], "None and NaN as two categories of column 'x'"),
        (OneHotEncoder(), [1, 2**53 + 1], "beyond 2**53"),
        (OneHotEncoder(), [b"a", b"b"], "not all text or all numbers"),
        (SimpleImputer(strategy="constant"), ["a", None], "None in column 'x'"),
        (SimpleImputer(strategy="constant", fill_value=0), ["a", np.nan], "the fill 0"),
    ],
)
def test_refuses_cells_that_it_could_not_tell_apart(estimator, cells, message):
    table = pd.DataFrame({"x": pd.Series(cells, dtype=object)})
    with pytest.raises(modelkeep.UnsupportedFormat, match=re.escape(message)):
        modelkeep.from_sklearn(estimator.fit(table), sample=table)


def test_refuses_wrong_arguments():
    table = pd.DataFrame(ROWS, columns=list("abcd"))
    fitted = Ridge().fit(table, LABELS)
    with pytest.raises(modelkeep.InvalidInput, match="Ridge is not fitted"):
        modelkeep.from_sklearn(Ridge(), sample=ROWS)
    with pytest.raises(TypeError, match="expected a scikit-learn estimator, found dict"):
        modelkeep.from_sklearn({}, sample=ROWS)
    with pytest.raises(modelkeep.ShapeMismatch, match="one row or more"):
        modelkeep.from_sklearn(fitted, sample=table[:0])
    with pytest.raises(modelkeep.ShapeMismatch, match="expected 4 values in each row, found 3"):
        modelkeep.from_sklearn(fitted, sample=ROWS[:, :3])
    with pytest.raises(modelkeep.InvalidInput, match="lacks 'c'"):
        modelkeep.from_sklearn(fitted, sample=table.drop(columns="c"))
    with pytest.raises(modelkeep.InvalidInput, match=r"a name for each predicted column \(1\), found 40"):
        modelkeep.from_sklearn(fitted, sample=table, target=LABELS)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_a_difference_in_any_method_fails_the_import(method):
    fitted = SVC(kernel="linear").fit(ROWS, LABELS) if method == "decision_function" else None
    fitted = fitted or LogisticRegression().fit(ROWS, LABELS)
    honest = getattr(fitted, method)

    def altered(rows):
        answers = honest(rows)
        answers[7] = 1 - answers[7] if method == "predict" else answers[7] + 1e-7
        return answers

    setattr(fitted, method, altered)
    with pytest.raises(
        modelkeep.StructureMismatch, match=f"^{method} differs .* 1 of 40 rows .*: row 7 gives"
    ):
        modelkeep.from_sklearn(fitted, sample=ROWS)


def test_tiny_answers_are_compared_at_their_own_scale():
    fitted = Ridge().fit(ROWS, LABELS * 1e-20)
    fitted.predict = lambda rows: 1.001 * Ridge.predict(fitted, rows)
    with pytest.raises(modelkeep.StructureMismatch, match="predict differs"):
        modelkeep.from_sklearn(fitted, sample=ROWS)


def test_rows_tied_at_the_last_neighbour_are_left_out_and_counted():
    fitted = KNeighborsClassifier(1).fit([[0.0], [2.0], [4.0]], ["a", "b", "c"])
    with pytest.warns(modelkeep.ModelWarning, match="^2 of 3 sample rows were left out"):
        modelkeep.from_sklearn(fitted, sample=[[1.0], [3.0], [0.5]])
    with pytest.raises(modelkeep.InvalidInput, match="every row of the sample is tied"):
        modelkeep.from_sklearn(fitted, sample=[[1.0]])


def test_a_weight_that_is_one_over_a_rounding_error_is_left_out():
    rows = 1e4 + 1e3 * np.random.default_rng(0).normal(size=(40, 30))
    fitted = KNeighborsClassifier(weights="distance", algorithm="brute").fit(rows, LABELS)
    with pytest.warns(modelkeep.ModelWarning, match="of 40 sample rows were left out"):
        model = modelkeep.from_sklearn(fitted, sample=rows)
    assert model.predict_proba(rows)[:, 1].tolist() == LABELS.tolist()


def test_a_nearly_singular_pca_imports_without_its_likelihood():
    repeated = np.column_stack([ROWS, ROWS[:, 0]])
    assert "score_samples" in modelkeep.from_sklearn(PCA().fit(ROWS), sample=ROWS).methods
    assert "score_samples" not in modelkeep.from_sklearn(PCA().fit(repeated), sample=repeated).methods


def test_pca_imports_after_a_step_with_sparse_output():
    rows = np.random.default_rng(0).integers(5, size=(40, 3))
    fitted = make_pipeline(OneHotEncoder(), PCA(2)).fit(rows)
    expected = fitted[1].score_samples(fitted[0].transform(rows).toarray())
    np.testing.assert_allclose(modelkeep.from_sklearn(fitted, sample=rows).score_samples(rows), expected)


def test_a_row_whose_score_is_the_isolation_forests_offset_stays_an_inlier():
    rows = numbers(41, 0)
    fitted = IsolationForest(n_estimators=5, contamination=0.1, random_state=0).fit(rows)
    for score in fitted.score_samples(rows):
        fitted.offset_ = score
        assert (
            modelkeep.from_sklearn(fitted, sample=rows).predict(rows).tolist()
            == fitted.predict(rows).tolist()
        )


def test_refuses_none_that_passed_an_imputer_in_training():
    table = pd.DataFrame({"x": pd.Series(["a", None, np.nan], dtype=object)})
    fitted = make_pipeline(SimpleImputer(strategy="constant"), OneHotEncoder()).fit(table)
    with pytest.raises(modelkeep.UnsupportedFormat, match="None as a category of column 'x'"):
        modelkeep.from_sklearn(fitted, sample=table[:1])


def test_the_sample_is_left_as_it_was():
    rows = ROWS.copy()
    modelkeep.from_sklearn(StandardScaler(copy=False).fit(ROWS.copy()), sample=rows)
    assert np.array_equal(rows, ROWS)


@pytest.mark.parametrize("count", [1, 40])
def test_the_file_names_its_producer_and_holds_no_value_of_the_sample(count):
    model = modelkeep.from_sklearn(LogisticRegression().fit(ROWS, LABELS), sample=ROWS[:count])
    saved = modelkeep.dumps(model)
    assert model["training"]["producer"] == f"scikit-learn {sklearn.__version__}"
    assert len(model["probes"]["rows"]) == 8
    assert not any(value.tobytes() in saved for value in ROWS.flat)


def test_probes_lie_in_the_samples_ranges_and_hold_only_text_that_the_model_knows():
    table, fruit = orchard(60, 0)
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["soil"]), ("passthrough", ["girth"])
    )
    fitted = make_pipeline(columns, LogisticRegression(max_iter=1000)).fit(table, fruit)
    sample = table.assign(soil=table["soil"].replace("clay", "secret"))
    model = modelkeep.from_sklearn(fitted, sample=sample)
    saved, girths = modelkeep.dumps(model), model["probes"]["rows"][:, 3]
    assert b"secret" not in saved
    assert b"tree-" not in saved
    assert table["girth"].min() < girths.min() < girths.max() < table["girth"].max()
    assert modelkeep.dumps(modelkeep.from_sklearn(fitted, sample=sample)) == saved


def test_probes_of_a_known_sample_do_not_help_to_work_out_another():
    fitted = Ridge().fit(ROWS, LABELS)
    known, secret = np.abs(ROWS[:1]) + 1, np.abs(ROWS[1:2]) + 1
    first, second = (modelkeep.from_sklearn(fitted, sample=one)["probes"]["rows"] for one in (known, secret))
    assert not np.isclose(second / (first / known), secret).any()


def test_no_probes_if_every_possible_row_is_the_users():
    sample = np.array([["a"], ["b"]], dtype=object)
    assert "probes" not in modelkeep.from_sklearn(OneHotEncoder().fit(sample), sample=sample).fields


def test_verify_finds_a_model_that_no_longer_gives_its_sources_answers(command, tmp_path):
    fields = modelkeep.from_sklearn(Ridge().fit(ROWS, LABELS), sample=ROWS).fields
    fields["intercepts"] = fields["intercepts"] + 1e-6
    modelkeep.save(modelkeep.Model("linear_regressor", fields), tmp_path / "model.safetensors")
    done = command("verify", tmp_path / "model.safetensors", status=1)
    assert "probes.outputs.predict: the model gives" in done.stdout + done.stderr


def test_importing_modelkeep_imports_none_of_the_source_libraries():
    check = (
        "import sys, modelkeep; assert not {'sklearn', 'pandas', 'scipy', 'reservoirpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
