import os
import shutil
import subprocess

import pytest


@pytest.fixture
def source(root, tmp_path, monkeypatch):
    """A repository with the checkout's tracked files, which a test may delete."""
    copy = tmp_path / "source"
    for name in subprocess.check_output(["git", "ls-files", "-z"], cwd=root, text=True).split("\0")[:-1]:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(root / name, copy / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], [*author, "commit", "-m", "Copy"]):
        subprocess.run(["git", *arguments], cwd=copy, capture_output=True, check=True)

    # These give every copy the same relative paths, so that ccache compiles each file only once.
    monkeypatch.setenv("CCACHE_BASEDIR", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("SKBUILD_BUILD_DIR", "build")
    return copy


@pytest.fixture(scope="session")
def make(root):
    """Makes a target of the Makefile, which installs what it lacks and builds only what has changed."""

    def run(target):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        subprocess.run(["make", target], cwd=root, env=environment, check=True)

    return run
