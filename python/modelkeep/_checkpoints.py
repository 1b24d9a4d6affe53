"""A folder of checkpoints."""

import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from modelkeep import _native, _state
from modelkeep._arguments import FilePath, checked_path, count
from modelkeep._errors import InvalidInput
from modelkeep._model import Saveable, handle_of, wrap


@dataclass(frozen=True)
class CheckpointFile:
    """One checkpoint on disk. `problem` says why it cannot be used, and is empty if it can."""

    path: Path
    step: int
    metric: float | None
    problem: str


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """A checkpoint that was read and verified.

    state: the Model that was saved, or the dict, whose arrays are writable.
    skipped: those that would have come first had they verified.
    """

    state: Any
    step: int
    metric: float | None
    path: Path
    skipped: list[CheckpointFile]


class Checkpoints:
    """The one writer of a folder of checkpoints, which it locks until `close` or the end of a `with` block.

    It keeps the `keep_last` highest steps, and the `keep_best` with the lowest or highest metric.
    Every call first waits for a pending `save_async`, and raises its error if it failed.
    """

    def __init__(
        self,
        folder: FilePath,
        *,
        keep_last: int = 3,
        keep_best: int = 1,
        best: Literal["lowest", "highest"] = "lowest",
        threads: int = 0,
    ) -> None:
        if best not in ("lowest", "highest"):
            raise InvalidInput(f"best: expected 'lowest' or 'highest', found {best!r}")
        self._folder = checked_path(folder)
        kept = count("keep_last", keep_last), count("keep_best", keep_best)
        self._handle = _native.Checkpoints(self._folder, *kept, best == "highest", count("threads", threads))
        # Also runs when the interpreter exits, so that a pending save is finished.
        weakref.finalize(self, self._handle.close)

    def save(self, state: Saveable, step: int, metric: float | None = None) -> None:
        """Saves durably, replacing a checkpoint of the same step, and then removes those no longer kept."""
        self._handle.save(handle_of(state, borrow=True), count("step", step), metric, True)

    def save_async(self, state: Saveable, step: int, metric: float | None = None) -> None:
        """The same in the background. A dict's arrays are copied first, so training may change them."""
        self.wait()  # Before the copy, so that only one is ever held.
        self._handle.save(handle_of(state, borrow=False), count("step", step), metric, False)

    def wait(self) -> None:
        """Returns when the pending save is durable, or raises its error."""
        self._handle.wait()

    def resume(self) -> Checkpoint | None:
        """The highest step that verifies; None in an empty folder, and CorruptFile if none verifies."""
        return self._read(best=False)

    def best(self) -> Checkpoint | None:
        """The same for the best metric; None if no checkpoint has one."""
        return self._read(best=True)

    def _read(self, *, best: bool) -> Checkpoint | None:
        found = self._handle.read(best)
        if found is None:
            return None
        stored, step, metric, path, skipped = found
        state = _state.decode(stored) if isinstance(stored, dict) else wrap(stored)
        return Checkpoint(state, step, metric, path, [CheckpointFile(*file) for file in skipped])

    def close(self) -> None:
        """Waits for a pending save and unlocks the folder."""
        self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<modelkeep.Checkpoints in {self._folder!r}>"


def list_checkpoints(folder: FilePath, *, threads: int = 0) -> list[CheckpointFile]:
    """The checkpoints in `folder` by rising step, each verified. Takes no lock and changes nothing."""
    return [
        CheckpointFile(*file)
        for file in _native.list_checkpoints(checked_path(folder), count("threads", threads))
    ]
