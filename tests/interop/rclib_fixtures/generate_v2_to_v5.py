"""Build the fixtures of versions 2 to 5 with the NumPy reference, once it gives rclib's known answers."""

import copy
import math

import numpy as np
import reference_model as reference
from cases import FIXTURES, Array, Fields, freeze, sines
from generate_v1 import nvar, ridge, rls, sparse
from reference_reward import DEFAULT_RULE
from reference_writer import encode


def build(layers: list[Fields], readout: Fields | None, connection: str = "serial") -> Fields:
    drawn = [dict(layer) if layer["type"] == "nvar" else reference.draw_reservoir(layer) for layer in layers]
    return {"connection": connection, "reservoirs": drawn, **({"readout": dict(readout)} if readout else {})}


def fitted(model: Fields, rows: int, washout: int) -> Fields:
    series = sines(rows + 1, 0)
    reference.fit(model, series[:-1], series[1:], washout)
    return model


def outputs_of(model: Fields, inputs: int) -> dict[str, Array]:
    fresh = copy.deepcopy(model)
    reference.reset(fresh)
    if "readout" not in model:
        return {"transform": reference.act(fresh, sines(15, 1, inputs))}
    outputs = {
        "predict_online": reference.act(copy.deepcopy(model), sines(5, 2, inputs)),
        "predict": reference.act(fresh, sines(15, 1, inputs)),
    }
    if model["readout"]["type"] in ("rls", "lms"):
        learner, series = copy.deepcopy(model), sines(3, 3)
        reference.update(
            learner["readout"], np.array([reference.features(learner, x) for x in series[:-1]]), series[1:]
        )
        reference.reset(learner)
        outputs["partial_fit"] = reference.act(learner, sines(15, 1))
    return outputs


def require(name: str, found: float, known: float) -> None:
    if not math.isclose(found, known, rel_tol=1e-9):
        raise SystemExit(f"{name}: the reference gives {found!r}, rclib {known!r}")


def save(name: str, version: int, model: Fields, inputs: int) -> None:
    hidden = {"plastic_presynaptic", "plastic_postsynaptic", "learning"}
    settings = copy.deepcopy(model)
    for part in reference.parts(settings):
        for field in hidden & part.keys():
            del part[field]
    path = FIXTURES / f"v{version}" / f"{name}.rclib"
    freeze(path, encode(model, version), inputs, settings, outputs_of(model, inputs))


def supervised(
    name: str, versions: list[int], model: Fields, first_online: float, last_predicted: float
) -> None:
    outputs = outputs_of(model, 1)
    require(name, outputs["predict_online"][0, 0], first_online)
    require(name, outputs["predict"][-1, -1], last_predicted)
    for version in versions:
        save(name, version, model, 1)


def rewarded(
    name: str, version: int, model: Fields, schedule: tuple[int, ...], known: tuple[float, float]
) -> None:
    """Saves in the middle of a trial, so that the eligibility is in use."""
    inputs, trials, keys, last_key = schedule
    for trial in range(trials):
        reference.act(model, sines(3, 0.2 * trial, inputs), exploring=True)
        reference.reward(model, 0.1 * trial - 0.2, trial % keys)
    reference.act(model, sines(2, 3, inputs), exploring=True)
    later = copy.deepcopy(model)
    require(name, reference.act(later, sines(4, 0.5, inputs), exploring=True)[0, 0], known[0])
    reference.reward(later, -0.35, last_key)
    require(name, reference.act(later, sines(5, 1.5, inputs))[-1, -1], known[1])
    save(name, version, model, inputs)


def usual(seed: int, **changes: object) -> Fields:
    return {**sparse(0.9, 0.5, 0.5, 1.0, True, seed), **changes}


def rule(rate: float, seed: int, **changes: object) -> Fields:
    return {**DEFAULT_RULE, "learning_rate": rate, "noise_seed": seed, **changes}


def supervised_fixtures() -> None:
    model = fitted(build([usual(1), nvar(2, 2)], ridge("auto")), 60, 5)
    supervised("serial_ridge", [5], model, 0.43785918061670731, -0.7036984282153802)
    readout = {**rls(1.0, "rank_k_update"), "forgetting_method": "exponential"}
    model = fitted(build([sparse(0.8, 0.4, 0.7, 0.5, False, 2), nvar(2, 1)], readout, "parallel"), 40, 0)
    supervised("parallel_rls", [2, 4, 5], model, 1.1052459980977039, -0.70745924673072458)
    model = fitted(build([usual(3)], {"type": "lms", "learning_rate": 0.05, "include_bias": True}), 40, 0)
    supervised("lms", [3], model, -0.098677693302678407, -0.59478282242384961)
    model = fitted(build([usual(5, spectral_radius_method="dense")], ridge("auto")), 60, 5)
    supervised("dense_radius", [2], model, 0.67025554946991517, -0.70522835396295114)
    model = fitted(build([usual(6, bias_scaling=0.25)], ridge("auto")), 60, 5)
    supervised("bias_scaling", [3], model, 0.85993864067055725, -0.70937453556914454)
    model = fitted(
        build([nvar(2, 1)], {**rls(0.95, "rank1_update"), "forgetting_method": "directional"}), 40, 0
    )
    supervised("directional_rls", [5], model, 1.6837500833914281, -0.74338414093502658)


def reward_fixtures() -> None:
    kind = "reward_modulated"
    learner = rule(0.05, 11, modulator="heaviside", learning_rate_decay_steps=20.0)
    model = build([usual(7)], {"type": kind, "n_outputs": 2, "include_bias": True, "rule": learner})
    rewarded("reward_readout", 4, model, (1, 4, 2, 1), (-0.059063469627226764, -0.0052380404022376861))

    learner = rule(
        0.5, 12, noise_amplitude=0.5, noise_probability=0.2, post_decay=0.05, eligibility_power=3.0
    )
    learner.update(update="trial", baseline="window", baseline_window=2, max_update=0.01)
    layer = usual(8, type=kind, leak_rate=0.4, rule=learner)
    layer.update(plastic_presynaptic=[0, 1, 2, 3, 4, 5], plastic_postsynaptic=[1, 2, 3, 5, 6, 7])
    model = fitted(build([layer], ridge("auto")), 30, 5)
    rewarded("reward_reservoir", 4, model, (1, 7, 3, 2), (0.02027730509674619, 0.082282706916849691))

    learner = rule(0.2, 13, noise_distribution="gaussian", post="noise", update="trial", baseline="window")
    learner.update(decorrelation=1.0)
    model = build([nvar(1, 1)], {"type": kind, "n_outputs": 1, "include_bias": False, "rule": learner})
    rewarded("reward_decorrelated", 5, model, (3, 4, 1, 0), (-0.13486343081792818, -0.0039160400213449267))

    layer = {**sparse(1.1, 0.6, 0.5, 1.0, True, 9, n=6), "type": kind, "rule": rule(0.05, 14, post_decay=0.8)}
    rewarded(
        "no_readout", 4, build([layer], None), (2, 3, 2, 0), (-0.91931013139059392, -0.74246705153890136)
    )


if __name__ == "__main__":
    supervised_fixtures()
    reward_fixtures()
