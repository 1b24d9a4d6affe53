"""Sound files of the real libraries that modelkeep cannot run are refused as such, and not as damaged."""

import modelkeep
import numpy as np
import pandas as pd
import pytest

catboost = pytest.importorskip("catboost")
lightgbm = pytest.importorskip("lightgbm")
xgboost = pytest.importorskip("xgboost")

pytestmark = pytest.mark.slow

CODES = np.random.default_rng(0).integers(3, size=200)


@pytest.mark.parametrize(
    "classifier",
    [
        xgboost.XGBClassifier(n_estimators=2, objective="multi:softprob", num_class=1),
        catboost.CatBoostClassifier(
            iterations=2, allow_const_label=True, verbose=0, allow_writing_files=False
        ),
    ],
    ids=["xgboost", "catboost"],
)
def test_a_classifier_of_one_class_is_refused_as_such(classifier, tmp_path):
    path = tmp_path / "model.ubj"
    classifier.fit(CODES[:, None], np.zeros_like(CODES)).save_model(str(path))
    with pytest.raises(modelkeep.UnsupportedFormat, match="knows only one class"):
        modelkeep.load(path)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_categories_that_doubles_merge_are_refused_and_their_codes_work(library, tmp_path):
    rows = pd.DataFrame({"account": pd.Categorical(2**53 + CODES)})
    path = tmp_path / "model.ubj"
    if library == "xgboost":
        source = xgboost.XGBRegressor(n_estimators=2, enable_categorical=True).fit(rows, CODES)
        source.save_model(path)
    else:
        source = lightgbm.LGBMRegressor(n_estimators=2, min_data_per_group=5, verbose=-1).fit(rows, CODES)
        source.booster_.save_model(path)
    with pytest.raises(
        modelkeep.UnsupportedFormat, match=r'"account" has categories near 9007199254740992 .* 2\^53'
    ):
        modelkeep.load(path)
    assert (
        modelkeep.load(path, type="codes").predict(CODES[:, None]).tolist() == source.predict(rows).tolist()
    )
