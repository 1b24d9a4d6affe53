"""The wheels of `make wheel`, on a system that has none of this machine's libraries.

bubblewrap gives each job a file system of its own. It holds glibc 2.28, which is the oldest that NumPy's
wheels take, a Python from conda-forge, and the three further libraries that manylinux promises.
It has no /usr.
"""

import json
import re
import subprocess
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

PROMISED = ["libgcc_s.so.1", "libstdc++.so.6", "libz.so.1"]
CARRIED = {"deflate", "fmt", "hwy", "pcre2", "simdjson", "utf8proc", "xxhash"}
COMPILED_IN = {"cli11", "eigen", "gcc-runtime", "minizip", "nanobind"}


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.fixture(scope="module")
def wheels(root, make):
    make("wheel")
    return root / "dist"


@pytest.fixture(scope="module")
def old_system(root):
    """The arguments of bubblewrap for a system with only the libraries that a wheel may expect."""
    folder = root / "build/manylinux/system"
    output_of(root / "scripts/need-packages", "bubblewrap")
    output_of(root / "scripts/conda-environment", folder, "sysroot_linux-64=2.28", "libstdcxx", "libzlib")
    arguments = [
        "bwrap",
        "--unshare-net",
        "--clearenv",
        "--proc",
        "/proc",
        "--dev",
        "/dev",
        "--tmpfs",
        "/tmp",
    ]
    glibc = (folder / "x86_64-conda-linux-gnu/sysroot/lib64").glob("*.so.*")
    for library in [*glibc, *(folder / "lib" / name for name in PROMISED)]:
        arguments += ["--ro-bind", library.resolve(), f"/lib64/{library.name}"]
    return arguments


def carried_among(paths, environment):
    """The names of the wheel's libraries among `paths`, each of which must be the installed copy."""
    found = {path: re.match(r"lib([a-z0-9]+)", Path(path).name) for path in paths}
    ours = {path: name[1] for path, name in found.items() if name and name[1] in CARRIED}
    assert all(Path(path).is_relative_to(environment) for path in ours), ours
    return set(ours.values())


@pytest.mark.parametrize("version", ["3.11", "newest"])
def test_a_wheel_runs_the_main_job_on_an_old_and_bare_system(root, wheels, old_system, version, tmp_path):
    python = root / f"build/manylinux/python-{version}"
    output_of(root / "scripts/conda-environment", python, "python" + f"={version}".removesuffix("=newest"))
    environment = tmp_path / "environment"
    output_of(python / "bin/python", "-m", "venv", "--without-pip", environment)
    pip = [python / "bin/python", "-I", "-m", "pip", "--python", environment / "bin/python", "install", "-q"]
    output_of(*pip, "--no-compile", "--only-binary=:all:", "scikit-learn", "pandas")
    output_of(*pip, "--no-index", "--find-links", wheels, "modelkeep")

    job = Path(__file__).with_name("main_job.py")
    inside = [*old_system, "--ro-bind", python, python, "--ro-bind", job, "/main_job.py"]
    inside += ["--bind", tmp_path, tmp_path, "--chdir", tmp_path]
    maps = json.loads(output_of(*inside, environment / "bin/python", "/main_job.py"))
    assert "/lib64/libc.so.6" in maps
    assert carried_among(re.findall(r"/\S+", maps), environment) == CARRIED

    command = environment / "bin/modelkeep"
    assert command.read_bytes().startswith(b"\x7fELF")
    listed = output_of(*inside, "/lib64/ld-linux-x86-64.so.2", "--list", command)
    assert carried_among(re.findall(r"=> (\S+)", listed), environment) == CARRIED


def test_auditwheel_agrees_with_each_tag(root, wheels):
    built = sorted(wheels.glob("*manylinux*.whl"))
    assert {"-".join(wheel.stem.split("-")[2:4]) for wheel in built} == {"cp311-cp311", "cp312-abi3"}
    for wheel in built:
        report = " ".join(output_of(root / "build/wheel/python-3.12/bin/auditwheel", "show", wheel).split())
        assert f'consistent with the following platform tag: "{wheel.stem.split("-")[-1]}"' in report


def test_each_wheel_has_the_terms_of_the_code_that_it_carries(wheels):
    for wheel in wheels.glob("*manylinux*.whl"):
        files = zipfile.ZipFile(wheel).infolist()
        terms = {
            Path(file.filename).stem
            for file in files
            if "/licenses/" in file.filename and file.file_size > 500
        }
        libraries = {
            match[1] for file in files if (match := re.search(r"\.libs/lib([a-z0-9]+)", file.filename))
        }
        assert libraries == CARRIED
        assert terms >= CARRIED | COMPILED_IN
