"""A folder of checkpoints.

The C++ class does the saving. This module adds what a Python process needs around it: threads take turns, a
forked child leaves its parent's folder alone, and a pending save is finished before the process ends.
"""

import atexit
import importlib
import os
import sys
import threading
import traceback
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from modelkeep import _native, _state
from modelkeep._arguments import FilePath, checked_path, count
from modelkeep._errors import Error, InvalidInput
from modelkeep._model import Saveable, handle_of, wrap


@dataclass(frozen=True)
class CheckpointFile:
    """One stored checkpoint. `problem` says why it cannot be used, and is empty if it can.

    `path` is a str if it is a URL, which a Path cannot hold.
    """

    path: Path | str
    step: int
    metric: float | None
    problem: str


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """A checkpoint that was read and verified.

    state: the Model that was saved, or the dict, whose arrays are writable.
    skipped: newer (or, for `best`, better) checkpoints that were passed over because they are damaged.
    """

    state: Any
    step: int
    metric: float | None
    path: Path | str
    skipped: list[CheckpointFile]


class Checkpoints:
    """The one writer of a folder of checkpoints, which it locks until `close` or the end of a `with` block.

    The folder may be an fsspec URL, where nothing can be locked: keeping to one writer is then up to you.
    It keeps the `keep_last` highest steps, and the `keep_best` with the lowest or highest metric.
    Every call first waits for a pending `save_async`, and raises its error if it failed. One that is
    still pending when the program or a multiprocessing worker ends is finished first.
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
        self._process = os.getpid()
        self._turn = threading.RLock()
        self._has_pending_save = False
        # At exit a daemon thread may still be using the folder, so `_ProcessEnd` only waits for the save.
        weakref.finalize(self, _close, self._handle, self._process).atexit = False

    @contextmanager
    def _idle(self) -> Iterator[_native.Checkpoints]:
        """The handle, once other threads and the pending save are done with it."""
        if self._process != os.getpid():
            raise InvalidInput(f"{self._folder}: these checkpoints belong to the parent process")
        with self._turn:
            self._wait()
            yield self._handle

    def _wait(self) -> None:
        try:
            while not self._handle.wait_briefly():
                pass
        except (Error, OSError, Warning):
            # The save is over even if it failed. After Ctrl-C it is not, and stays pending.
            self._has_pending_save = False
            raise
        self._has_pending_save = False

    def save(self, state: Saveable, step: int, metric: float | None = None) -> None:
        """Saves durably, replacing a checkpoint of the same step, and then removes those no longer kept."""
        with self._idle() as handle:
            handle.save(handle_of(state, borrow=True), count("step", step), metric, True)

    def save_async(self, state: Saveable, step: int, metric: float | None = None) -> None:
        """The same in the background. A dict's arrays are copied first, so training may change them."""
        with self._idle() as handle:
            copy = handle_of(state, borrow=False)
            if not _process_end.has_begun:
                self._has_pending_save = True
                _process_end.watch(self)
            handle.save(copy, count("step", step), metric, _process_end.has_begun)

    def wait(self) -> None:
        """Returns when the pending save is durable, or raises its error."""
        with self._idle():
            pass

    def _finish_pending_save(self) -> None:
        # A daemon thread may never give up its turn, but each of its calls finishes the pending save too.
        while self._has_pending_save:
            if self._turn.acquire(timeout=0.05):
                try:
                    self.wait()
                finally:
                    self._turn.release()

    def resume(self) -> Checkpoint | None:
        """The highest step that verifies; None in an empty folder, and CorruptFile if none verifies."""
        return self._read(best=False)

    def best(self) -> Checkpoint | None:
        """The same for the best metric; None if no checkpoint has one."""
        return self._read(best=True)

    def _read(self, *, best: bool) -> Checkpoint | None:
        with self._idle() as handle:
            found = handle.read(best)
        if found is None:
            return None
        stored, step, metric, path, skipped = found
        state = _state.decode(stored) if isinstance(stored, dict) else wrap(stored)
        return Checkpoint(state, step, metric, _path_of(path), _files_of(skipped))

    def close(self) -> None:
        """Waits for a pending save and unlocks the folder. In a forked child it does nothing."""
        if self._process == os.getpid():
            with self._turn:
                try:
                    if self._has_pending_save:
                        self._wait()
                finally:
                    if not self._has_pending_save:
                        self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<modelkeep.Checkpoints in {self._folder!r}>"


def list_checkpoints(folder: FilePath, *, threads: int = 0) -> list[CheckpointFile]:
    """The checkpoints in `folder` by rising step, each verified. Takes no lock and changes nothing."""
    return _files_of(_native.list_checkpoints(checked_path(folder), count("threads", threads)))


def _path_of(encoded: bytes) -> Path | str:
    text = os.fsdecode(encoded)
    return text if "://" in text else Path(text)


def _files_of(found: list[tuple[bytes, int, float | None, str]]) -> list[CheckpointFile]:
    return [CheckpointFile(_path_of(path), step, metric, problem) for path, step, metric, problem in found]


def _close(handle: _native.Checkpoints, process: int) -> None:
    if process == os.getpid():
        handle.close()


class _ProcessEnd:
    """Finishes the pending saves of this process before it ends. After that, `save_async` waits at once."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.has_begun = False
        self._watched: weakref.WeakSet[Checkpoints] = weakref.WeakSet()
        self._worker_knows = False
        self._executors_wait = False

    def watch(self, checkpoints: Checkpoints) -> None:
        self._watched.add(checkpoints)
        if "://" in checkpoints._folder and not self._executors_wait:
            self._finish_before_executors_stop()
        # A multiprocessing worker ends without running atexit's functions, and runs those of Finalize.
        workers = sys.modules.get("multiprocessing.util")
        if workers is None or self._worker_knows:
            return
        self._worker_knows = True
        workers.Finalize(None, self.begin, exitpriority=100)
        self.has_begun |= bool(workers.is_exiting())

    def _finish_before_executors_stop(self) -> None:
        """An upload uses Python's executors, which stop taking work before the functions of `atexit` run.

        They stop from this private hook, whose functions run last first, so theirs is registered before ours.
        """
        self._executors_wait = True
        importlib.import_module("concurrent.futures.thread")
        register = getattr(threading, "_register_atexit", atexit.register)
        try:
            register(self.begin)
        except RuntimeError:
            self.has_begun = True

    def begin(self) -> None:
        self.has_begun = True
        for checkpoints in list(self._watched):
            try:
                checkpoints._finish_pending_save()
            except (Error, OSError) as error:
                print("modelkeep: the last checkpoint was not saved", file=sys.stderr)
                traceback.print_exception(error)


_process_end = _ProcessEnd()
atexit.register(_process_end.begin)
os.register_at_fork(after_in_child=_process_end.forget)
