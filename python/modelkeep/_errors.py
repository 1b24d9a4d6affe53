"""Exceptions and warnings. What the operating system refuses is an OSError, such as FileNotFoundError."""

import sys
import warnings
from collections.abc import Sequence
from types import FrameType


class Error(Exception):
    """The base of modelkeep's errors. Parts of the message that do not apply are None."""

    problem: str | None = None
    file: str | None = None
    offset: int | None = None
    field: str | None = None


class UnsupportedFormat(Error):
    """Not a format, version, kind or field that this release knows, or more than a format can hold."""


class CorruptFile(Error):
    """A file of a known format whose bytes break its rules."""


class StructureMismatch(Error, ValueError):
    """Undamaged data that is not what the caller asked for, such as another network's weights."""


class ShapeMismatch(StructureMismatch):
    """An array of the wrong shape."""


class InvalidInput(Error, ValueError):
    """A wrong argument, parameter or input row."""


class InvalidCell(InvalidInput):
    """One input value that a model cannot take. `column` counts the model's inputs, from 0 like `row`."""

    row: int
    column: int


class ModelWarning(UserWarning):
    """The work was done, but something deserves a look, such as categories that the model never saw."""


def name_column(error: InvalidCell, names: list[str]) -> None:
    if error.column < len(names):
        error.field = f"row {error.row}, column {names[error.column]!r}"
        error.args = (f"{error.field}: {error.problem}",)


def first_few(items: Sequence[object], max_shown: int = 8) -> str:
    shown = [repr(item) for item in items[:max_shown]]
    if len(items) > max_shown:
        shown.append(f"... {len(items) - max_shown} more")
    return f"[{', '.join(shown)}]"


def warn(message: str) -> None:
    """Issues a ModelWarning at the line that called into the package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] == "modelkeep":
        frame = frame.f_back
        level += 1
    warnings.warn(message, ModelWarning, stacklevel=level)
