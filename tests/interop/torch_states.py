"""States of real PyTorch for the tests, and an exact comparison. Run it with a path to freeze a fixture."""

import datetime
import random
import sys
import warnings
from argparse import Namespace
from collections import Counter, OrderedDict, defaultdict
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import modelkeep
import numpy as np
import torch
from torch import nn


class TiedNetwork(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(4, 3)
        self.norm = nn.BatchNorm1d(3)
        self.head = nn.Linear(3, 4, bias=False)
        self.head.weight = self.embedding.weight

    def forward(self, tokens):
        return self.head(self.norm(self.embedding(tokens)))


def counting(*shape, dtype=torch.float32):
    return torch.arange(float(np.prod(shape))).reshape(shape).to(dtype)


def views_of_noise(dtypes):
    """For each dtype, by its name: random bits, seen through each sort of strides."""
    tensors = {}
    for dtype in dtypes:
        noise = torch.randint(2 if dtype is torch.bool else 256, (3, 4 * dtype.itemsize), dtype=torch.uint8)
        whole = noise.view(dtype)
        tensors[str(dtype)] = [
            whole,
            whole.t(),
            whole[1:, ::2],
            whole[1, 1],
            whole[:0],
            whole[0].expand(2, 4),
        ]
    return tensors


def bytes_of(tensor):
    values = torch.empty(0, dtype=torch.uint8)
    if tensor.numel() > 0:
        values = tensor.detach().resolve_conj().resolve_neg().unsqueeze(-1)
        values = values.as_strided(values.shape, (*values.stride()[:-1], 1)).view(torch.uint8)
    return values.contiguous().numpy().tobytes()


def exactly(value):
    """A form in which two values are equal only if their types, order, attributes and bits are."""
    kind = type(value)
    if isinstance(value, torch.Tensor):
        return kind, value.dtype, value.shape, value.layout, value.requires_grad, contents_of(value.detach())
    if isinstance(value, np.ndarray | np.generic):
        return kind, value.dtype, value.shape, value.tobytes()
    if isinstance(value, dict):
        extras = exactly(getattr(value, "_metadata", None)), getattr(value, "default_factory", None)
        return kind, [(exactly(key), exactly(item)) for key, item in value.items()], extras
    if isinstance(value, list | tuple):
        return kind, [exactly(item) for item in value]
    if kind is torch.Generator:
        return kind, exactly(value.get_state())
    if kind is np.random.RandomState:
        return kind, exactly(value.get_state())
    return kind, value.getstate() if kind is random.Random else repr(value)


def contents_of(tensor):
    if tensor.is_quantized:
        return tensor.qscheme(), bytes_of(tensor.int_repr()), bytes_of(tensor.dequantize())
    if tensor.layout is torch.sparse_coo:
        return tensor.is_coalesced(), exactly(tensor._indices()), exactly(tensor._values())
    if tensor.layout is not torch.strided:
        return exactly(tensor.values()), exactly(tensor.to_dense())
    return bytes_of(tensor)


def state_with_every_tag():
    """What tests/fixtures/state/every-tag.safetensors holds. No number in it depends on arithmetic."""
    network = TiedNetwork()
    network.embedding.weight.data = counting(4, 3)
    parameter = nn.Parameter(counting(2))
    paris = ZoneInfo("Europe/Paris")
    with warnings.catch_warnings(action="ignore"):
        tensors = {
            "bfloat16": counting(3, dtype=torch.bfloat16),
            "float8": counting(3, dtype=torch.float8_e4m3fn),
            "float4": counting(1, 2, dtype=torch.uint8).view(torch.float4_e2m1fn_x2),
            "bits": counting(2, dtype=torch.uint8).view(torch.bits8),
            "mask": counting(2, dtype=torch.bool),
            "complex128": torch.tensor([1 + 2j], dtype=torch.complex128).conj(),
            "complex32": torch.tensor([1 + 2j], dtype=torch.complex32),
            "channels_last": counting(1, 2, 2, 2).contiguous(memory_format=torch.channels_last),
            "parameter": parameter,
            "same_parameter": parameter,
            "frozen": nn.Parameter(counting(2), requires_grad=False),
            "leaf": counting(2).requires_grad_(),
            "coo": counting(2, 2).to_sparse(),
            "csr": counting(2, 2).to_sparse_csr(),
            "quantized": torch.quantize_per_tensor(counting(3), 0.5, 1, torch.qint8),
            "per_channel": torch.quantize_per_channel(
                counting(2, 2), torch.tensor([0.5, 1.0]), torch.tensor([0, 1]), 0, torch.quint8
            ),
        }
    return {
        "numpy": np.arange(3.0),
        "model": network.state_dict(),
        "optimizer": {"state": {7: {"step": torch.tensor(2.0), "exp_avg": counting(3)}}},
        "tensors": tensors,
        "torch": [torch.Size([2, 3]), torch.bfloat16, torch.device("cuda:1")],
        "generators": [torch.Generator().manual_seed(1), random.Random(1), np.random.RandomState(1)],
        "containers": [Counter([10, 20, 20]), defaultdict(list, a=[1]), OrderedDict({3: "c", 1: "a"})],
        "settings": [Namespace(rate=0.5), SimpleNamespace(name="run")],
        "dates": [
            datetime.date(2024, 2, 29),
            datetime.time(12, 30),
            datetime.datetime(2024, 2, 29, 12, 30, tzinfo=datetime.UTC),
            datetime.datetime(2024, 10, 27, 2, 30, tzinfo=paris, fold=1),
            datetime.timedelta(1, 2, 3),
        ],
        "inert": modelkeep.Tagged("pickle.global", "os.system"),
    }


if __name__ == "__main__":
    with open(sys.argv[1], "xb") as fixture:
        modelkeep.save(state_with_every_tag(), fixture)
