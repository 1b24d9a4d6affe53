"""Moves a user's Python values into a Model and back, without pickle.

_encoder.py and _decoder.py do the walking, and _tags.py lists the types. PyTorch's types are in
_torch_writer.py and _torch_reader.py.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from modelkeep import _native, _tags
from modelkeep._decoder import Decoder, find_attributes, names_torch
from modelkeep._encoder import Encoder, TensorAfterArray
from modelkeep._errors import InvalidInput

STATE_KIND = "record"


def _check_outermost_keys(fields: Mapping[str, Any]) -> None:
    if not isinstance(fields, Mapping):
        raise TypeError(f"expected a dict of fields, found {type(fields).__qualname__}")
    for name in fields:
        if not isinstance(name, str):
            raise InvalidInput(f"the outermost keys must be text, found {name!r}; nest this dict in another")


def encode_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The tree of the fields of any kind of model but a user's own state."""
    _check_outermost_keys(fields)
    return Encoder(keep_types=False).encode_root(fields)


def state_model(state: Mapping[str, Any], *, borrow: bool) -> _native.Model:
    """The C++ Model of a user's own state. With `borrow`, it uses the memory of the state's arrays."""
    _check_outermost_keys(state)
    encoder = Encoder(keep_types=True)
    try:
        tree = encoder.encode_root(state)
    except TensorAfterArray:
        encoder = Encoder(keep_types=True, has_torch=True)
        tree = encoder.encode_root(state)
    if encoder.borrowed:
        return _native.Model.tied_state(tree, encoder.borrowed, borrow)
    if encoder.has_renamed and _takes_anothers_old_name(tree):
        tree = Encoder(keep_types=True, dicts_as_pairs=True).encode_root(state)
    return _native.Model(STATE_KIND, tree, borrow)


def _takes_anothers_old_name(tree: dict[str, Any]) -> bool:
    """Whether asking `load_tensor` for a name of release 0.1 would give another array than it did.

    In {"d": {5: x, 0: [a, b]}}, "d.0.1" was x, the value of the first pair. It would now be b.
    """
    names = list(_array_names(tree, "", "", was_pairs=False))
    old_name_of = dict(names)
    return any(old_name_of.get(old, old) != old for _, old in names)


def _array_names(node: Any, new: str, old: str, *, was_pairs: bool) -> Iterator[tuple[str, str]]:
    """The name of each array, and the one that release 0.1 gave it."""
    kind = type(node)
    if kind is tuple and node[0] == "tagged":
        yield from _array_names(node[2], new, old, was_pairs=node[1] in (_tags.ORDERED, _tags.INT_KEYS))
    elif kind is dict or kind is list:
        for position, (step, item) in enumerate(node.items() if kind is dict else enumerate(node)):
            old_step = f"{position}.1" if was_pairs else step
            yield from _array_names(item, f"{new}.{step}", f"{old}.{old_step}", was_pairs=False)
    elif isinstance(node, np.ndarray | bytes) or (kind is tuple and node[0] == "raw"):
        yield new, old


def decode(node: Any) -> Any:
    """The Python value of a tree from C++. Raises CorruptFile if a tag's content is malformed."""
    return Decoder().decode(node, False)


class FieldView:
    """A Model's fields as Python sees them: with ties followed, and without the field of attributes."""

    def __init__(self, handle: _native.Model) -> None:
        is_state = handle.kind() == STATE_KIND
        self._handle = handle.untied() if is_state else handle
        found = find_attributes(self._handle.field) if is_state else None
        self._hidden = None if found is None else found[0]
        self._as_torch = found is not None and names_torch(found[1])

    def names(self) -> list[str]:
        return [name for name in self._handle.field_names() if name != self._hidden]

    def all(self) -> dict[str, Any]:
        decoder = Decoder()
        tree = self._handle.copied_fields() if self._needs_copy(decoder) else self._handle.fields()
        fields: dict[str, Any] = decoder.decode(tree, False)
        return fields

    def one(self, name: str) -> Any:
        if name == self._hidden:
            raise KeyError(name)
        decoder = Decoder()
        node = self._handle.copied_field(name) if self._needs_copy(decoder) else self._handle.field(name)
        return decoder.decode(node, self._as_torch)

    def _needs_copy(self, decoder: Decoder) -> bool:
        return self._as_torch and decoder.torch_reader.torch is not None
