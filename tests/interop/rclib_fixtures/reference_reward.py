"""rclib's reward-modulated Hebbian rule in NumPy, so that fixtures hold a real learner's state."""

import math

import numpy as np
from cases import Array, Fields

DEFAULT_RULE = {
    "noise_distribution": "uniform",
    "noise_amplitude": 0.1,
    "noise_probability": 1.0,
    "post": "high_pass",
    "post_decay": 0.0,
    "eligibility_power": 1.0,
    "update": "online",
    "trace_decay": 0.0,
    "modulator": "difference",
    "baseline": "ema",
    "baseline_decay": 0.8,
    "baseline_window": 50,
}


def split_mix(learning: Fields) -> int:
    learning["noise_state"] = (learning["noise_state"] + 0x9E3779B97F4A7C15) % 2**64
    word: int = learning["noise_state"]
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
    return word ^ word >> 31


def clear_eligibility(learning: Fields, rule: Fields, shape: tuple[int, ...]) -> None:
    side = shape[0] if "decorrelation" in rule else 0
    learning.update(eligibility=np.zeros(shape), covariance=np.zeros((side, side)))
    learning.update(eligibility_bound=0.0, covariance_bound=0.0, has_eligibility=False)


def new_learning(rule: Fields, salt: int, shape: tuple[int, ...]) -> Fields:
    learning = {"noise_state": rule["noise_seed"], "update_count": 0, "baselines": {}}
    learning["noise_state"] = split_mix(learning) ^ salt
    learning.update(post_average=np.zeros(shape[1]), post_average_initialized=False)
    clear_eligibility(learning, rule, shape)
    return learning


def draw_noise(learning: Fields, rule: Fields) -> float:
    def unit() -> float:
        return (split_mix(learning) >> 11) / 2**53

    gate = unit() < rule["noise_probability"]
    if rule["noise_distribution"] == "uniform":
        noise = 2 * unit() - 1
    else:
        noise = math.sqrt(-2 * math.log(1 - unit())) * math.cos(2 * math.pi * unit())
    return float(rule["noise_amplitude"] * noise) if gate else 0.0


def explore(part: Fields, pre: Array, clean: Array) -> Array:
    """Adds noise to `clean` and records the eligibility of the result."""
    rule, learning = part["rule"], part["learning"]
    noise = np.array([draw_noise(learning, rule) for _ in clean])
    noisy: Array = clean + noise
    post = noise if rule["post"] == "noise" else noisy
    if rule["post"] == "high_pass":
        average = learning["post_average"] if learning["post_average_initialized"] else noisy
        post = noisy - average
        learning["post_average"] = rule["post_decay"] * average + (1 - rule["post_decay"]) * noisy
        learning["post_average_initialized"] = True
    left, right = (np.sign(side) * np.abs(side) ** rule["eligibility_power"] for side in (pre, post))
    kept = rule["trace_decay"] if rule["update"] == "online" else 1.0
    learning["eligibility"] = kept * learning["eligibility"] + np.outer(left, right)
    learning["eligibility_bound"] = float(
        kept * learning["eligibility_bound"] + abs(left).max() * abs(right).max()
    )
    if "decorrelation" in rule:
        learning["covariance"] += np.outer(pre, pre)
        learning["covariance_bound"] += float(abs(pre).max() ** 2)
    learning["has_eligibility"] = True
    return noisy


def reinforce(part: Fields, reward: float, key: int) -> None:
    rule, learning = part["rule"], part["learning"]
    history = learning["baselines"].get(key, [])
    baseline = sum(past / len(history) for past in history) if history else reward
    if rule["baseline"] == "ema":
        learning["baselines"][key] = [
            rule["baseline_decay"] * baseline + (1 - rule["baseline_decay"]) * reward
        ]
    else:
        learning["baselines"][key] = [*history, reward][-rule["baseline_window"] :]
    modulation = float(reward > baseline) if rule["modulator"] == "heaviside" else reward - baseline
    rate = rule["learning_rate"] / (
        1 + learning["update_count"] / rule.get("learning_rate_decay_steps", math.inf)
    )
    direction = learning["eligibility"]
    if "decorrelation" in rule:
        direction = np.linalg.solve(
            learning["covariance"] + rule["decorrelation"] * np.eye(len(direction)), direction
        )
    limit = rule.get("max_update", math.inf)
    change = np.clip(rate * modulation * direction, -limit, limit)
    if "W_res" in part:
        neurons = np.arange(part["n_neurons"])
        pre, post = (
            np.isin(neurons, part.get(f"plastic_{side}synaptic", neurons)) for side in ("pre", "post")
        )
        part["W_res"] += change * np.outer(pre, post) * (part["W_res"] != 0)
    else:
        part["W_out"] += change
    learning["update_count"] += 1
    learning["has_eligibility"] = False
    if rule["update"] == "trial":
        clear_eligibility(learning, rule, direction.shape)
