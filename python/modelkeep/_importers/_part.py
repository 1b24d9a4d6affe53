"""What the converters share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeAlias, TypeVar

import numpy as np

from modelkeep._errors import UnsupportedFormat
from modelkeep._tensors import Array

Estimator: TypeAlias = Any
Fields: TypeAlias = dict[str, Any]
T = TypeVar("T")


@dataclass
class Input:
    """One column of the model's input, with what the steps turn out to know of it."""

    name: str
    is_text: bool
    has_none: bool = False
    # Whether an imputer has filled its NaN and left None alone.
    keeps_none: bool = False
    categories: list[Any] | None = None


# For each column that a step takes or gives, the input whose values it still holds, if any.
Columns: TypeAlias = list[Input | None]


@dataclass
class Part:
    """One converted estimator. `outputs` is None if it gives only numbers that it worked out."""

    kind: str
    fields: Fields
    outputs: Columns | None = None
    inner: list["Part"] = field(default_factory=list)
    # Whether scikit-learn holds any of its parameters, or gives its output, in less than float64.
    is_single: bool = False

    def entry(self, name: str) -> Fields:
        return {"name": name, "kind": self.kind, "fields": self.fields}

    def walk(self) -> list["Part"]:
        return [self, *(nested for part in self.inner for nested in part.walk())]


Converter: TypeAlias = Callable[[Estimator], Part]
ColumnConverter: TypeAlias = Callable[[Estimator, Columns], Part]


def class_name(estimator: Estimator) -> str:
    """Its name in scikit-learn. Any other class, even a subclass, gets a full name that matches nothing."""
    kind = type(estimator)
    return (
        kind.__name__ if kind.__module__.startswith("sklearn.") else f"{kind.__module__}.{kind.__qualname__}"
    )


def refuse(estimator: Estimator, what: str) -> NoReturn:
    raise UnsupportedFormat(f"cannot import {type(estimator).__name__} with {what}")


def refuse_option(estimator: Estimator, option: str) -> NoReturn:
    value = getattr(estimator, option)
    refuse(estimator, f"{option}={getattr(value, '__name__', None) or repr(value)}")


def choose(estimator: Estimator, option: str, choices: Mapping[str, T]) -> T:
    value = getattr(estimator, option)
    if not isinstance(value, str) or value not in choices:
        refuse_option(estimator, option)
    return choices[value]


def dense(values: Any) -> Array:
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values)


def f64(values: Any) -> Array:
    return dense(values).astype(np.float64, copy=False)


def i64(values: Any) -> Array:
    return np.asarray(values, dtype=np.int64)


def texts(values: Any) -> Array:
    return np.array([str(value) for value in values], dtype=object)


def is_missing(cell: object) -> bool:
    if isinstance(cell, float | np.floating):
        return bool(np.isnan(cell))
    return cell is None or type(cell).__name__ == "NAType"


def is_number(cell: object) -> bool:
    return isinstance(cell, int | float | np.integer | np.floating | np.bool_)


def text_positions(columns: Columns) -> Array:
    return i64([position for position, source in enumerate(columns) if source and source.is_text])


def labels(estimator: Estimator, classes: Any) -> Array:
    values = np.asarray(classes)
    if values.dtype.kind == "O" and not all(isinstance(label, str) for label in values):
        values = np.array(values.tolist())
    if values.dtype.kind not in "biufOUT":
        refuse(estimator, f"labels of dtype {values.dtype}")
    return values


def class_fields(estimator: Estimator) -> Fields:
    """`classes`, and `class_counts` too if the classifier has several outputs."""
    if not isinstance(estimator.classes_, list):
        return {"classes": labels(estimator, estimator.classes_)}
    each = [labels(estimator, classes) for classes in estimator.classes_]
    return {"classes": np.concatenate(each), "class_counts": i64([len(classes) for classes in each])}
