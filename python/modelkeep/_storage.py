"""Files at URLs, through fsspec. The library calls these by way of python/src/storage.cpp.

A store has no open file that outlasts a save, no lock and often no rename. So every read checks that the file
is still the version that was opened, and a file is uploaded out of sight and only then put in its place.
"""

import contextlib
import errno
import os
import secrets
from collections.abc import Callable
from typing import Any

# A large read is cut into requests of this size, which most stores serve side by side.
_REQUEST_BYTES = 8 << 20
# The keys under which the stores' `info` tells one version of a file from another.
_VERSION_KEYS = ("size", "etag", "generation", "mtime", "lastmodified", "last_modified", "modify", "created")
# On these an upload that is not committed is known to leave the old file alone.
_STAGING_PROTOCOLS = {"s3"}
_ERROR_NUMBERS = {
    FileNotFoundError: errno.ENOENT,
    IsADirectoryError: errno.EISDIR,
    NotADirectoryError: errno.ENOTDIR,
    PermissionError: errno.EACCES,
    TimeoutError: errno.ETIMEDOUT,
    NotImplementedError: errno.ENOTSUP,
}


def attempt(function: Callable[..., object], *arguments: object) -> tuple[int, object]:
    """Returns 0 and the result, or an error number and its reason. Each store has exceptions of its own."""
    try:
        return 0, function(*arguments)
    except Exception as error:
        number = next((n for kind, n in _ERROR_NUMBERS.items() if isinstance(error, kind)), errno.EIO)
        if isinstance(error, OSError) and error.errno and error.errno in errno.errorcode:
            number = error.errno
        detail = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
        return number, f"the store says {detail or type(error).__name__!r}"


def _locate(url: bytes) -> tuple[Any, str]:
    """The URL's file system, with nothing remembered of the path, and the path within it."""
    try:
        import fsspec

        files, path = fsspec.core.url_to_fs(os.fsdecode(url))
    except (ImportError, ValueError) as error:
        raise OSError(
            errno.EPROTONOSUPPORT, f"{error}; a URL needs fsspec and its protocol's package, such as s3fs"
        ) from error
    files.invalidate_cache(path)
    return files, path


def _version(info: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in info.items() if key.lower() in _VERSION_KEYS}


class File:
    """One version of a stored file."""

    def __init__(self, url: bytes) -> None:
        self._files, self._path = _locate(url)
        self._info = self._files.info(self._path)
        if self._info["type"] == "directory":
            raise IsADirectoryError("this is a folder")
        if self._info["size"] is None:
            raise NotImplementedError("the file has no known size")

    def size(self) -> int:
        return int(self._info["size"])

    def read(self, offset: int, size: int) -> list[bytes] | None:
        """The range, in parts; None if the file is no longer the one that was opened."""
        try:
            parts = self._fetch(offset, offset + size)
        except Exception:
            if self._is_replaced():
                return None
            raise
        return None if self._is_replaced() else parts

    def _fetch(self, start: int, end: int) -> list[bytes]:
        starts = list(range(start, end, _REQUEST_BYTES))
        ends = [min(first + _REQUEST_BYTES, end) for first in starts]
        parts = self._files.cat_ranges([self._path] * len(starts), starts, ends) if starts else []
        for first, last, part in zip(starts, ends, parts, strict=True):
            if isinstance(part, BaseException):
                raise part
            if len(part) != last - first:
                raise OSError(f"{len(part)} bytes came for a range of {last - first}")
        return [bytes(part) for part in parts]

    def _is_replaced(self) -> bool:
        self._files.invalidate_cache(self._path)
        try:
            return _version(self._files.info(self._path)) != _version(self._info)
        except FileNotFoundError:
            return True

    def close(self) -> None:
        """Nothing is held open."""


class Upload:
    """A file that replaces the one at its URL on `commit`, and not before.

    S3 keeps an unfinished upload out of sight. Other stores may show it at once, so there it goes to a
    temporary name and is moved when it is whole.
    """

    def __init__(self, url: bytes) -> None:
        self._files, self._path = _locate(url)
        protocols = self._files.protocol
        self._is_staged = bool(
            _STAGING_PROTOCOLS & ({protocols} if isinstance(protocols, str) else {*protocols})
        )
        folder, slash, name = self._path.rpartition("/")
        temporary = f"{folder}{slash}.{name[:100]}.{secrets.randbelow(10**12):012}.modelkeep-tmp"
        self._written_path = self._path if self._is_staged else temporary
        if folder and not self._is_staged and not self._files.async_impl:
            self._files.makedirs(folder, exist_ok=True)
        self._file = self._files.open(self._written_path, "wb", autocommit=not self._is_staged)
        self._size = 0
        self._is_committed = False

    def write(self, data: bytes) -> None:
        self._file.write(data)
        self._size += len(data)

    def commit(self) -> None:
        self._file.close()
        if self._is_staged:
            self._file.commit()
        else:
            self._files.invalidate_cache(self._written_path)
            stored = self._files.size(self._written_path)
            if stored != self._size:
                raise OSError(f"{stored} of {self._size} bytes arrived")
            self._move()
        self._is_committed = True

    def _move(self) -> None:
        import fsspec

        if type(self._files).mv is not fsspec.AbstractFileSystem.mv:
            self._files.mv(self._written_path, self._path)
            return
        # The general `mv` does these two steps as well, but takes brackets in a name for a pattern.
        self._files.cp_file(self._written_path, self._path)
        with contextlib.suppress(Exception):
            self._files.rm_file(self._written_path)

    def close(self) -> None:
        """Clears what an upload that failed has left, as far as the store still answers."""
        if self._is_committed:
            return
        with contextlib.suppress(Exception):
            try:
                self._file.discard() if self._is_staged else self._file.close()
            finally:
                if self._is_staged:
                    # Otherwise the garbage collector would send what is still in the buffer.
                    self._file.closed = True
                else:
                    self._files.rm_file(self._written_path)


def names_in(url: bytes) -> list[bytes]:
    files, path = _locate(url)
    entries = files.ls(path, detail=True)
    if [(entry["name"].strip("/"), entry["type"]) for entry in entries] == [(path.strip("/"), "file")]:
        raise NotADirectoryError("this is a file")
    return [
        os.fsencode(entry["name"].rpartition("/")[2]) for entry in entries if entry["type"] != "directory"
    ]


def remove(url: bytes) -> None:
    files, path = _locate(url)
    files.rm_file(path)
