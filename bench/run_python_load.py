"""Loads float32 arrays from Python, from a warm page cache: 20,000 of 1 KiB, and then 64 of 16 MiB.

Both libraries read into arrays that the process owns: the large ones from the same portable file, and the
small ones each from its own file, since the longer header would slow the peer. modelkeep verifies every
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


def small() -> None:
    rows = np.random.default_rng(0).random((20_000, 256), dtype=np.float32)
    arrays = {f"layers.{index}.weight": row for index, row in enumerate(rows)}
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        portable, plain = Path(folder) / "portable.safetensors", Path(folder) / "plain.safetensors"
        modelkeep.save(arrays, portable)
        safetensors.numpy.save_file(arrays, plain)
        loaders = {
            "modelkeep": lambda: modelkeep.load(portable).fields,
            "safetensors.numpy": lambda: safetensors.numpy.load_file(plain),
        }
        for name, load in loaders.items():
            found = load()
            if not np.array_equal([found[key] for key in arrays], rows):
                raise SystemExit(f"{name} loaded other values than were saved")
        seconds = race({name: timed_load(load) for name, load in loaders.items()}, rounds=9)
    report("Load 20,000 tensors from Python, verified", seconds, ["safetensors.numpy"])


def large() -> None:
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
    small()
    large()
