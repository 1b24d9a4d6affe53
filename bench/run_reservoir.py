"""Reservoirs beside rclib and reservoirpy: 1,000 neurons, 10,000 steps, f64, leak 0.5, ridge 1e-4.

modelkeep opens the file that rclib saved, so both have the same weights; loading is not timed. After each
job both predict the next 200 steps, which must agree. reservoirpy draws its own weights beforehand and must
forecast those steps too. Each may use every CPU. An RLS step is one prediction and one update. Its latency
is that of a 1 kHz loop that calls `save_async` four times a second. Cold start is the whole process.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from harness import BUILD, ROOT, duration, output_of, race, report, timed
from numpy.typing import NDArray
from rclib import ESN, readouts, reservoirs
from reservoirpy.nodes import Reservoir, Ridge

Array = NDArray[np.float64]

NEURONS = 1000
STEPS = 10_000
RLS_STEPS = 1000
WASHOUT = 100
COMPARED = 200
TIME = np.arange(STEPS + COMPARED + 1)[:, None]
SERIES = np.sin(0.1 * TIME) + 0.5 * np.sin(0.37 * TIME)
X, Y = SERIES[:STEPS], SERIES[1 : STEPS + 1]
RIDGE = readouts.Ridge(1e-4, include_bias=True)


def save_untrained(path: Path, density: float, readout: Any) -> None:
    model = ESN()
    model.add_reservoir(reservoirs.RandomSparse(NEURONS, 0.9, density, 0.5, include_bias=True))
    model.set_readout(readout)
    model.save(path)


def ours(*arguments: object) -> Array:
    return np.array(output_of(BUILD / "bench_reservoir", *arguments).split(), dtype=np.float64)


def contenders(
    job: str, path: Path, steps: int, work: Callable[[Any], object]
) -> dict[str, Callable[[], float]]:
    answers: list[Array] = []

    def rclib() -> float:
        model = ESN.load(path)
        seconds = timed(lambda: work(model))()
        answers.append(model.predict_online(SERIES[steps : steps + COMPARED]).ravel())
        time.sleep(0.05)  # OpenMP's threads spin for a while
        return seconds

    def modelkeep() -> float:
        printed = ours(job, path, steps)
        np.testing.assert_allclose(printed[1:], answers[-1], atol=1e-9 if job == "predict" else 1e-6, rtol=0)
        return float(printed[0])

    return {"rclib": rclib, "modelkeep": modelkeep}


def reservoirpy_fit(density: float) -> Callable[[], float]:
    reservoir = Reservoir(NEURONS, lr=0.5, sr=0.9, rc_connectivity=density, input_connectivity=1.0, seed=1)
    reservoir.initialize(X)

    def contender() -> float:
        model = reservoir >> Ridge(1e-4)
        seconds = timed(lambda: model.fit(X, Y, warmup=WASHOUT))()
        np.testing.assert_allclose(model.run(SERIES[STEPS:-1]), SERIES[STEPS + 1 :], atol=0.01)
        time.sleep(0.2)  # and so do OpenBLAS's
        return seconds

    return contender


def ridge(path: Path, density: float) -> None:
    save_untrained(path, density, RIDGE)
    fitters = contenders("fit", path, STEPS, lambda model: model.fit(X, Y, WASHOUT))
    seconds = race({**fitters, "reservoirpy": reservoirpy_fit(density)}, rounds=3)
    report(f"Ridge fit, density {density}", seconds, ["rclib", "reservoirpy"])

    trained = ESN.load(path)
    trained.fit(X, Y, WASHOUT)
    trained.save(path)
    seconds = race(contenders("predict", path, STEPS, lambda model: model.predict(X)))
    report(f"Reservoir predict, density {density}", seconds, ["rclib"])


def rls(path: Path) -> None:
    def control_loop(model: Any) -> None:
        model.partial_fit(X[:1], Y[:1])
        for step in range(1, RLS_STEPS):
            model.predict_online(X[step : step + 1])
            model.partial_fit(None, Y[step : step + 1])

    save_untrained(path, 0.1, readouts.Rls(0.999, 1.0, include_bias=True))
    seconds = race(contenders("rls", path, RLS_STEPS, control_loop), rounds=3)
    report("RLS step", {name: total / RLS_STEPS for name, total in seconds.items()}, ["rclib"])
    for label, folder in (
        ("without checkpoints", []),
        ("while checkpointing", [path.parent / "checkpoints"]),
    ):
        median, tail, longest = map(duration, ours("latency", path, 2000, *folder))
        print(f"| RLS step {label} | median {median}, 99th percentile {tail}, longest {longest} | | | | |")


def memory(path: Path) -> None:
    save_untrained(path, 0.02, RIDGE)
    short, long = (ours("memory", path, steps)[0] / 2**20 for steps in (STEPS, 10 * STEPS))
    print(
        f"| Cholesky fit, peak memory | {short:.0f} MiB at 10,000 steps, {long:.0f} MiB at 100,000 | | | | |"
    )


def cold_start(folder: Path) -> None:
    model, row = ROOT / "examples" / "data" / "waves.rclib", folder / "row.csv"
    row.write_text("level\n0.5\n")
    script = "import rclib, sys; print(rclib.ESN.load(sys.argv[1]).predict([[0.5]])[0, 0])"
    commands: dict[str, list[object]] = {
        "modelkeep": [BUILD / "modelkeep", "predict", model, row],
        "rclib": [sys.executable, "-c", script, model],
    }
    first, second = (float(output_of(*command).split()[-1]) for command in commands.values())
    np.testing.assert_allclose(first, second, rtol=1e-9)
    seconds = race(
        {name: timed(partial(output_of, *command)) for name, command in commands.items()}, rounds=9
    )
    report("Reservoir cold start", seconds, ["rclib"])


def main() -> None:
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        path = Path(folder) / "model.rclib"
        ridge(path, 0.1)
        ridge(path, 0.02)
        rls(path)
        memory(path)
        cold_start(Path(folder))


if __name__ == "__main__":
    main()
