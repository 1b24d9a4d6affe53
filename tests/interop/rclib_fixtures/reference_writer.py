"""Lays out the models of reference_model.py as rclib files, sharing no code with modelkeep's writer."""

import struct

import numpy as np
from cases import Array, Fields

RIDGE_SOLVERS = ["auto", "cholesky", "dual_cholesky", "conjugate_gradient", "conjugate_gradient_implicit"]


def pack(layout: str, *values: float) -> bytes:
    return struct.pack("<" + layout, *values)


def named(fields: Fields, layout: str, names: str) -> bytes:
    return pack(layout, *(fields[name] for name in names.split()))


def tag(text: str) -> bytes:
    return pack("I", len(text)) + text.encode()


def dense(values: Array) -> bytes:
    matrix = np.atleast_2d(values)
    return pack("qq", *matrix.shape) + matrix.astype("<f8").tobytes(order="F")


def sparse(matrix: Array) -> bytes:
    columns, rows = np.nonzero(matrix.T)
    outer = np.searchsorted(columns, np.arange(len(matrix) + 1))
    arrays = (outer.astype("<i4"), rows.astype("<i4"), matrix[rows, columns].astype("<f8"))
    return pack("qqq", *matrix.shape, len(rows)) + b"".join(array.tobytes() for array in arrays)


def learning(part: Fields) -> bytes:
    rule, state = part["rule"], part["learning"]
    data = pack("dB", rule["learning_rate"], ["uniform", "gaussian"].index(rule["noise_distribution"]))
    data += named(rule, "ddI", "noise_amplitude noise_probability noise_seed")
    data += pack("B", ["noise", "high_pass", "potential"].index(rule["post"]))
    data += named(rule, "dd", "post_decay eligibility_power")
    data += pack("Bd", ["online", "trial"].index(rule["update"]), rule["trace_decay"])
    data += pack("B", ["difference", "heaviside"].index(rule["modulator"]))
    data += pack("B", ["ema", "window", "none"].index(rule["baseline"]))
    data += named(rule, "di", "baseline_decay baseline_window")
    for name in ("learning_rate_decay_steps", "max_update", "decorrelation"):
        data += pack("?d", True, rule[name]) if name in rule else b"\0"
    data += named(state, "QQ", "noise_state update_count")
    data += b"\1" + dense(state["eligibility"]) + dense(state["covariance"])
    data += named(state, "dd?", "eligibility_bound covariance_bound post_average_initialized")
    data += dense(state["post_average"]) + pack("?I", state["has_eligibility"], len(state["baselines"]))
    for key, history in sorted(state["baselines"].items()):
        data += pack(f"iI{len(history)}d", key, len(history), *history)
    return data


def reservoir(layer: Fields, version: int) -> bytes:
    if layer["type"] == "nvar":
        data = tag("NvarReservoir") + named(layer, "ii", "num_lags polynomial_order")
        past = layer["past_inputs"]
        return data + pack("?i", True, past.shape[1]) + dense(layer["state"]) + dense(past)
    rewarded = layer["type"] == "reward_modulated"
    data = tag("RewardModulatedReservoir" if rewarded else "RandomSparseReservoir")
    data += named(
        layer, "idddd?I", "n_neurons spectral_radius sparsity leak_rate input_scaling include_bias seed"
    )
    data += pack("B", ["power_iteration", "dense"].index(layer["spectral_radius_method"]))
    if version >= 3:
        data += pack("d", layer["bias_scaling"])
    for name in ("plastic_presynaptic", "plastic_postsynaptic") if rewarded else ():
        data += (
            pack(f"?I{len(layer[name])}i", True, len(layer[name]), *layer[name]) if name in layer else b"\0"
        )
    data += sparse(layer["W_res"]) + dense(layer["bias"]) + dense(layer["state"])
    if rewarded:
        data += dense(layer["potential"])
    return data + b"\1" + dense(layer["W_in"]) + (learning(layer) if rewarded else b"")


def readout(part: Fields, version: int) -> bytes:
    weights = dense(part["W_out"])
    if part["type"] == "ridge":
        data = tag("RidgeReadout") + named(part, "d?", "alpha include_bias")
        solver, effective = (RIDGE_SOLVERS.index(part[name]) for name in ("solver", "effective_solver"))
        return data + pack("BdB?", solver, part["tolerance"], effective, True) + weights
    if part["type"] == "rls":
        data = tag("RlsReadout") + named(part, "dd?", "lambda delta include_bias")
        data += pack("B", ["rank1_update", "rank_k_update"].index(part["solver"]))
        if version >= 5:
            data += pack("B", ["exponential", "directional"].index(part["forgetting_method"]))
        return data + b"\1" + weights + dense(part["P"])
    if part["type"] == "lms":
        return tag("LmsReadout") + named(part, "d?", "learning_rate include_bias") + b"\1" + weights
    return (
        tag("RewardModulatedReadout") + named(part, "i?", "n_outputs include_bias") + learning(part) + weights
    )


def encode(model: Fields, version: int) -> bytes:
    """A trained model in a version from 2 on."""
    data = b"RCLIBMDL" + pack("IBI", version, model["connection"] == "parallel", len(model["reservoirs"]))
    data += b"".join(reservoir(layer, version) for layer in model["reservoirs"])
    if version >= 4:
        data += pack("?", "readout" in model)
    return data + (readout(model["readout"], version) if "readout" in model else b"")
