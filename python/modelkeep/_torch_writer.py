"""Takes PyTorch's values apart for saving. A program that has one has imported PyTorch, so we never do.

A tensor crosses into C++ as the address of its data. Going through `numpy()` would be simpler, but that marks
the user's storage as one that can never be resized again, which breaks observers and sharded training.
"""

from typing import Any, NamedTuple

from modelkeep._native import BorrowedTensors
from modelkeep._tags import Tagged
from modelkeep._tensors import TORCH_COMPLEX_PARTS, TORCH_DTYPES, Array, RawTensor


class Node(NamedTuple):
    """A tensor that has been handed to C++, and needs no more encoding."""

    capsule: object


class TorchWriter:
    """Gives the stored form of the PyTorch values of one state. Raises ValueError for one that has none."""

    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.tensor_type = torch.Tensor
        self._stored_as = {
            getattr(torch, name): stored for stored, name in TORCH_DTYPES.items() if hasattr(torch, name)
        }
        as_they_are = {
            dtype: stored for dtype, stored in self._stored_as.items() if stored not in ("bool", "c64", "f4")
        }
        # A tensor that this finds ordinary needs none of the care below.
        self.borrowed = BorrowedTensors(torch.Tensor, torch.to_dlpack, as_they_are)
        # For each view that had to be copied: the view, which keeps its address taken, and the copy.
        self._copies: dict[tuple[Any, ...], tuple[Any, Any]] = {}

    def other_form(self, value: Any) -> Tagged | None:
        """The form of a value that is no tensor, or None if it is not one of PyTorch's that has a form."""
        torch, kind = self.torch, type(value)
        if kind is torch.Size:
            return Tagged("torch.size", list(value))
        if kind is torch.dtype:
            return Tagged("torch.dtype", _name_of(value))
        if kind is torch.device:
            return Tagged("torch.device", str(value))
        if kind is torch.Generator:
            return Tagged("torch.generator", {"device": str(value.device), "state": value.get_state()})
        return None

    def tensor_form(self, tensor: Any) -> Tagged | Node:
        kind = type(tensor)
        if kind is self.torch.nn.Parameter:
            tag = "torch.parameter" if tensor.requires_grad else "torch.frozen_parameter"
            return Tagged(tag, tensor.detach())
        if kind is not self.tensor_type:
            advice = "its full_tensor() or to_local()" if hasattr(tensor, "full_tensor") else "a plain Tensor"
            raise ValueError(
                f"cannot save a {kind.__qualname__}, which is a subclass of Tensor; save {advice}"
            )
        if tensor.requires_grad:
            return Tagged("torch.requires_grad", tensor.detach())
        if tensor.is_meta:
            raise ValueError("cannot save a tensor on the meta device, which has no values")
        if tensor.is_nested:
            raise ValueError("cannot save a nested tensor; save the list that its unbind() gives")
        if tensor.is_mkldnn:
            raise ValueError("cannot save a tensor of oneDNN's layout; save its to_dense()")
        if tensor.layout is not self.torch.strided:
            return Tagged("torch.sparse", self._sparse_parts(tensor))
        if tensor.is_quantized:
            return Tagged("torch.quantized", self._quantized_parts(tensor))
        return self._dense_form(tensor)

    def untagged_copy(self, tensor: Any) -> Array | RawTensor:
        """The values alone, for a field of a model. Only a user's own state has tags."""
        torch, stored = self.torch, self._stored_as.get(tensor.dtype)
        is_dense = tensor.layout is torch.strided and not (tensor.is_meta or tensor.is_nested)
        if type(tensor) not in (torch.Tensor, torch.nn.Parameter) or not is_dense or stored in (None, "f4"):
            raise ValueError("a model's field takes only a dense tensor of a dtype that safetensors has")
        values = self._row_major(tensor.detach()).flatten()
        data = values.new_empty(values.shape).copy_(values).view(torch.uint8).numpy()
        if str(stored).startswith(("bf", "f8")):
            return RawTensor(str(stored), tuple(tensor.shape), data)
        array: Array = data.view(_name_of(tensor.dtype)).reshape(tuple(tensor.shape))
        return array

    def _dense_form(self, tensor: Any) -> Tagged | Node:
        name, shape = _name_of(tensor.dtype), tuple(tensor.shape)
        copy = self._row_major(tensor)

        def memory(stored: str, stored_shape: tuple[int, ...]) -> Node:
            return Node(self.borrowed.add_memory(stored, stored_shape, copy.data_ptr(), copy))

        stored = self._stored_as.get(tensor.dtype)
        form: Tagged | Node
        if name in TORCH_COMPLEX_PARTS:
            form = Tagged("torch.complex", memory(TORCH_COMPLEX_PARTS[name], (*shape, 2)))
        elif stored == "f4" and shape:
            # PyTorch counts the bytes, each of which packs two numbers, and a file counts the numbers.
            return memory(stored, (*shape[:-1], 2 * shape[-1]))
        elif stored is None or stored == "f4":
            return Tagged(f"torch.view:{name}", memory(f"u{8 * tensor.element_size()}", shape))
        else:
            form = memory(stored, shape)
        order = _axis_order(tensor)
        return form if order is None else Tagged(f"torch.axis_order:{','.join(map(str, order))}", form)

    def _row_major(self, tensor: Any) -> Any:
        """The values, in order, in the CPU's memory. Equal views share one copy, and so stay tied."""
        storage = tensor.untyped_storage() if self.torch._C._has_storage(tensor) else None
        if tensor.device.type in ("cpu", "cuda") and storage is not None and _lacks_data(tensor, storage):
            raise ValueError("cannot save a tensor whose storage has been freed")
        view = (
            id(tensor) if storage is None else (storage._cdata, tensor.storage_offset()),
            *(tensor.dtype, tensor.shape, tensor.stride(), tensor.is_conj(), tensor.is_neg()),
        )
        if view not in self._copies:
            self._copies[view] = tensor, self._copy(tensor)
        return self._copies[view][1]

    def _copy(self, tensor: Any) -> Any:
        torch = self.torch
        if tensor.is_quantized:
            return tensor.int_repr().contiguous()
        values = tensor.cpu().resolve_conj().resolve_neg()
        # PyTorch cannot copy some of its small dtypes, but can copy their bits.
        if bits := {1: torch.uint8, 2: torch.int16, 4: torch.int32}.get(values.element_size()):
            values = values.view(bits)
        # `torch.empty` leaves any byte in a bool, and a file holds only 0 or 1.
        if tensor.dtype is torch.bool and values.numel() > 0 and values.max() > 1:
            values = values != 0
        return values.contiguous()

    def _sparse_parts(self, tensor: Any) -> dict[str, Any]:
        layout = _name_of(tensor.layout)
        parts = {"layout": layout, "shape": list(tensor.shape)}
        if layout == "sparse_coo":
            coalesced = tensor.is_coalesced()
            return parts | {"indices": tensor._indices(), "values": tensor._values(), "coalesced": coalesced}
        by_rows = layout in ("sparse_csr", "sparse_bsr")
        return parts | {
            "compressed_indices": tensor.crow_indices() if by_rows else tensor.ccol_indices(),
            "plain_indices": tensor.col_indices() if by_rows else tensor.row_indices(),
            "values": tensor.values(),
        }

    def _quantized_parts(self, tensor: Any) -> dict[str, Any]:
        parts = {"values": self._row_major(tensor)}
        if tensor.qscheme() == self.torch.per_tensor_affine:
            parts |= {"scale": tensor.q_scale(), "zero_point": tensor.q_zero_point()}
        else:
            parts |= {
                "scale": tensor.q_per_channel_scales(),
                "zero_point": tensor.q_per_channel_zero_points(),
                "axis": tensor.q_per_channel_axis(),
            }
        # These pack several numbers into each byte of `values`, which then tells neither dtype nor shape.
        if _name_of(tensor.dtype) in ("quint4x2", "quint2x4"):
            parts |= {"dtype": _name_of(tensor.dtype), "shape": list(tensor.shape)}
        return parts


def _name_of(constant: object) -> str:
    return str(constant).removeprefix("torch.")


def _lacks_data(tensor: Any, storage: Any) -> bool:
    """Sharded training resizes a storage to nothing and leaves its tensors' shapes as they were."""
    if tensor.numel() == 0 or tensor.is_quantized:
        return False
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    last = tensor.storage_offset() + sum((extent - 1) * stride for extent, stride in steps)
    return bool(storage.data_ptr() == 0 or storage.nbytes() < (last + 1) * tensor.element_size())


def _axis_order(tensor: Any) -> list[int] | None:
    """The axes by falling stride, for a tensor that fills its memory in another order than row-major.

    A fused optimiser goes through a parameter and its state in the order of memory, so the state of a
    channels-last network must come back channels-last.
    """
    if tensor.is_contiguous():
        return None
    order = sorted(range(tensor.dim()), key=tensor.stride, reverse=True)
    return order if tensor.permute(order).is_contiguous() else None
