"""Converting and loading files of torch.save, against PyTorch itself and the safetensors package.

Both sides run in this process, so that neither pays for starting Python or importing PyTorch. Neither syncs.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path

import modelkeep
import safetensors.torch
import torch
from harness import BUILD, THREADS, race, report, timed

STATES = {"1 GiB in 256 tensors": (256, 2**20), "20,000 tensors of 1 KiB": (20_000, 256)}


def compare(work: str, count: int, size: int, folder: Path) -> None:
    saved, ours, theirs = folder / "state.pt", folder / "ours.safetensors", folder / "theirs.safetensors"
    torch.save({f"layers.{number}.weight": torch.rand(size) for number in range(count)}, saved)

    def into_new_file(path: Path, convert: Callable[[], object]) -> float:
        path.unlink(missing_ok=True)
        return timed(convert)()

    def with_torch(mmap: bool) -> float:
        return into_new_file(
            theirs, lambda: safetensors.torch.save_file(torch.load(saved, mmap=mmap), theirs)
        )

    seconds = race(
        {
            "modelkeep": lambda: into_new_file(ours, lambda: modelkeep.convert(saved, ours, durable=False)),
            "torch.load, save_file": lambda: with_torch(mmap=False),
            "torch.load(mmap=True), save_file": lambda: with_torch(mmap=True),
        }
    )
    found, expected = safetensors.torch.load_file(ours), safetensors.torch.load_file(theirs)
    if found.keys() != expected.keys() or not all(torch.equal(found[name], expected[name]) for name in found):
        raise SystemExit("the conversions differ")
    report(f"Convert {work}", seconds, list(seconds)[1:])

    loads = {"modelkeep": lambda: modelkeep.load(saved).fields, "torch.load": lambda: torch.load(saved)}
    report(f"Load {work}", race({name: timed(load) for name, load in loads.items()}), ["torch.load"])


def main() -> None:
    torch.set_num_threads(THREADS)
    for work, (count, size) in STATES.items():
        with tempfile.TemporaryDirectory(dir=BUILD) as folder:
            compare(work, count, size, Path(folder))


if __name__ == "__main__":
    main()
