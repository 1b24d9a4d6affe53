"""Data, awkward rows and CatBoost's own answers, for test_catboost.py and freeze_catboost.py.

It does not import modelkeep, so that it also runs beside old releases of CatBoost.
"""

import json
import tempfile
from pathlib import Path

import catboost
import numpy as np
import pandas as pd

# The hash has a formula for each range of lengths, and some of these texts mean a missing value elsewhere.
ODD_TEXTS = ["", "NA", "None", " padded ", "1.0", "Zürich", "東京", 'a,"b"']
ODD_TEXTS += [
    ("category-" * 30)[:length] for length in (1, 3, 4, 8, 9, 16, 17, 32, 33, 64, 65, 128, 129, 200)
]
BIG_INTEGERS = [-3, 0, 7, 12345, 2**53 + 1]
QUIET = {"logging_level": "Silent", "allow_writing_files": False, "thread_count": 1, "random_seed": 0}
CLASSIFIER_LOSSES = ("Logloss", "CrossEntropy", "Focal", "MultiClass", "MultiLogloss", "MultiCrossEntropy")


def draw_rows(random, count, categories=True, missing=True):
    columns = {name: random.normal(size=count) for name in ("age", "price", "gappy")}
    columns["steps"] = random.randint(-2, 3, count).astype(float)
    columns["constant"] = np.ones(count)
    if missing:
        columns["gappy"][random.random_sample(count) < 0.2] = np.nan
    if categories:
        columns["city"] = random.choice(np.array(ODD_TEXTS, object), count)
        columns["size"] = random.choice(np.array(["S", "M", "L"], object), count)
        columns["shop"] = random.choice(BIG_INTEGERS, count)
        columns["member"] = random.random_sample(count) < 0.5
    frame = pd.DataFrame(columns)
    return frame[list(random.permutation(frame.columns))]


def category_columns(rows):
    return [name for name in rows.columns if rows[name].dtype.kind != "f"]


def draw_score(random, rows):
    """A noisy function of the rows, in which columns interact so that CatBoost combines them."""
    score = rows["age"] + rows["gappy"].fillna(2) * rows["steps"] / 2 + random.normal(size=len(rows)) / 4
    effects = [rows["price"].values > 0]
    for name in category_columns(rows):
        codes = pd.factorize(rows[name])[0]
        effects.append(random.permutation(codes.max() + 1)[codes] % 2 == 0)
    for first, second in zip(effects, effects[1:] + effects[:1]):  # noqa: B905 (it runs on Python 3.7 too)
        score += 1.5 * (first & second) - first
    return score.values


def draw_target(random, rows, loss, labels=None):
    name = loss.partition(":")[0]
    score = draw_score(random, rows)
    several = np.column_stack([score, draw_score(random, rows), draw_score(random, rows)])
    if name in ("Logloss", "Focal", "MultiClass", "MultiClassOneVsAll"):
        labels = np.asarray(labels if labels is not None else range(3 if "Multi" in name else 2))
        return labels[np.argsort(np.argsort(score)) * len(labels) // len(score)]
    if name in ("CrossEntropy", "MultiCrossEntropy"):
        return 1 / (1 + np.exp(-(several if "Multi" in name else score)))
    if name == "MultiLogloss":
        return (several > np.median(several, axis=0)).astype(int)
    if name == "SurvivalAft":
        return np.column_stack([np.exp(score / 4), np.exp(score / 4) + 1])
    return several if name.startswith("MultiRMSE") else np.exp(score / 4)


def fit(random, rows, loss="RMSE", labels=None, named=True, **settings):
    sort = catboost.CatBoostClassifier if loss.startswith(CLASSIFIER_LOSSES) else catboost.CatBoostRegressor
    model = sort(loss_function=loss, **QUIET, **{"learning_rate": 0.3, **settings})
    categories = [rows.columns.get_loc(name) for name in category_columns(rows)]
    given = rows if named else rows.astype(object).values if categories else rows.values
    return model.fit(given, draw_target(random, rows, loss, labels), cat_features=categories)


def saved(model, format):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model"
        model.save_model(str(path), format=format)
        return path.read_bytes()


def awkward_rows(random, model, trained, count):
    """Rows like `trained`, with unseen categories and with numbers on and beside the model's borders."""
    rows = trained.sample(count, replace=True, random_state=random).reset_index(drop=True)
    features = json.loads(saved(model, "json"))["features_info"].get("float_features", [])
    for feature in features:
        borders = np.array(feature["borders"] or [0], np.float32)
        with np.errstate(over="ignore"):
            beside = [np.nextafter(borders, np.float32(side)) for side in (-np.inf, np.inf)]
        # The next double above a border still rounds to it.
        on = [borders, np.nextafter(borders.astype(float), np.inf)]
        extremes = [np.nan, np.nan, np.inf, -np.inf, 1e300, -1e300, 0.0, -0.0]
        name = rows.columns[feature["flat_feature_index"]]
        for share, values in ((0.4, np.concatenate(on + beside)), (0.15, extremes)):
            changed = random.random_sample(count) < share
            rows[name] = np.where(changed, random.choice(values, count), rows[name])
    for name, unseen in (("city", "Atlantis"), ("size", "XXL"), ("shop", 99)):
        if name in rows:
            rows.loc[random.random_sample(count) < 0.1, name] = unseen
    return rows


def answers(model, rows):
    """What the library gives, under the names of modelkeep's methods."""
    found = {"decision_function": model.predict(rows, prediction_type="RawFormulaVal")}
    predicted = model.predict(rows)
    found["predict"] = predicted[:, 0] if predicted.shape[1:] == (1,) else predicted
    if hasattr(model, "predict_proba"):
        found["predict_proba"] = model.predict_proba(rows)
    return found
