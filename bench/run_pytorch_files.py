"""Converting and loading files of torch.save, against PyTorch itself and the safetensors package.

Both sides run in this process, so that neither pays for starting Python or importing PyTorch. Neither syncs.
"""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import modelkeep
import safetensors.torch
import torch
from harness import BUILD, THREADS, race, report, timed

STATES = {"1 GiB in 256 tensors": (256, 2**20), "20,000 tensors of 1 KiB": (20_000, 256)}


def time_and_remove(write: Callable[[], object], output: Path) -> float:
    """An output that stayed would go to the disk during the next contender's turn."""
    seconds = timed(write)()
    output.unlink()
    return seconds


def compare(work: str, count: int, size: int, folder: Path) -> None:
    saved, output = folder / "state.pt", folder / "state.safetensors"
    with saved.open("wb") as file:
        torch.save({f"layers.{number}.weight": torch.rand(size) for number in range(count)}, file)
        os.fsync(file.fileno())

    def with_torch(mmap: bool) -> None:
        safetensors.torch.save_file(torch.load(saved, mmap=mmap), output)

    conversions = {
        "modelkeep": partial(modelkeep.convert, saved, output, durable=False),
        "torch.load, save_file": partial(with_torch, mmap=False),
        "torch.load(mmap=True), save_file": partial(with_torch, mmap=True),
    }
    seconds = race({name: partial(time_and_remove, write, output) for name, write in conversions.items()})
    report(f"Convert {work}", seconds, list(seconds)[1:])
    loads = {"modelkeep": lambda: modelkeep.load(saved).fields, "torch.load": lambda: torch.load(saved)}
    report(f"Load {work}", race({name: timed(load) for name, load in loads.items()}), ["torch.load"])

    conversions["modelkeep"]()
    found, expected = safetensors.torch.load_file(output), torch.load(saved, mmap=True)
    if found.keys() != expected.keys() or not all(torch.equal(found[name], expected[name]) for name in found):
        raise SystemExit("the conversion differs from what torch.load finds")


def main() -> None:
    torch.set_num_threads(THREADS)
    for work, (count, size) in STATES.items():
        with tempfile.TemporaryDirectory(dir=BUILD) as folder:
            compare(work, count, size, Path(folder))


if __name__ == "__main__":
    main()
