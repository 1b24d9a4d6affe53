"""from_reservoirpy: a Reservoir followed by Ridge."""

import copy
from typing import Any

import numpy as np

from modelkeep import _rows
from modelkeep._errors import InvalidInput, ShapeMismatch, UnsupportedFormat
from modelkeep._importers._cells import Cells
from modelkeep._importers._comparison import Comparison
from modelkeep._importers._part import Fields, Input, f64, refuse_option
from modelkeep._importers._probes import make_up, stored_rows
from modelkeep._importers._sample import naming_the_sample
from modelkeep._model import Model
from modelkeep._tensors import Array

_ACTIVATIONS = ("tanh", "sigmoid", "relu", "identity", "softplus", "softmax")


def from_reservoirpy(model: Any, *, sample: Any) -> Model:
    """Converts a fitted `Reservoir >> Ridge`, and proves on `sample` that the answers match.

    `sample` is one series, or a list of them. The result has the reservoir's present state, and `model` is
    left as it is. Raises UnsupportedFormat, naming the node or option, for what cannot be converted, and
    StructureMismatch if the answers differ.
    """
    import reservoirpy

    reservoir, ridge = _nodes(model)
    with naming_the_sample():
        all_series = [_series(one, reservoir.input_dim) for one in _each_series(sample)]
    fields = {
        "connection": "serial",
        "reservoirs": [_reservoir(reservoir)],
        "readout": _readout(ridge),
        "training": {"producer": f"reservoirpy {reservoirpy.__version__}"},
    }
    converted = Model("esn", fields)
    is_single = any(np.dtype(one.dtype) != np.float64 for one in (reservoir.W, reservoir.Win, ridge.Wout))
    # A readout with little regularisation has huge weights that cancel, which magnifies rounding.
    tolerance = 1e-4 if is_single else 1e-6

    def proven_answers(rows: Array, where: str) -> dict[str, Array]:
        fresh = copy.copy(reservoir)
        fresh.state = {"out": np.zeros(reservoir.units)}
        states = fresh.run(rows)
        answers = {"predict": copy.copy(ridge).run(states), "transform": states}
        Comparison(converted, rows, answers, tolerance, source="reservoirpy", where=where).expect_agreement()
        return answers

    for series in all_series:
        proven_answers(series, "the sample")
    width = reservoir.input_dim
    made = make_up(Cells(np.vstack(all_series), {}), [Input("")] * width, np.zeros(width, dtype=bool))
    outputs = {"predict": proven_answers(made.numbers, "made-up rows")["predict"]}
    probes = stored_rows(made) | {"outputs": outputs, "tolerance": tolerance}
    return Model("esn", fields | {"probes": probes})


def _each_series(sample: Any) -> list[Any]:
    """Several series are a list of matrices, a list of unequal vectors, or an array with three axes."""
    if isinstance(sample, list | tuple) and sample:
        shapes = {np.shape(one) for one in sample}
        return list(sample) if len(shapes) > 1 or len(shapes.pop()) > 1 else [sample]
    return list(sample) if getattr(sample, "ndim", 0) == 3 else [sample]


def _series(given: Any, width: int) -> Array:
    series = _rows.as_2d(_rows.as_matrix(given, _rows.Inputs(width)), width)
    if series.dtype.kind == "O":
        raise InvalidInput("expected numbers, found text or a missing value")
    if series.shape[1] != width or len(series) == 0:
        raise ShapeMismatch(f"expected one row or more of {width} values, found shape {list(series.shape)}")
    return f64(series)


def _nodes(model: Any) -> tuple[Any, Any]:
    import reservoirpy
    from reservoirpy.nodes import Reservoir, Ridge

    if not isinstance(model, reservoirpy.Model | reservoirpy.Node):
        raise TypeError(f"expected a reservoirpy model, found {type(model).__qualname__}")
    if isinstance(model, reservoirpy.Model) and not hasattr(model, "execution_order"):
        raise UnsupportedFormat(
            f"from_reservoirpy needs reservoirpy 0.4 or later, found {reservoirpy.__version__}"
        )
    nodes = list(getattr(model, "execution_order", [model]))
    if [type(node) for node in nodes] != [Reservoir, Ridge]:
        found = ", ".join(type(node).__name__ for node in nodes)
        raise UnsupportedFormat(f"cannot import a model of {found}; expected a Reservoir followed by Ridge")
    reservoir, ridge = nodes
    if list(model.edges) != [(reservoir, 0, ridge)]:
        raise UnsupportedFormat("cannot import a model with feedback or a delay")
    if not reservoir.initialized or not isinstance(ridge.Wout, np.ndarray):
        raise InvalidInput("this reservoirpy model is not fitted")
    return reservoir, ridge


def _reservoir(node: Any) -> Fields:
    from reservoirpy import activationsfunc
    from scipy.sparse import csr_array

    names = [name for name in _ACTIVATIONS if node.activation is getattr(activationsfunc, name)]
    if not names and node.activation is not np.tanh:
        refuse_option(node, "activation")
    weights = csr_array(node.W, dtype=np.float64, copy=True)
    weights.sum_duplicates()
    return {
        "type": "random_sparse",
        "n_neurons": int(node.units),
        "leak_rate": f64(node.lr).item() if np.size(node.lr) == 1 else f64(node.lr).ravel(),
        "activation": names[0] if names else "tanh",
        "weights": {
            "offsets": weights.indptr.astype(np.int32),
            "sources": weights.indices.astype(np.int32),
            "values": weights.data,
        },
        "bias": np.broadcast_to(f64(node.bias).ravel(), node.units),
        "state": f64(node.state["out"]),
        "input_weights": f64(node.Win).T,
    }


def _readout(node: Any) -> Fields:
    bias = np.broadcast_to(f64(node.bias), node.Wout.shape[1])
    return {
        "type": "ridge",
        "alpha": float(node.ridge),
        "include_bias": True,
        "solver": "auto",
        "tolerance": 1e-10,
        "effective_solver": "cholesky",
        "weights": np.vstack([f64(node.Wout), bias]),
    }
