"""Converting one file to another, without holding its tensors in memory."""

from collections.abc import Mapping
from typing import Any

from modelkeep import _native
from modelkeep._arguments import FilePath, checked_path
from modelkeep._options import Reading, load_options, save_options


def convert(
    source: FilePath,
    target: FilePath,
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
    reading: Reading | None = None,
) -> None:
    """Writes the same bytes as `save(load(source, **reading), target, ...)`, as `modelkeep convert` does.

    A file of tensors or saved state that goes to safetensors or GRX is copied a few megabytes at a time, so
    it may be larger than memory. If it proves damaged, `target` stays as it was. As in the command,
    `plain` also turns on the reading option `recover`.
    """
    writing = save_options(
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
    options = load_options(**{"threads": threads, "recover": plain, **(reading or {})})
    _native.convert(checked_path(source), checked_path(target), options, writing)
