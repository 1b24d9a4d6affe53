"""Learning from rewards. The four fixtures hold the models of rclib's own tests, after the same trials."""

import modelkeep
import numpy as np
import pytest
from modelkeep import Esn, InvalidInput, RewardRule


def sines(rows, phase, columns=1):
    return np.sin(0.3 * np.arange(rows)[:, np.newaxis] + phase + np.arange(columns))


def eight_neurons(seed, leak_rate=0.5):
    return Esn.RandomSparse(8, sparsity=0.5, leak_rate=leak_rate, include_bias=True, seed=seed)


def online_readout():
    rule = RewardRule.hoerzer2014(0.05, noise_amplitude=0.1, noise_seed=11, learning_rate_decay_steps=20)
    return Esn(eight_neurons(7), Esn.RewardReadout(2, rule))


def reservoir_under_ridge():
    rule = RewardRule.miconi2017(
        0.5,
        noise_probability=0.2,
        noise_seed=12,
        max_update=0.01,
        baseline="window",
        baseline_window=2,
        baseline_decay=0.8,
    )
    reservoir = Esn.RewardReservoir(eight_neurons(8, 0.4), rule, range(6), np.array([7, 1, 2, 3, 5, 6]))
    return Esn(reservoir, Esn.Ridge(1e-3)).fit(sines(30, 0), sines(31, 0)[1:], washout=5)


def decorrelated():
    rule = RewardRule.burms2015(0.2, noise_amplitude=0.1, noise_seed=13)
    return Esn(Esn.Nvar(), Esn.RewardReadout(rule=rule, include_bias=False))


def no_readout():
    initial = Esn.RandomSparse(6, 1.1, 0.6, 0.5, include_bias=True, seed=9)
    return Esn(Esn.RewardReservoir(initial, RewardRule.legenstein2010(0.05, noise_seed=14)), Esn.NoReadout())


# The fixture, how to build its model, the input width, and the numbers of trials and of keys.
CASES = [
    ("v4/reward_readout", online_readout, 1, 4, 2),
    ("v4/reward_reservoir", reservoir_under_ridge, 1, 7, 3),
    ("v5/reward_decorrelated", decorrelated, 3, 4, 1),
    ("v4/no_readout", no_readout, 2, 3, 2),
]


def after_trials(esn, width, trials, keys, between=lambda esn: esn):
    for trial in range(trials):
        esn.act(sines(3, 0.2 * trial, width))
        esn = between(esn)
        esn.reinforce(0.1 * trial - 0.2, key=trial % keys)
    esn.act(sines(2, 3, width))
    return esn.model()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_seeds_alone_give_the_frozen_model(case, fixtures):
    name, build, *schedule = case
    frozen = modelkeep.load(fixtures / "rclib" / f"{name}.rclib")
    assert modelkeep.diff(after_trials(build(), *schedule), frozen, rtol=1e-8, atol=1e-10) == []


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
@pytest.mark.parametrize("form", ["safetensors", "rclib"])
def test_a_run_resumes_bit_for_bit_from_the_middle_of_a_trial(case, form):
    _, build, *schedule = case
    resumed = after_trials(
        build(), *schedule, lambda esn: Esn(modelkeep.loads(modelkeep.dumps(esn.model(), format=form)))
    )
    assert modelkeep.diff(resumed, after_trials(build(), *schedule)) == []


def test_presets_keep_the_settings_that_the_fixtures_change():
    assert RewardRule.hoerzer2014(1).noise_amplitude == 0.2
    assert RewardRule.burms2015(1).noise_amplitude == 0.05
    miconi = RewardRule.miconi2017(1)
    assert (miconi.noise_probability, miconi.max_update) == (0.003, 1e-4)
    assert (miconi.baseline, miconi.baseline_decay) == ("ema", 0.33)


def test_a_given_baseline_is_the_same_as_a_modulator():
    reinforced, modulated = online_readout(), online_readout()
    for esn in (reinforced, modulated):
        esn.act(sines(3, 0))
    reinforced.reinforce(np.array([[2.0]]), baseline=0.5)
    modulated.modulate(1)
    assert reinforced.model() == modulated.model()
    assert np.any(reinforced.act(sines(1, 0), explore=False) != 0)


def test_there_is_nothing_to_learn_without_exploring_or_after_clearing():
    esn = decorrelated()
    esn.act(sines(3, 0), explore=False)
    with pytest.raises(InvalidInput, match="nothing to learn from"):
        esn.reinforce(1)
    esn.act(sines(3, 0))
    esn.clear_eligibility()
    with pytest.raises(InvalidInput, match="nothing to learn from"):
        esn.modulate(1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: decorrelated().reinforce([1, 2]), "reward: expected one number"),
        (lambda: decorrelated().reinforce(1, key="left"), "key: expected a whole number"),
        (lambda: decorrelated().reinforce(1, key=2**31), "key: expected a whole number"),
        (lambda: decorrelated().modulate(None), "modulator: expected one number"),
        (lambda: Esn(Esn.Nvar(), Esn.RewardReadout(rule="miconi2017")), "rule: expected a RewardRule"),
        (lambda: Esn(Esn.Nvar(), Esn.RewardReadout(rule=RewardRule(post="low"))), "post: expected one of"),
        (lambda: Esn(Esn.RewardReservoir(plastic_presynaptic=[0.5])), "plastic_presynaptic: expected a list"),
    ],
)
def test_a_wrong_argument_is_named(call, message):
    with pytest.raises(InvalidInput, match=message):
        call()
