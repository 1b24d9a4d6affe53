"""The keyword arguments of loading and saving, and their C++ counterparts."""

import json
import os
from collections.abc import Callable, Mapping
from typing import Any, TypedDict

import numpy as np

from modelkeep import _native
from modelkeep._arguments import FilePath, checked_path, count
from modelkeep._notes import notes_tree


class Reading(TypedDict, total=False):
    """The keyword arguments of every function that reads a file; `load` describes them.

    A new option needs a line here and one in python/src/files.cpp.
    """

    format: str | None
    version: str | int | None
    type: str | None
    architecture: FilePath | Mapping[str, Any] | None
    tag: str | None
    rounds: str | int | None
    map: bool
    recover: bool
    threads: int


def _plain(value: object) -> object:
    """Sizes are often taken from arrays, and `json` knows none of NumPy's types."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"an architecture cannot hold a value of type {type(value).__name__}")


def encoded_architecture(given: FilePath | Mapping[str, Any]) -> bytes:
    """A path or JSON text. It crosses as bytes, because a path need not be UTF-8."""
    text = json.dumps(dict(given), default=_plain) if isinstance(given, Mapping) else given
    return os.fsencode(checked_path(text or ""))


# Options that C++ takes in another form than the one given.
_CONVERSIONS: dict[str, Callable[[Any], object]] = {
    "version": str,
    "rounds": str,
    "shard_size": str,
    "architecture": encoded_architecture,
    "notes": notes_tree,
    "threads": lambda threads: count("threads", threads),
}


def _set_all(native: object, options: Mapping[str, object]) -> None:
    """None leaves an option at its default."""
    for name, value in options.items():
        if value is not None:
            setattr(native, name, _CONVERSIONS[name](value) if name in _CONVERSIONS else value)


def load_options(**options: object) -> _native.LoadOptions:
    for name in options:
        if name not in Reading.__annotations__:
            raise TypeError(f"unknown option {name!r}; reading takes {', '.join(Reading.__annotations__)}")
    native = _native.LoadOptions()
    _set_all(native, options)
    return native


def save_options(**options: object) -> _native.SaveOptions:
    native = _native.SaveOptions()
    _set_all(native, options)
    return native
