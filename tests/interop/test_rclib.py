"""Live round trips with the real rclib."""

import io
import json
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rclib import ESN, SerializationError, readouts, reservoirs

ONLINE = {
    "rls": readouts.Rls(1.0, 0.5, include_bias=True),
    "rls_forgetting": readouts.Rls(0.99, 0.5, include_bias=False),
    "rls_rank_k": readouts.Rls(1.0, 0.5, include_bias=True, solver="rank_k_update"),
    "lms": readouts.Lms(0.01, include_bias=True),
}
SOLVERS = ["auto", "cholesky", "dual_cholesky", "conjugate_gradient", "conjugate_gradient_implicit"]
# The large alpha lets rclib's conjugate gradients converge before their silent limit of iterations.
RIDGE = {name: readouts.Ridge(10.0, include_bias=True, solver=name, tolerance=1e-13) for name in SOLVERS}

SERIES = np.sin(np.arange(701)[:, None] * [0.21, 0.37]) + np.random.default_rng(0).normal(0, 0.05, (701, 2))
X, Y = SERIES[:-1], SERIES[1:]


def network(readout, connection="parallel", neurons=60):
    model = ESN(connection)
    model.add_reservoir(reservoirs.Nvar(2, 2))
    model.add_reservoir(reservoirs.RandomSparse(neurons, 0.9, 0.2, 0.6, 0.5, include_bias=True, seed=3))
    model.set_readout(readout)
    return model


def agree(found, expected):
    assert_allclose(found, expected, rtol=1e-9, atol=1e-9)


@pytest.fixture
def table(tmp_path):
    def write(*matrices):
        values = np.hstack(matrices)
        header = ",".join(f"c{i}" for i in range(values.shape[1]))
        np.savetxt(tmp_path / "table.csv", values, "%.17g", ",", header=header, comments="")
        return tmp_path / "table.csv"

    return write


@pytest.fixture
def driver(build):
    return lambda *arguments: subprocess.run(
        [build / "interop_rclib_driver", *map(str, arguments)], check=True
    )


@pytest.fixture
def predict(command):
    def run(*arguments):
        return np.loadtxt(
            io.StringIO(command("predict", *arguments).stdout), delimiter=",", skiprows=1, ndmin=2
        )

    return run


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.rclib"


@pytest.mark.parametrize("connection", ["serial", "parallel"])
@pytest.mark.parametrize("neurons", [60, 600])
def test_a_model_trained_in_rclib_runs_the_same_here(connection, neurons, path, table, predict):
    model = network(RIDGE["auto"], connection, neurons)
    model.fit(X, Y, 20)
    model.save(path)
    agree(predict(path, table(X), "--keep-state"), model.predict_online(X))
    agree(predict(path, table(X)), model.predict(X))
    model.reset_reservoirs()
    agree(predict(path, table(X), "--steps", 10), model.predict_generative(X, 10))


@pytest.mark.parametrize(
    "name", ["v1/serial_ridge", "v1/lms", "v2/parallel_rls", "v3/lms", "v4/parallel_rls", "v5/serial_ridge"]
)
def test_rclib_opens_any_version_converted_for_it(name, fixtures, path, command, table, predict):
    source = fixtures / "rclib" / f"{name}.rclib"
    command("convert", source, path, "--to", "rclib:1")
    model = ESN.load(path)
    agree(predict(source, table(X[:, :1])), model.predict(X[:, :1]))
    ours = path.read_bytes()
    ESN.load(path).save(path)
    assert path.read_bytes() == ours


def test_rclib_refuses_a_version_newer_than_its_own(fixtures, path, command):
    command("convert", fixtures / "rclib/v1/lms.rclib", path, "--to", "rclib:2")
    with pytest.raises(SerializationError, match="version"):
        ESN.load(path)


@pytest.mark.parametrize("seed", [0, 42, 2**31 - 1])
@pytest.mark.parametrize("radius", [0.0, 0.9])
def test_a_seed_draws_rclibs_own_weights(seed, radius, path, tmp_path, driver, command):
    def reservoir_in(model):
        command("convert", model, tmp_path / "model.json")
        return json.loads((tmp_path / "model.json").read_text())["fields"]["reservoirs"][0]

    driver("new", path, 37, radius, seed)
    ours = reservoir_in(path)
    model = ESN()
    model.add_reservoir(reservoirs.RandomSparse(37, radius, input_scaling=0.7, include_bias=True, seed=seed))
    model.set_readout(ONLINE["lms"])
    model.fit(X, Y)
    model.save(path)
    theirs = reservoir_in(path)
    for name in ("bias", "input_weights"):
        assert ours[name] == theirs[name]
    for name in ("offsets", "sources"):
        assert ours["weights"][name] == theirs["weights"][name]
    # rclib 0.2.0 estimates the radius from an unseeded start, so scaled weights share one factor.
    ratios = np.divide(ours["weights"]["values"]["values"], theirs["weights"]["values"]["values"])
    assert_allclose(ratios, ratios[0] if radius else 1, rtol=1e-14 if radius else 0)


@pytest.mark.parametrize("name", [*RIDGE, *ONLINE])
def test_a_fit_here_gives_what_rclibs_gives(name, path, table, driver):
    model = network({**RIDGE, **ONLINE}[name])
    model.save(path)
    driver("fit", path, table(X, Y), path, 20)
    model.fit(X, Y, 20)
    agree(ESN.load(path).predict_online(X), model.predict_online(X))


@pytest.mark.parametrize("rows", [1, 50])
@pytest.mark.parametrize("name", ONLINE)
def test_learning_passes_back_and_forth(name, rows, path, table, driver):
    """rclib begins, modelkeep continues, rclib ends; and the reverse."""

    def in_rclib(part):
        model = ESN.load(path)
        for row in range(part.start, part.stop, rows):
            model.partial_fit(X[row : row + rows], Y[row : row + rows])
        model.save(path)

    def here(part):
        verb = "learn" if rows == 1 and part.start > 0 else "partial_fit"
        driver(verb, path, table(X[part], Y[part]), path, rows)

    network(ONLINE[name]).save(path)
    untrained = path.read_bytes()
    answers = []
    for learners in ([in_rclib] * 3, [in_rclib, here, in_rclib], [here, in_rclib, here]):
        path.write_bytes(untrained)
        for index, learner in enumerate(learners):
            learner(slice(100 * index, 100 * (index + 1)))
        answers.append(ESN.load(path).predict_online(X[300:]))
    agree(answers[1], answers[0])
    agree(answers[2], answers[0])


def test_a_model_from_fit_esn_takes_raw_values_in_rclib(path, table, command, predict):
    raw = SERIES * [40, 0.001] + [1000, 0]
    command("fit", "esn", table(raw), "-o", path, "--neurons", 50)
    theirs = ESN.load(path).predict(raw)
    agree(predict(path, table(raw)), theirs)
    errors = np.std(theirs[600:-1] - raw[601:], axis=0)
    assert (errors < 0.6 * np.std(np.diff(raw, axis=0), axis=0)).all()
