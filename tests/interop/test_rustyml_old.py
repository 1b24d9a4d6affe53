"""The real RustyML 0.8 to 0.13 train models. modelkeep must answer as they do, and 0.17 after migration."""

import json
import subprocess

import modelkeep
import numpy as np
import pytest
import rustyml_crate
import rustyml_old_cases as cases
import rustyml_old_crate
import rustyml_old_networks as networks

pytestmark = [pytest.mark.rust, pytest.mark.filterwarnings("ignore::modelkeep.ModelWarning")]

FITS_PER_TYPE = 40
NETWORKS_PER_RELEASE = 150


def is_sound(result):
    """A fit that diverged has null in place of its numbers, and no release can load that."""
    answers = result.get("answers")
    return answers is not None and all(None not in (answer or []) for answer in answers.values())


def assert_newest_release_agrees(model, name, jobs_folder, job):
    path = jobs_folder / "migrated.bin"
    modelkeep.save(model, path, durable=False)
    rows = np.array(job["rows"])
    loading = {"release": "0.17", "type": job["type"], "path": path, "rows": job["rows"]}
    theirs = rustyml_crate.run(loading)["answers"]
    method = {"IsolationForest": "score_samples", "PCA": "transform", "KernelPCA": "transform"}.get(
        name, "predict"
    )
    ours, theirs = model.run(method, rows), np.array(theirs[method])
    if method == "predict":
        decided = cases.decided_rows(model, rows)
        ours, theirs = (np.maximum(ours, 0) if name == "SVC" else ours)[decided], theirs[decided]
    if name == "KNN":
        assert ours.tolist() == theirs.tolist()
    else:
        tolerance = cases.relative_tolerance(job) * np.abs(theirs).max(initial=1)
        tolerance = 0.002 if "path_constant" in model.fields else tolerance
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance, err_msg=str(job["settings"]))


@pytest.mark.parametrize("name", cases.TYPES)
@pytest.mark.parametrize("release", cases.JSON_RELEASES)
def test_classical_models_answer_as_their_release_and_migrate(tmp_path, release, name):
    random = np.random.default_rng([cases.minor(release), *name.encode()])
    jobs = [cases.random_fit(release, name, random) for _ in range(FITS_PER_TYPE)]
    jobs = [job | {"path": tmp_path / f"{number}.json"} for number, job in enumerate(jobs)]
    compared = 0
    for job, result in zip(jobs, rustyml_old_crate.attempt(jobs), strict=True):
        if "failed_fit" in result:
            assert modelkeep.load(job["path"], version=release).methods == [], result
        if not is_sound(result):
            continue
        model = modelkeep.load(job["path"], version=release, type=job["type"])
        if name == "DBSCAN" and release != "0.12":
            compared += len(model["training"]["labels"])
            continue
        compared += cases.assert_classical_answers(model, job, result["answers"])
        assert_newest_release_agrees(model, name, tmp_path, job)
    assert compared >= 100


def newest_release_predicts(path, architecture, rows):
    described = path.with_name("job.json")
    case = {"input_shape": [len(rows), *architecture["input_shape"]], "input": np.ravel(rows).tolist()}
    described.write_text(json.dumps(architecture | {"cases": [case]}))
    arguments = [
        rustyml_crate.program("network"),
        "predict",
        "0.17",
        described,
        path,
        path.with_name("again.bin"),
    ]
    return json.loads(subprocess.check_output(arguments))["cases"][0]["output"]


def within_softmax_clamp(model, job):
    """For each row, whether no input of a Softmax goes beyond the 500 at which 0.9 to 0.11 clamp it."""
    within = np.ones(len(job["rows"]), bool)
    layers = model["layers"] if 9 <= cases.minor(job["release"]) <= 11 else []
    for number, layer in enumerate(layers):
        if layer["type"] == "Softmax":
            before = [*layers[:number], {"type": "Linear"}]
        elif layer["type"] == "Dense" and layer.get("activation") == "Softmax":
            before = [*layers[:number], layer | {"activation": "Linear"}]
        else:
            continue
        start = modelkeep.Model("network", {"input_shape": job["input_shape"], "layers": before})
        within &= np.abs(start.predict(job["rows"])).reshape(len(within), -1).max(axis=1) <= 500
    return within


def trained(jobs, folder):
    jobs = [job | {"path": folder / f"{number}.model"} for number, job in enumerate(jobs)]
    results = rustyml_old_crate.train_networks(jobs)
    return [(job, result) for job, result in zip(jobs, results, strict=True) if is_sound(result)]


@pytest.mark.parametrize("release", cases.NETWORK_RELEASES)
def test_random_networks_answer_as_their_release_and_migrate(command, tmp_path, release):
    random = np.random.default_rng(cases.minor(release))
    done = trained([networks.random_network(release, random) for _ in range(NETWORKS_PER_RELEASE)], tmp_path)
    assert len(done) >= NETWORKS_PER_RELEASE // 2
    compared = 0
    for job, result in done:
        options = {"version": release, "architecture": networks.architecture_of(job)}
        if networks.has_no_equal(job):
            with pytest.raises(modelkeep.UnsupportedFormat, match="no equal"):
                modelkeep.load(job["path"], **options)
            continue
        model = modelkeep.load(job["path"], **options)
        rows = np.array(job["rows"])
        expected = np.reshape(result["answers"]["predict"], (len(rows), -1))
        networks.assert_close(model.predict(rows), expected, job)
        # The newest release cannot follow the old ones beyond their clamp.
        kept = within_softmax_clamp(model, job)
        if not kept.any():
            continue
        rows, expected = rows[kept], expected[kept]
        compared += len(rows)

        portable, migrated = tmp_path / "net.safetensors", tmp_path / "net.bin"
        modelkeep.save(model, portable, durable=False)
        modelkeep.save(model, migrated, durable=False)
        architecture = json.loads(command("inspect", portable, "--arch-template").stdout)
        networks.assert_close(newest_release_predicts(migrated, architecture, rows), expected, job)
    assert compared >= 0.8 * networks.SAMPLES * len(done)


@pytest.mark.parametrize("release", cases.NETWORK_RELEASES)
def test_bare_weights_migrate_to_the_same_layers_with_channels_last(tmp_path, release):
    named = [networks.NAMED[name] for name in ("mlp", "cnn", "gru")]
    if cases.minor(release) >= 12:
        named += [networks.NAMED[name] for name in ("conv1d_same", "conv3d_same", "lstm_activated")]
    else:
        named.pop()
    random = np.random.default_rng(0)
    done = trained([networks.job_for(release, *network, random) for network in named], tmp_path)
    assert len(done) == len(named)
    for job, result in done:
        modelkeep.save(modelkeep.load(job["path"], version=release), tmp_path / "net.bin", durable=False)
        rows = np.reshape(job["rows"], (networks.SAMPLES, *job["input_shape"]))
        if job["layers"][0]["type"].startswith("Conv"):
            rows = np.moveaxis(rows, 1, -1)
        architecture = {"input_shape": rows.shape[1:], "layers": job["layers"]}
        answer = newest_release_predicts(tmp_path / "net.bin", architecture, rows)
        networks.assert_close(answer, result["answers"]["predict"], job)
