"""Checks that name a wrong argument before it reaches C++."""

import operator
import os
from typing import Any, TypeAlias

import numpy as np

from modelkeep._errors import InvalidInput

FilePath: TypeAlias = str | os.PathLike[str]


def checked_path(path: FilePath) -> str:
    text = os.fsdecode(path)
    if "\0" in text:
        raise InvalidInput(f"a path cannot hold a NUL character: {text!r}")
    # These URLs name local files, which keep the guarantees of a local save.
    return text.removeprefix("file://").removeprefix("local://")


def count(name: str, value: int) -> int:
    """Takes what Python takes as an index, such as an integer tensor of one element."""
    try:
        whole = operator.index(value)
    except TypeError:
        whole = -1
    if not 0 <= whole < 2**64:
        raise InvalidInput(f"{name}: expected a whole number, at least 0, found {value!r}")
    return whole


def number(name: str, value: Any) -> float:
    """Takes an array of one element too, which is what arithmetic on one row's answer gives."""
    array = np.asarray(value)
    if array.size != 1 or array.dtype.kind not in "biuf":
        raise InvalidInput(f"{name}: expected one number, found {value!r}")
    return float(array.item())
