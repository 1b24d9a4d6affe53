"""Builds the kind `combination`: a model that answers by asking others (see docs/combinations.md)."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from modelkeep._importers._frames import copy_of, take_columns
from modelkeep._importers._part import Arithmetic, Columns, Fields, Part, f64, i64, ties_within
from modelkeep._tensors import Array


class Member(NamedTuple):
    name: str
    part: Part
    # The columns that it takes, if not all.
    columns: Array | None = None
    # Where its classes stand among the combination's, if it does not have them all.
    class_positions: Array | None = None
    # Makes its rows from the combination's, as the source does, if they are more than a choice of columns.
    rows_for: Callable[[Any], Any] | None = None

    def entry(self) -> Fields:
        optional = {"columns": self.columns, "class_positions": self.class_positions}
        return self.part.entry(self.name) | {
            name: i64(value) for name, value in optional.items() if value is not None
        }

    def rows(self, outer: Any) -> Any:
        if self.rows_for:
            return self.rows_for(copy_of(outer))
        return outer if self.columns is None else take_columns(outer, self.columns)


def combination(
    columns: Columns,
    members: Sequence[Member],
    answers: Mapping[str, Fields],
    final: Part | Member | None = None,
    **others: Any,
) -> Part:
    """`answers` has the recipe for each method, and `others` are further fields, such as `classes`."""
    fields = {"feature_count": len(columns), "members": [member.entry() for member in members]}
    inner = [member.part for member in members]
    searched = list(members)
    if final is not None:
        last = final if isinstance(final, Member) else Member("final", final)
        fields["final"] = last.entry()
        inner.append(last.part)
        searched += [last] if last.rows_for else []
    return Part(
        "combination",
        fields | {"answers": dict(answers)} | others,
        inner=inner,
        arithmetic=Arithmetic.FLOAT64_SUMS,
        tied=ties_within([(member.part, member.rows) for member in searched]),
    )


def as_transformer(part: Part, columns: Columns, reading: str) -> Part:
    """A step whose `transform` is another of a model's answers."""
    return combination(columns, [Member("", part)], {"transform": {"take": reading}})


def constant(columns: Columns, values: Mapping[str, Any], **others: Any) -> Part:
    """A model that ignores its rows. With `classes`, the values of `predict` are positions among them."""
    answers: dict[str, Fields] = {method: {"constant": f64(row).ravel()} for method, row in values.items()}
    if "classes" in others:
        answers["predict"]["choose"] = "position"
    return combination(columns, [], answers, **others)


def outlier_detector(
    width: int, scorer: Part, reading: str, *, to_decision: float = 0, to_score: float = 0, choose: str
) -> Part:
    """Predicts 1 for an inlier and -1 for an outlier. The two offsets are added to the scorer's reading."""
    decision = {"take": reading, "offset": float(to_decision)}
    answers = {
        "predict": decision | {"choose": choose},
        "decision_function": decision,
        "score_samples": {"take": reading, "offset": float(to_score)},
    }
    return combination([None] * width, [Member("scorer", scorer)], answers, classes=i64([-1, 1]))


def unless_all(positions: Any, count: int) -> Array | None:
    """For a Member: the positions, or None if they are all those below `count`, in order."""
    return None if np.array_equal(positions, np.arange(count)) else i64(positions)
