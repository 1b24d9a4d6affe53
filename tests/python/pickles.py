"""Builds PyTorch files by hand, for what the real library never writes."""

import io
import pickle
import struct
import zipfile

import numpy as np


def plain(value):
    """The instructions that push a value, with no memo."""
    stream = io.BytesIO()
    pickler = pickle.Pickler(stream, 2)
    pickler.fast = True
    pickler.dump(value)
    return stream.getvalue()[2:-1]


def named(name):
    module, _, member = name.rpartition(".")
    return f"c{module}\n{member}\n".encode()


def call(name, *arguments):
    return named(name) + b"(" + b"".join(arguments) + b"tR"


def record(**fields):
    return b"}(" + b"".join(plain(name) + value for name, value in fields.items()) + b"u"


def storage(count, key="0", kind="Float"):
    return b"(" + plain("storage") + named(f"torch.{kind}Storage") + plain((key, "cpu", count))[:-1] + b"tQ"


def tensor(stored, offset, shape, strides, *more):
    parts = map(plain, (offset, tuple(shape), tuple(strides), False, {}, *more))
    return call("torch._utils._rebuild_tensor_v2", stored, *parts)


def zipped(entries, compression=zipfile.ZIP_STORED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", compression) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return stream.getvalue()


def zip_form(instructions, *storages, compression=zipfile.ZIP_STORED, **others):
    entries = {"data.pkl": b"\x80\x02" + instructions + b".", **others}
    entries |= {f"data/{key}": np.asarray(content).tobytes() for key, content in enumerate(storages)}
    return zipped({f"archive/{name}": content for name, content in entries.items()}, compression)


def legacy_form(instructions, *storages):
    keys = [str(key) for key in range(len(storages))]
    pickles = [plain(0x1950A86A20F9469CFC6C), plain(1001), plain({}), instructions, plain(keys)]
    data = [struct.pack("<q", content.size) + content.tobytes() for content in storages]
    return b"".join([*(b"\x80\x02" + each + b"." for each in pickles), *data])
