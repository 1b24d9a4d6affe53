"""Checks that name a wrong argument before it reaches C++."""

import os
from numbers import Integral
from typing import TypeAlias

from modelkeep._errors import InvalidInput

FilePath: TypeAlias = str | os.PathLike[str]


def checked_path(path: FilePath) -> str:
    text = os.fsdecode(path)
    if "\0" in text:
        raise InvalidInput(f"a path cannot hold a NUL character: {text!r}")
    return text


def count(name: str, value: int) -> int:
    if not isinstance(value, int | Integral) or not 0 <= value < 2**64:
        raise InvalidInput(f"{name}: expected a whole number, at least 0, found {value!r}")
    return int(value)
