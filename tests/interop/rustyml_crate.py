"""Runs jobs through the real RustyML releases. `rustyml/src/bin/classical/main.rs` describes a job."""

import json
import os
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parent / "rustyml"
RELEASES = ("0.13", "0.14", "0.17")

Job = dict[str, Any]


@cache
def program(name: str = "classical") -> Path:
    """Builds a Cargo program, `classical` or `network`, if it is out of date."""
    subprocess.run(
        ["cargo", "build", "--quiet", "--locked", "--release", "--bin", name], cwd=PACKAGE, check=True
    )
    return Path(os.environ.get("CARGO_TARGET_DIR", PACKAGE / "target")) / "release" / name


def attempt(jobs: list[Job]) -> list[Job]:
    """Gives a result per job. One that RustyML refused has the key `error`."""
    lines = "".join(json.dumps(job, default=str) + "\n" for job in jobs)
    output = subprocess.run([program()], input=lines, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def run(job: Job) -> Job:
    [result] = attempt([job])
    if "error" in result:
        raise RuntimeError(f"RustyML {job['release']} {job['type']}: {result['error']}")
    return result
