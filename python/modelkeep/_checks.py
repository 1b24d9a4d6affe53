"""Looking into files and models without running them."""

from dataclasses import dataclass
from typing import Unpack

from modelkeep import _native, _state
from modelkeep._arguments import FilePath, checked_path, count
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


def inspect(path: FilePath, *, stats: bool = False, **options: Unpack[Reading]) -> str:
    """Describes a file as `modelkeep inspect` does. `stats` adds the range and mean of each tensor."""
    return _native.inspect(checked_path(path), stats, load_options(**options))


def load_tensor(path: FilePath, name: str, **options: Unpack[Reading]) -> Array | RawTensor:
    """One read-only array, by the name that `inspect` shows. Of a safetensors file no other is read."""
    tensor: Array | RawTensor = _state.decode(
        _native.load_tensor(checked_path(path), name, load_options(**options))
    )
    return tensor


def diff(
    first: Saveable, second: Saveable, *, rtol: float = 0, atol: float = 0, threads: int = 0
) -> list[Difference]:
    """The fields in which two models or dicts differ. Numbers agree if |a - b| <= atol + rtol * |b|."""
    found = _native.diff(
        handle_of(first, borrow=True), handle_of(second, borrow=True), rtol, atol, count("threads", threads)
    )
    return [Difference(*difference) for difference in found]
