"""fit_linear and fit_esn."""

import modelkeep
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from modelkeep import Esn, InvalidCell, InvalidInput, ModelWarning, ShapeMismatch, fit_esn, fit_linear

pytestmark = pytest.mark.filterwarnings("ignore:left out the columns")

RANDOM = np.random.default_rng(0)
HOUSES = pd.DataFrame(RANDOM.normal(size=(40, 2)), columns=["area", "age"])
PRICE = (3 * HOUSES.area - HOUSES.age + 7 + RANDOM.normal(size=40)).rename("price")

STEPS = np.arange(400)
RIVER = pd.DataFrame(
    {
        "day": pd.date_range("2020-01-01", periods=400),
        "station": "upper",
        "level": 500 + 100 * np.sin(STEPS / 5) + RANDOM.normal(size=400),
        "rain": np.cos(STEPS / 5) + RANDOM.normal(size=400) / 10,
    }
)
TABLES = [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas, lambda frame: frame.to_dict("list")]


@pytest.mark.parametrize("table", [*TABLES, lambda frame: frame.to_dict("records")])
def test_least_squares_agree_with_numpy_and_keep_the_names(table):
    model = fit_linear(table(HOUSES), PRICE)
    expected = np.linalg.lstsq(np.column_stack([HOUSES, np.ones(40)]), PRICE)[0]
    np.testing.assert_allclose([*model["coefficients"], *model["intercepts"]], expected, rtol=1e-12)
    assert (model.inputs.names, model.output_names("predict", 1)) == (["area", "age"], ["price"])
    assert np.array_equal(model.predict(HOUSES[["age", "area"]]), model.predict(HOUSES))


def test_arrays_give_a_model_with_no_names_whose_answers_have_the_targets_shape():
    through_origin = fit_linear([1, 2, 3], [2, 4, 6], fit_intercept=False)
    assert through_origin.keys() == ["coefficients"]
    np.testing.assert_allclose(through_origin.predict([5]), [10])
    several = fit_linear(pd.DataFrame(HOUSES.to_numpy()), np.column_stack([PRICE, -PRICE]))
    assert (several.inputs.names, several.predict(HOUSES).shape) == ([], (40, 2))


def test_least_squares_name_what_is_wrong():
    with pytest.raises(InvalidCell, match="row 3, column 'price'"):
        fit_linear(HOUSES.to_numpy(), PRICE.mask(PRICE.index == 3))
    with pytest.raises(InvalidCell, match="row 1, column 0"):
        fit_linear([1, None, 3], [1, 2, 3])
    with pytest.raises(InvalidInput, match="town"):
        fit_linear(HOUSES.assign(town="Ely"), PRICE)
    with pytest.raises(InvalidInput, match="'day': expected numbers"):
        fit_linear(pl.from_pandas(RIVER[["day", "rain"]]), RIVER.level)
    with pytest.raises(ShapeMismatch, match="40 rows"):
        fit_linear(HOUSES, PRICE[:5])
    with pytest.warns(ModelWarning, match="equally good fits"):
        fit_linear(HOUSES.assign(twice=2 * HOUSES.area), PRICE)


def test_a_forecaster_is_the_commands(command, tmp_path):
    RIVER.to_csv(tmp_path / "river.csv", index=False)
    flags = ["--target", "level", "--horizon", 2, "--neurons", 30, "--seed", 3, "--holdout", 0.25]
    command("fit", "esn", tmp_path / "river.csv", *flags, "-o", tmp_path / "river.safetensors")
    fit = fit_esn(RIVER, targets="level", horizon=2, n_neurons=30, seed=3, holdout=0.25)
    assert fit.model == modelkeep.load(tmp_path / "river.safetensors")
    assert (fit.training_rows, fit.holdout_rows) == (298, 100)
    assert fit_esn(RIVER, **fit.chosen).model == fit.model

    [error] = fit.errors
    misses = fit.model.predict(RIVER)[298:-2, 0] - RIVER.level[300:]
    assert (error.target, error.model) == ("level", pytest.approx(np.sqrt(np.mean(misses**2))))
    assert error.model < error.baseline / 5


@pytest.mark.parametrize("table", TABLES)
def test_dates_and_text_are_passed_over_in_every_table(table):
    with pytest.warns(ModelWarning, match="left out the columns .'day', 'station'."):
        fit = fit_esn(table(RIVER), n_neurons=10)
    assert fit.model == fit_esn(RIVER[["level", "rain"]], n_neurons=10).model


def test_a_series_keeps_its_name_and_an_array_has_none():
    named, plain = (fit_esn(series, n_neurons=20).model for series in (RIVER.level, RIVER.level.to_numpy()))
    assert (named.inputs.names, plain.inputs.names) == (["level"], [])
    assert np.array_equal(named.predict(RIVER), plain.predict(RIVER[["level"]]))
    assert plain == fit_esn(RIVER[["rain", "level"]].to_numpy(), columns=1, n_neurons=20).model
    np.testing.assert_allclose(
        Esn(plain).predict_generative(None, 3)[:, 0], 500 + 100 * np.sin(np.arange(400, 403) / 5), atol=10
    )


def test_a_forecaster_that_loses_to_the_last_value_warns():
    growth_that_stops = np.minimum(STEPS, 320)
    with pytest.warns(ModelWarning, match="worse than repeating the last value"):
        fit_esn(growth_that_stops, n_neurons=10)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (RIVER, {"columns": "depth"}, "no column 'depth'; it has .'day'"),
        (RIVER, {"columns": "day"}, "column 'day': expected numbers"),
        (RIVER, {"targets": "station"}, "station.*expected numbers"),
        (RIVER[["day"]], {}, "no column for the model to read"),
        (RIVER.assign(rain=RIVER.rain.mask(STEPS == 7)), {}, "row 7, column 'rain'"),
        ({"level": [*range(50), "n/a"]}, {}, "level"),
        (RIVER[:5], {}, "too few rows"),
        (RIVER, {"leak_rate": 2}, "leak_rate: expected"),
        (RIVER, {"horizon": -1}, "horizon: expected a whole number"),
    ],
)
def test_a_forecaster_names_what_is_wrong(table, options, message):
    with pytest.raises(InvalidInput, match=message):
        fit_esn(table, **options)


def test_saving_the_result_in_place_of_its_model_says_so():
    with pytest.raises(TypeError, match="pass its model"):
        modelkeep.dumps(fit_esn(RIVER.level, n_neurons=10))


def test_an_array_cannot_be_reordered_by_a_model_with_no_names():
    with pytest.raises(InvalidInput, match="reorder the array itself"):
        fit_esn(RIVER[["rain", "level"]].to_numpy(), columns=[1, 0], n_neurons=20)


def test_least_squares_refuse_targets_with_another_index():
    shuffled = PRICE.sort_values()
    with pytest.raises(InvalidInput, match="different indexes"):
        fit_linear(HOUSES, shuffled)
    assert fit_linear(HOUSES, shuffled.loc[HOUSES.index]) == fit_linear(HOUSES, PRICE)


@pytest.mark.filterwarnings("ignore::modelkeep.ModelWarning")
@pytest.mark.parametrize(("rows", "columns", "copies"), [(1500, 330, 0), (400, 110, 20), (70, 330, 0)])
def test_wide_least_squares_give_the_shortest_solution(rows, columns, copies):
    random = np.random.default_rng(1)
    x, y = random.uniform(-1, 1, (rows, columns)), random.normal(size=(rows, 2))
    x = np.hstack([x[:, :copies], x])
    model = fit_linear(x, y, fit_intercept=False)
    np.testing.assert_allclose(model.predict(np.eye(x.shape[1])), np.linalg.lstsq(x, y)[0], atol=1e-11)
