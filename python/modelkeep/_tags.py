"""The tags under which types of Python and NumPy are stored, and how each is written and read.

A Record has numbers, text, bytes, arrays, lists and records with text keys. Any other type is stored as a
tagged value: a tag that names the type, and its content in those plain terms. So `(1, 2)` becomes the tag
"tuple" with the list `[1, 2]`. The tags are stored in files, so they are permanent. Reading one calls only
the constructor that is listed for it, which is why a file can never run code.
"""

import datetime
import random
from argparse import Namespace
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from modelkeep import _dates, _tensors
from modelkeep._tensors import Array, RawTensor

ORDERED = "python.ordered"
INT_KEYS = "python.int_keys"
NUMPY_ARRAY = "numpy.ndarray"
# The field in which a record keeps facts about itself. Its name grows by "_" until no entry has it.
ATTRIBUTES = "python.attributes"
ATTRIBUTES_NAME = "__attributes__"

_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
_DEFAULT_FACTORIES = (list, dict, set, tuple, int, float, str, bool, OrderedDict, Counter, deque)
_DEFAULTDICT_TAGS: dict[Any, str] = {None: "python.defaultdict:None"} | {
    factory: f"python.defaultdict:{factory.__name__}" for factory in _DEFAULT_FACTORIES
}


@dataclass(frozen=True)
class Tagged:
    """A value under a tag that modelkeep gives no meaning to. It is saved again as it came.

    Such a tag comes from another language, from a pickle's unknown classes, or from PyTorch where that is
    not installed.
    """

    tag: str
    value: Any


class Unsigned(int):
    """An int that remembers that it was stored unsigned, so that it is saved again as it came."""

    __slots__ = ()

    def __deepcopy__(self, memo: object) -> "Unsigned":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)


def _in_fixed_order(members: Iterable[Any]) -> list[Any]:
    """A set's own order changes from one process to the next, and the file's bytes should not."""
    return sorted(members, key=repr)


def _bit_generator(state: dict[str, Any]) -> Any:
    if state["bit_generator"] not in _BIT_GENERATORS:
        raise ValueError(f"unknown bit generator {state['bit_generator']!r}")
    # NumPy uses these positions as indices without checking them, so a forged one would read other memory.
    if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
        raise ValueError("the position lies outside the generator's buffer")
    bits = getattr(np.random, state["bit_generator"])()
    bits.state = state
    return bits


def _random_state(state: dict[str, Any]) -> "np.random.RandomState":
    generator = np.random.RandomState(_bit_generator(state))
    generator.set_state(state)
    return generator


def _python_random(state: tuple[Any, ...]) -> random.Random:
    generator = random.Random(0)
    generator.setstate(state)
    return generator


def _numpy_scalar(array: Array) -> Any:
    if array.ndim != 0:
        raise ValueError(f"expected one value, found shape {array.shape}")
    return array[()]


def _with_int_keys(entries: dict[str, Any]) -> dict[int, Any]:
    numbered = {int(name): value for name, value in entries.items()}
    if list(map(str, numbered)) != list(entries):
        raise ValueError("expected each key to be an integer in its shortest form")
    return numbered


def _with_attributes(holder: Callable[[], Any], attributes: dict[str, Any]) -> Any:
    instance = holder()
    vars(instance).update(attributes)
    return instance


# For each type: its tag, and the function that gives its content. Only an int beyond 64 bits gets this far.
_WRITERS: dict[type, tuple[str, Callable[[Any], Any]]] = {
    tuple: ("tuple", list),
    int: ("int", hex),
    set: ("set", _in_fixed_order),
    frozenset: ("frozenset", _in_fixed_order),
    deque: ("deque", lambda queue: [list(queue), queue.maxlen]),
    range: ("range", lambda span: [span.start, span.stop, span.step]),
    complex: ("complex", lambda number: [number.real, number.imag]),
    bytearray: ("bytearray", bytes),
    Counter: ("python.counter", dict),
    Namespace: ("python.namespace", vars),
    SimpleNamespace: ("python.simple_namespace", vars),
    datetime.date: ("python.date", datetime.date.isoformat),
    datetime.time: ("python.time", _dates.write_moment),
    datetime.datetime: ("python.datetime", _dates.write_moment),
    datetime.timedelta: ("python.timedelta", lambda span: [span.days, span.seconds, span.microseconds]),
    random.Random: ("python.random", random.Random.getstate),
}

# The types that a tag's content may have, and the function that makes the value from that content.
Reader: TypeAlias = tuple[tuple[type, ...], Callable[[Any], Any]]

READERS: dict[str, Reader] = {
    "tuple": ((list,), tuple),
    "int": ((str,), lambda digits: int(digits, 16)),
    "dict": ((list,), dict),
    "ordered_dict": ((list,), OrderedDict),
    "set": ((list,), set),
    "frozenset": ((list,), frozenset),
    "deque": ((list,), lambda parts: deque(list.copy(parts[0]), parts[1])),
    "range": ((list,), lambda parts: range(*parts)),
    "complex": ((list,), lambda parts: complex(*parts)),
    "bytearray": ((bytes,), bytearray),
    "path": ((str,), Path),
    # A record with a `_metadata` has been made an OrderedDict already.
    ORDERED: ((dict,), lambda entries: entries if type(entries) is OrderedDict else OrderedDict(entries)),
    INT_KEYS: ((dict,), _with_int_keys),
    "python.counter": ((dict,), Counter),
    **{tag: ((dict,), partial(defaultdict, factory)) for factory, tag in _DEFAULTDICT_TAGS.items()},
    "python.namespace": ((dict,), partial(_with_attributes, Namespace)),
    "python.simple_namespace": ((dict,), partial(_with_attributes, SimpleNamespace)),
    "python.date": ((str,), datetime.date.fromisoformat),
    "python.time": ((str, dict), partial(_dates.read_moment, datetime.time)),
    "python.datetime": ((str, dict), partial(_dates.read_moment, datetime.datetime)),
    "python.timedelta": ((list,), lambda parts: datetime.timedelta(*parts)),
    "python.random": ((tuple,), _python_random),
    NUMPY_ARRAY: ((np.ndarray, RawTensor), lambda array: array),
    "numpy.scalar": ((np.ndarray,), _numpy_scalar),
    "numpy.array": ((dict,), _tensors.join_elements),
    "numpy.generator": ((dict,), lambda state: np.random.Generator(_bit_generator(state))),
    "numpy.random_state": ((dict,), _random_state),
}


def tagged_form(value: Any) -> Tagged | None:
    """The tag and content of a value, or None if its type has no tag.

    Raises ValueError, with the reason, if the type has a tag that cannot hold this particular value.
    """
    kind = type(value)
    if kind in _WRITERS:
        tag, write = _WRITERS[kind]
        return Tagged(tag, write(value))
    if kind is Tagged:
        return Tagged(value.tag, value.value)
    if kind is defaultdict:
        if value.default_factory not in (None, *_DEFAULT_FACTORIES):
            raise ValueError("cannot save a defaultdict whose factory is code of your own; make it a dict")
        return Tagged(_DEFAULTDICT_TAGS[value.default_factory], dict(value))
    if isinstance(value, np.generic):
        return Tagged("numpy.scalar", np.asarray(value))
    if isinstance(value, PurePath):
        return Tagged("path", str(value))
    if kind is np.random.Generator and type(value.bit_generator).__name__ in _BIT_GENERATORS:
        return Tagged("numpy.generator", value.bit_generator.state)
    if kind is np.random.RandomState:
        state = value.get_state(legacy=False)
        return Tagged("numpy.random_state", state) if state["bit_generator"] in _BIT_GENERATORS else None
    return None
