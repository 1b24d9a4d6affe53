"""Runs jobs through the real RustyML 0.8 to 0.13. `rustyml_old/src/main.rs` describes a job."""

import json
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from rustyml_crate import Job

PACKAGE = Path(__file__).parent / "rustyml_old"


@cache
def program() -> Path:
    """Builds the driver if it is out of date."""
    subprocess.run(["cargo", "build", "--quiet", "--locked"], cwd=PACKAGE, check=True)
    return Path(os.environ.get("CARGO_TARGET_DIR", PACKAGE / "target")) / "debug" / "rustyml-old"


def attempt(jobs: list[Job]) -> list[Job]:
    """Gives a result for each job. One that RustyML refused has the key `error` or `failed_fit`."""
    with tempfile.TemporaryDirectory() as folder:
        source, results = Path(folder, "jobs"), Path(folder, "results")
        source.write_text("".join(json.dumps(job, default=str) + "\n" for job in jobs))
        subprocess.run([program(), source, results], capture_output=True, check=True)
        return [json.loads(line) for line in results.read_text().splitlines()]


def train_networks(jobs: list[Job]) -> list[Job]:
    """As `attempt`. Some old layers run but cannot be trained, so those networks keep their first weights."""
    results = attempt(jobs)
    failed = [number for number, result in enumerate(results) if "error" in result]
    for number, result in zip(
        failed, attempt([jobs[number] | {"epochs": 0} for number in failed]), strict=True
    ):
        results[number] = result
    return results
