"""Loading and saving: paths and file objects."""

import errno
import io
import os
from collections.abc import Mapping
from typing import Any, Protocol, Unpack

from modelkeep import _native
from modelkeep._arguments import FilePath, checked_path
from modelkeep._errors import InvalidInput
from modelkeep._model import Model, Saveable, handle_of, loads, wrap
from modelkeep._options import Reading, load_options, save_options


class Readable(Protocol):
    def read(self) -> bytes: ...


class Writable(Protocol):
    def write(self, data: Any, /) -> int | None: ...


def load(file: FilePath | Readable, **options: Unpack[Reading]) -> Model:
    """Reads and validates a model of any format, from a path or from the rest of a binary file object.

    The path of a sharded model is its folder or its index.

    format, version: what the file must be; by default both are told from its bytes.
    type: the type of a headerless RustyML file, such as "KMeans" or "KNN:i32". For boosted trees,
        "codes" takes categories by their codes and not by their names.
    architecture: makes a weights-only file runnable; a path, JSON text or a dict.
    tag: the schema tag that a RustyML sidecar must hold.
    rounds: which rounds of a boosted model to use: "all", "best" or how many; by default those that the
        library which saved the file would use.
    map: maps a safetensors file instead of reading it. The file must not be changed in place while
        the model lives; saving over it is safe.
    recover: opens the arrays of a file that another program rewrote with modelkeep's metadata still
        attached, and warns of what is unverified.
    threads: the most to use; 0 means one for each CPU, within a container's quota and OMP_NUM_THREADS.
    """
    if isinstance(file, str | os.PathLike):
        return wrap(_native.load(checked_path(file), load_options(**options)))
    if isinstance(file, io.TextIOBase) or not hasattr(file, "read"):
        raise TypeError(f"expected a path or a binary file, found {type(file).__name__}; loads reads bytes")
    return loads(file.read(), **options)


def save(
    model: Saveable,
    file: FilePath | Writable,
    *,
    format: str | None = None,
    version: str | int | None = None,
    durable: bool = True,
    sidecar: bool = False,
    tag: str | None = None,
    plain: bool = False,
    shard_size: str | int | None = None,
    notes: Mapping[str, Any] | None = None,
    threads: int = 0,
) -> None:
    """Saves a Model, or a dict of your own state, whose arrays must not change during the call.

    A path is replaced atomically: after any failure it holds what it held before.

    format: by default that of a path's extension, and "safetensors" for a file object.
    version: rclib's format number or RustyML's release; by default the one that the model came in.
    durable: syncs the file and its folder, so that the save survives a power cut.
    sidecar, tag: writes PATH.version beside a RustyML file, with this schema tag.
    plain: writes an ordinary safetensors file, which holds only arrays and metadata, and no checksums.
    shard_size: writes shards of at most this many bytes, or such as "5GB", to the folder `file`.
    notes: your own, such as an author or metrics, to add to `Model.notes`. Each is text, a number, a bool, or
        a list or dict of those; None removes one. A format that cannot hold notes warns.
    """
    handle = handle_of(model, borrow=True)
    options = save_options(
        format=format,
        version=version,
        durable=durable,
        sidecar=sidecar,
        tag=tag,
        plain=plain,
        shard_size=shard_size,
        notes=notes,
        threads=threads,
    )
    if isinstance(file, str | os.PathLike):
        _native.save(handle, checked_path(file), options)
    elif isinstance(file, io.TextIOBase) or not hasattr(file, "write"):
        raise TypeError(f"expected a path or a binary file, found {type(file).__name__}")
    elif sidecar or tag is not None:
        raise InvalidInput("a sidecar lies beside its file, so it needs a path and not a file object")
    else:
        _write_all(file, _native.save_bytes(handle, options).data)


def _write_all(file: Writable, data: memoryview) -> None:
    """An unbuffered file may take only part of what it is given."""
    if not isinstance(file, io.RawIOBase):
        file.write(data)
        return
    while data:
        written = file.write(data)
        if not written:
            raise BlockingIOError(errno.EAGAIN, "the file takes no more bytes")
        data = data[written:]
