"""Makes PyTorch's values from their stored forms, or NumPy's nearest where PyTorch is not installed."""

import math
import struct
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from modelkeep._tags import Reader, Tagged
from modelkeep._tensors import TORCH_DTYPES, Array

# The tags whose content is a tensor, or has tensors in it. Some go on after a colon, as "torch.view:bits8".
_AROUND_TENSOR = ("parameter", "frozen_parameter", "requires_grad", "axis_order:", "complex", "view:")
_WITH_TENSORS = ("sparse", "quantized", "generator")
_OTHERS = {"size": list, "dtype": str, "device": str}
_NAMES = frozenset(f"torch.{name}" for name in (*_AROUND_TENSOR, *_WITH_TENSORS, *_OTHERS))

_SPARSE_LAYOUTS = ("sparse_csr", "sparse_csc", "sparse_bsr", "sparse_bsc")
_QUANTIZED_DTYPES = {"torch.int8": "qint8", "torch.uint8": "quint8", "torch.int32": "qint32"}
_NUMBERS_IN_A_BYTE = {"quint4x2": 2, "quint2x4": 4}


def is_torch_tag(tag: str) -> bool:
    name, colon, _ = tag.partition(":")
    return name + colon in _NAMES


class TorchReader:
    """Makes the PyTorch values of one state. Names that were tied get one and the same object.

    A tie takes a few bytes of a file, so no data may be copied once for each name that it has.
    """

    def __init__(self) -> None:
        # What has been made from each piece of data, along with that data, which keeps its address taken.
        self._made: dict[tuple[Any, ...], tuple[Any, Any]] = {}

    @cached_property
    def torch(self) -> Any:
        """The module, imported on first use; None if it is not installed."""
        try:
            import torch
        except ImportError:
            return None
        return torch

    def from_array(self, array: Array) -> Any:
        """A tensor that uses the array's memory if that may be written, and a copy of it otherwise."""
        torch = self.torch
        if torch is None or array.dtype.hasobject:
            return array
        if array.size == 0:
            return torch.empty(array.shape, dtype=getattr(torch, array.dtype.name), device="cpu")
        if not array.flags.writeable:
            return self._once(("copy",), lambda original: torch.from_numpy(original.copy()), array)
        tensor = torch.from_numpy(array)
        return self._made.setdefault((tensor.data_ptr(), array.dtype, array.shape), (array, tensor))[1]

    def from_raw(self, stored: str, shape: list[int], data: Array) -> Any:
        """The same for a dtype that NumPy lacks; None if PyTorch lacks it too."""
        dtype = getattr(self.torch, TORCH_DTYPES.get(stored, ""), None)
        if dtype is None or (stored == "f4" and (not shape or shape[-1] % 2 != 0)):
            return None
        if stored == "f4":
            shape = [*shape[:-1], shape[-1] // 2]
        if data.size == 0:
            return self.torch.empty(shape, dtype=dtype, device="cpu")
        return self._once(
            (stored, *shape), lambda bytes_: bytes_.view(dtype).view(shape), self.from_array(data)
        )

    def reader_of(self, tag: str) -> Reader:
        """How to read a tag for which `is_torch_tag` holds."""
        name, colon, argument = tag.removeprefix("torch.").partition(":")
        if self.torch is None:
            return (list if name == "size" else object,), partial(self._without_torch, tag, name)
        read = getattr(self, f"_read_{name}")
        if name + colon not in _AROUND_TENSOR:
            return (_OTHERS.get(name, dict),), read
        read = partial(read, argument) if colon else read
        # The content is still a Tagged if it has a dtype that this release of PyTorch lacks.
        return (
            (self.torch.Tensor, Tagged),
            lambda content: (
                Tagged(tag, content) if type(content) is Tagged else self._once((tag,), read, content)
            ),
        )

    def _once(self, how: tuple[Any, ...], make: Callable[[Any], Any], source: Any) -> Any:
        key = (*how, self._identity(source))
        if key not in self._made:
            self._made[key] = source, make(source)
        return self._made[key][1]

    def _identity(self, source: Any) -> object:
        """Equal for two arrays, or two tensors, that are the same view of the same memory."""
        if isinstance(source, np.ndarray):
            return source.ctypes.data, source.dtype, source.shape
        if source.layout is not self.torch.strided or source.is_quantized or source.numel() == 0:
            return id(source)
        return source.data_ptr(), source.dtype, source.shape, source.stride()

    def _without_torch(self, tag: str, name: str, content: Any) -> Any:
        if name in ("parameter", "frozen_parameter", "requires_grad", "axis_order"):
            return content
        if name == "size":
            return tuple(content)
        if name == "complex" and isinstance(content, np.ndarray) and content.dtype.char in "ed":
            return self._once((tag,), _complex_array, content)
        return Tagged(tag, content)

    def _read_parameter(self, tensor: Any) -> Any:
        return self.torch.nn.Parameter(tensor)

    def _read_frozen_parameter(self, tensor: Any) -> Any:
        return self.torch.nn.Parameter(tensor, requires_grad=False)

    def _read_requires_grad(self, tensor: Any) -> Any:
        return tensor.detach().requires_grad_()

    def _read_axis_order(self, axes: str, tensor: Any) -> Any:
        order = [int(axis) for axis in axes.split(",")]
        inverse = [order.index(axis) for axis in range(len(order))]
        # Tied names are one view, so they have one order.
        first_axes = self._made.setdefault(("order", tensor.data_ptr()), (tensor, axes))[1]
        if tensor.numel() > 0 and (first_axes != axes or not tensor.is_contiguous()):
            raise ValueError("a tensor is tied to one with another order")
        return tensor.permute(order).contiguous().permute(inverse)

    def _read_complex(self, parts: Any) -> Any:
        # A complex number needs twice the alignment of its parts.
        is_aligned = parts.data_ptr() % (2 * parts.element_size()) == 0
        return self.torch.view_as_complex(parts if is_aligned else parts.clone())

    def _read_view(self, name: str, bits: Any) -> Any:
        dtype = self._read_dtype(name)
        if type(dtype) is Tagged:
            return Tagged(f"torch.view:{name}", bits)
        if name.startswith("q") or dtype is self.torch.bool or dtype.itemsize != bits.element_size():
            raise ValueError(f"{bits.dtype} cannot be viewed as {dtype}")
        return bits.view(dtype)

    def _read_size(self, extents: list[int]) -> Any:
        return self.torch.Size(extents)

    def _read_dtype(self, name: str) -> Any:
        # `getattr` would import whichever part of PyTorch a file names.
        dtype = vars(self.torch).get(name)
        return dtype if type(dtype) is self.torch.dtype else Tagged("torch.dtype", name)

    def _read_device(self, name: str) -> Any:
        try:
            return self.torch.device(name)
        except RuntimeError:  # A kind of device that a plug-in adds.
            return Tagged("torch.device", name)

    def _read_generator(self, parts: dict[str, Any]) -> Any:
        try:
            generator = self.torch.Generator(parts["device"])
        except RuntimeError:  # This machine has no such device.
            return Tagged("torch.generator", parts)
        if generator.device.type == "cpu":
            # PyTorch checks these two counts one by one, and together they can lead past its buffer.
            left, _, position = struct.unpack("<iiQ", parts["state"].numpy().tobytes()[8:24].ljust(16))
            if left + position > 625:
                raise ValueError("the position lies outside the generator's buffer")
        return generator.set_state(parts["state"])

    def _read_sparse(self, parts: dict[str, Any]) -> Any:
        torch, layout = self.torch, parts["layout"]
        checked = {"size": parts["shape"], "device": "cpu", "check_invariants": True}
        if layout == "sparse_coo":
            arrays = self._tensors(parts, "indices", "values")
            return torch.sparse_coo_tensor(*arrays, is_coalesced=parts["coalesced"], **checked)
        if layout not in _SPARSE_LAYOUTS:
            raise ValueError(f"unknown layout {layout!r}")
        arrays = self._tensors(parts, "compressed_indices", "plain_indices", "values")
        return torch.sparse_compressed_tensor(*arrays, layout=getattr(torch, layout), **checked)

    def _read_quantized(self, parts: dict[str, Any]) -> Any:
        torch, [values] = self.torch, self._tensors(parts, "values")
        name, shape = parts.get("dtype") or _QUANTIZED_DTYPES[str(values.dtype)], list(values.shape)
        if "dtype" in parts:
            shape = list.copy(parts["shape"])
            if math.prod(torch.Size(shape)) > values.nbytes * _NUMBERS_IN_A_BYTE[name]:
                raise ValueError(f"{values.nbytes} bytes do not fill the shape {shape}")
        options = {"dtype": getattr(torch, name), "device": "cpu"}
        if "axis" in parts:
            scales, zeros = self._tensors(parts, "scale", "zero_point")
            if parts["axis"] < 0 or not scales.shape == zeros.shape == (shape[parts["axis"]],):
                raise ValueError("expected a scale and a zero point for each channel")
            tensor = torch._empty_per_channel_affine_quantized(
                shape, scales=scales, zero_points=zeros, axis=parts["axis"], **options
            )
        else:
            tensor = torch._empty_affine_quantized(
                shape, scale=parts["scale"], zero_point=parts["zero_point"], **options
            )
        if not values.is_contiguous() or values.nbytes < tensor.untyped_storage().nbytes():
            raise ValueError(f"{values.nbytes} bytes do not fill the shape {shape}")
        return tensor.set_(values.untyped_storage(), 0, shape, tensor.stride())

    def _tensors(self, parts: dict[str, Any], *names: str) -> list[Any]:
        for name in names:
            if type(parts[name]) is not self.torch.Tensor:
                raise TypeError(f"expected {name} to be a tensor")
        return [parts[name] for name in names]


def _complex_array(parts: Array) -> Array:
    if parts.shape[-1:] != (2,):
        raise ValueError(f"expected a last axis of 2, found shape {parts.shape}")
    if parts.dtype == np.float64:
        return parts.view(np.complex128)[..., 0]
    return parts.astype(np.float32).view(np.complex64)[..., 0]
