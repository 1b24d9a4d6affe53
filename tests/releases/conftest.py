"""Builds the last release from the repository's history, so that the tests can set it beside today's code."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

RELEASED_COMMIT = "1ff552f"


class Release(NamedTuple):
    """A built command and Python package. `tests` is always the released one's folder of tests."""

    build: Path
    tests: Path

    def python(self, *arguments, **options):
        folders = [self.build / "python", self.tests / "python", self.tests / "interop"]
        variables = {"PYTHONPATH": os.pathsep.join(map(str, folders)), "MODELKEEP_BUILD": str(self.build)}
        return subprocess.run([sys.executable, *arguments], env=os.environ | variables, text=True, **options)


@pytest.fixture(scope="session")
def released_source(root, build):
    folder = build / f"release-{RELEASED_COMMIT}"
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", RELEASED_COMMIT], cwd=root)
        folder.mkdir()
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder.resolve()


@pytest.fixture(scope="session")
def released(released_source):
    settings = ["--preset", "release", "-DMODELKEEP_PYTHON=ON", f"-DPython_EXECUTABLE={sys.executable}"]
    subprocess.run(["cmake", *settings], cwd=released_source, check=True)
    targets = ["--target", "modelkeep_command", "modelkeep_python"]
    subprocess.run(["cmake", "--build", "build", *targets], cwd=released_source, check=True)
    return Release(released_source / "build", released_source / "tests")


@pytest.fixture(scope="session")
def today(build, released_source):
    return Release(build, released_source / "tests")
