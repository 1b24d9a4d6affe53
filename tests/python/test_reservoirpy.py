import modelkeep
import numpy as np
import pytest
from reservoirpy import ESN
from reservoirpy.mat_gen import uniform
from reservoirpy.nodes import NVAR, Reservoir, Ridge

STEPS = np.arange(160)[:, np.newaxis]
SERIES = np.sin(STEPS * [0.21, 0.13])
PAST, NEXT, LATER = SERIES[:100], SERIES[1:101], SERIES[100:]


@pytest.mark.parametrize(
    ("settings", "readout"),
    [
        ({}, {}),
        ({"lr": 0.3, "bias": uniform, "activation": "sigmoid"}, {"fit_bias": False}),
        ({"lr": np.linspace(0.1, 1, 30), "bias": 0.2, "activation": "relu", "sr": 0.5}, {}),
        ({"rc_connectivity": 1.0, "input_connectivity": 1.0, "activation": "identity", "sr": 0.5}, {}),
        ({"activation": "softplus", "sr": 0.5}, {}),
        ({"activation": "softmax"}, {}),
        ({"dtype": np.float32}, {}),
    ],
)
def test_goes_on_from_the_same_state_and_starts_afresh_alike(settings, readout, command, tmp_path):
    source = (Reservoir(30, seed=0, **settings) >> Ridge(1e-4, **readout)).fit(PAST, NEXT)
    modelkeep.save(modelkeep.from_reservoirpy(source, sample=PAST), tmp_path / "esn.safetensors")
    command("verify", tmp_path / "esn.safetensors")
    model = modelkeep.load(tmp_path / "esn.safetensors")
    np.testing.assert_allclose(modelkeep.Esn(model).predict_online(LATER), source.run(LATER), atol=1e-8)
    source.reset()
    np.testing.assert_allclose(model.predict(LATER), source.run(LATER), atol=1e-8)


def test_the_esn_class_imports_too():
    source = ESN(units=20, seed=0, ridge=1e-4).fit(PAST[:, :1], NEXT[:, :1])
    model = modelkeep.from_reservoirpy(source, sample=PAST[:, 0])
    source.reset()
    np.testing.assert_allclose(model.predict(LATER[:, :1]), source.run(LATER[:, :1]), atol=1e-8)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (NVAR(2, 1) >> Ridge(1e-4), "a model of NVAR, Ridge"),
        (Reservoir(10, activation=np.sin, seed=0) >> Ridge(1e-4), "Reservoir with activation=sin"),
        (ESN(units=10, seed=0, ridge=1e-4, feedback=True), "cannot import a model"),
    ],
)
def test_refuses_a_node_or_option_by_name(source, message):
    source.fit(PAST, NEXT)
    with pytest.raises(modelkeep.UnsupportedFormat, match=message):
        modelkeep.from_reservoirpy(source, sample=PAST)


def test_refuses_an_unfitted_model():
    with pytest.raises(modelkeep.InvalidInput, match="not fitted"):
        modelkeep.from_reservoirpy(Reservoir(10) >> Ridge(), sample=PAST)


@pytest.mark.parametrize(
    "sample",
    [
        [PAST[:30], PAST[30:]],
        np.stack([PAST, NEXT]),
        [PAST.tolist(), NEXT.tolist()],
        {"a": PAST[:, 0], "b": PAST[:, 1]},
    ],
)
def test_a_sample_may_be_several_series_or_a_table(sample):
    source = (Reservoir(20, seed=0) >> Ridge(1e-4)).fit([PAST[:30], PAST[30:]], [NEXT[:30], NEXT[30:]])
    model = modelkeep.from_reservoirpy(source, sample=sample)
    source.reset()
    np.testing.assert_allclose(model.predict(LATER), source.run(LATER), atol=1e-8)
    with pytest.raises(modelkeep.ShapeMismatch, match=r"sample: expected one row or more of 2 values"):
        modelkeep.from_reservoirpy(source, sample=[PAST, PAST[:, :1]])
