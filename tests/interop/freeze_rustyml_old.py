"""Has an old release write its fixtures into a new folder: freeze_rustyml_old.py RELEASE FOLDER"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import rustyml_cases
import rustyml_old_cases as cases
import rustyml_old_crate
import rustyml_old_networks as networks
from rustyml_crate import Job

# Which of the variants of a type to keep; the others have only the first.
VARIANTS = {
    "KNN": [0, 1],
    "DecisionTree": [1, 3],
    "IsolationForest": [1],
    "KernelPCA": [0, 2],
    "MeanShift": [1],
    "PCA": [2],
}
# 0.9 and 0.10 write the classical files of 0.8 and the networks of 0.11.
CLASSICAL_RELEASES = ("0.8", "0.11", "0.12")
FEW_NETWORKS = ("cnn", "lstm_activated", "normalized")


def classical_jobs(release: str) -> Iterator[tuple[str, Job]]:
    for name in cases.TYPES:
        choices = rustyml_cases.choices_of("0.13", name)
        for step in VARIANTS.get(name, [0]):
            settings = {key: values[step % len(values)] for key, values in choices.items()}
            full_name = f"KNN:{('i32', 'String')[step]}" if name == "KNN" else name
            job = rustyml_cases.fitting("0.13", full_name, settings, np.random.default_rng(step), (12, 2))
            job = cases.in_release(release, job)
            yield f"{name}-{step}", job
        if name in ("LDA", "DecisionTree"):
            yield f"{name}-unfitted", {key: job[key] for key in ("release", "type", "settings")}
            yield f"{name}-failed", failing(job)
    if release != "0.12":
        yield "TSNE-0", {"release": release, "type": "TSNE", "settings": cases.TSNE_SETTINGS}


def failing(job: Job) -> Job:
    """LDA refuses a single class, and a classifying tree refuses a negative label."""
    if job["type"] == "LDA":
        return job | {"y": [7] * len(job["x"])}
    return job | {"settings": job["settings"] | {"is_classifier": True}, "y": [-1.5] * len(job["x"])}


def network_jobs(release: str) -> Iterator[tuple[str, Job]]:
    for name, (shape, layers) in networks.NAMED.items():
        if networks.is_in(release, layers) and (release not in ("0.9", "0.10") or name in FEW_NETWORKS):
            yield f"network-{name}", networks.job_for(release, shape, layers, np.random.default_rng(0))


def freeze(release: str, folder: Path) -> None:
    folder.mkdir(parents=True)
    named = [*(classical_jobs(release) if release in CLASSICAL_RELEASES else []), *network_jobs(release)]
    suffix = ".bin" if release == "0.13" else ".json"
    jobs = [job | {"path": folder / (name + suffix)} for name, job in named]
    described = []
    for job, result in zip(jobs, rustyml_old_crate.train_networks(jobs), strict=True):
        if "error" in result:
            raise RuntimeError(f"{job['path']}: {result['error']}")
        kept = ("release", "type", "settings", "input_shape", "layers", "rows")
        described.append(
            {"file": job["path"].name, **{key: job[key] for key in kept if key in job}, **result}
        )
    lines = ",\n".join(json.dumps(case, separators=(",", ":"), ensure_ascii=False) for case in described)
    (folder / "cases.json").write_text(f"[\n{lines}\n]\n", encoding="utf-8")


if __name__ == "__main__":
    freeze(sys.argv[1], Path(sys.argv[2]))
