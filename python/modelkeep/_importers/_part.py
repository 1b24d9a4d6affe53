"""What the converters share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Literal, NoReturn, Protocol, TypeAlias, TypeVar

import numpy as np

from modelkeep._errors import UnsupportedFormat
from modelkeep._tensors import Array

Estimator: TypeAlias = Any
Fields: TypeAlias = dict[str, Any]
T = TypeVar("T")


@dataclass(slots=True)
class Input:
    """One column of the model's input. The sample fills it in, and the converters add what they learn."""

    # As an error names it.
    name: str
    is_text: bool = False
    # Whether the sample has None in it, and whether it spells a missing cell in no other way.
    has_none: bool = False
    has_only_none: bool = False
    # How a missing cell of text was spelled in training, if any step shows that.
    missing_text: Literal["nan", "none"] | None = None
    # The fields of an imputer that fills NaN in this column but leaves None alone, and the column's position
    # there.
    nan_imputer: tuple[Fields, int] | None = None
    categories: list[Any] | None = None
    # The sample's dtype for it, if that is one of pandas' lists of categories.
    category_dtype: Any = None
    # The numbers at which a step's answer jumps or bends, such as the edges of bins, for the hard rows.
    edges: Array | None = None
    # If a vectorizer reads the column, some terms from which to make up documents.
    terms: list[str] | None = None


# For each column that a step takes or gives, the input whose values it still holds, if any.
Columns: TypeAlias = list[Input | None]


class Arithmetic(IntEnum):
    """How closely modelkeep can follow an estimator's arithmetic, from best to worst."""

    # The same operations in the same order, so the results have the same bits.
    EXACT = 0
    # Sums in an order of their own, which scikit-learn always works out in float64.
    FLOAT64_SUMS = 1
    # The same, but scikit-learn works in float32 if the rows and the parameters are float32.
    SUMS = 2
    # scikit-learn also subtracts large products from each other, which can lose half the digits.
    CANCELLING_SUMS = 3


# Given some rows as a source takes them, and whether it works in float32, marks the rows that have no single
# right answer, such as those with two equally near neighbours.
Ties: TypeAlias = Callable[[Any, bool], Array]


@dataclass
class Part:
    """One converted estimator."""

    kind: str
    fields: Fields
    # The columns that it gives, or None if they are all numbers that it worked out.
    outputs: Columns | None = None
    inner: list["Part"] = field(default_factory=list)
    arithmetic: Arithmetic = Arithmetic.SUMS
    # Whether scikit-learn holds any of its parameters, or gives its output, in less than float64.
    is_single: bool = False
    # Whether it is of one of the kinds that prepare a table, which can name their outputs.
    is_step: bool = False
    # Whether it treats a row of tiny numbers differently from the same row scaled up.
    depends_on_row_size: bool = False
    # Whether the source calls a function of the user's. NumPy then works in float16 on 8-bit integers and in
    # float32 on 16-bit ones, and on a sparse matrix the function may mean something else.
    calls_function: bool = False
    # How many columns it gives, once a later step has needed to know.
    output_width: int | None = None
    # What its entry in a pipeline says of its output; see _containers.py.
    output_notes: Fields = field(default_factory=dict)
    # Whether it needs those notes although it has no `precision`.
    heeds_containers: bool = False
    # The least tolerance that its answers need.
    tolerance: float = 0
    # Gives the source's answers for some rows, by method, if the source does not have a Model's methods.
    ask: Callable[[Any], dict[str, Any]] | None = None
    # Finds the rows that the proof must leave out, if there can be any, in this part or in one inside it.
    tied: Ties | None = None
    # The estimator that it was converted from, if it stands for one step of a pipeline.
    estimator: Estimator = None

    def entry(self, name: str) -> Fields:
        return {"name": name, "kind": self.kind, "fields": self.fields} | self.output_notes

    def walk(self) -> list["Part"]:
        return [self, *(nested for part in self.inner for nested in part.walk())]

    def least_exact(self) -> Arithmetic:
        return max(part.arithmetic for part in self.walk())


def step(kind: str, fields: Fields, outputs: Columns | None = None, inner: Sequence[Part] = ()) -> Part:
    """A Part of one of the kinds that prepare a table."""
    return Part(kind, fields, outputs, list(inner), Arithmetic.EXACT, is_step=True)


def in_turn(parts: Sequence[Part], names: Sequence[str] | None = None) -> Part:
    """A pipeline of the parts, or the only one."""
    if len(parts) == 1:
        return parts[0]
    entries = [part.entry(name) for part, name in zip(parts, names or [""] * len(parts), strict=True)]
    return step("pipeline", {"steps": entries}, parts[-1].outputs, parts)


def ties_within(inner: Sequence[tuple[Part, Callable[[Any], Any]]]) -> Ties | None:
    """The Ties of a part made of others. Each comes with a function that makes its rows from the outer's."""
    searches = [(part.tied, rows_for) for part, rows_for in inner if part.tied]

    def tied(rows: Any, is_single: bool) -> Array:
        marks: Array = np.logical_or.reduce([find(rows_for(rows), is_single) for find, rows_for in searches])
        return marks

    return tied if searches else None


class Convert(Protocol):
    def __call__(self, estimator: Estimator, columns: Columns, name: str, *, answers: bool = True) -> Part:
        """Converts an inner estimator, which errors call `name`. Without `answers`, only to transform."""


# A converter takes an estimator of numbers alone, or one that must know which of its columns are text, or one
# that has other estimators inside it.
Converter: TypeAlias = Callable[[Estimator], Part]
ColumnConverter: TypeAlias = Callable[[Estimator, Columns], Part]
NestingConverter: TypeAlias = Callable[[Estimator, Columns, Convert], Part]


def sklearn_release() -> tuple[int, ...]:
    import sklearn

    return tuple(int(number) for number in sklearn.__version__.split(".")[:2])


def class_name(estimator: Estimator) -> str:
    """Its name in scikit-learn. Any other class, even a subclass, gets a full name that no converter has."""
    kind = type(estimator)
    return (
        kind.__name__ if kind.__module__.startswith("sklearn.") else f"{kind.__module__}.{kind.__qualname__}"
    )


def refuse(estimator: Estimator, what: str, advice: str = "") -> NoReturn:
    """`advice` says what the user can do about it."""
    problem = f"cannot import {type(estimator).__name__} with {what}"
    raise UnsupportedFormat(f"{problem}; {advice}" if advice else problem)


def refuse_option(estimator: Estimator, option: str, advice: str = "") -> NoReturn:
    value = getattr(estimator, option)
    shown = getattr(value, "__name__", None) or repr(value)
    refuse(estimator, f"{option}={shown}", advice or f"fit it with another {option}")


def choose(estimator: Estimator, option: str, choices: Mapping[str, T]) -> T:
    value = getattr(estimator, option)
    if not isinstance(value, str) or value not in choices:
        refuse_option(estimator, option, f"fit it with one of {', '.join(map(repr, choices))}")
    return choices[value]


def dense(values: Any) -> Array:
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values)


def f64(values: Any) -> Array:
    return dense(values).astype(np.float64, copy=False)


def i64(values: Any) -> Array:
    return np.asarray(values, dtype=np.int64)


def texts(values: Any) -> Array:
    return np.array([str(value) for value in values], dtype=object)


def name_fields(inputs: list[str], target: str | Sequence[str] | None) -> Fields:
    """The fields that name a model's columns and what it predicts."""
    fields = {"inputs": texts(inputs)} if inputs else {}
    if target is not None:
        fields["targets"] = texts([target] if isinstance(target, str) else target)
    return fields


def is_missing(cell: object) -> bool:
    if isinstance(cell, float | np.floating):
        return bool(np.isnan(cell))
    return cell is None or type(cell).__name__ == "NAType"


def is_number(cell: object) -> bool:
    return isinstance(cell, int | float | np.integer | np.floating | np.bool_)


def text_positions(columns: Columns) -> Array:
    return i64([position for position, source in enumerate(columns) if source and source.is_text])


def note_edges(columns: Columns, edges: Iterable[Any]) -> None:
    """Adds to the `edges` of the inputs that these columns hold. `edges` has some numbers for each column."""
    # In a very wide table only the first columns get them, so that it still imports quickly.
    for source, numbers in zip(columns[:1024], edges, strict=False):
        if source:
            source.edges = np.union1d([] if source.edges is None else source.edges, f64(numbers))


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
