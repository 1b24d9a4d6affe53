"""Builds the kind `elementwise`: a chain of operations that each cell goes through."""

from collections.abc import Sequence
from typing import Any

from modelkeep._importers._part import Arithmetic, Fields, Part

# The functions whose results jump, so that the last bit of what they are given can matter.
JUMPING = {
    *("sign", "floor", "ceil", "trunc", "round", "rint", "floor_divide", "remainder"),
    *("above", "below", "at_least", "at_most", "equal", "unequal"),
}
# The functions that every library works out to the same bits.
_EXACT = JUMPING | {
    *("identity", "negative", "abs", "square", "reciprocal", "finite", "sqrt", "is_missing", "fill_missing"),
    *("add", "subtract", "subtract_from", "multiply", "divide", "divide_into", "minimum", "maximum"),
}
# The kinds whose answers move only a little when their input does.
_SMOOTH_KINDS = {
    *("pipeline", "column_transformer", "column_selector", "combination", "elementwise", "imputer"),
    *("standard_scaler", "robust_scaler", "min_max_scaler", "max_abs_scaler", "normalizer"),
    *("polynomial_features", "pca", "kernel_pca", "linear_map", "network", "kmeans", "naive_bayes"),
    *("linear_regressor", "linear_classifier", "linear_discriminant", "svm_classifier", "svm_regressor"),
}


def operation(function: str, operand: Any = None) -> Fields:
    """An entry of an `elementwise` model's `operations`."""
    return {"function": function} | ({} if operand is None else {"operand": operand})


def elementwise(
    width: int, operations: Sequence[Fields], inverse: Sequence[Fields] | None = None, **fields: str
) -> Part:
    """With `dtypes`, it rounds as NumPy does. Without, it works in float64."""
    chains: Fields = {"feature_count": width, "operations": list(operations)}
    if inverse is not None:
        chains["inverse_operations"] = list(inverse)
    if "dtypes" in fields:
        fields["precision"] = "rows"
    every = [*operations, *(inverse or [])]
    is_exact = all(one["function"] in _EXACT for one in every)
    return Part(
        "elementwise",
        chains | fields,
        arithmetic=Arithmetic.EXACT if is_exact else Arithmetic.SUMS,
        is_single=any(one.get("dtype") in ("float16", "float32") for one in every),
        is_step=True,
        output_width=width,
    )


def allow_approximations(part: Part) -> None:
    """Lets functions use SIMD code wherever no later step can make much of their last bits.

    Before trees or bins they call the C library, as NumPy does: a threshold may equal the logarithm of a
    value in the training data, and the rows with that value must not end up on its other side.
    """
    if part.kind == "elementwise" and part.arithmetic != Arithmetic.EXACT and _is_smooth(part):
        part.fields["approximates"] = True
    in_order = "steps" in part.fields or "final" in part.fields
    for inner in reversed(part.inner):
        allow_approximations(inner)
        if in_order and not _is_smooth(inner):
            return


def _is_smooth(whole: Part) -> bool:
    parts = whole.walk()
    operations = [one for part in parts for one in part.fields.get("operations", [])]
    return all(part.kind in _SMOOTH_KINDS for part in parts) and not any(
        one["function"] in JUMPING or not one.get("dtype", "float").startswith("float") for one in operations
    )
