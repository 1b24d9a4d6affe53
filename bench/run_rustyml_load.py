"""Loading a 100 MB KNN file that RustyML 0.14 wrote, from a warm page cache.

modelkeep is told nothing, so its time includes recognising and validating the file; RustyML is told the
type. Both times include freeing the model. Peak memory is each process's highest resident size over the
file's size.
"""

import json
import re
import subprocess
import tempfile
from pathlib import Path

import harness
import numpy as np
import rustyml_crate

FILE_BYTES = 100_000_000


class Loader:
    """A program that answers each line it is sent, and whose memory can be read meanwhile."""

    def __init__(self, program: Path) -> None:
        self.process = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, line: str) -> str:
        assert self.process.stdin is not None
        assert self.process.stdout is not None
        print(line, file=self.process.stdin, flush=True)
        return str(self.process.stdout.readline())

    def finish(self) -> int:
        """Ends the program and gives its peak memory in bytes."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        self.process.communicate()
        return int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]) * 1024


def write_model(folder: Path, features: int) -> rustyml_crate.Job:
    random = np.random.default_rng(features)
    rows = FILE_BYTES // (8 * features + 1)
    random.normal(size=(rows, features)).tofile(folder / "points.f64")
    job = {"release": "0.14", "type": "KNN:i32", "path": str(folder / "knn.bin")}
    points = {"file": folder / "points.f64", "columns": features}
    rustyml_crate.run(job | {"settings": {"k": 5}, "x": points, "y": random.integers(10, size=rows).tolist()})
    return job


def compare(folder: Path, features: int) -> None:
    job = write_model(folder, features)
    path = Path(job["path"])
    copy = folder / "copy.bin"
    harness.output_of(harness.BUILD / "modelkeep", "convert", path, copy)
    assert copy.read_bytes() == path.read_bytes(), "what was loaded does not save back to the same bytes"

    ours, crate = Loader(harness.BUILD / "bench_rustyml_load"), Loader(rustyml_crate.program())
    timing = json.dumps(job | {"time": {"method": "load", "seconds": 0}})
    seconds = harness.race(
        {
            "modelkeep": lambda: float(ours.ask(str(path))),
            "RustyML": lambda: float(json.loads(crate.ask(timing))["seconds"]),
        }
    )
    work = f"Load a 100 MB KNN, width {features}"
    harness.report(work, seconds, ["RustyML"])
    our_peak, crate_peak = (loader.finish() / path.stat().st_size for loader in (ours, crate))
    cells = [f"{work}: peak memory", f"{our_peak:.2f} files", "RustyML", f"{crate_peak:.2f} files"]
    cells += [f"{crate_peak / our_peak:.2f}x"]
    print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for width in (16, 2):
            compare(Path(scratch), width)
