"""Trains models with whichever release of XGBoost is importable, and records its answers."""

import re

import boosting_data as data
import numpy as np
import xgboost

RELEASE = data.as_numbers(xgboost.__version__)
SQUARED = "reg:squarederror" if RELEASE >= (0, 90) else "reg:linear"
# Each recipe, with the first release that can train it.
OBJECTIVES = {
    "reg:linear": (0,),
    "reg:logistic": (0,),
    "reg:gamma": (0,),
    "reg:tweedie": (0,),
    "count:poisson": (0,),
    "survival:cox": (0,),
    "rank:pairwise": (0,),
    "rank:ndcg": (0,),
    "rank:map": (0,),
    "binary:logistic": (0,),
    "binary:logitraw": (0,),
    "binary:hinge": (0,),
    "multi:softmax": (0,),
    "multi:softprob": (0,),
    "reg:squaredlogerror": (1, 0),
    "reg:pseudohubererror": (1, 1),
    "survival:aft": (1, 2),
    "reg:absoluteerror": (1, 7),
    "reg:quantileerror": (2, 0),
    "reg:expectileerror": (3, 3),
}
OTHERS = {
    "dart": ((0,), {"booster": "dart"}),
    "linear": ((0,), {"booster": "gblinear"}),
    "linear_classes": ((0,), {"booster": "gblinear", "objective": "multi:softprob"}),
    "forest": ((0,), {"parallel": 3, "stop": True}),
    "forest_classes": ((0,), {"parallel": 2, "objective": "multi:softprob", "stop": True}),
    "pruned": ((0,), {"prune": True}),
    "stopped": ((0,), {"stop": True}),
    "wrapper": ((1, 0), {"wrapper": True, "objective": "binary:logistic", "stop": True}),
    "wrapper_classes": ((1, 0), {"wrapper": True, "objective": "multi:softprob", "stop": True}),
    "wrapper_regressor": ((1, 0), {"wrapper": True, "objective": "binary:logistic", "regressor": True}),
    "codes": ((1, 6), {"categories": "codes"}),
    "targets": ((1, 6), {"targets": 3, "objective": SQUARED}),
    "multilabel": ((1, 6), {"targets": 2, "objective": "binary:logistic"}),
    "vector": ((2, 0), {"targets": 3, "vector": True, "objective": SQUARED}),
    "vector_classes": ((2, 0), {"vector": True, "objective": "multi:softprob"}),
    "named": ((3, 1), {"categories": "names"}),
    "accents": ((3, 1), {"categories": "accents"}),
    "vector_named_dart": ((3, 4), {"vector": True, "targets": 2, "categories": "names", "booster": "dart"}),
    "unsigned": ((3, 3), {"categories": "unsigned"}),
}
RECIPES = {
    name.replace(":", "_"): {"objective": name} for name, first in OBJECTIVES.items() if first <= RELEASE
}
RECIPES.update({name: recipe for name, (first, recipe) in OTHERS.items() if first <= RELEASE})


def targets_for(objective, signal, count):
    if count > 1:
        return np.column_stack([targets_for(objective, np.sin(signal * (i + 1)), 1) for i in range(count)])
    if objective.startswith("multi"):
        return data.in_classes(signal, 3)
    if objective.startswith(("binary", "rank")) or objective == "reg:logistic":
        return data.in_classes(signal, 2)
    return signal + 1 if objective in (SQUARED, "reg:quantileerror") else np.exp(signal / 2)


def draw_settings(random, objective, booster, parallel, prune, vector, needs_hist):
    settings = {"objective": objective, "booster": booster, "nthread": 1, "eta": random.uniform(0.2, 0.9)}
    settings["verbosity" if RELEASE >= (0, 90) else "silent"] = int(RELEASE < (0, 90))
    if random.random() < 0.6 and objective != "reg:expectileerror":
        settings["base_score"] = round(random.uniform(0.1, 0.9), 6)  # The JSON of 1.0 keeps no more.
    if objective.startswith("multi"):
        settings["num_class"] = 3
    if objective.endswith(("quantileerror", "expectileerror")):
        settings[objective[4:-5] + "_alpha"] = np.array([0.45, 0.5, 0.55])
    if booster == "gblinear":
        return settings
    method = "hist" if needs_hist else "exact" if prune else data.pick(random, ["hist", "approx", "exact"])
    settings.update(tree_method=method, num_parallel_tree=parallel, subsample=0.8)
    settings.update(max_depth=4 if prune else int(random.integers(2, 4)), gamma=8 if prune else 0)
    if booster == "dart":
        settings.update(rate_drop=0.5, normalize_type=data.pick(random, ["tree", "forest"]))
    if vector:
        settings["multi_strategy"] = "multi_output_tree"
    return settings


def thresholds_of(booster):
    found = [[] for _ in range(data.WIDTH)]
    if booster.feature_names in (None, [f"f{i}" for i in range(data.WIDTH)]):
        for feature, value in re.findall(r"\[f(\d)<([^\]]+)\]", "".join(booster.get_dump())):
            found[int(feature)].append(float(value))
    return found


def save_all(model, stem, frozen, binary):
    """Saves the model in each format of this release, and returns the files' names."""
    extensions = [".json"] * (RELEASE >= (1, 0)) + [".ubj"] * (RELEASE >= (1, 6))
    if binary and RELEASE < (3, 1):
        extensions.append(".deprecated" if RELEASE >= (2, 1) else ".model")
    names = []
    for extension in extensions[-1:] if frozen and stem.name != "binary_logistic" else extensions:
        model.save_model(str(stem) + extension)
        names.append(stem.name + extension)
    if stem.name == "binary_logistic":
        stem.with_suffix(".snapshot").write_bytes(model.__getstate__()["handle"])
        names.append(stem.name + ".snapshot")
    return names


def wrapper_cases(random, stem, count, objective, regressor, stop):
    rows, signal = data.training_data(random, False)
    targets = targets_for(objective, signal, 1)
    settings = {"n_estimators": 30 if stop else 3, "max_depth": 2, "learning_rate": 1.5, "n_jobs": 1}
    if RELEASE < (1, 6) and not regressor:
        targets = np.array(data.pick(random, [["no", "sí", "yes"], [-1, 5, 7], [0.0, 2.0, 3.0]]))[targets]
    if RELEASE < (2, 0):
        settings["missing"] = 0.5
    fitting = {"eval_set": [(rows[300:], targets[300:])], "verbose": False}
    if stop:
        (settings if RELEASE >= (1, 6) else fitting)["early_stopping_rounds"] = 2
    model = (xgboost.XGBRegressor if regressor else xgboost.XGBClassifier)(objective=objective, **settings)
    model.fit(rows[:300], targets[:300], **fitting)
    rows = data.awkward_rows(random, rows, thresholds_of(model.get_booster()), False, count, [np.nan, 0.5, 0])
    case = {"files": save_all(model, stem, count < 100, True), "rows": rows}
    case["raw"] = model.predict(rows, output_margin=True)
    if regressor:
        return [dict(case, answers=model.predict(rows), regressor=True)]
    return [dict(case, answers=model.predict_proba(rows), labels=model.predict(rows))]


def make_cases(random, stem, count, objective=None, booster="gbtree", parallel=1, targets=1, **flags):
    objective = objective or data.pick(random, [SQUARED, "binary:logistic"])
    categories, stop, vector = flags.get("categories"), flags.get("stop"), flags.get("vector")
    if flags.get("wrapper"):
        return wrapper_cases(random, stem, count, objective, flags.get("regressor"), stop)

    def matrix(rows, labels=None):
        options = {"enable_categorical": True} if categories else {}
        if categories == "codes":
            options["feature_types"] = ["c" if i in data.CATEGORY_COLUMNS else "q" for i in range(data.WIDTH)]
        made = xgboost.DMatrix(frame(rows), label=labels, **options)
        if labels is not None and objective.startswith("rank"):
            made.set_group([20] * (len(rows) // 20))
        if labels is not None and objective == "survival:aft":
            made.set_float_info("label_lower_bound", labels)
            made.set_float_info("label_upper_bound", labels * 1.5)
        return made

    def frame(rows):
        if categories == "unsigned":
            made = data.as_frame(rows)
            large = (made["zone"].cat.categories + 40_000).astype("uint16")
            return made.assign(zone=made["zone"].cat.rename_categories(large))
        if categories == "accents":
            return data.as_frame(rows, ["é a", "b", "c", "大", "d"])
        return data.as_frame(rows) if categories == "names" else rows

    rows, signal = data.training_data(random, categories)
    labels = targets_for(objective, signal, targets)
    needs_hist = (
        categories or vector or objective.endswith(("quantileerror", "expectileerror", "absoluteerror"))
    )
    settings = draw_settings(random, objective, booster, parallel, flags.get("prune"), vector, needs_hist)
    rounds = 2 if count < 100 and booster != "dart" else int(random.integers(3, 9))
    stopping = {}
    if stop:
        # Against labels in reverse, the best round comes early.
        stopping = {"evals": [(matrix(rows, labels[::-1]), "held")], "early_stopping_rounds": 2}
    model = xgboost.train(
        settings, matrix(rows, labels), 9 if stop else rounds, verbose_eval=False, **stopping
    )

    thresholds = [[]] * data.WIDTH if booster == "gblinear" or vector else thresholds_of(model)
    rows = (
        data.awkward_rows(random, rows, thresholds, categories == "codes", count)
        if categories in (None, "codes")
        else rows[:count]
    )
    # Without a limit, dart drops trees at random before 1.0.
    limit = {"ntree_limit": rounds} if booster == "dart" and RELEASE < (1, 0) else {}
    case = {"files": save_all(model, stem, count < 100, not categories and not vector)}
    if categories == "accents" and RELEASE < (3, 4):
        case.update(rows=rows, warning="damages category names", options={"type": "codes"})
    elif categories in ("names", "accents", "unsigned"):
        case["table"] = data.as_table(frame(rows))
    else:
        case["rows"] = rows
    case["raw"] = model.predict(matrix(rows), output_margin=True, **limit)
    case["labels" if objective in ("multi:softmax", "binary:hinge") else "answers"] = model.predict(
        matrix(rows), **limit
    )
    if not stop:
        return [case]
    best = model.best_iteration + 1
    limit = {"iteration_range": (0, best)} if RELEASE >= (1, 4) else {"ntree_limit": best * parallel}
    if RELEASE < (1, 4) and parallel > 1 and not objective.startswith("multi"):
        # Nothing in these files says that a round has several trees.
        return [case]
    raw = model.predict(matrix(rows), output_margin=True, **limit)
    return [case, {"files": case["files"], "rows": rows, "options": {"rounds": "best"}, "raw": raw}]


if __name__ == "__main__":
    data.main(RECIPES, make_cases)
