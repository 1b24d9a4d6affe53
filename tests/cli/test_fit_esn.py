import io
import re

import numpy as np
import pytest

TIME = np.arange(900)
NOISE = np.random.default_rng(5).normal(size=len(TIME))
CYCLE = np.sin(TIME / 7) + 0.4 * np.sin(TIME / 2.9) + 0.05 * NOISE


@pytest.fixture
def fit(command, tmp_path):
    """Fits to the given columns of data.csv, and saves beside it."""

    def run(columns, *options, output="model.rclib", status=0):
        rows = [
            ",".join(map(str, [f"day {i}", *row]))
            for i, row in enumerate(zip(*columns.values(), strict=True))
        ]
        (tmp_path / "data.csv").write_text("\n".join([",".join(["day", *columns]), *rows]) + "\n")
        size = [] if "--neurons" in options else ["--neurons", 40]
        return command("fit", "esn", "data.csv", "-o", output, *size, *options, cwd=tmp_path, status=status)

    return run


def errors_in(report):
    return [float(error) for error in re.search(r"RMSE (\S+) .* gives (\S+)", report).groups()]


def rms(values):
    return np.sqrt(np.mean(values**2))


@pytest.mark.parametrize(
    "series",
    [CYCLE, 1013 + 5 * CYCLE, 1e9 * CYCLE, 1e-9 * CYCLE, 60 * CYCLE**2, TIME + 10 * CYCLE, NOISE],
    ids=["plain", "offset", "huge", "tiny", "skewed", "trend", "noise"],
)
def test_beats_the_last_value_at_any_scale_and_reports_the_saved_models_error(series, fit, command, tmp_path):
    model, baseline = errors_in(fit({"x": series}).stdout)
    assert model < 0.85 * baseline
    printed = command("predict", "model.rclib", "data.csv", cwd=tmp_path).stdout
    predicted = np.loadtxt(io.StringIO(printed), skiprows=1)
    assert model == pytest.approx(rms((predicted[:-1] - series[1:])[-180:]), rel=1e-3, abs=0)
    assert baseline == pytest.approx(rms(np.diff(series)[-180:]), rel=1e-3, abs=0)


@pytest.mark.parametrize("seed", range(3))
def test_noisy_cycles_that_outgrow_the_training_range_still_beat_the_last_value(seed, fit):
    random = np.random.default_rng(seed)
    heights = np.repeat([*random.uniform(60, 140, 12), 220, 120, 240], 60)
    clean = heights * np.sin(np.pi * TIME / 60) ** 2
    model, baseline = errors_in(fit({"x": clean + 2 * np.sqrt(clean + 10) * random.normal(size=900)}).stdout)
    assert model < baseline


def test_the_held_out_rows_change_neither_settings_nor_weights(fit, command, tmp_path):
    first = fit({"x": CYCLE}, output="first.rclib").stdout
    second = fit({"x": np.where(TIME >= 720, 50 * NOISE, CYCLE)}, output="second.rclib").stdout
    assert errors_in(first) != errors_in(second)
    assert first.splitlines()[:3] == second.splitlines()[:3]
    answers = [
        command("predict", f"{name}.rclib", "data.csv", cwd=tmp_path).stdout for name in ("first", "second")
    ]
    assert answers[0] == answers[1]


def test_the_printed_settings_and_any_thread_count_give_the_same_file(fit, tmp_path):
    settings = re.search("settings: (.*)", fit({"x": CYCLE}, "--neurons", 220).stdout)[1].split()
    fit({"x": CYCLE}, *settings, "--threads", 1, output="again.rclib")
    assert (tmp_path / "again.rclib").read_bytes() == (tmp_path / "model.rclib").read_bytes()


def test_the_saved_state_forecasts_on_from_the_end_of_the_table(fit, command, tmp_path):
    fit({"x": 7 + np.sin(TIME / 5)})
    printed = command("predict", "model.rclib", "--keep-state", "--steps", 5, cwd=tmp_path).stdout
    assert np.loadtxt(io.StringIO(printed), skiprows=1) == pytest.approx(
        7 + np.sin(np.arange(900, 905) / 5), abs=0.01
    )


@pytest.mark.parametrize(
    ("horizon", "words"), [(0, "in the same row"), (1, "in the next row"), (3, "3 rows ahead")]
)
def test_target_names_other_columns(horizon, words, fit, command, tmp_path):
    columns = {"rain": NOISE, "river": 200 + 30 * np.roll(NOISE, horizon)}
    options = ["--columns", 2, "--target", "river", "--horizon", horizon]
    report = fit(columns, *options, output="model.safetensors").stdout
    assert report.startswith(f"predicts river {words} from rain\n")
    model, baseline = errors_in(report)
    assert model < 0.01 * baseline
    assert command("predict", "model.safetensors", "data.csv", cwd=tmp_path).stdout.startswith("river\n")


@pytest.mark.parametrize(
    "options", [["--target", "B"], ["--target", 3], ["--columns", "a,3", "--target", "B"]]
)
def test_a_column_is_one_column_however_it_is_named(options, fit):
    assert fit({"a": CYCLE, "b": NOISE}, *options).stdout.startswith("predicts b in the next row from a, b\n")


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        (["--columns", "a", "--target", "b"], "does not give the columns that it reads"),
        (["--columns", "a,b", "--target", "b,a"], "in their order"),
        (["--horizon", 3], "horizon of 3"),
        ([], "^$"),
    ],
)
def test_generating_warns_if_an_output_is_not_the_next_input(options, warning, fit, command, tmp_path):
    fit({"a": CYCLE, "b": NOISE}, *options, output="model.safetensors")
    done = command("predict", "model.safetensors", "--keep-state", "--steps", 2, cwd=tmp_path)
    assert re.search(warning, done.stderr)


def test_a_constant_series_is_forecast_exactly(fit):
    assert errors_in(fit({"x": np.full(50, 0.1)}).stdout) == [0, 0]


def test_without_a_holdout_every_row_trains(fit):
    assert fit({"x": CYCLE}, "--holdout", 0).stdout.endswith("trained on 899 rows, held out the last 0\n")


@pytest.mark.parametrize(
    ("series", "options", "message"),
    [
        (CYCLE[:10], [], "too few rows: of 10"),
        (CYCLE, ["--washout", 5000], "too few rows"),
        (CYCLE, ["--horizon", 2**62], "too few rows"),
        (np.where(TIME == 7, np.nan, CYCLE), [], r'row 9.*"x".*missing value'),
        (CYCLE, ["--target", "y"], '"y"'),
    ],
)
def test_bad_input_is_named_and_writes_nothing(series, options, message, fit, tmp_path):
    assert re.search(message, fit({"x": series}, *options, status=1).stderr)
    assert not (tmp_path / "model.rclib").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--holdout", 1], "--holdout: expected a number in [0, 1)"),
        (["--leak", 0], "--leak: expected a number in (0, 1]"),
        (["--leak", "nan"], "--leak: expected"),
        (["--alpha", -1], "--alpha: expected"),
        (["--sparsity", 2], "--sparsity: expected"),
        (["--spectral-radius", -1], "--spectral-radius: expected"),
        (["--input-scaling", "inf"], "--input-scaling: expected"),
        (["--neurons", 0], "--neurons: expected"),
        (["--neurons", 10**9], "--neurons: expected at most"),
        (["--neurons", 2**64 - 1], "--neurons: expected"),
        (["--seed", 2**32], "--seed must fit"),
        (["--horizon", 0], "needs a --target"),
        (["--horizon", 0, "--columns", "x", "--target", "X"], '"x" twice'),
    ],
)
def test_a_setting_out_of_range_is_wrong_usage_and_names_its_flag(options, message, fit, tmp_path):
    assert message in fit({"x": CYCLE}, *options, status=2).stderr
    assert not (tmp_path / "model.rclib").exists()


def test_the_model_cannot_share_standard_output_with_the_report(fit, tmp_path):
    assert "must be a file" in fit({"x": CYCLE}, "--to", "rclib", output="-", status=2).stderr
    assert not (tmp_path / "-").exists()


def test_the_data_is_never_overwritten(fit):
    assert "overwrite" in fit({"x": CYCLE}, "--to", "rclib", output="data.csv", status=2).stderr
