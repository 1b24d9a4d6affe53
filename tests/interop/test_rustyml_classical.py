"""Live round trips of the classical models between modelkeep and the real RustyML."""

import json
import subprocess

import numpy as np
import pytest
import rustyml_cases
import rustyml_crate

pytestmark = pytest.mark.rust

FITS_PER_TYPE = 200
RELEASES_AND_TYPES = [
    (release, name) for release in rustyml_crate.RELEASES for name in rustyml_cases.types_of(release)
]


def modelkeep_side(build, *arguments, jobs=()):
    lines = "".join(json.dumps(job, default=str) + "\n" for job in jobs)
    program = [build / "interop_rustyml_classical", *arguments]
    output = subprocess.run(program, input=lines, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def decided_rows(answers, count):
    """Which rows have a label that rounding cannot change, going by modelkeep's scores or distances."""
    if "decision_function" in answers:
        scores = np.array(answers["decision_function"], dtype=float).reshape(count, -1)
    elif "transform" in answers:
        scores = -np.array(answers["transform"], dtype=float).reshape(count, -1)
    else:
        return np.ones(count, dtype=bool)
    ranked = np.sort(scores)
    margins = np.abs(scores[:, 0]) if scores.shape[1] == 1 else ranked[:, -1] - ranked[:, -2]
    return margins > 1e-12 * max(1.0, np.abs(scores).max())


def assert_same(name, method, answers, theirs, context):
    if name.startswith("KNN"):
        assert answers[method] == [
            label if isinstance(label, str) else json.dumps(label) for label in theirs
        ], context
        return
    ours, theirs = np.array(answers[method], dtype=float), np.ravel(theirs)
    tolerance = 1e-9 * max(1.0, np.abs(theirs).max())
    if method == "predict":
        decided = decided_rows(answers, len(theirs))
        ours, theirs = ours[decided], theirs[decided]
    if method == "predict_proba" and "decision_function" in answers:
        # A singular covariance gives LDA scores in the millions, whose last bit shows in the probabilities.
        tolerance += 1e-15 * np.abs(np.array(answers["decision_function"], dtype=float)).max()
    if (name, method) == ("LogisticRegression", "predict_proba"):
        ours = ours[1::2]
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance, err_msg=f"{method} of {context}")


def as_in_later_releases(job, answers):
    """The answers of 0.13, after the changes of meaning that the manual lists."""
    if job["release"] == "0.13" and job["type"] == "IsolationForest":
        return {"score_samples": [-score for score in answers["predict"]]}
    return {method: answer for method, answer in answers.items() if method != "score"}


def random_fits(release, name, folder):
    """Jobs that RustyML completed, each with its answers."""
    random = np.random.default_rng([int(release[2:]), *name.encode()])
    done = []
    for batch in range(10):
        jobs = [rustyml_cases.random_fit(release, name, random) for _ in range(FITS_PER_TYPE // 2)]
        for number, job in enumerate(jobs):
            job["path"] = folder / f"{batch}-{number}.bin"
            job["migrated"] = folder / f"{batch}-{number}-migrated.bin"
        results = rustyml_crate.attempt(jobs)
        done += [
            (job, result["answers"])
            for job, result in zip(jobs, results, strict=True)
            if "error" not in result
        ]
        if len(done) >= FITS_PER_TYPE:
            return done[:FITS_PER_TYPE]
    pytest.fail(f"RustyML completed only {len(done)} fits")


def assert_same_clusters(ours, theirs):
    """MeanShift of 0.13 labels a row in no cluster with the number of centres."""
    ours, theirs = np.array(ours, dtype=int), np.array(theirs)
    np.testing.assert_array_equal(ours[ours >= 0], theirs[ours >= 0])
    assert len(set(theirs[ours < 0])) <= 1
    assert (theirs[ours < 0] > ours.max()).all()


@pytest.mark.parametrize(("release", "name"), RELEASES_AND_TYPES)
def test_random_fits_are_recognised_kept_and_answered(build, tmp_path, release, name):
    fits = random_fits(release, name, tmp_path)
    opened = modelkeep_side(build, "open", jobs=[job for job, _ in fits])
    for (job, answers), result in zip(fits, opened, strict=True):
        context = f"{job['path']} {job['settings']}"
        assert "error" not in result, context
        # A load with no hint succeeds only if exactly one type fits.
        assert result["recognised"].split(":")[0] == name, context
        assert result["bytes_kept"], context
        for method, answer in as_in_later_releases(job, answers).items():
            if (release, name) == ("0.13", "MeanShift"):
                assert_same_clusters(result["answers"][method], answer)
            else:
                assert_same(job["type"], method, result["answers"], answer, context)


@pytest.mark.parametrize("name", rustyml_cases.types_of("0.13"))
def test_the_crate_runs_migrated_files(build, tmp_path, name):
    jobs = [
        job | {"path": tmp_path / f"{number}.bin", "migrated": tmp_path / f"{number}-migrated.bin"}
        for number, job in enumerate(rustyml_cases.every_variant("0.13", name))
    ]
    for job in jobs:
        rustyml_crate.run(job)
    for job, result in zip(jobs, modelkeep_side(build, "open", jobs=jobs), strict=True):
        if name == "SVC":
            result["answers"]["predict"] = [max(0.0, float(label)) for label in result["answers"]["predict"]]
        for release in ("0.14", "0.17"):
            loading = {"release": release, "type": job["type"], "path": job["migrated"], "rows": job["rows"]}
            for method, answer in rustyml_crate.run(loading)["answers"].items():
                assert_same(job["type"], method, result["answers"], answer, job["settings"])


@pytest.mark.parametrize("release", ["0.14", "0.17"])
def test_the_crate_runs_models_built_from_parameters(build, tmp_path, release):
    models = modelkeep_side(build, "build", tmp_path)
    assert {model["type"].split(":")[0] for model in models} == set(rustyml_cases.CHOICES)
    for model in models:
        rows = np.array(model["rows"], dtype=float).reshape(-1, 2).tolist()
        job = {"release": release, "type": model["type"], "path": model["path"], "rows": rows}
        answers = rustyml_crate.run(job)["answers"]
        shared = answers.keys() & model["answers"].keys()
        assert shared & {"predict", "transform"}
        for method in shared:
            assert_same(model["type"], method, model["answers"], answers[method], model["path"])
