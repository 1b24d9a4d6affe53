import shutil
import subprocess

import pytest


@pytest.fixture
def source(root, tmp_path):
    """A repository with the checkout's tracked files, which a test may delete."""
    copy = tmp_path / "source"
    for name in subprocess.check_output(["git", "ls-files", "-z"], cwd=root, text=True).split("\0")[:-1]:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(root / name, copy / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], [*author, "commit", "-m", "Copy"]):
        subprocess.run(["git", *arguments], cwd=copy, capture_output=True, check=True)
    return copy
