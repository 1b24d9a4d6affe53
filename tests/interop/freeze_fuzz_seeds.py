"""Has the real libraries write the smallest files that they can, as seeds in tests/fixtures/fuzz.

A parser takes many more small inputs in a second than large ones. This never replaces a file.
"""

import io
import json
import zipfile
from pathlib import Path

import catboost
import numpy as np
import pandas as pd
import torch
import xgboost
from catboost_cases import QUIET, fit, saved
from torch_states import state_with_every_tag

FOLDER = Path(__file__).resolve().parent.parent / "fixtures" / "fuzz"
RANDOM = np.random.RandomState(0)
ROWS = pd.DataFrame(
    {
        **{name: RANDOM.normal(size=60) for name in ("age", "price", "gappy", "steps")},
        "city": RANDOM.choice(list("abc"), 60),
        "size": RANDOM.choice(list("SL"), 60),
    }
)

BOOSTERS = {
    "plain": {},
    "classes": {"objective": "multi:softprob", "num_class": 2},
    "dart": {"booster": "dart", "objective": "binary:logistic"},
    "linear": {"booster": "gblinear", "max_depth": None},
    "vector": {"objective": "multi:softprob", "num_class": 2, "multi_strategy": "multi_output_tree"},
    "categories": {"max_cat_to_onehot": 1},
}
CATBOOST_MODELS = {
    "plain": {},
    "labels": {"loss": "Logloss", "labels": ["no", "yes"]},
    "classes": {"loss": "MultiClass", "labels": [0, 2], "classes_count": 3, "nan_mode": "Max"},
    "lossguide": {"grow_policy": "Lossguide", "max_leaves": 3, "depth": 2},
}
# The statistics that CatBoost may keep of a category.
STATISTICS = {
    "categories": "Borders:Prior=0",
    "counter": "Counter",
    "mean": "BinarizedTargetMeanValue:Prior=0",
}


def keep(target, name, content):
    path = FOLDER / target / f"seed-{name}.input"
    path.parent.mkdir(exist_ok=True)
    if not path.exists():
        path.write_bytes(content)


def freeze_xgboost(name, settings):
    rows = (
        ROWS[["age", "city"]].astype({"city": "category"}) if name == "categories" else ROWS[["age"]].values
    )
    labels = ROWS["city"] == "b" if name == "categories" else ROWS["age"] > 0
    data = xgboost.DMatrix(rows, labels, enable_categorical=True)
    booster = xgboost.train({"max_depth": 1, "nthread": 1, **settings}, data, 1)
    if name == "dart":
        booster.set_attr(best_iteration="0", scikit_learn='{"_estimator_type": "classifier"}')
    keep("xgboost_json", name, booster.save_raw("json"))
    keep("xgboost_ubjson", name, booster.save_raw("ubj"))


def fit_categories(statistic):
    """The target makes the model use a table, a combination of columns, and a test for one category."""
    model = catboost.CatBoostRegressor(
        2,
        depth=3,
        simple_ctr=[statistic],
        combinations_ctr=[statistic],
        model_size_reg=0,
        random_strength=0,
        **QUIET,
    )
    target = 4 * (ROWS["size"] == "S") + 3 * ((ROWS["city"] == "b") ^ (ROWS["size"] == "S"))
    return model.fit(ROWS[["city", "size"]], target, cat_features=[0, 1])


def freeze_catboost(name, model):
    document = json.loads(saved(model, "json"))
    # Most of a small file is the settings of its training.
    needed = {"params": {"loss_function": document["model_info"]["params"]["loss_function"]}}
    metadata = model.get_metadata()
    for key in list(metadata):
        if key != "class_params":
            del metadata[key]
            document["model_info"].pop(key, None)
    metadata["params"] = json.dumps(needed["params"], separators=(",", ":"))
    document["model_info"] |= needed
    keep("catboost_cbm", name, saved(model, "cbm"))
    keep("catboost_json", name, json.dumps(document, separators=(",", ":")).encode())


def freeze_pytorch():
    state = state_with_every_tag()
    parameter = state["tensors"].pop("same_parameter")
    values = state["tensors"] | {
        "tied": [parameter, parameter],
        "torch": state["torch"],
        "views": [parameter.data[1:], parameter.data.expand(2, 2).T],
        "state_dict": torch.nn.Linear(1, 1).state_dict(),
    }
    for name, value in values.items():
        zipped, legacy = io.BytesIO(), io.BytesIO()
        torch.save({"a": value}, zipped)
        keep("pickle", name, zipfile.ZipFile(zipped).read("archive/data.pkl"))
        if name in ("bfloat16", "views", "coo", "quantized", "tied"):
            torch.save({"a": value}, legacy, _use_new_zipfile_serialization=False)
            keep("pytorch_legacy", name, legacy.getvalue())


if __name__ == "__main__":
    for case in BOOSTERS.items():
        freeze_xgboost(*case)
    for name, settings in CATBOOST_MODELS.items():
        freeze_catboost(name, fit(RANDOM, ROWS.iloc[:, :4], **{"iterations": 1, "depth": 1, **settings}))
    for name, statistic in STATISTICS.items():
        freeze_catboost(name, fit_categories(statistic))
    freeze_pytorch()
