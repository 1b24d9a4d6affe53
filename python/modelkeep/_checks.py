"""Looking into files and models without running them."""

import os
from dataclasses import dataclass
from typing import Unpack

from modelkeep import _native, _state
from modelkeep._arguments import FilePath, checked_path
from modelkeep._model import Saveable, handle_of
from modelkeep._options import Reading, load_options
from modelkeep._tensors import Array, RawTensor


@dataclass(frozen=True)
class Verification:
    """What `verify` found. Unless `checksummed`, only the file's structure is known to be valid."""

    format: str
    version: str
    type: str
    checksummed: bool
    replayed_rows: int


@dataclass(frozen=True)
class Difference:
    """A field in which two models differ, and the largest absolute difference if numbers were compared."""

    field: str
    description: str
    largest: float | None


def verify(path: FilePath, **options: Unpack[Reading]) -> Verification:
    """Checks all that can be checked of a file, and raises what `load` would.

    A model that no longer gives the outputs stored with it is a CorruptFile too.
    """
    return Verification(*_native.verify(checked_path(path), load_options(**options)))


def inspect(path: FilePath, *, stats: bool = False, html: bool = False, **options: Unpack[Reading]) -> str:
    """Describes a file as `modelkeep inspect` does. `stats` adds the range and mean of each tensor.

    With `html`, the result is a self-contained web page, to be written to a file as UTF-8.
    """
    return _native.inspect(checked_path(path), stats, html, load_options(**options))


def load_tensor(path: FilePath, name: str, **options: Unpack[Reading]) -> Array | RawTensor:
    """One read-only array, by the name that `inspect` shows. Of a file of tensors no other is read."""
    tensor: Array | RawTensor = _state.decode(
        _native.load_tensor(checked_path(path), name, load_options(**options))
    )
    return tensor


def diff(
    first: Saveable | FilePath,
    second: Saveable | FilePath,
    *,
    rtol: float = 0,
    atol: float = 0,
    **options: Unpack[Reading],
) -> list[Difference]:
    """The fields in which two models, dicts or files differ. Numbers agree if |a - b| <= atol + rtol * |b|.

    Two files of tensors or saved state are read a piece at a time, so they may be larger than memory.
    """
    reading = load_options(**options)
    paths = [checked_path(side) for side in (first, second) if isinstance(side, str | os.PathLike)]
    if not paths and options.keys() - {"threads"}:
        raise TypeError("reading options apply to files, and neither argument is a path")

    def handle(side: Saveable | FilePath) -> _native.Model:
        if isinstance(side, str | os.PathLike):
            return _native.load(paths[0], reading)
        return handle_of(side, borrow=True)

    if len(paths) == 2:
        found = _native.diff_files(paths[0], paths[1], rtol, atol, reading)
    else:
        found = _native.diff(handle(first), handle(second), rtol, atol, options.get("threads") or 0)
    return [Difference(*difference) for difference in found]
