"""Freezes files of torch.save, with what torch.load finds in them: freeze_pytorch.py tests/fixtures/pytorch

It runs on any release of PyTorch from 1.0, and so also on Python 2. Beside each NAME.pt, NAME.json lists the
tensors by their dotted names, each as its dtype, its shape and its bytes in row-major order.
"""

import argparse
import binascii
import collections
import datetime
import json
import os
import sys
import zipfile

import numpy as np
import torch
from torch import nn

RELEASE = tuple(int(part) for part in torch.__version__.split(".")[:2])


class Network(nn.Module):
    def __init__(self):
        nn.Module.__init__(self)
        self.encoder = nn.Linear(3, 2)
        self.norm = nn.BatchNorm1d(2)
        self.twin = nn.Linear(3, 2, bias=False)
        self.twin.weight = self.encoder.weight


class Scale(nn.Module):
    """The legacy form holds the path of each module's source, so this one has none of PyTorch's inside."""

    def __init__(self):
        nn.Module.__init__(self)
        self.weight = nn.Parameter(torch.tensor([1.0, 2.0]))


class Announcement:
    """Unpickling it would print a line."""

    def __reduce__(self):
        return os.system, ("echo this ran",)


def views():
    base = torch.arange(24.0).reshape(2, 3, 4)
    return {
        "base": base,
        "permuted": base.permute(2, 0, 1),
        "row": base[1, 2],
        "stepped": base[:, 1:, ::2],
        "expanded": base[1, :, :1].expand(2, 3, 5),
        "overlapping": base.view(-1).unfold(0, 4, 3),
        "scalar": base[1, 1, 1],
        "empty": base[:, :0],
        "alone": torch.arange(6).reshape(2, 3).t(),
    }


def dtypes(form):
    names = ["uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]
    if RELEASE >= (1, 6):
        names += ["bool", "bfloat16", "complex64"]
    if RELEASE >= (2, 3) and form == "zip":  # PyTorch cannot load these from its legacy form.
        names += ["uint16", "uint32", "uint64", "float8_e4m3fn", "float8_e5m2"]
    tensors = {name: torch.tensor([0.0, 1.0, 100.0]).to(getattr(torch, name)) for name in names}
    if RELEASE >= (2, 3):
        tensors["conjugate"] = torch.tensor([1 + 2j, 3 - 4j]).conj()
        tensors["negative"] = torch.tensor([1 + 2j, 3 - 4j]).conj().imag
    return tensors


def checkpoint(form):
    network = Network()
    optimizer = torch.optim.Adam(network.parameters())
    network.norm(network.encoder(torch.randn(4, 3))).pow(3).sum().backward()
    optimizer.step()
    return {
        "model": network.state_dict(),
        "optimizer": optimizer.state_dict(),
        "views": views(),
        "dtypes": dtypes(form),
        "parameter": nn.Parameter(torch.ones(2)),
        "numpy": np.asfortranarray(np.arange(6.0).reshape(2, 3)),
        "plain": {
            "epoch": 3,
            "numbers": [-1, 2**40, 2**63, -(2**70), 0.5, True, None, np.float32(1.5)],
            "text": b"gr\xc3\xb6\xc3\x9fe".decode("utf-8"),
            "args": argparse.Namespace(rate=0.5),
            "containers": [(1, 2), {3}, collections.Counter([5, 5]), collections.defaultdict(list, a=[1])],
            "started": datetime.datetime(2024, 2, 29, 12, 30, 15, 250),
        },
    }


def tensors_in(value, path):
    if isinstance(value, np.ndarray):
        value = torch.from_numpy(value)
    if isinstance(value, torch.Tensor):
        values = value.detach()
        if RELEASE >= (2, 3):
            bits = values.resolve_conj().resolve_neg().flatten().clone().view(torch.uint8).numpy()
        elif str(values.dtype) == "torch.bfloat16":
            bits = values.float().numpy().view("<u2")[1::2]
        elif values.dtype == torch.int8:
            bits = values.int().numpy().astype("i1")
        else:
            bits = values.numpy()
        digits = binascii.hexlify(bits.tobytes()).decode()
        yield ".".join(path), [str(value.dtype)[len("torch.") :], list(value.shape), digits]
    elif isinstance(value, dict):
        for key, item in value.items():
            for found in tensors_in(item, path + [str(key)]):  # noqa: RUF005, UP028 (Python 2 lacks both)
                yield found


def expect(path):
    loaded = torch.load(path, **({"weights_only": False} if RELEASE >= (2, 0) else {}))
    with open(os.path.splitext(path)[0] + ".json", "w") as listing:
        lines = [json.dumps(name) + ": " + json.dumps(found) for name, found in tensors_in(loaded, [])]
        listing.write("{\n" + ",\n".join(lines) + "\n}\n")


def rezip(source, path):
    """As a file is after someone has unpacked it and packed it again."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name in sorted(old.namelist()):
            new.writestr(name, old.read(name))


def main(root):
    folder = os.path.join(root, ".".join(map(str, RELEASE)))
    os.makedirs(folder)
    os.chdir(folder)
    torch.manual_seed(0)
    forms = {"legacy": {}}
    if RELEASE >= (1, 6):
        forms = {"zip": {}, "legacy": {"_use_new_zipfile_serialization": False}}
    for form, options in forms.items():
        torch.save(checkpoint(form), form + ".pt", **options)
        expect(form + ".pt")
    torch.save(Scale(), "module.pth")
    if RELEASE == (1, 6):
        torch.jit.save(torch.jit.ScriptModule(), "script.jit")
    if RELEASE < (2, 3):
        return
    torch.save(checkpoint("zip"), "protocol5.pt", pickle_protocol=5)
    rezip("zip.pt", "deflated.pt")
    torch.save(Network().state_dict(), "pytorch_model.bin")
    torch.save({"weight": torch.arange(4.0), "tail": torch.arange(6)[2:]}, "small.pt")
    for name in ("protocol5.pt", "deflated.pt", "pytorch_model.bin", "small.pt"):
        expect(name)
    torch.save({"weight": torch.ones(2), "extra": Announcement()}, "suspect.ckpt")


if __name__ == "__main__":
    main(sys.argv[1])
