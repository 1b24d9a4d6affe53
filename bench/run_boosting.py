"""Boosted trees beside their own libraries, daal4py, ONNX Runtime and the compilers TL2cgen and lleaves.

Each opens the file that the library saved. modelkeep's answers must be the library's: to the last bit, or
within 2e-6 for probabilities. A peer whose answers are off by more than rounding is timed all the same, and
marked. The first run spends many minutes on training and compiling; see boosted_models.py. Arguments pick
models by name.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import modelkeep
import numpy as np
from boosted_models import MODELS, WITH_CTRS, Array, Boosted, draw_rows, with_categories
from boosted_peers import load_in_library, peers_of, with_library
from harness import BUILD, THREADS, median_call, output_of, race, report, timed

# Threads can take a tenth of a second to spread over the CPUs.
SECONDS = 0.35
SINGLE_ROWS = 5_000


def agree(found: Array, expected: Array) -> bool:
    return bool(np.allclose(np.ravel(found), np.ravel(expected), rtol=1e-4, atol=1e-4))


def expect_ours(found: Array, expected: Array) -> None:
    has_link = expected.ndim == 2
    np.testing.assert_allclose(found.ravel(), expected.ravel(), rtol=0, atol=2e-6 if has_link else 0)


def compare_batch(model: Boosted, threads: int) -> None:
    rows = draw_rows(model.batch, 2, model.features, untidy=model.untidy)
    opened = modelkeep.load(model.file())
    ours = partial(opened.predict if opened.classes is None else opened.predict_proba, threads=threads)
    peers = peers_of(model, threads)
    expected = peers[model.library](rows)
    # modelkeep prepares its quickest engine only once it has seen enough rows to pay for it.
    for _ in range(5):
        expect_ours(ours(rows), expected)
    contenders = {"modelkeep": median_call(ours, rows, SECONDS)}
    for name, predict in peers.items():
        mark = "" if agree(predict(rows), expected) else " (wrong answers)"
        contenders[name + mark] = median_call(predict, rows, SECONDS)
    work = f"{model.name}: {model.batch:,} rows, {threads} thread{'s' * (threads > 1)}"
    report(work, race(contenders, rounds=3), list(contenders)[1:])


def compare_one_row(model: Boosted, folder: Path) -> None:
    """From C++ against the compiled trees, or else from Python against the library."""
    rows = draw_rows(SINGLE_ROWS, 3, model.features, untidy=model.untidy)
    library = with_library(model, 1)
    expected = library(rows)
    rows.tofile(folder / "rows")
    files = {"modelkeep": model.file()} | model.compiled_libraries()

    def from_cpp(runner: str) -> float:
        outputs = expected.size // len(rows)
        program = BUILD / "bench_boosted_row"
        return float(
            output_of(
                program, runner, files[runner], folder / "rows", model.features, folder / runner, outputs
            )
        )

    if len(files) > 1:
        seconds = race({runner: partial(from_cpp, runner) for runner in files}, rounds=3)
        expect_ours(np.fromfile(folder / "modelkeep"), expected)
        for runner in list(files)[1:]:
            if not agree(np.fromfile(folder / runner), expected):
                seconds[runner + " (wrong answers)"] = seconds.pop(runner)
        report(f"{model.name}: one row from C++", seconds, list(seconds)[1:])
        return
    singles = np.split(rows[:300], 300)
    calls = {"modelkeep": modelkeep.load(model.file()).predict, model.library: library}
    for _ in range(5):
        expect_ours(calls["modelkeep"](rows), expected)
    for row in singles:
        expect_ours(calls["modelkeep"](row), library(row))
    seconds = race({name: timed(lambda call=call: list(map(call, singles))) for name, call in calls.items()})
    each = {name: total / len(singles) for name, total in seconds.items()}
    report(f"{model.name}: one row from Python", each, [model.library])


def compare_opening(model: Boosted) -> None:
    row = draw_rows(1, 4, model.features, untidy=model.untidy)
    row = with_categories(row) if model is WITH_CTRS else row
    loading = f"{model.library}, opening only"
    contenders = {
        "modelkeep": timed(lambda: modelkeep.load(model.file()).predict(row)),
        loading: timed(lambda: load_in_library(model)),
    }
    if model is WITH_CTRS:
        contenders[model.library] = timed(lambda: load_in_library(model).predict(row))
    report(f"{model.name}: open and answer one row", race(contenders, rounds=25), list(contenders)[1:])


if __name__ == "__main__":
    for chosen in MODELS:
        if not sys.argv[1:] or any(word in chosen.name for word in sys.argv[1:]):
            for count in sorted({1, THREADS}):
                compare_batch(chosen, count)
            with tempfile.TemporaryDirectory() as scratch:
                compare_one_row(chosen, Path(scratch))
            compare_opening(chosen)
    if not sys.argv[1:] or any(word in WITH_CTRS.name for word in sys.argv[1:]):
        compare_opening(WITH_CTRS)
