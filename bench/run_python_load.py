"""Loads 1 GiB from Python: 64 float32 arrays of 16 MiB, from a warm page cache.

Both libraries read the same portable file into arrays that the process owns. modelkeep verifies every
checksum, and safetensors.numpy has none to verify. Freeing the arrays is not timed.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import modelkeep
import numpy as np
import safetensors.numpy
from harness import BUILD, THREADS, race, report


def timed_load(load: Callable[[], object]) -> Callable[[], float]:
    def contender() -> float:
        start = time.perf_counter()
        _arrays = load()
        return time.perf_counter() - start

    return contender


def main() -> None:
    block = np.random.default_rng(0).random((2048, 2048), dtype=np.float32)
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        path = Path(folder) / "arrays.safetensors"
        modelkeep.save({f"layer{index}": block + index for index in range(64)}, path)
        loaders = {
            "modelkeep": lambda: modelkeep.load(path).fields,
            "modelkeep, 1 thread": lambda: modelkeep.load(path, threads=1).fields,
            "safetensors.numpy": lambda: safetensors.numpy.load_file(path),
        }
        for name, load in loaders.items():
            arrays = load()
            if not all(np.array_equal(arrays[f"layer{index}"], block + index) for index in range(64)):
                raise SystemExit(f"{name} loaded other values than were saved")
        del arrays
        seconds = race({name: timed_load(load) for name, load in loaders.items()})
    peers = ["safetensors.numpy"]
    report(f"Load 1 GiB from Python, verified, {THREADS} threads", seconds, peers)
    report("The same on 1 thread", seconds | {"modelkeep": seconds["modelkeep, 1 thread"]}, peers)


if __name__ == "__main__":
    main()
