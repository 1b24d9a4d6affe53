"""The signal that every rclib fixture is trained and tested on, and the file of expected values."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Fields = dict[str, Any]

FIXTURES = Path(__file__).resolve().parents[2] / "fixtures" / "rclib"


def sines(rows: int, phase: float, columns: int = 1) -> Array:
    """Entry (t, c) is sin(0.3 t + phase + c)."""
    times = 0.3 * np.arange(rows, dtype=np.float64)[:, None]
    return np.sin(times + phase + np.arange(columns))


def flatten(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """The scalars of nested dicts and lists, by dotted path."""
    if isinstance(value, (dict, list)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from flatten(item, f"{path}.{key}" if path else str(key))
    elif isinstance(value, (bool, int, float, str)):
        yield path, value


def freeze(path: Path, data: bytes, inputs: int, settings: Fields, outputs: Mapping[str, Array]) -> None:
    """Write a fixture and, beside it, what it must give. An existing fixture is never replaced."""
    if path.exists():
        print(f"kept {path}")
        return
    lines = [f"inputs {inputs}"]
    lines += [f"setting {name} {str(value).lower()}" for name, value in flatten(settings)]
    lines += [f"output {name} {' '.join(map(repr, rows.ravel().tolist()))}" for name, rows in outputs.items()]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    path.with_suffix(".txt").write_text("\n".join(lines) + "\n")
    print(f"wrote {path}")
