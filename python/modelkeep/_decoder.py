"""Turns a tree from C++, which python/src/values.h describes, back into the user's Python values."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np

from modelkeep import _tags, _tensors
from modelkeep._errors import CorruptFile
from modelkeep._tags import Reader, Tagged, Unsigned
from modelkeep._torch_reader import TorchReader, is_torch_tag

# What the constructors of Python, NumPy and PyTorch raise for content that they cannot take.
_MALFORMED = (TypeError, ValueError, LookupError, AttributeError, OverflowError, RuntimeError)


def find_attributes(field_named: Callable[[str], Any]) -> tuple[str, dict[str, Any]] | None:
    """The name and members of a record's field of attributes. `field_named` may raise KeyError."""
    name = _tags.ATTRIBUTES_NAME
    while True:
        try:
            node = field_named(name)
        except KeyError:
            return None
        if type(node) is tuple and node[:2] == ("tagged", _tags.ATTRIBUTES):
            if type(node[2]) is not dict:
                raise CorruptFile(
                    f"a stored {_tags.ATTRIBUTES}: expected dict, found {type(node[2]).__name__}"
                )
            return name, node[2]
        name += "_"


def names_torch(attributes: dict[str, Any]) -> bool:
    arrays = attributes.get("arrays")
    return type(arrays) is str and arrays == "torch"


class Decoder:
    """Decodes the nodes of one state. Where `as_torch` is set, an untagged tensor is one of PyTorch's."""

    def __init__(self) -> None:
        self.torch_reader = TorchReader()

    def decode(self, node: Any, as_torch: bool) -> Any:
        kind = type(node)
        if kind is np.ndarray:
            return self.torch_reader.from_array(node) if as_torch else node
        if kind is dict and _tags.ATTRIBUTES_NAME in node and (found := find_attributes(node.__getitem__)):
            return self._decode_with_attributes(node, *found, as_torch)
        if kind is dict and not as_torch and set(map(type, node.values())) == {np.ndarray}:
            return node
        if kind is dict:
            return {name: self.decode(item, as_torch) for name, item in node.items()}
        if kind is list:
            return [self.decode(item, as_torch) for item in node]
        if kind is not tuple:
            return node
        match node:
            case ("unsigned", number):
                # A larger number is unsigned anyway when it is saved again.
                return Unsigned(number) if number < 2**63 else number
            case ("tagged", tag, content) if is_torch_tag(tag):
                return _read(tag, self.torch_reader.reader_of(tag), self.decode(content, True))
            case ("tagged", tag, content):
                value = self.decode(content, as_torch and not tag.startswith("numpy."))
                return _read(tag, _tags.READERS[tag], value) if tag in _tags.READERS else Tagged(tag, value)
            case ("raw", dtype, shape, data):
                tensor = self.torch_reader.from_raw(dtype, shape, data) if as_torch else None
                return _tensors.from_raw(dtype, shape, data) if tensor is None else tensor
        raise TypeError(f"unknown node {node[0]!r}")

    def _decode_with_attributes(
        self, record: dict[str, Any], own_name: str, attributes: dict[str, Any], as_torch: bool
    ) -> dict[str, Any]:
        as_torch = as_torch or names_torch(attributes)
        entries = {name: self.decode(item, as_torch) for name, item in record.items() if name != own_name}
        members = self.decode(attributes, as_torch)
        if "modules" in members:
            members["_metadata"] = _read(_tags.ATTRIBUTES, ((dict,), _full_metadata), members["modules"])
        if members.get("ordered") is not True and "_metadata" not in members:
            return entries
        ordered = OrderedDict(entries)
        if "_metadata" in members:
            vars(ordered)["_metadata"] = members["_metadata"]
        return ordered


def _full_metadata(modules: dict[str, Any]) -> OrderedDict[str, Any]:
    return OrderedDict(
        (module, {"version": entry} if type(entry) is int else entry) for module, entry in modules.items()
    )


def _read(tag: str, reader: Reader, content: Any) -> Any:
    held, read = reader
    if not isinstance(content, held):
        raise CorruptFile(f"a stored {tag}: expected {held[0].__name__}, found {type(content).__name__}")
    try:
        return read(content)
    except _MALFORMED as error:
        raise CorruptFile(f"a stored {tag} is malformed: {error!r}") from error
