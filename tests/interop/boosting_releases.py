"""Installs releases of XGBoost and LightGBM side by side, and runs scripts under them.

Each release is unpacked, without its dependencies, into a folder of its own under build/peers, or under
$MODELKEEP_PEERS. They share one environment, whose NumPy, pandas and scikit-learn are old enough for all,
except that XGBoost 3.3 and later need Python 3.12, which comes from conda-forge. Set
$MODELKEEP_EVERY_RELEASE to try them all.
"""

import os
import subprocess
import sys
from pathlib import Path

from boosting_data import as_numbers

HERE = Path(__file__).resolve().parent
PEERS = Path(os.environ.get("MODELKEEP_PEERS", HERE.parents[1] / "build" / "peers"))
OLD_PACKAGES = [
    "numpy==1.23.5",
    "pandas==1.5.3",
    "scikit-learn==1.1.3",
    "scipy==1.10.1",
    "setuptools<70",
    "narwhals",
]

XGBOOST = [
    "0.82",
    "0.90",
    "1.0.2",
    "1.2.1",
    "1.3.3",
    "1.5.2",
    "1.6.2",
    "1.7.6",
    "2.1.4",
    "3.0.5",
    "3.1.3",
    "3.2.0",
    "3.3.0",
    "3.4.1",
]
LIGHTGBM = ["2.0.2", "2.0.6", "2.0.7", "2.0.12", "2.1.2", "2.2.3", "2.3.1", "3.3.5", "4.7.0"]
# The wheels of XGBoost before 2.1 hold its GPU code and are large, so by default only two of them are used.
QUICK = {"xgboost": ["0.90", "1.2.1", "2.1.4", "3.2.0", "3.4.1"], "lightgbm": ["2.0.12", "3.3.5", "4.7.0"]}
EVERY = {"xgboost": XGBOOST, "lightgbm": LIGHTGBM}
RELEASES = EVERY if os.environ.get("MODELKEEP_EVERY_RELEASE") else QUICK


def install(python, *arguments):
    subprocess.run([python, "-m", "pip", "install", "-q", *arguments], check=True)


def newer_python():
    folder = PEERS / "python-3.12"
    subprocess.run([HERE.parents[1] / "scripts/conda-environment", folder, "python=3.12"], check=True)
    return folder / "bin" / "python"


def python_for(library, release):
    is_new = library == "xgboost" and as_numbers(release) >= (3, 3)
    folder = PEERS / ("boost-new" if is_new else "boost-old")
    python = folder / "bin" / "python"
    if not any(folder.glob("lib/*/site-packages/sklearn")):
        subprocess.run([newer_python() if is_new else sys.executable, "-m", "venv", folder], check=True)
        install(python, *(["pandas", "scikit-learn"] if is_new else OLD_PACKAGES))
    return python


def run(library, release, script, *arguments):
    """Runs a script of this folder with that release importable."""
    python, folder = python_for(library, release), PEERS / f"{library}-{release}"
    if not folder.exists():
        package = "xgboost-cpu" if library == "xgboost" and as_numbers(release) >= (2, 1) else library
        install(python, "--no-deps", "--only-binary", ":all:", "--target", folder, f"{package}=={release}")
    environment = os.environ | {
        "PYTHONPATH": str(folder),
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    command = [python, "-W", "ignore", HERE / script, *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]


def make_cases(library, release, folder, seed, rows, recipes=()):
    folder.mkdir(parents=True, exist_ok=True)
    run(library, release, f"{library}_cases.py", folder, seed, rows, *recipes)
