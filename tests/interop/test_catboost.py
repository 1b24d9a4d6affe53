"""Trains models with the real CatBoost, on random settings, and compares its answers with ours."""

import contextlib
import pickle

import modelkeep
import numpy as np
import pytest

catboost = pytest.importorskip("catboost")
from catboost_cases import QUIET, answers, awkward_rows, category_columns, draw_rows, draw_score, fit, saved  # noqa: E402

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*not seen in training")]

LOSSES = [
    *("Logloss", "CrossEntropy", "Focal:focal_alpha=0.3;focal_gamma=2", "MultiClass", "MultiClassOneVsAll"),
    *(
        "MultiLogloss",
        "MultiCrossEntropy",
        "RMSE",
        "MAE",
        "MAPE",
        "Quantile:alpha=0.8",
        "LogLinQuantile",
        "Lq:q=3",
    ),
    *(
        "Huber:delta=1",
        "Expectile:alpha=0.7",
        "LogCosh",
        "RMSPE",
        "Poisson",
        "Tweedie:variance_power=1.5",
        "Cox",
    ),
    *("RMSEWithUncertainty", "MultiRMSE", "MultiRMSEWithMissingValues", "MultiQuantile:alpha=0.1,0.5,0.9"),
    "SurvivalAft",
]
LABELS = [["no", "yes", "ask", "später", "b"], [7, -1, 300, 2, 5], [0.5, 2.0, -1.25, 3.0, 9.5], range(11)]
CTRS = [
    "Borders:TargetBorderCount=3",
    "Buckets:TargetBorderCount=2",
    "BinarizedTargetMeanValue:TargetBorderCount=4",
    "Counter:Prior=0.5:Prior=2",
    "Borders:Prior=-1:Prior=3:CtrBorderCount=60",
]


def assert_same_answers(ours, library, rows):
    for method, expected in answers(library, rows).items():
        found = ours.run(method, rows)
        assert found.shape == expected.shape
        if method == "decision_function" or (method == "predict" and ours.classes is not None):
            assert found.tolist() == expected.tolist()
        else:
            np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-15)


def check(random, library, trained, json_is_whole=True):
    rows = awkward_rows(random, library, trained, 300)
    ours = modelkeep.loads(saved(library, "cbm"))
    assert_same_answers(ours, library, rows)
    assert modelkeep.loads(modelkeep.dumps(ours)) == ours
    with contextlib.suppress(*() if json_is_whole else [modelkeep.UnsupportedFormat]):
        assert modelkeep.loads(saved(library, "json")) == ours
    scores = ours.decision_function(rows)
    with np.errstate(over="ignore"):
        narrow = rows.astype({name: "f4" for name in rows if rows[name].dtype.kind == "f"})
    np.testing.assert_array_equal(ours.decision_function(narrow), scores)
    for count in (1, 3, 9, 70):
        np.testing.assert_array_equal(
            ours.decision_function(rows[count : 2 * count]), scores[count : 2 * count]
        )
    if ours.inputs.names:
        np.testing.assert_array_equal(ours.decision_function(rows[rows.columns[::-1]]), scores)


def draw_settings(random, loss):
    def pick(*options):
        return options[random.randint(len(options))]

    settings = {
        "iterations": pick(1, 7, 40, 70),
        "depth": pick(1, 2, 4, 6, 6, 8, 10),
        "grow_policy": pick("SymmetricTree", "SymmetricTree", "Depthwise", "Lossguide"),
        "nan_mode": pick("Min", "Max"),
        "border_count": pick(3, 32, 254, 1000),
        "one_hot_max_size": pick(0, 2, 4, 30),
        "max_ctr_complexity": pick(1, 3, 4),
        "named": pick(True, True, False),
    }
    if loss == "RMSPE":
        settings["bootstrap_type"] = "No"  # CatBoost's own sampling can leave it too few rows.
    if settings["depth"] > 6:
        settings.update(iterations=min(settings["iterations"], 7), border_count=32)
    if loss.startswith(("Logloss", "Focal", "MultiClass")):
        settings["labels"] = pick(*LABELS)[: pick(2, 3, 5, 11) if "Multi" in loss else 2]
    if random.randint(2):
        # CatBoost lets few losses choose how the target is divided.
        divides = loss.partition(":")[0] in ("RMSE", "MAE", "MAPE", "Quantile", "LogLinQuantile", "Poisson")
        ctrs = [ctr if divides else ctr.partition(":TargetBorderCount")[0] for ctr in CTRS]
        settings["simple_ctr"] = [pick(*ctrs[:2]), pick(*ctrs[2:4])]
        settings["combinations_ctr"] = [pick(*ctrs)]
    return settings


@pytest.mark.parametrize("seed", range(4 * len(LOSSES)))
def test_random_settings(seed):
    random = np.random.RandomState(seed)
    loss = LOSSES[seed % len(LOSSES)]
    trained = draw_rows(random, 400, categories=random.randint(4) > 0, missing=random.randint(4) > 0)
    library = fit(random, trained, loss, **draw_settings(random, loss))
    if random.randint(2):
        library.set_scale_and_bias(
            0.7, random.normal(size=len(np.atleast_1d(library.get_scale_and_bias()[1]))).tolist()
        )
    has_several_targets = loss.startswith(("MultiRMSE", "MultiLogloss", "MultiCrossEntropy", "SurvivalAft"))
    check(random, library, trained, json_is_whole=not (has_several_targets and "city" in trained))


def test_the_json_of_a_model_with_rival_tables_is_refused():
    random = np.random.RandomState(0)
    trained = draw_rows(random, 400)
    rivals = ["Borders:TargetBorderCount=1", "Borders:TargetBorderCount=3"]
    library = fit(random, trained, iterations=30, depth=4, simple_ctr=rivals)
    check(random, library, trained, json_is_whole=False)
    with pytest.raises(modelkeep.UnsupportedFormat, match=r"save the model as \.cbm"):
        modelkeep.loads(saved(library, "json"))


@pytest.mark.parametrize("loss", ["MultiClass", "MultiClassOneVsAll"])
@pytest.mark.parametrize(
    "classes",
    [{"labels": [0, 2, 5], "classes_count": 7}, {"labels": list("amz"), "class_names": list("zaqm")}],
)
def test_classes_that_training_lacked(loss, classes):
    random = np.random.RandomState(1)
    trained = draw_rows(random, 300)
    check(random, fit(random, trained, loss, iterations=10, depth=3, **classes), trained)


@pytest.mark.parametrize("loss", ["Logloss", "MultiLogloss"])
@pytest.mark.parametrize("threshold", [0.0, 0.3, 1.0])
def test_a_probability_threshold(loss, threshold):
    random = np.random.RandomState(2)
    trained = draw_rows(random, 300, categories=False)
    library = fit(random, trained, loss, iterations=10, depth=3)
    library.set_probability_threshold(threshold)
    check(random, library, trained)


def reloaded(model, sort):
    return sort().load_model(blob=saved(model, "cbm"))


@pytest.mark.parametrize("loss", ["Poisson", "Logloss", "MultiClassOneVsAll"])
def test_a_sum_of_models(loss):
    random = np.random.RandomState(3)
    trained = draw_rows(random, 300)
    parts = [fit(random, trained, loss, iterations=10, depth=depth) for depth in (2, 5)]
    check(random, reloaded(catboost.sum_models(parts, [0.25, 2]), type(parts[0])), trained)


@pytest.mark.parametrize("categories", [False, True])
def test_a_model_that_has_dropped_its_unused_features(categories):
    random = np.random.RandomState(4)
    trained = draw_rows(random, 300, categories)
    trained = trained[["constant", *trained.columns.drop(["constant", "age"]), "age"]]
    library = fit(random, trained, iterations=10, depth=3)
    expected = library.predict(trained).tolist()
    library.drop_unused_features()
    ours = modelkeep.loads(saved(library, "cbm"))
    assert (
        ours.predict(trained).tolist() == ours.predict(trained.drop(columns="constant")).tolist() == expected
    )


@pytest.mark.parametrize("categories", [False, True])
@pytest.mark.parametrize("depth", [0, 16])
def test_the_least_and_the_greatest_depth(depth, categories):
    random = np.random.RandomState(5)
    trained = draw_rows(random, 2000, categories)
    check(random, fit(random, trained, iterations=2, depth=depth, border_count=16), trained)


def test_rounds_are_catboosts_ntree_end():
    random = np.random.RandomState(6)
    trained = draw_rows(random, 200)
    target = draw_score(random, trained)
    library = catboost.CatBoostRegressor(80, 0.9, depth=4, use_best_model=False, **QUIET)
    library.fit(
        trained[:100], target[:100], category_columns(trained), eval_set=(trained[100:], target[100:])
    )
    assert library.best_iteration_ + 1 < 80
    for rounds, trees in (("all", 80), ("best", library.best_iteration_ + 1), (5, 5)):
        found = modelkeep.loads(saved(library, "cbm"), rounds=rounds).predict(trained)
        assert found.tolist() == library.predict(trained, ntree_end=trees).tolist()


@pytest.mark.parametrize("loss", ["YetiRank", "PairLogit", "QueryRMSE", "QuerySoftMax", "LambdaMart"])
def test_a_ranker(loss):
    random = np.random.RandomState(7)
    trained = draw_rows(random, 200)
    library = catboost.CatBoostRanker(5, depth=3, loss_function=loss, **QUIET)
    library.fit(trained, random.random_sample(200), np.arange(200) // 10, category_columns(trained))
    assert (
        modelkeep.loads(saved(library, "cbm")).predict(trained).tolist() == library.predict(trained).tolist()
    )


def test_a_pickle_is_named_as_catboosts():
    with pytest.raises(modelkeep.UnsupportedFormat, match="pickle of an XGBoost, LightGBM or CatBoost model"):
        modelkeep.loads(pickle.dumps(catboost.CatBoostRegressor()))


class SquaredError:
    def calc_ders_range(self, scores, targets, weights):
        return [(targets[i] - scores[i], -1.0) for i in range(len(targets))]


@pytest.mark.filterwarnings("ignore:.*numba")
@pytest.mark.parametrize(
    ("sort", "metric"), [("CatBoostRegressor", "RMSE"), ("CatBoostClassifier", "Logloss")]
)
def test_a_custom_loss_gives_raw_scores(sort, metric):
    random = np.random.RandomState(8)
    trained = draw_rows(random, 200, categories=False)
    library = getattr(catboost, sort)(5, depth=3, loss_function=SquaredError(), eval_metric=metric, **QUIET)
    library.fit(trained, (trained["age"] > 0).astype(int))
    found = modelkeep.loads(saved(library, "cbm")).predict(trained)
    assert found.tolist() == library.predict(trained, "RawFormulaVal").tolist()
