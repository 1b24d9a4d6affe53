"""Have the real rclib 0.2.0 train and save the version 1 fixtures, and record its outputs."""

import copy
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from cases import FIXTURES, Array, Fields, freeze, sines
from rclib import ESN, readouts, reservoirs

COMPONENTS = {
    "random_sparse": reservoirs.RandomSparse,
    "nvar": reservoirs.Nvar,
    "ridge": readouts.Ridge,
    "rls": readouts.Rls,
    "lms": readouts.Lms,
}


def sparse(
    radius: float, sparsity: float, leak: float, scaling: float, bias: bool, seed: int, n: int = 8
) -> Fields:
    return {
        "type": "random_sparse",
        "n_neurons": n,
        "spectral_radius": radius,
        "sparsity": sparsity,
        "leak_rate": leak,
        "input_scaling": scaling,
        "include_bias": bias,
        "seed": seed,
    }


def nvar(lags: int, order: int) -> Fields:
    return {"type": "nvar", "num_lags": lags, "polynomial_order": order}


def ridge(solver: str, bias: bool = True) -> Fields:
    return {"type": "ridge", "alpha": 1e-3, "include_bias": bias, "solver": solver, "tolerance": 1e-10}


def rls(forgetting: float, solver: str) -> Fields:
    return {"type": "rls", "lambda": forgetting, "delta": 0.5, "include_bias": True, "solver": solver}


def component(fields: Fields) -> Any:
    arguments = {
        "lambda_" if name == "lambda" else name: value for name, value in fields.items() if name != "type"
    }
    return COMPONENTS[fields["type"]](**arguments)


def build(settings: Fields) -> Any:
    model = ESN(settings["connection"])
    for reservoir in settings["reservoirs"]:
        model.add_reservoir(component(reservoir))
    model.set_readout(component(settings["readout"]))
    return model


def outputs_of(model: Any, inputs: int, online: bool) -> dict[str, Array]:
    """Each output starts from the saved model."""
    outputs = {
        "predict_online": copy.deepcopy(model).predict_online(sines(5, 2, inputs)),
        "predict": copy.deepcopy(model).predict(sines(15, 1, inputs)),
        "predict_generative": copy.deepcopy(model).predict_generative(sines(4, 1, inputs), 6),
    }
    if online:
        learner = copy.deepcopy(model)
        series = sines(3, 3, inputs)
        learner.partial_fit(series[:-1], series[1:])
        outputs["partial_fit"] = learner.predict(sines(15, 1, inputs))
    return outputs


def save(
    name: str, connection: str, layers: list[Fields], readout: Fields, fit: tuple[int, int, int] | None
) -> None:
    """`fit` is rows, washout and columns. Without it the model is saved before its first input."""
    settings = {"connection": connection, "reservoirs": layers, "readout": readout}
    model = build(settings)
    rows, washout, inputs = fit or (40, 0, 2)
    series = sines(rows, 0, inputs)
    if fit:
        model.fit(series[:-1], series[1:], washout)
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder) / name)
        data = (Path(folder) / name).read_bytes()
    if fit:
        outputs = outputs_of(model, inputs, online=readout["type"] != "ridge")
    else:
        model.fit(series[:-1], series[1:], washout)
        outputs = {"fit": np.asarray(model.predict(sines(15, 1, inputs)))}
    freeze(FIXTURES / "v1" / f"{name}.rclib", data, inputs, settings, outputs)


def main() -> None:
    if version("rclib") != "0.2.0":
        raise SystemExit("version 1 is written by rclib 0.2.0 alone")
    lms = {"type": "lms", "learning_rate": 0.05, "include_bias": True}
    save(
        "serial_ridge", "serial", [sparse(0.9, 0.5, 0.5, 1.0, True, 1), nvar(2, 2)], ridge("auto"), (60, 5, 1)
    )
    parallel = [sparse(0.8, 0.4, 0.7, 0.5, False, 2), nvar(2, 1)]
    save("parallel_rls", "parallel", parallel, rls(1.0, "rank_k_update"), (40, 0, 1))
    save("lms", "serial", [sparse(0.9, 0.5, 0.5, 1.0, True, 3)], lms, (40, 0, 1))
    deep = [sparse(0.9, 0.3, 0.8, 0.7, True, 4, n=13), sparse(0.7, 0.5, 1.0, 0.4, False, 5)]
    save("deep_rls_forgetting", "serial", deep, rls(0.98, "rank1_update"), (40, 3, 2))
    save("nvar_cubic", "serial", [nvar(2, 3)], ridge("dual_cholesky", bias=False), (30, 2, 2))
    save(
        "conjugate_gradient",
        "serial",
        [sparse(0.9, 0.2, 0.6, 1.0, True, 6, n=21)],
        ridge("conjugate_gradient"),
        (80, 5, 3),
    )
    save("untrained", "parallel", [sparse(0.0, 0.2, 0.5, 0.8, True, 7), nvar(3, 1)], ridge("cholesky"), None)


if __name__ == "__main__":
    main()
