"""Arrays whose dtype either NumPy or the file lacks.

A file can hold small floats such as bf16, which NumPy has only through the optional ml_dtypes package. They
cross from and to C++ as raw bytes. NumPy in turn has complex128, times and fixed-width strings, which a file
lacks. Each of their elements is stored as a few plain numbers, along with the name of the dtype.
"""

import re
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

_ML_DTYPES = {
    "bf16": "bfloat16",
    "f8_e4m3": "float8_e4m3fn",
    "f8_e5m2": "float8_e5m2",
    "f8_e8m0": "float8_e8m0fnu",
    "f8_e4m3fnuz": "float8_e4m3fnuz",
    "f8_e5m2fnuz": "float8_e5m2fnuz",
}
_STORED_NAMES = {ml_name: stored for stored, ml_name in _ML_DTYPES.items()}

# PyTorch's name for each dtype of a file, and the dtype of the parts of each complex type that it lacks.
TORCH_DTYPES = {
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **_ML_DTYPES,
    "bool": "bool",
    "c64": "complex64",
    "f4": "float4_e2m1fn_x2",
}
TORCH_COMPLEX_PARTS = {"complex128": "f64", "complex32": "f16"}

# For each dtype.kind that a file lacks, the dtype of the plain numbers that an element is split into.
_PARTS = {"c": "<f8", "M": "<i8", "m": "<i8", "S": "u1", "U": "<u4"}
_SPLIT_DTYPE = re.compile(r"<c16|<[Mm]8(\[\w+\])?|\|S\d+|<U\d+")


@dataclass(frozen=True, eq=False)
class RawTensor:
    """The bytes of a tensor that NumPy has no dtype for, such as "f4", or "bf16" without ml_dtypes."""

    dtype: str
    shape: tuple[int, ...]
    data: NDArray[np.uint8]


def is_stored_as_is(dtype: np.dtype[Any]) -> bool:
    # A dtype from another package has `isbuiltin` 2, and may borrow one of these letters.
    return dtype.char in "?bBhHiIlLqQefdF" and dtype.isbuiltin != 2


def to_raw(array: Array) -> RawTensor | None:
    """The bytes of an ml_dtypes array; None for any other array."""
    name = _STORED_NAMES.get(array.dtype.name)
    return None if name is None else RawTensor(name, array.shape, array.ravel().view(np.uint8))


def from_raw(dtype: str, shape: list[int], data: Array) -> Array | RawTensor:
    """An ml_dtypes array if that package is installed and has the dtype, or else the bytes as they are."""
    try:
        import ml_dtypes

        ml_dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, _ML_DTYPES[dtype]))
    except (ImportError, KeyError, AttributeError):
        return RawTensor(dtype, tuple(shape), data)
    try:
        return data.view(ml_dtype).reshape(shape)
    except ValueError:  # More axes, or longer ones, than NumPy allows.
        return RawTensor(dtype, tuple(shape), data)


def split_elements(array: Array) -> dict[str, Any] | None:
    """Complex numbers, times and fixed-width strings as plain numbers along a new last axis."""
    dtype = array.dtype
    if dtype.kind not in _PARTS:
        return None
    dtype = dtype.newbyteorder("<")
    if not _SPLIT_DTYPE.fullmatch(dtype.str) or dtype.itemsize == 0:
        return None
    elements = np.asarray(array, dtype=dtype, order="C")
    return {"dtype": dtype.str, "parts": elements[..., np.newaxis].view(_PARTS[dtype.kind])}


def join_elements(split: dict[str, Any]) -> Array:
    """Undoes `split_elements`. Raises ValueError if what a file holds could not have come from it."""
    if not _SPLIT_DTYPE.fullmatch(split["dtype"]):
        raise ValueError(f"unknown dtype {split['dtype']!r}")
    dtype, parts = np.dtype(split["dtype"]), split["parts"]
    if parts.dtype != _PARTS[dtype.kind] or parts.shape[-1] * parts.itemsize != dtype.itemsize:
        raise ValueError(f"{parts.dtype} of shape {parts.shape} does not make up {dtype}")
    if dtype.kind == "U" and parts.max(initial=0) > 0x10FFFF:
        raise ValueError("a character lies outside Unicode")
    joined: Array = parts.view(dtype)[..., 0]
    return joined
