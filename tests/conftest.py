import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(autouse=True)
def same_draws():
    """An estimator with no random_state draws from NumPy's global generator."""
    np.random.seed(0)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def fixtures():
    return ROOT / "tests" / "fixtures"


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("MODELKEEP_BUILD", ROOT / "build")).resolve()


@pytest.fixture(scope="session")
def command(build):
    """Runs the modelkeep command, checks its exit status and returns the finished process."""

    def run(*arguments, status=0, **options):
        done = subprocess.run(
            [build / "modelkeep", *map(str, arguments)],
            capture_output=True,
            text=True,
            check=False,
            **options,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run
