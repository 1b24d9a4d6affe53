"""Settings and data with which RustyML fits each classical type."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from rustyml_crate import Job

SCALERS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "Normalizer")

FLAGS = [True, False]
SEEDS = [7, None, 2**64 - 1]
PENALTIES = [None, {"L2": 0.05}, {"L1": 0.01}]
METRICS = ["Euclidean", "Manhattan", {"Minkowski": 3.0}]
DESCENT = {"learning_rate": [0.01, 0.003], "max_iter": [200, 60, 1], "tol": [1e-6, 1e-3]}
KERNELS = [
    {"RBF": {"gamma": "Scale"}},
    "Linear",
    {"Poly": {"degree": 3, "gamma": "Auto", "coef0": 1.0}},
    {"Sigmoid": {"gamma": {"Value": 0.02}, "coef0": -0.25}},
    "Cosine",
    {"RBF": {"gamma": {"Value": 0.5}}},
]
GRADIENT_DESCENT = {"GradientDescent": {"learning_rate": 0.01, "max_iter": 150, "tol": 1e-7}}

# The values each setting may take. Walking all the lists in step visits every enum variant.
CHOICES: dict[str, dict[str, list[Any]]] = {
    "LinearRegression": {
        "fit_intercept": [True, True, True, False],
        "solver": ["Normal", "Normal", GRADIENT_DESCENT, GRADIENT_DESCENT],
        "regularization_type": PENALTIES,
    },
    "LogisticRegression": {"fit_intercept": FLAGS, **DESCENT, "regularization_type": PENALTIES},
    "LinearSVC": {
        "fit_intercept": FLAGS,
        **DESCENT,
        "penalty": PENALTIES[1:],
        "loss": ["Hinge", "SquaredHinge"],
        "learning_rate_decay": [0.0, 0.01],
        "random_state": SEEDS,
    },
    "SVC": {
        "kernel": KERNELS,
        "regularization_param": [1.0, 10.0],
        "tol": [1e-3],
        "max_iter": [100, 1000],
        "random_state": SEEDS,
    },
    "KNN": {"k": [3, 4, 2, 1, 5, 6], "weighting_strategy": ["Uniform", "Distance"], "metric": METRICS},
    "DecisionTree": {
        "algorithm": ["CART", "ID3", "C45", "CART", "C45", "CART"],
        "is_classifier": [True, True, True, False, True, True],
        "categorical_features": [None, [0], [1, 0], None, None, [0]],
        "max_depth": [None, None, 4, 4, 1, 0],
        "min_samples_split": [2, 4],
        "min_samples_leaf": [1, 1, 2],
        "min_impurity_decrease": [0.0, 0.001],
        "random_state": SEEDS,
    },
    "IsolationForest": {
        "n_estimators": [5, 2, 1],
        "max_samples": [16, 256, 1],
        "max_depth": [None, 20, None],
        "contamination": ["Auto", {"Fraction": 0.2}],
        "random_state": SEEDS,
    },
    "LDA": {
        "n_components": [None, 1],
        "solver": ["SVD", "Eigen", "LSQR"],
        "shrinkage": [None, "Auto", {"Manual": 0.3}],
    },
    "KMeans": {
        "n_clusters": [3, 1, 5],
        "max_iter": [100, 1],
        "tol": [1e-4],
        "n_init": [10, 1],
        "random_state": SEEDS,
    },
    "DBSCAN": {"eps": [2.0, 3.0, 2.5, 0.001], "min_samples": [3, 2], "metric": METRICS},
    "MeanShift": {
        "bandwidth": [2.5, 2.0, 100.0, 3.0],
        "max_iter": [300, 5],
        "tol": [1e-3],
        "bin_seeding": [False, False, True, True],
        "cluster_all": FLAGS,
    },
    "PCA": {"n_components": [2, 1], "svd_solver": ["Full", {"Randomized": 300}, "PowerIteration"]},
    "KernelPCA": {
        "kernel": KERNELS,
        "n_components": [2, 1, 3],
        "eigen_solver": ["Dense", "Lanczos", "PowerIteration"],
    },
    "StandardScaler": {"with_mean": FLAGS, "with_std": [True, True, False, False]},
    "MinMaxScaler": {"feature_range": [None, [-1.0, 2.5]], "clip": [False, True]},
    "MaxAbsScaler": {},
    "RobustScaler": {
        "with_centering": FLAGS,
        "with_scaling": [True, True, False, False],
        "quantile_range": [None, [0.0, 90.0]],
    },
    "Normalizer": {"order": ["L2", "L1", "Max", {"Lp": 0.5}]},
}
CHOICES_OF_0_13 = {
    "LinearRegression": {"solver": ["Normal", "Normal", "GradientDescent", "GradientDescent"], **DESCENT},
    # Its Gaussian kernel merges more, so several centres need a narrower window.
    "MeanShift": {"bandwidth": [2.5, 2.0, 100.0, 3.0, 1.0], "cluster_all": [True, False, True, False, False]},
}

KNN_LABELS: dict[str, list[Any]] = {
    "i32": [-7, 0, 300],
    "String": ["Adélie", "", "Gentoo, northern"],
    "usize": [2, 0, 2**64 - 1],
    "i64": [-(2**63), 1, 2**40],
    "u8": [200, 3, 255],
    "i8": [-128, -1, 5],
    "bool": [True, False, True],
    "char": ["a", "é", "🐧"],
}


def types_of(release: str) -> list[str]:
    return [name for name in CHOICES if release != "0.13" or name not in SCALERS]


def label_types_of(release: str) -> list[str]:
    return list(KNN_LABELS) if release == "0.14" else ["i32", "String"]


def choices_of(release: str, name: str) -> dict[str, list[Any]]:
    return CHOICES[name] | (CHOICES_OF_0_13.get(name, {}) if release == "0.13" else {})


def targets_for(release: str, name: str, settings: Job, x: Any, groups: Any) -> list[Any] | None:
    if name.startswith("KNN:"):
        return [KNN_LABELS[name.removeprefix("KNN:")][group] for group in groups]
    if name == "LinearRegression" or settings.get("is_classifier") is False:
        return list((x @ np.linspace(-1, 2, x.shape[1]) + groups + 0.5).tolist())
    if name == "SVC" and release == "0.13":
        return [1.0 if group == 0 else -1.0 for group in groups]
    if name in ("SVC", "LinearSVC", "LogisticRegression"):
        return [float(group == 0) for group in groups]
    if name == "LDA":
        return [KNN_LABELS["i32"][group] for group in groups]
    if name == "DecisionTree":
        return [(0.0, 1.0, 3.0)[group] for group in groups]
    return None


def fitting(
    release: str, name: str, settings: Job, random: np.random.Generator, shape: tuple[int, int]
) -> Job:
    """A job that fits three overlapping blobs. Values are multiples of 1/8, so distances tie exactly."""
    count, width = shape
    groups = random.permutation(np.arange(count) % 3)
    x = np.round(8 * (random.normal(0, 2, (3, width))[groups] + random.normal(0, 1, shape))) / 8
    for column in settings.get("categorical_features") or []:
        if column < width:
            x[:, column] = np.array([2.5, -0.0, 1e-6, 0.0, 1e21])[(groups + random.integers(0, 3, count)) % 5]
    if name in SCALERS:
        x[:, -1] = 0.0
    rows = np.vstack(
        [x[:4], (x[:4] + x[-4:]) / 2, np.round(random.normal(0, 24, (3, width))) / 8, np.zeros((1, width))]
    )
    job = {"release": release, "type": name, "settings": settings, "x": x.tolist(), "rows": rows.tolist()}
    job["y"] = targets_for(release, name, settings, x, groups)
    if name == "LinearRegression":
        job["targets"] = targets_for(release, name, settings, rows, np.arange(len(rows)) % 3)
    return job


def every_variant(release: str, name: str) -> Iterator[Job]:
    """Enough fits of a type to use each value of each setting, and each type of KNN label."""
    choices = choices_of(release, name)
    labels = label_types_of(release) if name == "KNN" else []
    for step in range(max([1, len(labels), *map(len, choices.values())])):
        settings = {key: values[step % len(values)] for key, values in choices.items()}
        full_name = f"KNN:{labels[step % len(labels)]}" if labels else name
        # RustyML's KNN changes its method above eight features.
        width = 10 if labels and step % 4 == 3 else 3
        yield fitting(release, full_name, settings, np.random.default_rng(step), (24, width))


def random_fit(release: str, name: str, random: np.random.Generator) -> Job:
    """RustyML refuses some of these, such as an L1 penalty with the normal equations."""
    settings = {
        key: values[random.integers(len(values))] for key, values in choices_of(release, name).items()
    }
    for key, value in settings.items():
        if isinstance(value, float) and random.random() < 0.5:
            settings[key] = value * random.uniform(0.5, 2)
    full_name = f"KNN:{random.choice(label_types_of(release))}" if name == "KNN" else name
    shape = (int(random.choice([6, 9, 20, 50, 140])), int(random.choice([1, 2, 3, 5, 12])))
    return fitting(release, full_name, settings, random, shape)
