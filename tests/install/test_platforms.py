"""The C++ tests on 64-bit Arm, and with the current compiler and libraries of conda-forge."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.slow


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def headers_read(folder):
    """Every file that the compiler opened for the objects in a build folder."""
    names = re.findall(r"^ +(\S.*)$", output_of("ninja", "-C", folder, "-t", "deps"), re.MULTILINE)
    return {(folder / name).resolve() for name in set(names)}


@pytest.fixture(scope="module")
def aarch64(root, make):
    """The build folder, once its C++ tests have passed."""
    make("aarch64")
    return root / "build/aarch64/build"


@pytest.fixture(scope="module")
def conda_forge(root, make):
    """The build folder, once its C++ tests have passed."""
    make("conda-forge")
    return root / "build/conda-forge/build"


@pytest.fixture(scope="module")
def saved_here(tmp_path_factory):
    """Models that this machine's build saved, each with rows as CSV and scikit-learn's answers for them."""
    import modelkeep
    from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.neighbors import KNeighborsRegressor
    from sklearn.neural_network import MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import PowerTransformer
    from sklearn.svm import SVR

    folder = tmp_path_factory.mktemp("saved")
    known, new = np.random.default_rng(0).normal(size=(2, 300, 7))
    np.savetxt(folder / "rows.csv", new, delimiter=",")
    answers = {}
    for estimator in [
        GaussianProcessRegressor(alpha=0.1, optimizer=None),
        HistGradientBoostingRegressor(max_iter=20),
        KNeighborsRegressor(),
        MLPRegressor(hidden_layer_sizes=[33], activation="tanh", solver="sgd", tol=1, random_state=0),
        RandomForestRegressor(20, random_state=0),
        SVR(),
    ]:
        pipeline = make_pipeline(PowerTransformer(), estimator).fit(known, np.sin(known).sum(axis=1))
        path = folder / f"{type(estimator).__name__}.safetensors"
        modelkeep.save(modelkeep.from_sklearn(pipeline, sample=known), path)
        answers[path] = pipeline.predict(new)
    return answers


def assert_same_answers(command, saved_here):
    for path, expected in saved_here.items():
        assert "verified" in output_of(*command, "verify", path)
        lines = output_of(*command, "predict", path, path.with_name("rows.csv")).split()
        np.testing.assert_allclose(np.array(lines[1:], float), expected, rtol=1e-9, err_msg=path.stem)


def test_aarch64_compiles_every_kernel_for_neon(aarch64):
    instruction_sets = set(re.findall(r"::N_(\w+)::", output_of("nm", "-C", aarch64 / "libmodelkeep.a")))
    assert instruction_sets == {"NEON"}


def test_aarch64_answers_as_scikit_learn_did_on_this_machine(aarch64, saved_here):
    assert_same_answers(["qemu-aarch64", "-L", aarch64.parent / "root", aarch64 / "modelkeep"], saved_here)


def test_conda_forge_takes_no_header_from_the_system(root, conda_forge):
    headers = headers_read(conda_forge)
    assert (conda_forge.parent / "environment/include/fmt/format.h").resolve() in headers
    assert [header for header in headers if not header.is_relative_to(root)] == []


def test_conda_forge_takes_no_library_from_the_system_but_glibc(root, conda_forge):
    places = dict(re.findall(r"(\S+) => (\S+)", output_of("ldd", conda_forge / "modelkeep")))
    outside = {name.split(".")[0] for name, place in places.items() if not Path(place).is_relative_to(root)}
    assert "libstdc++.so.6" in places
    assert outside <= {"libc", "libm", "libdl", "libpthread", "librt"}


def test_conda_forge_answers_as_scikit_learn_does(conda_forge, saved_here):
    assert_same_answers([conda_forge / "modelkeep"], saved_here)
