"""Trains models with whichever release of LightGBM is importable, and records its answers."""

import importlib.metadata
import re

import boosting_data as data
import lightgbm
import numpy as np
import pandas as pd

RELEASE = data.as_numbers(importlib.metadata.version("lightgbm"))
# Each recipe, with the first release that can train it.
OBJECTIVES = {
    "regression": (2,),
    "regression_l1": (2,),
    "huber": (2,),
    "fair": (2,),
    "poisson": (2,),
    "binary": (2,),
    "multiclass": (2,),
    "multiclassova": (2,),
    "lambdarank": (2,),
    "xentropy": (2, 0, 7),
    "xentlambda": (2, 0, 7),
    "quantile": (2, 0, 12),
    "mape": (2, 1),
    "gamma": (2, 1),
    "tweedie": (2, 1),
    "rank_xendcg": (3, 0),
}
OTHERS = {
    "custom": ((2,), {"objective": "custom"}),
    "dart": ((2,), {"boosting": "dart"}),
    "codes": ((2,), {"categories": "codes"}),
    "named": ((2, 0, 6), {"categories": "names"}),
    "no_missing": ((2,), {"use_missing": False}),
    "zero_missing": ((2, 0, 7), {"zero_as_missing": True}),
    "sqrt": ((2, 1), {"objective": "regression", "reg_sqrt": True}),
    "forest": ((2, 0, 7), {"boosting": "rf", "objective": "regression"}),
    "forest_binary": ((2, 2, 3), {"boosting": "rf", "objective": "binary"}),
    "forest_classes": ((2, 2, 3), {"boosting": "rf", "objective": "multiclass"}),
    "stump": ((2, 2), {"objective": "regression", "min_gain_to_split": 1e9}),
    "ordered": ((2, 3), {"categories": "ordered"}),
    "ambiguous": ((2, 3), {"categories": "ambiguous"}),
    "linear": ((3, 2), {"linear_tree": True}),
    "linear_named": ((3, 2), {"linear_tree": True, "categories": "names", "objective": "multiclass"}),
}
RECIPES = {name: {"objective": name} for name, first in OBJECTIVES.items() if first <= RELEASE}
RECIPES.update({name: recipe for name, (first, recipe) in OTHERS.items() if first <= RELEASE})


def targets_for(objective, signal):
    if objective.startswith("multiclass") or "rank" in objective:
        return data.in_classes(signal, 3)
    if objective in ("binary", "xentropy", "xentlambda"):
        return data.in_classes(signal, 2)
    return np.exp(signal / 2) if objective in ("poisson", "gamma", "tweedie") else signal + 0.5


def squared_error(scores, dataset):
    return scores - dataset.get_label(), np.ones(len(scores))


def draw_settings(random, objective, small):
    settings = {"objective": objective, "verbose": -1, "num_threads": 1, "min_data_in_leaf": 5}
    settings.update(
        num_leaves=int(random.integers(4, 8 if small else 40)), learning_rate=random.uniform(0.2, 0.8)
    )
    settings.update(bagging_fraction=0.8, bagging_freq=1, feature_fraction=0.9, drop_rate=0.5, skip_drop=0)
    if RELEASE >= (2, 0, 10):
        settings["min_data_per_group"] = 5
    if objective.startswith("multiclass"):
        settings["num_class"] = 3
    if objective in ("binary", "multiclassova"):
        settings["sigmoid"] = data.pick(random, [1, 0.75, 2.5])
    return settings


def thresholds_in(text):
    found = [[] for _ in range(data.WIDTH)]
    for features, values in re.findall(r"^split_feature=(.*)\n.*\nthreshold=(.*)", text, re.MULTILINE):
        for feature, value in zip(features.split(), values.split(), strict=True):
            found[int(feature)].append(float(value))
    return found


def make_cases(random, stem, count, objective=None, categories=None, **fixed):
    objective = objective or data.pick(random, ["regression", "binary"])
    rows, signal = data.training_data(random, categories)
    settings = {**draw_settings(random, objective, count < 100), **fixed}
    options = {"categorical_feature": data.CATEGORY_COLUMNS} if categories == "codes" else {}
    table = (
        rows if categories in (None, "codes") else data.as_frame(rows, ["small", "NA", "a,b", "大", "x y"])
    )
    if categories in ("ordered", "ambiguous"):
        table["size class"] = table["size class"].cat.as_ordered()
    if categories == "ambiguous":
        table["age"] = np.arange(len(rows)) % 5
    groups = [20] * (len(rows) // 20) if "rank" in objective else None
    dataset = lightgbm.Dataset(table, targets_for(objective, signal), group=groups, **options)
    if RELEASE >= (4, 0):
        options = {}
    if objective == "custom" and RELEASE >= (4, 0):
        settings["objective"] = squared_error
    elif objective == "custom":
        del settings["objective"]
        options["fobj"] = squared_error
    rounds = 2 if count < 100 else int(random.integers(3, 9))
    model = lightgbm.train(settings, dataset, rounds, **options)
    path = stem.with_suffix(".txt")
    model.save_model(str(path))

    case = {"files": [path.name]}
    if categories == "ambiguous":
        case.update(error='fits both "age" and "size_class"', options={"type": "categories:size class,3"})
    if isinstance(table, pd.DataFrame):
        table = table[:count].copy()
        for name, unseen in (("size class", "huge"), ("zone", 5)):
            table[name] = table[name].cat.add_categories([unseen])
            table.loc[random.random(count) < 0.2, name] = unseen
        case["table"] = data.as_table(table)
    else:
        odd = data.ODD_NUMBERS + ([] if "linear_tree" in fixed else [np.inf, -np.inf])
        table = case["rows"] = data.awkward_rows(
            random, rows, thresholds_in(path.read_text()), categories, count, odd
        )
    case.update(raw=model.predict(table, raw_score=True), answers=model.predict(table))
    if stem.name not in ("multiclass", "forest_binary") or RELEASE < (2, 1):
        return [case]
    first = {"raw": model.predict(table, num_iteration=1, raw_score=True)}
    first["answers"] = model.predict(table, num_iteration=1)
    return [case, {**case, **first, "options": {"rounds": 1}}]


if __name__ == "__main__":
    data.main(RECIPES, make_cases)
