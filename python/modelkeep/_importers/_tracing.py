"""Finds out what a Python function does to each cell, by calling it with a stand-in for the rows.

The stand-in, a Trace, holds no values. Each of NumPy's functions and operators that it goes through gives a
new Trace with one more operation written down. It may first pick some of the columns. A function that looks
at a value or combines two results cannot do so with a Trace, and fails. The proof then checks what was
written down.
"""

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from modelkeep._importers._elementwise import operation
from modelkeep._importers._part import Fields
from modelkeep._tensors import Array


class UntraceableError(Exception):
    """Says what the function did that is no operation on each cell."""


_UNARY = {
    name: name
    for name in (
        *("negative", "sign", "square", "reciprocal", "floor", "ceil", "trunc", "rint", "sqrt", "cbrt"),
        *("log", "log1p", "log2", "log10", "exp", "expm1", "exp2", "logit", "deg2rad", "rad2deg"),
        *("sin", "cos", "tan", "arcsin", "arccos", "arctan"),
        *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh"),
    )
} | {"absolute": "abs", "fabs": "abs", "positive": "identity", "expit": "sigmoid", "isnan": "is_missing"}
_UNARY |= {"radians": "deg2rad", "degrees": "rad2deg"}
# The operation if the cells come first, and if they come second.
_BINARY = {
    "add": ("add", "add"),
    "subtract": ("subtract", "subtract_from"),
    "multiply": ("multiply", "multiply"),
    "divide": ("divide", "divide_into"),
    "floor_divide": ("floor_divide", None),
    "remainder": ("remainder", None),
    "power": ("power", "power_of"),
    "minimum": ("minimum", "minimum"),
    "maximum": ("maximum", "maximum"),
    "greater": ("above", "below"),
    "greater_equal": ("at_least", "at_most"),
    "less": ("below", "above"),
    "less_equal": ("at_most", "at_least"),
    "equal": ("equal", "equal"),
    "not_equal": ("unequal", "unequal"),
    "boxcox": ("box_cox", None),
    "inv_boxcox": ("inverse_box_cox", None),
}
_TESTS = ("is_missing", "above", "below", "at_least", "at_most", "equal", "unequal")
_DTYPES = ("bool", "int8", "uint8", "int16", "int32", "int64", "float16", "float32", "float64")


def as_operand(value: Any, width: int) -> Any:
    """Keeps Python's numbers apart from NumPy's, since only those have a say in the dtype of the results."""
    if type(value) in (bool, int) and abs(value) < 2**63:
        return int(value)
    if type(value) is float and not math.isnan(value):
        return value
    array = np.asarray(value if isinstance(value, np.generic | np.ndarray | list | tuple) else None)
    if array.dtype.kind not in "biuf" or array.itemsize > 8 or np.isnan(array).any():
        raise UntraceableError(f"uses a {type(value).__name__} that is not a plain number")
    array = array if array.dtype.kind == "f" else array.astype(np.int64)
    if array.shape not in ((), (1,), (1, 1), (width,), (1, width)):
        raise UntraceableError(f"uses an array of shape {list(array.shape)} on {width} columns")
    return array if array.ndim == 0 else np.resize(array, width)


class Trace(np.lib.mixins.NDArrayOperatorsMixin):
    """Has the methods of arrays, data frames and sparse matrices that work on each cell."""

    def __init__(self, width: int, labels: Sequence[str] | None) -> None:
        self._width, self._labels = width, labels
        # The positions of the columns that the function picked, if it did.
        self.picked: Array | None = None
        # What it fills missing text with, if anything.
        self.text_fill: str | None = None
        self.operations: tuple[Fields, ...] = ()
        # Whether it has made a dense array of whatever it was given.
        self.is_array = False
        # The Traces that may stand for the same memory, as a frame and its `values` may, and whether the
        # function has changed another of them in place.
        self._sharing = [self]
        self.is_stale = False

    def _with(self, **changes: Any) -> "Trace":
        changed = copy.copy(self)
        vars(changed).update(changes, _sharing=[changed])
        return changed

    def _view(self, **changes: Any) -> "Trace":
        view = self._with(**changes)
        view._sharing = self._sharing
        self._sharing.append(view)
        return view

    def _then(self, function: str, operand: Any = None, **fields: str) -> "Trace":
        entry = operation(function, None if operand is None else as_operand(operand, self._width)) | fields
        if function in _TESTS:
            entry["dtype"] = "bool"
        return self._with(operations=(*self.operations, entry))

    def __getitem__(self, key: Any) -> "Trace":
        """Picks columns as `x[:, positions]`, `x[name]` or `x[names]` does."""
        if self._labels is None or self.operations or self.is_array or self.picked is not None:
            raise UntraceableError("picks columns other than as the first thing that it does")
        if isinstance(key, tuple) and len(key) == 2 and isinstance(key[0], slice) and key[0] == slice(None):
            picked = np.arange(self._width)[key[1]].ravel()
        else:
            positions = {label: position for position, label in enumerate(self._labels)}
            picked = np.array([positions[name] for name in ([key] if isinstance(key, str) else key)], int)
        return self._view(picked=picked, _width=len(picked))

    # Without this, Python would try to iterate through __getitem__.
    __iter__ = None

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        from scipy import special

        name = ufunc.__name__
        is_known = any(getattr(module, name, None) is ufunc for module in (np, special))
        (out,) = options.pop("out", [None])
        if method != "__call__" or not is_known or options or not isinstance(out, Trace | None):
            raise UntraceableError(f"calls {name} in a way that does not import")
        result: Trace = next(one for one in inputs if isinstance(one, Trace))._call(name, inputs)
        if out is None:
            return result
        # As with +=, whatever else refers to those cells sees the change.
        for other in out._sharing:
            other.is_stale = True
        vars(out).update(vars(result), _sharing=out._sharing)
        return out

    def _call(self, name: str, inputs: Sequence[Any]) -> "Trace":
        if len(inputs) == 1 and name in _UNARY:
            return self._then(_UNARY[name])
        if len(inputs) == 2 and all(isinstance(one, Trace) for one in inputs):
            if name == "multiply" and inputs[0] is inputs[1]:
                return self._then("square")
            raise UntraceableError("combines two results that both come from the rows")
        place = 0 if isinstance(inputs[0], Trace) else 1
        if name == "boxcox1p" and place == 0:
            return self._then("add", 1.0)._then("box_cox", inputs[1])
        if function := _BINARY.get(name, (None, None))[place]:
            return self._then(function, inputs[1 - place])
        raise UntraceableError(f"calls {name}, which does not import")

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> "Trace":
        methods: dict[Any, Callable[..., Trace]] = {
            np.clip: self.clip,
            np.round: self.round,
            np.around: self.round,
            np.nan_to_num: self._nan_to_num,
            np.ravel: self.ravel,
            np.reshape: self.reshape,
        }
        if function not in methods or not arguments or arguments[0] is not self:
            raise UntraceableError(f"calls {function.__name__}, which does not import")
        return methods[function](*arguments[1:], **options)

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise UntraceableError("needs the values of the rows")

    def __bool__(self) -> bool:
        raise UntraceableError("needs the values of the rows")

    def _nan_to_num(self, *, nan: float = 0.0) -> "Trace":
        return self.to_numpy().fillna(nan)._then("finite")

    def clip(self, *limits: Any, **named: Any) -> "Trace":
        spellings = (("a_min", "min", "lower"), ("a_max", "max", "upper"))
        low, high = (
            limits[end] if end < len(limits) else next((named.pop(n) for n in names if n in named), None)
            for end, names in enumerate(spellings)
        )
        if named or len(limits) > 2:
            raise UntraceableError("calls clip with more than its limits")
        raised = self if low is None else self._then("maximum", low)
        return raised if high is None else raised._then("minimum", high)

    def round(self, decimals: int = 0) -> "Trace":
        if decimals == 0:
            return self._then("round")
        there, back = ("multiply", "divide") if decimals > 0 else ("divide", "multiply")
        return self._then(there, 10.0 ** abs(decimals))._then("round")._then(back, 10.0 ** abs(decimals))

    def astype(self, dtype: Any) -> "Trace":
        if np.dtype(dtype).name not in _DTYPES:
            raise UntraceableError(f"converts to {np.dtype(dtype).name}")
        return self._then("identity", dtype=np.dtype(dtype).name)

    def fillna(self, value: Any) -> "Trace":
        if isinstance(value, str) and self._labels is not None and self.text_fill is None:
            return self._with(text_fill=value)
        return self._then("fill_missing", value)

    def ravel(self) -> "Trace":
        """A model does not tell a vector, such as the one that a vectorizer takes, from a single column."""
        if self._width != 1:
            raise UntraceableError(f"makes one column of {self._width}")
        return self.to_numpy()

    def reshape(self, *sizes: Any, shape: Any = None, newshape: Any = None) -> "Trace":
        if np.ravel(sizes or shape or newshape).tolist() not in ([-1], [-1, 1]):
            raise UntraceableError("moves cells between rows")
        return self.ravel()

    @property
    def iloc(self) -> "Trace":
        return self

    def isna(self) -> "Trace":
        return self._then("is_missing")

    def abs(self) -> "Trace":
        return self._then("abs")

    def apply(self, function: Callable[["Trace"], Any]) -> Any:
        return function(self)

    def copy(self) -> "Trace":
        return self._with()

    def to_numpy(self) -> "Trace":
        return self._view(is_array=True)

    flatten, isnull, toarray, values = ravel, isna, to_numpy, property(to_numpy)


def traced(
    function: Callable[..., Any] | None,
    options: Fields | None,
    width: int,
    labels: Sequence[str] | None = None,
) -> Trace:
    """What `function` does to rows of this width, given these keyword arguments. None does nothing.

    It may pick columns and fill text only if it is given the columns' `labels`, of which there may be none.
    """
    rows = Trace(width, labels)
    try:
        result = function(rows, **(options or {})) if function else rows
    except UntraceableError:
        raise
    except Exception as error:  # The function is the user's own, and may fail in any way
        raise UntraceableError("does more than work on each cell") from error
    if not isinstance(result, Trace):
        raise UntraceableError("does not give a value for each cell")
    if result.is_stale:
        raise UntraceableError("changes its result in place through another view of it")
    return result
