"""A trained model or saved state, and its form as bytes, which is also how it is pickled."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike

from modelkeep import _native, _rows, _state
from modelkeep._arguments import count
from modelkeep._errors import InvalidCell, first_few, name_column
from modelkeep._options import Reading, load_options, save_options
from modelkeep._rows import NUMBER_CODES, ColumnSpec, Inputs, Rows
from modelkeep._state import STATE_KIND
from modelkeep._tables import is_arrow
from modelkeep._tensors import Array
from modelkeep._times import with_counted_times


class Model:
    """A kind and the fields that passed its validation. Immutable and safe to share between threads.

    The methods take an array or nested lists with a row for each sample, a sparse matrix, a table of pandas,
    polars, pyarrow or DuckDB, a dict of columns, or a list of dicts. Columns are matched by name if the model
    stores names. `threads=0` uses the available CPUs. A method that the kind lacks raises InvalidInput;
    `methods` lists those it has.
    """

    __slots__ = ("__weakref__", "_handle", "_inputs", "_view")
    _handle: _native.Model
    _inputs: Inputs | None
    _view: _state.FieldView | None

    def __init__(self, kind: str, fields: Mapping[str, Any]) -> None:
        """Copies and validates `fields`, whose names the manual lists for each kind."""
        if kind == STATE_KIND:
            self._attach(_state.state_model(fields, borrow=False))
        else:
            self._attach(_native.Model(kind, _state.encode_fields(fields), False))

    def _attach(self, handle: _native.Model) -> None:
        self._handle = handle
        self._inputs = None
        self._view = None

    def _field_view(self) -> _state.FieldView:
        if self._view is None:
            self._view = _state.FieldView(self._handle)
        return self._view

    @property
    def kind(self) -> str:
        return self._handle.kind()

    @property
    def fields(self) -> dict[str, Any]:
        """A new dict of every field. Its arrays are read-only views of the model's data.

        PyTorch has no read-only tensors, so those are copied at each call.
        """
        return self._field_view().all()

    @property
    def notes(self) -> dict[str, Any]:
        """A new dict of the notes that `save(..., notes=)` stored. They change no answer."""
        notes: dict[str, Any] = _state.decode(self._handle.notes())
        return notes

    @property
    def inputs(self) -> Inputs:
        # Made on first use, since a tiny file can describe a million columns.
        if self._inputs is None:
            columns = tuple(ColumnSpec(*column) for column in self._handle.columns())
            self._inputs = Inputs(self._handle.width(), columns)
        return self._inputs

    @property
    def classes(self) -> Array | None:
        """The labels of a classifier, in the order of predict_proba's columns."""
        return self._handle.classes()

    @property
    def methods(self) -> list[str]:
        return self._handle.methods()

    def predict(self, rows: Rows, *, threads: int = 0) -> Array:
        return self.run("predict", rows, threads=threads)

    def predict_proba(self, rows: Rows, *, threads: int = 0) -> Array:
        return self.run("predict_proba", rows, threads=threads)

    def decision_function(self, rows: Rows, *, threads: int = 0) -> Array:
        return self.run("decision_function", rows, threads=threads)

    def score_samples(self, rows: Rows, *, threads: int = 0) -> Array:
        return self.run("score_samples", rows, threads=threads)

    def transform(self, rows: Rows, *, threads: int = 0) -> Array:
        return self.run("transform", rows, threads=threads)

    def inverse_transform(self, rows: Rows, *, threads: int = 0) -> Array:
        return self.run("inverse_transform", rows, threads=threads)

    def score(self, rows: Rows, targets: ArrayLike | None = None, *, threads: int = 0) -> float:
        """Accuracy for a classifier and R² for a regressor. A clustering takes no `targets`."""
        expected = None if targets is None else _rows.targets_by_name(targets, target_names(self))
        try:
            return self._handle.score(self._prepare(rows, self.inputs), expected, count("threads", threads))
        except InvalidCell as error:
            name_column(error, self.inputs.names)
            raise

    def run(self, method: str, rows: Rows, *, threads: int = 0) -> Array:
        """Calls the method of that name; any but `score`."""
        limit = 0 if threads == 0 else count("threads", threads)
        try:
            if type(rows) is np.ndarray and rows.dtype.char in NUMBER_CODES:
                return self._handle.run(method, rows, limit)
            if is_arrow(rows):
                return self._handle.run_arrow(method, rows.__arrow_c_stream__(), limit)
            return self._handle.run(method, self._prepare(rows, self._inputs_of(method)), limit)
        except InvalidCell as error:
            name_column(error, self._inputs_of(method).names)
            raise

    def _prepare(self, rows: Rows, inputs: Inputs) -> _rows.Prepared:
        if inputs.columns and "times" in self:
            rows = with_counted_times(rows, inputs, self["times"])
        prepared = _rows.prepare(rows, inputs)
        # Trees that take absent entries as missing see none in a frame of sparse columns, which their source
        # makes dense. A scikit-learn step before them would have made it a sparse matrix.
        is_sparse_frame = prepared.container == "sparse_matrix" and not hasattr(type(rows), "toarray")
        if is_sparse_frame and self.fields.get("sparse_zero_is_missing"):
            return _rows.prepare(rows, inputs, keeps_sparse=False)._replace(container="data_frame")
        return prepared

    def _inputs_of(self, method: str) -> Inputs:
        return Inputs() if method == "inverse_transform" else self.inputs

    def output_names(self, method: str, width: int) -> list[str]:
        """Headings for the `width` values that `method` gives for each row, such as "proba_Adelie"."""
        return self._handle.output_names(method, count("width", width))

    def keys(self) -> list[str]:
        return self._field_view().names()

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __getitem__(self, name: str) -> Any:
        return self._field_view().one(name)

    def __eq__(self, other: object) -> bool:
        """The same kind, and the same fields and notes in the same order, bit for bit."""
        return self._handle.equals(other._handle) if isinstance(other, Model) else NotImplemented

    def __hash__(self) -> int:
        return hash((self.kind, *self.keys()))

    def __copy__(self) -> "Model":
        return self

    def __deepcopy__(self, memo: object) -> "Model":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return loads, (dumps(self),)

    def __repr__(self) -> str:
        parts = [self.kind]
        if names := self._handle.input_names():
            parts.append(f"inputs={first_few(names)}")
        elif (width := self._handle.width()) is not None:
            parts.append(f"inputs={width}")
        if (classes := self.classes) is not None:
            parts.append(f"classes={first_few(classes.tolist())}")
        if methods := self.methods:
            parts.append(f"methods=[{', '.join(methods)}]")
        else:
            parts.append(f"fields={first_few(self.keys())}")
        return f"<modelkeep.Model {' '.join(parts)}>"

    def _repr_html_(self) -> str:
        """The summary that a notebook shows."""
        return _native.summary_html(self._handle)


Saveable: TypeAlias = Model | Mapping[str, Any]


def target_names(model: Model) -> list[str]:
    has_names = model.kind != STATE_KIND and "targets" in model._handle.field_names()
    return [str(name) for name in model["targets"]] if has_names else []


def wrap(handle: _native.Model) -> Model:
    """The Python Model for a handle, which is the C++ Model that it keeps."""
    model = Model.__new__(Model)
    model._attach(handle)
    return model


def _advice(unsaveable: object) -> str:
    if isinstance(unsaveable, str | os.PathLike):
        return "; modelkeep.load opens a path, and save takes the path second"
    if isinstance(getattr(unsaveable, "_handle", None), _native.Esn):
        return "; pass its model()"
    if isinstance(getattr(unsaveable, "model", None), Model):
        return "; pass its model"
    if hasattr(unsaveable, "state_dict"):
        return "; pass its state_dict()"
    return "; convert it with modelkeep.from_sklearn" if hasattr(unsaveable, "get_params") else ""


def handle_of(saveable: Saveable, *, borrow: bool) -> _native.Model:
    """The C++ Model of a Model or of a dict of state.

    With `borrow`, a dict's arrays are not copied, so the result must not be kept after the call that uses it.
    """
    if isinstance(saveable, Model):
        return saveable._handle
    if not isinstance(saveable, Mapping):
        raise TypeError(f"expected a Model or a dict, found {type(saveable).__qualname__}{_advice(saveable)}")
    return _state.state_model(saveable, borrow=borrow)


def loads(data: bytes | bytearray | memoryview, **options: Unpack[Reading]) -> Model:
    """Like `load`, from bytes. The model owns its data, so `map` changes nothing."""
    options["map"] = False
    return wrap(_native.load_bytes(np.frombuffer(data, np.uint8), load_options(**options)))


def dumps(
    model: Saveable,
    *,
    format: str | None = None,
    version: str | int | None = None,
    plain: bool = False,
    notes: Mapping[str, Any] | None = None,
    threads: int = 0,
) -> bytes:
    """The bytes that `save` would write to a file object."""
    options = save_options(format=format, version=version, plain=plain, notes=notes, threads=threads)
    return _native.save_bytes(handle_of(model, borrow=True), options).tobytes()
