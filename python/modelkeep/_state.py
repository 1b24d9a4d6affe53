"""Turns a user's Python values into what a Record can hold, and back, without pickle.

A Record has numbers, text, bytes, arrays, lists and records with text keys. Any other type is stored as a
tagged value: a tag that names the type, and its content in those plain terms. So `(1, 2)` becomes the tag
"tuple" with the list `[1, 2]`. The tags are stored in files, so they are permanent. Reading one calls only
the constructor that `_READERS` lists for it, which is why a file can never run code.

`encode` and `decode` make and read the trees that cross into C++; python/src/values.h describes those.
"""

from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from modelkeep import _tensors
from modelkeep._errors import CorruptFile, InvalidInput
from modelkeep._tensors import Array, RawTensor

_MAX_NESTING = 256
_PLAIN = frozenset({type(None), bool, float, str, bytes})
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


@dataclass(frozen=True)
class Tagged:
    """A value under a tag that another language wrote. It is saved again as it came."""

    tag: str
    value: Any


class _Unsigned(int):
    """An int that remembers that it was stored unsigned, so that it is saved again as it came."""

    __slots__ = ()

    def __deepcopy__(self, memo: object) -> "_Unsigned":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)


def _pairs(mapping: Mapping[Any, Any]) -> list[list[Any]]:
    return [[key, value] for key, value in mapping.items()]


def _in_fixed_order(members: Iterable[Any]) -> list[Any]:
    """A set's own order changes from one process to the next, and the file's bytes should not."""
    return sorted(members, key=repr)


def _generator(state: dict[str, Any]) -> "np.random.Generator":
    if state["bit_generator"] not in _BIT_GENERATORS:
        raise ValueError(f"unknown bit generator {state['bit_generator']!r}")
    # NumPy uses these positions as indices without checking them, so a forged one would read other memory.
    if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
        raise ValueError("the position lies outside the generator's buffer")
    bits = getattr(np.random, state["bit_generator"])()
    bits.state = state
    return np.random.Generator(bits)


def _numpy_scalar(array: Array) -> Any:
    if array.ndim != 0:
        raise ValueError(f"expected one value, found shape {array.shape}")
    return array[()]


# For each type: its tag, and the function that gives its content. Only an int beyond 64 bits, and a dict with
# keys other than text, get this far.
_WRITERS: dict[type, tuple[str, Callable[[Any], Any]]] = {
    tuple: ("tuple", list),
    int: ("int", hex),
    dict: ("dict", _pairs),
    OrderedDict: ("ordered_dict", _pairs),
    set: ("set", _in_fixed_order),
    frozenset: ("frozenset", _in_fixed_order),
    deque: ("deque", lambda queue: [list(queue), queue.maxlen]),
    range: ("range", lambda span: [span.start, span.stop, span.step]),
    complex: ("complex", lambda number: [number.real, number.imag]),
    bytearray: ("bytearray", bytes),
}

# For each tag: the type that its content must have, and the function that makes the value from that content.
_READERS: dict[str, tuple[type, Callable[[Any], Any]]] = {
    "tuple": (list, tuple),
    "int": (str, lambda digits: int(digits, 16)),
    "dict": (list, dict),
    "ordered_dict": (list, OrderedDict),
    "set": (list, set),
    "frozenset": (list, frozenset),
    "deque": (list, lambda parts: deque(list.copy(parts[0]), parts[1])),
    "range": (list, lambda parts: range(*parts)),
    "complex": (list, lambda parts: complex(*parts)),
    "bytearray": (bytes, bytearray),
    "path": (str, Path),
    "numpy.scalar": (np.ndarray, _numpy_scalar),
    "numpy.array": (dict, _tensors.join_elements),
    "numpy.generator": (dict, _generator),
}


class _Encoder:
    """Walks a value, and remembers the path to where it is so that an error can name the field.

    With `keep_types`, as for a user's own state, every value comes back with the type that it had. Without
    it, as for a model's fields, tuples become lists and NumPy scalars plain numbers: kinds take no tags.
    """

    def __init__(self, keep_types: bool) -> None:
        self.keep_types = keep_types
        self.path: list[object] = []

    def refusal(self, problem: str) -> InvalidInput:
        error = InvalidInput()
        error.problem = problem
        error.field = ".".join(repr(str(step))[1:-1] for step in self.path[:12])
        error.args = (f"{error.field}: {problem}",)
        return error

    def encode(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind in _PLAIN or (kind is int and -(2**63) <= value < 2**64):
            return value
        if kind is _Unsigned or (kind is np.uint64 and not self.keep_types):
            return ("unsigned", int(value))
        if isinstance(value, np.ndarray):
            return self.encode_array(value, depth)
        if kind is RawTensor:
            return ("raw", value.dtype, list(value.shape), value.data)
        if isinstance(value, np.generic) and not self.keep_types and type(value.item()) is not kind:
            return self.encode(value.item(), depth)
        if depth >= _MAX_NESTING:
            raise self.refusal(f"values are nested more than {_MAX_NESTING} deep, or contain themselves")
        if kind is list or (kind is tuple and not self.keep_types):
            return list(self.encode_items(enumerate(value), depth + 1).values())
        if kind is dict and all(type(key) is str for key in value):
            return self.encode_items(value.items(), depth + 1)
        tag, content = self.tag_of(value)
        return ("tagged", tag, self.encode(content, depth + 1))

    def encode_items(self, items: Iterable[tuple[Any, Any]], depth: int) -> dict[Any, Any]:
        encoded = {}
        for key, value in items:
            self.path.append(key)
            encoded[key] = self.encode(value, depth)
            self.path.pop()
        return encoded

    def encode_array(self, array: Array, depth: int) -> Any:
        if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray):
            raise self.refusal("cannot save a masked array; save its data and its mask")
        if _tensors.is_stored_as_is(array.dtype):
            return array
        if array.dtype.kind == "T" or (array.dtype.kind == "U" and not self.keep_types):
            array = array.astype(object)
        if array.dtype.kind == "O":
            if not all(isinstance(cell, str) for cell in array.flat):
                raise self.refusal("cannot save an object array unless it holds only text; save a list")
            return array
        if raw := _tensors.to_raw(array):
            return self.encode(raw, depth)
        if split := _tensors.split_elements(array):
            return self.encode(Tagged("numpy.array", split), depth)
        raise self.refusal(f"cannot save an array of dtype {array.dtype}")

    def tag_of(self, value: Any) -> tuple[str, Any]:
        kind = type(value)
        if kind in _WRITERS:
            tag, write = _WRITERS[kind]
            return tag, write(value)
        if kind is Tagged:
            return value.tag, value.value
        if isinstance(value, np.generic):
            return "numpy.scalar", np.asarray(value)
        if isinstance(value, PurePath):
            return "path", str(value)
        if kind is np.random.Generator and type(value.bit_generator).__name__ in _BIT_GENERATORS:
            return "numpy.generator", value.bit_generator.state
        raise self.refusal(
            f"cannot save a {kind.__qualname__}; make it a dict, list, tuple, number, text or array"
        )


def encode(fields: Mapping[str, Any], *, keep_types: bool) -> dict[str, Any]:
    if not isinstance(fields, Mapping):
        raise TypeError(f"expected a dict of fields, found {type(fields).__qualname__}")
    for name in fields:
        if not isinstance(name, str):
            raise InvalidInput(f"the outermost keys must be text, found {name!r}; nest this dict in another")
    return _Encoder(keep_types).encode_items(fields.items(), 0)


def decode(node: Any) -> Any:
    """The Python value of a tree from C++. Raises CorruptFile if a tag's content is malformed."""
    kind = type(node)
    if kind is dict:
        return dict(zip(node, map(decode, node.values()), strict=True))
    if kind is list:
        return list(map(decode, node))
    if kind is not tuple:
        return node
    match node:
        case ("unsigned", number):
            # A larger number is unsigned anyway when it is saved again.
            return _Unsigned(number) if number < 2**63 else number
        case ("tagged", tag, content):
            return _untag(tag, decode(content))
        case ("raw", dtype, shape, data):
            return _tensors.from_raw(dtype, shape, data)
    raise TypeError(f"unknown node {node[0]!r}")


def _untag(tag: str, content: Any) -> Any:
    if tag not in _READERS:
        return Tagged(tag, content)
    held, read = _READERS[tag]
    if not isinstance(content, held):
        raise CorruptFile(f"a stored {tag}: expected {held.__name__}, found {type(content).__name__}")
    try:
        return read(content)
    except (TypeError, ValueError, LookupError, AttributeError, OverflowError) as error:
        raise CorruptFile(f"a stored {tag} is malformed: {error!r}") from error
