"""The examples in C, Go and Rust, built against an installed tree that has since been moved."""

import os
import shlex
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from orchard import save_pipeline

pytestmark = pytest.mark.slow

# The records that each example holds.
RECORDS = pd.DataFrame({"soil": ["loam", "clay", "peat", np.nan], "height": [4.8, np.nan, 3.0, 2.5]})

BUILDS = {
    "score_in_c.c": "cc -std=c99 -pedantic -Wall -Wextra -Werror score_in_c.c"
    " $(pkg-config --cflags --libs modelkeep_c) -o score",
    # The experiment makes Go check at run time every pointer that it shares with C.
    "score_in_go.go": "GOEXPERIMENT=cgocheck2 go build -o score score_in_go.go",
    "score_in_rust.rs": "rustc --edition 2024 -D warnings score_in_rust.rs"
    " $(pkg-config --libs-only-L --libs-only-l modelkeep_c) -o score",
}

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(score LANGUAGES C)
find_package(modelkeep 0.2 REQUIRED COMPONENTS c)
add_executable(score score_in_c.c)
target_link_libraries(score PRIVATE modelkeep::c)
"""


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("c")
    subprocess.run(["cmake", "--install", build, "--prefix", folder / "first"], check=True)
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "fruit.safetensors"
    return path, save_pipeline(path)


def check_program(program, model, environment):
    path, pipeline = model
    done = subprocess.run([program, path], env=environment, capture_output=True, text=True, check=True)
    cells = np.array([[cell.split() for cell in line.split(", ")] for line in done.stdout.splitlines()])
    assert cells[..., 0].tolist() == [pipeline.classes_.tolist()] * len(RECORDS)
    np.testing.assert_allclose(cells[..., 1].astype(float), pipeline.predict_proba(RECORDS), 0, 1e-12)
    [warning] = done.stderr.splitlines()
    assert warning.startswith('warning: column "soil": 1 of ')
    assert warning.endswith('had a category not seen in training, such as "peat"')

    done = subprocess.run([program, "absent"], env=environment, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (1, "error: absent: cannot open: No such file or directory\n")


@pytest.mark.parametrize("example", BUILDS)
def test_an_example_gives_the_answers_of_scikit_learn(example, root, prefix, model, tmp_path):
    shutil.copy(root / "examples" / example, tmp_path)
    libraries = next(prefix.rglob("libmodelkeep_c.so.1")).parent
    paths = {"PKG_CONFIG_PATH": str(libraries / "pkgconfig"), "LD_LIBRARY_PATH": str(libraries)}
    # Go's cache does not notice that pkg-config gives other paths than in an earlier run.
    environment = os.environ | paths | {"CGO_CPPFLAGS": f"-DBUILT_FOR={prefix}"}
    subprocess.run(BUILDS[example], shell=True, cwd=tmp_path, env=environment, check=True)
    check_program(tmp_path / "score", model, environment)


def test_a_cmake_project_in_c_needs_no_other_package(root, prefix, model, tmp_path):
    shutil.copy(root / "examples/score_in_c.c", tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    absent = " ".join(f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("hwy", "fmt", "PkgConfig"))
    configure = f"cmake -B build -G Ninja -DCMAKE_PREFIX_PATH={shlex.quote(str(prefix))} {absent}"
    subprocess.run(f"{configure} && cmake --build build", shell=True, cwd=tmp_path, check=True)
    check_program(tmp_path / "build/score", model, {})
