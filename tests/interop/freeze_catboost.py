"""Writes tests/fixtures/catboost/RELEASE for the CatBoost that is installed. It never replaces a file."""

import json
from pathlib import Path

import catboost
import numpy as np
from catboost_cases import answers, awkward_rows, draw_rows, fit, saved

FOLDER = Path(__file__).resolve().parent.parent / "fixtures" / "catboost" / catboost.__version__
EVERY_CTR = ["Borders:TargetBorderCount=2", "Buckets", "BinarizedTargetMeanValue", "Counter"]

# Each has the settings for `fit`, whether the rows have categories, and the formats to keep.
OF_EVERY_RELEASE = {
    "binary": (
        {"loss": "Logloss", "labels": ["no", "yes"], "max_ctr_complexity": 3, "one_hot_max_size": 3},
        True,
        ("cbm", "json"),
    ),
    "multiclass": ({"loss": "MultiClass", "labels": [7, -1, 300], "nan_mode": "Max"}, False, ("cbm",)),
}
OF_THE_NEWEST = {
    "scaled": ({"named": False, "nan_mode": "Max"}, False, ("cbm", "json")),
    "every_ctr": (
        {"simple_ctr": EVERY_CTR, "combinations_ctr": EVERY_CTR, "max_ctr_complexity": 2, "iterations": 10},
        True,
        ("cbm",),
    ),
    "combinations": (
        {"iterations": 24, "max_ctr_complexity": 3, "model_size_reg": 0, "ignored_features": ["city"]},
        True,
        ("cbm",),
    ),
    "absent_class": (
        {"loss": "MultiClass", "labels": [0, 2, 3], "classes_count": 5, "grow_policy": "Depthwise"},
        True,
        ("cbm",),
    ),
    "one_against_all": ({"loss": "MultiClassOneVsAll", "grow_policy": "Lossguide"}, False, ("cbm", "json")),
    "multilabel": ({"loss": "MultiLogloss"}, False, ("cbm",)),
    "threshold": ({"loss": "Logloss", "labels": [False, True]}, False, ("cbm",)),
    "poisson": ({"loss": "Poisson"}, False, ("cbm",)),
    "uncertainty": ({"loss": "RMSEWithUncertainty"}, False, ("cbm",)),
}


def keep(name, content):
    if not (FOLDER / name).exists():
        (FOLDER / name).write_bytes(content)


def freeze(name, settings, categories, formats):
    random = np.random.RandomState(0)
    trained = draw_rows(random, 500, categories)
    model = fit(random, trained, **{"iterations": 6, "depth": 4 if categories else 3, **settings})
    if name == "scaled":
        model.set_scale_and_bias(0.7, -1.3)
    if name == "threshold":
        model.set_probability_threshold(0.7)
    rows = awkward_rows(random, model, trained, 70 if categories else 20)
    for format in formats:
        keep(f"{name}.{format}", saved(model, format))
    keep(f"{name}.csv", rows.to_csv(index=False).encode())
    expected = {method: values.tolist() for method, values in answers(model, rows).items()}
    keep(f"{name}.answers.json", json.dumps(expected).replace("-Infinity", '"-inf"').encode() + b"\n")


def freeze_refused():
    random = np.random.RandomState(0)
    rows = draw_rows(random, 40, categories=False)
    others = {
        "text_features": random.choice(["good film", "bad film"], 40),
        "embedding_features": list(random.normal(size=(40, 2))),
    }
    for sort, values in others.items():
        model = catboost.CatBoostClassifier(
            1, depth=1, verbose=0, allow_writing_files=False, **{sort: ["review"]}
        )
        keep(f"{sort}.cbm", saved(model.fit(rows.assign(review=values), rows["age"] > 0), "cbm"))
    lossy = fit(
        random,
        draw_rows(random, 100)[["age", "gappy", "steps", "price", "size"]],
        "MultiRMSE",
        iterations=3,
        depth=3,
    )
    keep("several_targets.lossy.json", saved(lossy, "json"))


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    is_newest = catboost.__version__.startswith("1.2")
    for name, case in {**OF_EVERY_RELEASE, **(OF_THE_NEWEST if is_newest else {})}.items():
        freeze(name, *case)
    if is_newest:
        freeze_refused()
