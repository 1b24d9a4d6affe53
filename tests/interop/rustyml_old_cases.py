"""Jobs for RustyML 0.8 to 0.13, and how to compare modelkeep's answers with theirs.

`rustyml_old/src/main.rs` describes a job. The live tests and the replay of frozen files share this module.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import modelkeep
import numpy as np
import rustyml_cases
from rustyml_crate import Job

JSON_RELEASES = ("0.8", "0.9", "0.10", "0.11", "0.12")
NETWORK_RELEASES = (*JSON_RELEASES, "0.13")
TYPES = rustyml_cases.types_of("0.13")
TREE_SETTINGS = (
    "max_depth",
    "min_samples_split",
    "min_samples_leaf",
    "min_impurity_decrease",
    "random_state",
)
TSNE_SETTINGS = {
    "perplexity": 5.0,
    "learning_rate": 200.0,
    "n_iter": 10,
    "dim": 2,
    "n_components": 2,
    "random_state": 1,
    "early_exaggeration": 12.0,
    "exaggeration_iter": 2,
    "momentum_switch_iter": 3,
    "initial_momentum": 0.5,
    "final_momentum": 0.8,
}


def minor(release: str) -> int:
    return int(release.removeprefix("0."))


def old_kernel(release: str, kernel: Any) -> Any:
    if isinstance(kernel, str):
        return "Linear" if minor(release) < 11 else kernel
    [(name, parts)] = kernel.items()
    gamma = parts["gamma"]
    return {name: parts | {"gamma": 0.125 if isinstance(gamma, str) else gamma["Value"]}}


def in_release(release: str, job: Job) -> Job:
    """Turns a job for 0.13 into one for a release that saves JSON. Serde ignores the keys that it lacks."""
    settings = {"n_features": 0} if job["type"] in ("DecisionTree", "IsolationForest") else {}
    settings |= job["settings"]
    if "kernel" in settings:
        settings["kernel"] = old_kernel(release, settings["kernel"])
    for key in ("svd_solver", "eigen_solver"):
        if release == "0.11" and settings.get(key) in ("Lanczos", "PowerIteration"):
            settings[key] = "ARPACK"
    match job["type"]:
        case "SVC":
            settings["eps"] = 1e-8
        case "KMeans":
            settings["random_seed"] = settings["random_state"]
        case "LDA":
            settings["n_components"] = settings["n_components"] or 2
        case "IsolationForest":
            settings |= {"max_depth": settings["max_depth"] or 4, "sample_size": 0}
        case "DecisionTree":
            settings["params"] = {key: settings[key] for key in TREE_SETTINGS}
            settings["categorical_features"] = settings["categorical_features"] or []
    return {**job, "release": release, "settings": settings}


def every_variant(release: str, name: str) -> Iterator[Job]:
    return (in_release(release, job) for job in rustyml_cases.every_variant("0.13", name))


def random_fit(release: str, name: str, random: np.random.Generator) -> Job:
    return in_release(release, rustyml_cases.random_fit("0.13", name, random))


def open_quietly(path: Path, **options: Any) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", modelkeep.ModelWarning)
        return modelkeep.load(path, **options)


def decided_rows(model: Any, rows: Any) -> Any:
    """Which rows have a label that depends neither on rounding nor on the order in which ties are met."""
    if model.kind == "knn_classifier":
        fields = model.fields
        power = {"euclidean": 2, "manhattan": 1}.get(fields["metric"]) or fields["power"]
        distances = np.sort((np.abs(rows[:, None] - fields["points"]) ** power).sum(axis=2))
        edge = np.pad(distances, [(0, 0), (0, 6)], constant_values=1e300)[:, fields["neighbors"] - 1 :]
        shares = np.sort(np.pad(model.predict_proba(rows), [(0, 0), (1, 0)]))
        on_two_points = distances[:, 1] == 0
        return (edge[:, 1] - edge[:, 0] > 1e-9) & (shares[:, -1] - shares[:, -2] > 1e-9) & ~on_two_points
    if "decision_function" in model.methods and model.kind != "isolation_forest":
        scores = model.decision_function(rows).reshape(len(rows), -1)
    elif model.kind == "kmeans":
        scores = -model.transform(rows)
    else:
        return np.ones(len(rows), dtype=bool)
    ranked = np.sort(scores)
    margins = np.abs(scores[:, 0]) if scores.shape[1] == 1 else ranked[:, -1] - ranked[:, -2]
    return margins > 1e-9 * max(1.0, np.abs(scores).max())


def answer_as_released(model: Any, name: str, method: str, rows: Any) -> Any:
    """modelkeep's answer, put back into the terms of the old releases where the manual says they differ."""
    if name == "IsolationForest":
        return -model.score_samples(rows)
    answer = model.run(method, model.transform(rows) if method == "inverse_transform" else rows)
    return np.where(answer < 0, len(model["centers"]), answer) if name == "MeanShift" else answer


def relative_tolerance(job: Job) -> float:
    """The KernelPCA of 0.11 divides rounding errors by the root of an eigenvalue that may be next to 0."""
    return 1e-6 if (job["release"], job["type"]) == ("0.11", "KernelPCA") else 1e-9


def assert_classical_answers(model: Any, job: Job, answers: dict[str, Any]) -> int:
    """Returns how many values it compared."""
    rows, compared = np.array(job["rows"]), 0
    for method, answer in answers.items():
        # RustyML has no answer for some models, such as probabilities for a regression tree.
        if answer is None or None in answer:
            continue
        ours = answer_as_released(model, job["type"], method, rows).reshape(len(rows), -1)
        theirs = np.reshape(answer, (len(rows), -1))
        if job["type"] == "LDA" and minor(job["release"]) < 11:
            ours = ours[:, :1]
        if method == "predict":
            decided = decided_rows(model, rows)
            ours, theirs = ours[decided], theirs[decided]
        context = f"{method} of {job['release']} {job['type']} {job['settings']}"
        if theirs.dtype.kind == "f":
            tolerance = relative_tolerance(job) * np.abs(theirs).max(initial=1)
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance, err_msg=context)
        else:
            assert ours.tolist() == theirs.tolist(), context
        compared += theirs.size
    return compared
