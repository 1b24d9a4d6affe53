"""register_importer: the user's own steps, which they express as Models of the kinds that exist."""

from collections.abc import Callable
from typing import Any

from modelkeep._errors import InvalidInput
from modelkeep._importers._part import Columns, Estimator, Part
from modelkeep._importers._routing import note_categories, side_by_side, text_columns
from modelkeep._model import Model

# These belong to the outermost model, and the user's may become a step of another.
_OUTER_FIELDS = ("inputs", "targets", "outputs", "probes")

_importers: dict[type, Callable[[Any], Model | None]] = {}


def register_importer(cls: type, function: Callable[[Any], Model | None]) -> None:
    """Teaches `from_sklearn` a class of your own, wherever it stands in a pipeline or an ensemble.

    `function` is given the fitted object, and returns a Model that gives the same answers, or None to leave
    the object to modelkeep. The import proves that Model as it proves every other step. This applies to
    objects of exactly `cls`, not of its subclasses, and replaces any earlier function for it.
    """
    if not isinstance(cls, type):
        raise TypeError(f"cls: expected a class, found {type(cls).__qualname__}")
    if not callable(function):
        raise TypeError(f"function: expected a function, found {type(function).__qualname__}")
    _importers[cls] = function


def is_registered(estimator: Estimator) -> bool:
    return type(estimator) in _importers


def registered_part(estimator: Estimator, columns: Columns) -> Part | None:
    model = _importers[type(estimator)](estimator) if is_registered(estimator) else None
    if model is None:
        return None
    importer = f"the importer of {type(estimator).__name__}"
    if not isinstance(model, Model):
        raise TypeError(f"{importer} must return a Model or None, found {type(model).__qualname__}")
    taken = _positions_taken(model, estimator, columns, importer)
    given = [columns[position] for position in taken]
    note_categories(model, given)
    part = Part(
        model.kind, {name: value for name, value in model.fields.items() if name not in _OUTER_FIELDS}
    )
    if model.kind == "column_selector":
        part.fields = text_columns(given) | part.fields
        part.outputs = [given[position] for position in model.fields["columns"]]
    if taken == list(range(len(columns))):
        return part
    if "transform" not in model.methods and part.outputs is None:
        raise InvalidInput(f"{importer} gave a model that predicts, which must take all the columns in order")
    chosen = side_by_side(len(columns), [("", part, taken, 1.0)])
    chosen.outputs = part.outputs
    return chosen


def _positions_taken(model: Model, estimator: Estimator, columns: Columns, importer: str) -> list[int]:
    """A model that names its inputs takes those columns, and any other takes all."""
    if not model.inputs.names:
        if model.inputs.width not in (None, len(columns)):
            raise InvalidInput(
                f"{importer} gave a model of {model.inputs.width} columns, but the step has {len(columns)}"
            )
        return list(range(len(columns)))
    # An Input's name is quoted.
    names = [repr(str(name)) for name in getattr(estimator, "feature_names_in_", [])]
    positions = {name: index for index, name in enumerate(names or [one and one.name for one in columns])}
    if absent := [name for name in model.inputs.names if repr(name) not in positions]:
        raise InvalidInput(
            f"{importer} gave a model that takes {absent[0]!r}, but the step has no such column"
        )
    return [positions[repr(name)] for name in model.inputs.names]
