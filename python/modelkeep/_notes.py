"""A user's notes on a model, in the form that C++ takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from modelkeep._errors import InvalidInput

_MAX_NESTING = 32


def notes_tree(notes: Mapping[str, Any]) -> dict[str, Any]:
    """Metrics often come as NumPy's numbers and arrays, which become Python's numbers and lists."""
    if not isinstance(notes, Mapping):
        raise TypeError(f"notes: expected a dict, found {type(notes).__qualname__}")
    return {_key(name, name): _node(value, name, 0) for name, value in notes.items()}


def _key(key: object, note: object) -> str:
    if not isinstance(key, str):
        raise InvalidInput(f"the note {note!r}: keys must be text, found {key!r}")
    return key


def _node(value: object, note: str, depth: int) -> object:
    if depth > _MAX_NESTING:
        raise InvalidInput(f"the note {note!r}: values are nested more than {_MAX_NESTING} deep")
    # NumPy would turn a time in nanoseconds into a bare integer.
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind not in "mM":
        value = value.tolist()
    if value is None or isinstance(value, bool | float | str):
        return value
    if isinstance(value, int):
        if not -(2**63) <= value < 2**64:
            raise InvalidInput(f"the note {note!r}: an integer must fit 64 bits")
        return int(value)
    if isinstance(value, list | tuple):
        return [_node(item, note, depth + 1) for item in value]
    if isinstance(value, Mapping):
        return {_key(key, note): _node(item, note, depth + 1) for key, item in value.items()}
    raise InvalidInput(
        f"the note {note!r}: expected text, a number, a bool, or a list or dict of those, "
        f"found {type(value).__qualname__}"
    )
