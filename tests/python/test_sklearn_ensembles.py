"""What the cases in sklearn_cases do not show of ensembles: ties, rare labels, samplers and refusals."""

import modelkeep
import numpy as np
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn import ensemble
from sklearn.dummy import DummyClassifier
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain
from sklearn.neighbors import KNeighborsClassifier, LocalOutlierFactor
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn_cases import ANSWERS_ALL_ZEROS, seeded
from sklearn_cases.combinations import LOGISTIC, RIVALS, TEXT_READERS, TREE, on_text, with_text
from sklearn_data import assert_same_answers, numbers, targets, with_gaps

TRAIN, FRESH = numbers(90, 0), numbers(200, 1)
TARGETS = targets(TRAIN)


def imported(estimator, target, rows=TRAIN):
    fitted = seeded(estimator).fit(rows, target)
    return modelkeep.from_sklearn(fitted, sample=rows), fitted


def test_a_tied_vote_goes_to_the_first_class():
    model, fitted = imported(ensemble.VotingClassifier(RIVALS), TARGETS["three"])
    votes = fitted.transform(FRESH)
    assert (votes[:, 0] < votes[:, 1]).any()
    assert (votes[:, 0] > votes[:, 1]).any()
    assert model.predict(FRESH).tolist() == fitted.classes_[votes.min(axis=1)].tolist()


def test_bagged_trees_are_one_forest_that_takes_missing_values():
    model, fitted = imported(ensemble.BaggingClassifier(max_features=3), TARGETS["text"], with_gaps(TRAIN, 2))
    assert (model.kind, len(model["roots"])) == ("tree_classifier", 10)
    assert_same_answers(model, fitted, with_gaps(FRESH, 3), tolerance=0)


@pytest.mark.parametrize("estimator", [ensemble.AdaBoostClassifier(), OneVsRestClassifier(LOGISTIC)])
def test_trees_or_linear_members_become_one(estimator):
    model, _ = imported(estimator, TARGETS["three"])
    assert len(model["members"]) == 1


@pytest.mark.filterwarnings("ignore:Label .* is present in all")
@pytest.mark.parametrize("constant_at", [0, 3])
def test_a_label_that_every_row_or_none_had(constant_at):
    labels = np.insert(TARGETS["multilabel"], [constant_at] * 2, [0, 1], axis=1)
    assert_same_answers(*imported(OneVsRestClassifier(LOGISTIC), labels), FRESH)


def test_a_chain_passes_on_labels_that_are_not_positions():
    labels = np.column_stack([TARGETS["three"], 7 * TARGETS["two"]])
    assert_same_answers(*imported(ClassifierChain(TREE), labels), FRESH)


@pytest.mark.skipif(not ANSWERS_ALL_ZEROS, reason="this release gives NaN")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_probabilities_that_all_round_to_zero_are_even(dtype):
    model, fitted = imported(SGDClassifier("log_loss"), TARGETS["three"], TRAIN.astype(dtype))
    fitted.intercept_ -= 150 if dtype == np.float32 else 800
    model = modelkeep.from_sklearn(fitted, sample=TRAIN.astype(dtype))
    assert (fitted.predict_proba(FRESH.astype(dtype)) == dtype(1) / 3).all(axis=1).any()
    for rows in (FRESH.astype(dtype), FRESH):
        np.testing.assert_allclose(model.predict_proba(rows), fitted.predict_proba(rows), atol=1e-4)


def test_tied_neighbors_of_a_member_are_left_out_of_the_proof():
    members = [("near", KNeighborsClassifier(2)), ("tree", TREE)]
    with pytest.warns(modelkeep.ModelWarning, match="a tie or a rounding error decides their neighbours"):
        imported(ensemble.VotingClassifier(members, voting="soft"), TARGETS["three"], TRAIN.round())


def test_errors_and_warnings_of_a_member_name_the_users_column():
    model, _ = imported(ensemble.VotingClassifier(TEXT_READERS), TARGETS["two"], with_text(TRAIN))
    with pytest.raises(modelkeep.InvalidCell, match=r"row 0.*'size'.*huge"):
        model.predict(with_text(FRESH).assign(size="huge"))
    lenient = on_text(OneHotEncoder(handle_unknown="ignore"), LOGISTIC)
    model, _ = imported(ensemble.StackingClassifier([("only", lenient)]), TARGETS["two"], with_text(TRAIN))
    with pytest.warns(modelkeep.ModelWarning, match='column "size": 200 of 200 rows'):
        model.predict(with_text(FRESH).assign(size="huge"))


def test_a_baseline_reads_no_column(command, tmp_path):
    model, _ = imported(DummyClassifier(), ["no", "yes", "yes"] * 30, with_text(TRAIN))
    assert model.predict(with_text(with_gaps(FRESH, 0))).tolist() == ["yes"] * 200
    modelkeep.save(model, tmp_path / "model.safetensors")
    table = with_text(FRESH[:3]).to_csv(index=False)
    assert (
        command("predict", tmp_path / "model.safetensors", "-", input=table).stdout.split()[1:] == ["yes"] * 3
    )


def test_the_samplers_of_imbalanced_learn_do_nothing_at_prediction():
    rows = with_text(TRAIN)
    steps = [RandomUnderSampler(), on_text(OneHotEncoder(), TREE)[0], SMOTE(), StandardScaler(), LOGISTIC]
    model, fitted = imported(make_sampling_pipeline(*steps), TARGETS["text"], rows)
    assert model.inputs.names == list(rows)
    assert_same_answers(model, fitted, with_text(FRESH))


@pytest.mark.parametrize(
    ("estimator", "target", "message"),
    [
        (DummyClassifier(strategy="stratified"), "two", "strategy='stratified'; its answers are random"),
        (LocalOutlierFactor(), "none", "novelty=False; fit it with novelty=True"),
        (GaussianProcessRegressor(Matern(), optimizer=None), "real", r"kernel=Matern\(.*; use one RBF"),
        (ClassifierChain(LogisticRegression(), chain_method="predict_log_proba"), "multilabel", "log_proba"),
        (
            ensemble.StackingClassifier([("tree", TREE)], TREE, cv=2),
            "multilabel",
            "multilabel targets; stack",
        ),
    ],
)
def test_refuses_with_advice(estimator, target, message):
    with pytest.raises(modelkeep.UnsupportedFormat, match=message):
        imported(estimator, TARGETS[target])
