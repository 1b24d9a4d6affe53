"""Turns a user's Python values into the tree that crosses into C++, which python/src/values.h describes."""

import sys
from collections import OrderedDict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from modelkeep import _tags, _tensors
from modelkeep._errors import InvalidInput
from modelkeep._native import BorrowedTensors
from modelkeep._tags import Tagged, Unsigned
from modelkeep._tensors import Array, RawTensor
from modelkeep._torch_writer import Node, TorchWriter

_MAX_NESTING = 256
_PLAIN = frozenset({type(None), bool, float, str, bytes})


class TensorAfterArray(Exception):
    """A PyTorch tensor turned up after a NumPy array, which then needs another form. Begin again."""


class Encoder:
    """Walks a value, and remembers the path to where it is so that an error can name the field.

    keep_types: every value comes back with the type that it had, as a user's own state must. Without it, as
        for a model's fields, tuples become lists and NumPy scalars plain numbers: kinds take no tags.
    has_torch: the state holds a PyTorch tensor. Those are then the untagged ones, and NumPy's get a tag.
    dicts_as_pairs: stores dicts as release 0.1 did.
    """

    def __init__(self, *, keep_types: bool, has_torch: bool = False, dicts_as_pairs: bool = False) -> None:
        self.keep_types = keep_types
        self.dicts_as_pairs = dicts_as_pairs
        # Whether some dict is a record that release 0.1 stored as pairs, so that its arrays have new names.
        self.has_renamed = False
        self._has_met_array = False
        self._in_numpy_tag = False
        self._path: list[object] = []
        torch = sys.modules.get("torch")
        self._torch = TorchWriter(torch) if torch is not None and hasattr(torch, "Tensor") else None
        # Holds every tensor and array, once the state is known to have one of PyTorch's.
        self.borrowed: BorrowedTensors | None = self._torch.borrowed if self._torch and has_torch else None

    def encode_root(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        tree = self._encode_items(fields.items(), 0)
        if not self.keep_types:
            return tree
        attributes: dict[str, Any] = {"arrays": "torch"} if self.borrowed else {}
        metadata = _metadata_attributes(fields)
        if isinstance(fields, OrderedDict) and (attributes or metadata):
            attributes["ordered"] = True
        return self._add_attributes(tree, attributes | metadata, 0)

    def _refusal(self, problem: str) -> InvalidInput:
        error = InvalidInput()
        error.problem = problem
        error.field = ".".join(repr(str(step))[1:-1] for step in self._path[:12])
        error.args = (f"{error.field}: {problem}",)
        return error

    def _deeper(self, depth: int) -> int:
        if depth >= _MAX_NESTING:
            raise self._refusal(f"values are nested more than {_MAX_NESTING} deep, or contain themselves")
        return depth + 1

    def _encode(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind in _PLAIN or (kind is int and -(2**63) <= value < 2**64):
            return value
        if kind is list or (kind is tuple and not self.keep_types):
            inner = self._deeper(depth)
            if _all_fit_int64(value):
                return list(value)
            return list(self._encode_items(enumerate(value), inner).values())
        if kind is dict and _all_are(str, value):
            inner = self._deeper(depth)
            return value if _all_fit_int64(value.values()) else self._encode_items(value.items(), inner)
        if kind is dict or kind is OrderedDict:
            return self._encode_dict(value, self._deeper(depth))
        if kind is Unsigned or (kind is np.uint64 and not self.keep_types):
            return ("unsigned", int(value))
        if isinstance(value, np.ndarray | RawTensor):
            return self._encode_array(value, depth)
        if isinstance(value, np.generic) and not self.keep_types and type(value.item()) is not kind:
            return self._encode(value.item(), depth)
        form = value if kind is Node else self._form_of(value)
        if isinstance(form, Node):
            return form.capsule
        if not isinstance(form, Tagged):
            return self._encode_array(form, depth)
        outside, self._in_numpy_tag = self._in_numpy_tag, self._in_numpy_tag or form.tag.startswith("numpy.")
        content = self._encode(form.value, self._deeper(depth))
        self._in_numpy_tag = outside
        return ("tagged", form.tag, content)

    def _encode_items(self, items: Iterable[tuple[Any, Any]], depth: int) -> dict[Any, Any]:
        encoded = {}
        for key, value in items:
            if self.borrowed and depth < _MAX_NESTING and (node := self.borrowed.add_if_ordinary(value)):
                encoded[key] = node
            else:
                self._path.append(key)
                encoded[key] = self._encode(value, depth)
                self._path.pop()
        return encoded

    def _encode_dict(self, entries: dict[Any, Any], depth: int) -> Any:
        """An OrderedDict, or a dict with other keys than text. `depth` is that inside its tag."""
        ordered, metadata = type(entries) is OrderedDict, _metadata_attributes(entries)
        # Only arrays need the names that a record gives them. Without any, release 0.1 can read it as well.
        as_pairs = self.dicts_as_pairs or all(map(_is_single_value, entries.values()))
        if _all_are(str, entries) and (metadata or not as_pairs):
            self.has_renamed = True
            record = self._encode_items(entries.items(), self._deeper(depth))
            return ("tagged", _tags.ORDERED, self._add_attributes(record, metadata, depth + 1))
        if _all_fit_int64(entries) and not as_pairs:
            self.has_renamed = True
            inner = self._deeper(self._deeper(depth) if ordered else depth)
            named = zip(map(str, entries), entries.values(), strict=True)
            numbered = ("tagged", _tags.INT_KEYS, self._encode_items(named, inner))
            return ("tagged", _tags.ORDERED, numbered) if ordered else numbered
        inner = self._deeper(self._deeper(depth) if entries else depth)
        pairs = []
        for key, value in entries.items():
            self._path.append(key)
            pairs.append([self._encode(key, inner), self._encode(value, inner)])
            self._path.pop()
        return ("tagged", "ordered_dict" if ordered else "dict", pairs)

    def _add_attributes(
        self, record: dict[str, Any], attributes: dict[str, Any], depth: int
    ) -> dict[str, Any]:
        if attributes:
            name = _tags.ATTRIBUTES_NAME
            while name in record:
                name += "_"
            record[name] = self._encode(Tagged(_tags.ATTRIBUTES, attributes), depth)
        return record

    def _encode_array(self, array: Array | RawTensor, depth: int) -> Any:
        stored = array if isinstance(array, RawTensor) else self._storable(array)
        if isinstance(stored, Tagged):
            return self._encode(stored, depth)
        node = (
            ("raw", stored.dtype, list(stored.shape), stored.data)
            if isinstance(stored, RawTensor)
            else stored
        )
        if self.borrowed is None:
            self._has_met_array = True
            return node
        capsule = self.borrowed.add_array(node)
        if self._in_numpy_tag:
            return capsule
        self._deeper(depth)
        return ("tagged", _tags.NUMPY_ARRAY, capsule)

    def _storable(self, array: Array) -> Array | RawTensor | Tagged:
        if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray):
            raise self._refusal("cannot save a masked array; save its data and its mask")
        if _tensors.is_stored_as_is(array.dtype):
            return array
        if array.dtype.kind == "T" or (array.dtype.kind == "U" and not self.keep_types):
            array = array.astype(object)
        if array.dtype.kind == "O":
            if not all(isinstance(cell, str) for cell in array.flat):
                raise self._refusal("cannot save an object array unless it holds only text; save a list")
            return array
        if raw := _tensors.to_raw(array):
            return raw
        if split := _tensors.split_elements(array):
            return Tagged("numpy.array", split)
        raise self._refusal(f"cannot save an array of dtype {array.dtype}")

    def _form_of(self, value: Any) -> Tagged | Node | Array | RawTensor:
        torch = self._torch
        try:
            if torch and isinstance(value, torch.tensor_type):
                if not self.keep_types:
                    return torch.untagged_copy(value)
                if self._has_met_array:
                    raise TensorAfterArray
                self.borrowed = torch.borrowed
                return torch.tensor_form(value)
            form = _tags.tagged_form(value) or (
                torch.other_form(value) if torch and self.keep_types else None
            )
        except ValueError as error:
            raise self._refusal(str(error)) from None
        if form is not None:
            return form
        has_state = hasattr(type(value), "state_dict")
        advice = (
            "save its state_dict()" if has_state else "make it a dict, list, tuple, number, text or array"
        )
        raise self._refusal(f"cannot save a {type(value).__qualname__}; {advice}")


def _is_single_value(value: Any) -> bool:
    return type(value) in _PLAIN or type(value) is int


def _all_are(kind: type, values: Iterable[Any]) -> bool:
    return set(map(type, values)) <= {kind}


def _all_fit_int64(values: Collection[Any]) -> bool:
    """Such values need no encoding, which matters for the long lists of a generator or an optimiser."""
    return bool(values) and _all_are(int, values) and min(values) >= -(2**63) and max(values) < 2**63


def _metadata_attributes(state: Mapping[Any, Any]) -> dict[str, Any]:
    """PyTorch hangs on a state_dict an entry for each module. Nearly all are {"version": n}, stored as n."""
    metadata = getattr(state, "_metadata", None) if isinstance(state, OrderedDict) else None
    if metadata is None:
        return {}
    if (
        type(metadata) is not OrderedDict
        or not _all_are(str, metadata)
        or not _all_are(dict, metadata.values())
    ):
        return {"_metadata": metadata}
    return {
        "modules": {
            module: entry["version"] if len(entry) == 1 and type(entry.get("version")) is int else entry
            for module, entry in metadata.items()
        }
    }
