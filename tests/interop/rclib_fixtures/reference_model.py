"""rclib's reservoirs and readouts in NumPy, sharing no code with modelkeep. Models are nested dicts."""

import itertools
import math
from typing import Any

import numpy as np
from cases import Array, Fields
from reference_reward import explore, new_learning, reinforce


class Draws:
    """MT19937 with the two distributions of libstdc++."""

    def __init__(self, seed: int) -> None:
        self.generator = np.random.RandomState(seed)

    def word(self) -> int:
        return int.from_bytes(self.generator.bytes(4), "little")

    def reals(self, count: int) -> Array:
        return np.array([2 * (float(self.word() + (self.word() << 32)) / 2**64) - 1 for _ in range(count)])

    def index(self, n: int) -> int:
        while (product := self.word() * n) % 2**32 < 2**32 % n:
            pass
        return product >> 32


def radius_of(weights: Array, method: str, seed: int) -> float:
    if method == "dense":
        return float(np.abs(np.linalg.eigvals(weights)).max())
    vector = Draws(seed + 2).reals(len(weights))
    vector /= np.linalg.norm(vector)
    logs = []
    for _ in range(1000):
        vector = weights @ vector
        growth = np.linalg.norm(vector)
        vector /= growth
        logs.append(math.log(growth))
    return math.exp(sum(logs[500:]) / 500)


def draw_reservoir(settings: Fields) -> Fields:
    layer = {"spectral_radius_method": "power_iteration", "bias_scaling": 1.0, **settings}
    n, draws = layer["n_neurons"], Draws(layer["seed"])
    weights = np.zeros((n, n))
    for _ in range(int(n * n * layer["sparsity"])):
        value, column, row = draws.reals(1)[0], draws.index(n), draws.index(n)
        weights[row, column] += value
    weights *= layer["spectral_radius"] / radius_of(weights, layer["spectral_radius_method"], layer["seed"])
    bias = draws.reals(n) * layer["bias_scaling"] if layer["include_bias"] else np.zeros(n)
    layer.update(W_res=weights, bias=bias, state=np.zeros(n))
    if layer["type"] == "reward_modulated":
        salt = 0x5265736572766F69 ^ (layer["seed"] << 32)
        layer.update(potential=np.zeros(n), learning=new_learning(layer["rule"], salt, (n, n)))
    return layer


def advance_nvar(layer: Fields, row: Array) -> None:
    past = layer.get("past_inputs", np.zeros((layer["num_lags"], len(row))))
    layer["past_inputs"] = np.vstack([row, past[:-1]])
    degrees = range(1, layer["polynomial_order"] + 1)
    lagged = layer["past_inputs"].ravel()
    terms = (term for degree in degrees for term in itertools.combinations_with_replacement(lagged, degree))
    layer["state"] = np.array([math.prod(term) for term in terms])


def advance_sparse(layer: Fields, row: Array, exploring: bool) -> None:
    n, leak, before = layer["n_neurons"], layer["leak_rate"], layer["state"]
    if "W_in" not in layer:
        layer["W_in"] = Draws(layer["seed"] + 1).reals(len(row) * n).reshape(n, -1).T * layer["input_scaling"]
    drive = row @ layer["W_in"] + layer["bias"] + before @ layer["W_res"]
    if layer["type"] == "random_sparse":
        layer["state"] = (1 - leak) * before + leak * np.tanh(drive)
        return
    potential = (1 - leak) * layer["potential"] + leak * drive
    layer["potential"] = explore(layer, before, potential) if exploring else potential
    layer["state"] = np.tanh(layer["potential"])


def features(model: Fields, row: Array, exploring: bool = False) -> Array:
    """Advances one step. The result ends in a 1 if the readout has a bias."""
    serial = model["connection"] == "serial"
    states: list[Array] = []
    for layer in model["reservoirs"]:
        arriving = states.pop() if serial and states else row
        if layer["type"] == "nvar":
            advance_nvar(layer, arriving)
        else:
            advance_sparse(layer, arriving, exploring)
        states.append(layer["state"])
    return np.concatenate([*states, np.ones(int(model.get("readout", {}).get("include_bias", 0)))])


def reset(model: Fields) -> None:
    for part in parts(model):
        for name in part.keys() & {"state", "potential", "past_inputs"}:
            part[name] = np.zeros_like(part[name])
        if "learning" in part:
            part["learning"]["post_average_initialized"] = False


def parts(model: Fields) -> list[Any]:
    return [*model["reservoirs"], *([model["readout"]] if "readout" in model else [])]


def act(model: Fields, rows: Array, exploring: bool = False) -> Array:
    """The outputs from the current state on; the features if there is no readout."""
    outputs = []
    readout = model.get("readout")
    for row in rows:
        z = features(model, row, exploring)
        if readout is None:
            outputs.append(z)
            continue
        if "rule" in readout and "learning" not in readout:
            readout["W_out"] = np.zeros((len(z), readout["n_outputs"]))
            readout["learning"] = new_learning(readout["rule"], 0x526561646F757400, readout["W_out"].shape)
        output = z @ readout["W_out"]
        outputs.append(explore(readout, z, output) if exploring and "rule" in readout else output)
    return np.array(outputs)


def reward(model: Fields, value: float, key: int) -> None:
    for part in parts(model):
        if "learning" in part:
            reinforce(part, value, key)


def update_rls(readout: Fields, z: Array, y: Array) -> None:
    def mirrored() -> Array:
        return np.asarray(np.triu(readout["P"]) + np.triu(readout["P"], 1).T)

    forgetting = readout["lambda"]
    if readout["solver"] == "rank_k_update" and len(z) > 1 and forgetting == 1:
        v = mirrored() @ z.T
        readout["P"] -= v @ np.linalg.solve(np.eye(len(z)) + z @ v, v.T)
        readout["W_out"] += mirrored() @ z.T @ (y - z @ readout["W_out"])
        return
    for row, target in zip(z, y, strict=True):
        p = mirrored() @ row
        q = row @ p
        readout["W_out"] += np.outer(p / (forgetting + q), target - row @ readout["W_out"])
        if readout.get("forgetting_method") == "directional" and forgetting < 1:
            updated = readout["P"] + (1 - forgetting - q) / (forgetting + q) * np.outer(p, p) / q
        else:
            updated = (readout["P"] - np.outer(p, p) / (forgetting + q)) / forgetting
        readout["P"] = np.triu(updated) + np.tril(readout["P"], -1)


def update(readout: Fields, z: Array, y: Array) -> None:
    if readout["type"] == "rls":
        update_rls(readout, z, y)
    else:
        readout["W_out"] += readout["learning_rate"] / len(z) * z.T @ (y - z @ readout["W_out"])


def fit(model: Fields, x: Array, y: Array, washout: int) -> None:
    reset(model)
    z, y, readout = np.array([features(model, row) for row in x])[washout:], y[washout:], model["readout"]
    if readout["type"] == "ridge":
        readout["W_out"] = np.linalg.solve(z.T @ z + readout["alpha"] * np.eye(z.shape[1]), z.T @ y)
        readout["effective_solver"] = "cholesky"
        return
    readout["W_out"] = np.zeros((z.shape[1], y.shape[1]))
    if readout["type"] == "rls":
        readout["P"] = np.eye(z.shape[1]) / readout["delta"]
        update(readout, z, y)
    else:
        for row, target in zip(z, y, strict=True):
            update(readout, row[None], target[None])
