"""Long work lets other threads run, and Ctrl-C ends it."""

import signal
import threading
import time

import modelkeep
import numpy as np
import pytest


@pytest.fixture(scope="module")
def endless():
    """A call that would take minutes."""
    rows = np.random.default_rng(0).random((400_000, 32), dtype=np.float32)
    points = rows[:2000].astype(np.float64)
    fields = {"points": points, "values": points[:, 0], "neighbors": 3, "metric": "minkowski", "power": 2.5}
    model = modelkeep.Model("knn_regressor", fields)
    return lambda: model.predict(rows, threads=1)


def test_ctrl_c_from_another_thread_interrupts_work(endless):
    # The timer's thread can only send the signal if the call has released the GIL.
    timer = threading.Timer(0.2, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    started = time.process_time()
    try:
        with pytest.raises(KeyboardInterrupt) as raised:  # noqa: PT012 (the signal may come at once)
            timer.start()
            endless()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    assert raised.value.__context__ is None
    assert time.process_time() - started < 30


@pytest.fixture
def soon():
    """Runs a function as a signal handler once the process has worked for `after` seconds."""

    def schedule(handler, after=0.05):
        signal.signal(signal.SIGVTALRM, lambda *_: handler())
        signal.setitimer(signal.ITIMER_VIRTUAL, after)

    yield schedule
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, signal.SIG_DFL)


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_ctrl_c_does_not_wait_for_a_block_of_costly_rows(soon, in_pipeline):
    points = np.random.default_rng(0).random((100_000, 32))
    fields = {"points": points, "values": points[:, 0], "neighbors": 3, "metric": "minkowski", "power": 2.5}
    step = {"kind": "knn_regressor", "fields": fields}
    model = modelkeep.Model("pipeline", {"steps": [step]}) if in_pipeline else modelkeep.Model(**step)

    def work_of(call):
        started = time.process_time()
        call()
        return time.process_time() - started

    def interrupted():
        soon(lambda: signal.default_int_handler(signal.SIGINT, None))
        with pytest.raises(KeyboardInterrupt):
            model.predict(points, threads=2)

    model.predict(points[:1])
    per_row = work_of(lambda: model.predict(points[:4])) / 4
    assert work_of(interrupted) < 0.3 + 20 * per_row


def test_a_signal_handler_may_save_and_exit(endless, soon, tmp_path):
    def save_and_exit():
        modelkeep.save({"step": 7}, tmp_path / "last.safetensors")
        raise SystemExit(3)

    soon(save_and_exit)
    with pytest.raises(SystemExit, match="3"):
        endless()
    assert modelkeep.load(tmp_path / "last.safetensors")["step"] == 7


def test_an_esn_takes_one_call_at_a_time_and_an_interrupted_one_changes_nothing(soon):
    series = np.sin(np.arange(2_000_000) / 9)
    esn = modelkeep.Esn(modelkeep.Esn.RandomSparse(500)).fit(series[:200], series[1:201])
    before = esn.model()
    soon(esn.reset)
    with pytest.raises(RuntimeError, match="one at a time"):
        esn.fit(series[:-1], series[1:])
    assert esn.model() == before


def long_sample(layer, channels, kernel=None, **settings):
    network = modelkeep.Sequential([400_000, channels]).add(layer, stride=1, **settings)
    if kernel:
        network.set_weights(0, {"kernel": np.ones(kernel, np.float32), "bias": np.ones(channels, np.float32)})
    model, sample = network.model(), np.ones((1, 400_000, channels), np.float32)
    return lambda: model.predict(sample, threads=1)


def wide_fit():
    rows = np.random.default_rng(0).random((3000, 3000), dtype=np.float32)
    return lambda: modelkeep.fit_linear(rows, rows[:, 0], fit_intercept=False)


@pytest.mark.parametrize(
    "prepare",
    [
        lambda: long_sample("MaxPooling1D", 1, pool_size=40_000),
        lambda: long_sample("AveragePooling1D", 1, pool_size=40_000),
        lambda: long_sample("DepthwiseConv1D", 1, (40_000, 1, 1), activation="Linear"),
        lambda: long_sample("Conv1DTranspose", 1, (10_000, 1, 1), activation="Linear"),
        wide_fit,
    ],
    ids=["maximum", "average", "depthwise", "transposed", "least_squares"],
)
def test_ctrl_c_does_not_wait_for_one_long_step(soon, prepare):
    call = prepare()
    soon(lambda: signal.default_int_handler(signal.SIGINT, None), after=0.4)
    started = time.process_time()
    with pytest.raises(KeyboardInterrupt):
        call()
    assert time.process_time() - started < 3
