"""Each way of installing the package, into a new virtual environment outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

RUNTIMES = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")
MAIN_JOB = """
import importlib.resources, modelkeep, numpy as np

fields = {"coefficients": np.array([2.0, 3.0]), "inputs": np.array(["a", "b"])}
modelkeep.save(modelkeep.Model("linear_regressor", fields), "model.safetensors")
assert modelkeep.load("model.safetensors").predict([[1, 10]]).tolist() == [32]
assert (importlib.resources.files("modelkeep") / "py.typed").is_file()
assert (importlib.resources.files("modelkeep") / "_native.pyi").is_file()
print(modelkeep._native.__file__)
"""


def run(*command, cwd):
    hidden = ("PYTHONPATH", "LD_LIBRARY_PATH")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def from_folder(pip, source):
    run(pip, "install", ".", cwd=source)


def from_git(pip, source):
    run(pip, "install", f"git+{source.as_uri()}", cwd=source.parent)


def from_wheel(pip, source):
    run(pip, "wheel", "--no-deps", "--wheel-dir", "dist", ".", cwd=source)
    run(pip, "install", *source.glob("dist/*.whl"), cwd=source.parent)


def libraries_of(binary):
    """Where the loader finds what `binary` needs, besides the C and C++ runtimes."""
    needs = re.findall(r"(\S+) => (.+?)(?: \(0x\w+\))?$", run("ldd", binary, cwd="/"), re.MULTILINE)
    return [Path(place).resolve() for name, place in needs if not RUNTIMES.match(name)]


@pytest.mark.parametrize("install", [from_folder, from_git, from_wheel])
def test_an_install_runs_the_main_job_with_nothing_but_numpy(install, source, tmp_path):
    environment = tmp_path / "environment"
    scripts = environment / "bin"
    run(sys.executable, "-m", "venv", environment, cwd=tmp_path)
    install(scripts / "pip", source)
    shutil.rmtree(source)

    installed = run(scripts / "pip", "freeze", cwd=tmp_path).splitlines()
    assert [re.split("[ =]", line)[0] for line in installed] == ["modelkeep", "numpy"]
    extension = run(scripts / "python", "-c", MAIN_JOB, cwd=tmp_path).strip()
    (tmp_path / "rows.csv").write_text("b,a\n10,1\n")
    assert (
        run(scripts / "modelkeep", "predict", "model.safetensors", "rows.csv", cwd=tmp_path)
        == "prediction\n32\n"
    )

    assert (scripts / "modelkeep").read_bytes().startswith(b"\x7fELF")
    for binary in (extension, scripts / "modelkeep"):
        libraries = libraries_of(binary)
        assert libraries
        assert all(library.is_relative_to(environment.resolve()) for library in libraries), libraries
