import copy
import pickle

import modelkeep
import numpy as np
import pandas as pd
import polars as pl
import pytest
from modelkeep import Esn

WAVE = np.sin(np.arange(600) / 7)[:, np.newaxis]
INPUTS, TARGETS = WAVE[:-1], WAVE[1:]


@pytest.fixture
def trained():
    return Esn(Esn.RandomSparse(60, leak_rate=0.5), Esn.Ridge(1e-8)).fit(INPUTS, TARGETS, washout=50)


def test_a_trained_network_forecasts(trained):
    np.testing.assert_allclose(trained.predict(INPUTS)[100:], TARGETS[100:], atol=1e-3)
    assert np.array_equal(trained.model().predict(INPUTS), trained.predict(pd.DataFrame(INPUTS)))
    assert repr(trained) == "<modelkeep.Esn reservoirs=[random_sparse] readout=ridge inputs=1 outputs=1>"


def test_features_continue_from_the_state(trained):
    trained.predict(INPUTS[:10])
    assert np.array_equal(
        trained.transform_online(INPUTS[10:20]), trained.model().transform(INPUTS[:20])[10:]
    )


def test_generated_steps_join_up(trained):
    trained.reset()
    parts = [trained.predict_generative(WAVE[:300], 4), trained.predict_generative(None, 6)]
    np.testing.assert_allclose(np.vstack(parts), WAVE[300:310], atol=1e-2)


@pytest.mark.parametrize(
    "clone",
    [
        copy.copy,
        lambda esn: pickle.loads(pickle.dumps(esn)),
        lambda esn: Esn(modelkeep.loads(modelkeep.dumps(esn.model(), format="rclib"))),
    ],
)
def test_a_clone_continues_from_the_same_state_on_its_own(trained, clone):
    whole = trained.predict(INPUTS[:20])
    trained.predict(INPUTS[:10])
    other = clone(trained)
    np.testing.assert_allclose(other.predict_online(INPUTS[10:20]), whole[10:], atol=1e-9)
    np.testing.assert_allclose([trained.step(row) for row in INPUTS[10:20]], whole[10:], atol=1e-9)


@pytest.mark.parametrize("readout", [Esn.Rls(delta=0.01), Esn.Lms(0.2)])
def test_a_control_loop_learns_from_zero(readout):
    esn = Esn(Esn.Nvar(num_lags=3), readout)
    esn.prepare(1, 1)
    errors = []
    for row, target in zip(INPUTS, TARGETS, strict=True):
        errors.append(abs(esn.step(row) - target).item())
        esn.learn(target)
    assert max(errors[-20:]) < max(errors[:20]) / 2


def test_sequences_fit_like_one_series_and_rls_takes_over(trained):
    other = Esn([Esn.RandomSparse(60, leak_rate=0.5)], Esn.Ridge(1e-8))
    other.fit_sequences([({"wave": INPUTS[:, 0]}, TARGETS)], washout=50)
    assert other.model() == trained.model()
    other.set_readout(Esn.Rls(delta=1e-3))
    other.partial_fit(INPUTS, -TARGETS)
    np.testing.assert_allclose(other.predict(INPUTS)[100:], -TARGETS[100:], atol=0.1)


def test_every_setting_reaches_the_model():
    sparse = Esn.RandomSparse(7, 0.8, 0.6, 0.4, 0.3, True, 9, "dense", 0.2)
    nvar = Esn.Nvar(3, 2)
    readouts = [
        Esn.Ridge(0.5, False, "conjugate_gradient_implicit", 0.25),
        Esn.Rls(0.75, 0.5, False, "rank1_update", "directional"),
        Esn.Rls(solver="rank_k_update"),
        Esn.Lms(0.125, False),
    ]
    for readout in readouts:
        model = Esn([sparse, nvar], readout, "parallel").model()
        assert model["connection"] == "parallel"
        for settings, stored in zip(
            [sparse, nvar, readout], [*model["reservoirs"], model["readout"]], strict=True
        ):
            assert {name: stored[name.rstrip("_")] for name in vars(settings)} == vars(settings)


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ([Esn.RandomSparse(-1)], "n_neurons"),
        ([Esn.RandomSparse(leak_rate=7)], "leak_rate"),
        ([Esn.Nvar(), Esn.Ridge(solver="magic")], "solver: expected one of auto, cholesky"),
        ([Esn.Nvar(), Esn.Nvar()], "readout"),
        ([Esn.Ridge()], "reservoirs"),
        ([Esn.Nvar(), Esn.Ridge(), "braided"], "connection"),
    ],
)
def test_a_wrong_setting_is_named(arguments, name):
    with pytest.raises(modelkeep.InvalidInput, match=name):
        Esn(*arguments)


def test_only_an_esn_model_makes_an_esn():
    with pytest.raises(modelkeep.StructureMismatch, match="kmeans"):
        Esn(modelkeep.Model("kmeans", {"centers": np.eye(2)}))


TIDES = pd.DataFrame({"a": 100 + 50 * np.sin(np.arange(300) / 5), "b": np.cos(np.arange(300) / 5)})


@pytest.fixture(scope="module")
def named():
    return modelkeep.fit_esn(TIDES, n_neurons=20).model


@pytest.mark.parametrize("table", [pd.DataFrame, pl.from_pandas, lambda frame: frame.to_dict("list")])
def test_labelled_targets_are_matched_by_name(named, table):
    def answers(targets):
        online = Esn(named)
        online.set_readout(Esn.Rls(delta=1e6))
        online.partial_fit(TIDES[:-1], targets)
        networks = [
            online,
            Esn(named).fit(TIDES[:-1], targets, washout=20),
            Esn(named).fit_sequences([(TIDES[:-1], targets)], washout=20),
        ]
        return [named.score(TIDES[:-1], targets), *(esn.predict(TIDES).tolist() for esn in networks)]

    expected = answers(TIDES[1:].to_numpy())
    assert answers(table(TIDES[1:][["b", "a"]])) == expected
    assert answers(table(TIDES[1:].set_axis(["p", "q"], axis=1))) == expected
    with pytest.raises(modelkeep.InvalidInput, match="'b' is in the place of the target 'a'"):
        answers(table(TIDES[1:].set_axis(["b", "q"], axis=1)))


def test_a_wider_table_of_targets_is_picked_from_by_score_and_fitted_whole(named):
    wider = TIDES.assign(c=1.0)[["c", "b", "a"]][1:]
    assert named.score(TIDES[:-1], wider) == named.score(TIDES[:-1], TIDES[1:].to_numpy())
    assert Esn(named).fit(TIDES[:-1], wider).output_width == 3


@pytest.mark.parametrize("labelled", [pd.Series, dict])
def test_the_labelled_rows_of_one_step_are_matched_by_name(named, labelled):
    def answers(row, target):
        esn = Esn(named)
        esn.set_readout(Esn.Rls())
        first = esn.step(row)
        esn.learn(target)
        return [first.tolist(), esn.step(row).tolist()]

    assert answers(labelled({"b": 0.5, "a": 90}), labelled({"b": 1, "a": 70})) == answers([90, 0.5], [70, 1])
