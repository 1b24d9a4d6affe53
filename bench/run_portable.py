"""The portable file, from C++, beside safetensors.numpy (which checks nothing) and joblib.

The large set is 64 float32 tensors, 1 GiB in all, and the small one 20,000 tensors of 1 KiB. Files are in
the page cache and saves go to new files. Each modelkeep call is the first in a new process; the peers run
in this one. Freeing the result is not timed. The saves of the small set are not synced on either side.
Memory is how far the call raises the peak resident size.
"""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import joblib
import numpy as np
from harness import BUILD, output_of, race, report
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

MIB = 1 << 20
Arrays = dict[str, NDArray[np.float32]]


def measure(*arguments: object) -> tuple[float, int]:
    seconds, memory = output_of(BUILD / "bench_portable", *arguments).split()
    return float(seconds), int(memory)


def ours(*arguments: object) -> Callable[[], float]:
    return lambda: measure(*arguments)[0]


def peer(work: Callable[[], object]) -> Callable[[], float]:
    def contender() -> float:
        start = time.perf_counter()
        result = work()
        seconds = time.perf_counter() - start
        del result
        return seconds

    return contender


def onto_new(path: Path, contender: Callable[[], float]) -> Callable[[], float]:
    def then_remove() -> float:
        seconds = contender()
        path.unlink()
        return seconds

    return then_remove


def prepare(folder: Path, count: int, size: int) -> tuple[Arrays, Path, Path]:
    """The arrays, in a file of the peer's and in one of ours that the peer reads back equal."""
    rows = np.random.default_rng(0).random((count, size // 4), dtype=np.float32)
    arrays = {f"layers.{index}.weight": row for index, row in enumerate(rows)}
    plain, portable = folder / "plain.safetensors", folder / "portable.safetensors"
    save_file(arrays, plain)
    measure("durable", plain, portable)
    found = load_file(portable)
    assert found.keys() == arrays.keys()
    assert all(np.array_equal(found[name], array) for name, array in arrays.items())
    return arrays, plain, portable


def report_memory(work: str, used: int) -> None:
    print(f"| {work} | {used / MIB:.1f} MiB | | | |", flush=True)


def large(folder: Path) -> None:
    arrays, plain, portable = prepare(folder, 64, 16 * MIB)
    dumped, out = folder / "arrays.joblib", folder / "out.safetensors"
    joblib.dump(arrays, dumped)
    del arrays
    os.sync()
    seconds = race(
        {
            "modelkeep": ours("load", portable),
            "mapped": ours("map", portable),
            "safetensors": peer(lambda: load_file(plain)),
            "joblib": peer(lambda: joblib.load(dumped)),
        }
    )
    report("Load and verify 1 GiB", seconds, ["safetensors", "joblib"])
    report("Map and verify 1 GiB", {**seconds, "modelkeep": seconds["mapped"]}, ["safetensors"])
    plain.unlink()
    dumped.unlink()

    saves = {"modelkeep": "durable", "write and fsync": "write"}
    seconds = race({name: onto_new(out, ours(work, portable, out)) for name, work in saves.items()})
    report("Durable save of 1 GiB", seconds, ["write and fsync"])

    report_memory("Memory to save 1 GiB", measure("durable", portable, out)[1])
    report_memory("Memory to load 1 GiB", measure("load", portable)[1])
    for work in ("verify", "inspect"):
        report_memory(f"Memory to {work} 1 GiB", measure(work, portable)[1])


def small(folder: Path) -> None:
    arrays, plain, portable = prepare(folder, 20_000, 1024)
    out = folder / "out.safetensors"
    (folder / "one").mkdir()
    whole = prepare(folder / "one", 1, portable.stat().st_size)[2]
    loads = {
        "modelkeep": ours("load", portable),
        "safetensors": peer(lambda: load_file(plain)),
        "as many bytes in one tensor": ours("load", whole),
    }
    report("Load 20,000 tensors of 1 KiB", race(loads, rounds=9), list(loads)[1:])
    saves = {
        "modelkeep": onto_new(out, ours("unsynced", portable, out)),
        "safetensors": onto_new(out, peer(lambda: save_file(arrays, out))),
    }
    report("Save 20,000 tensors of 1 KiB", race(saves, rounds=9), ["safetensors"])


if __name__ == "__main__":
    for benchmark in (small, large):
        # Under the build folder, since the system's temporary folder may be in memory.
        with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
            benchmark(Path(scratch))
