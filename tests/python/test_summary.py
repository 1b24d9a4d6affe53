"""What `inspect` leads with, and that all of it is true."""

import json
import resource
import warnings
from collections import Counter

import modelkeep
import numpy as np
import pandas as pd
import pytest
from random_pipelines import draw_pipeline, draw_tables
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn_data import orchard
from summary_checks import check_inputs, summary_of
from test_frozen_fixtures import CATBOOST, FIXTURES, rows_for
from threadpoolctl import threadpool_limits

PORTABLE = FIXTURES / "portable/v1"


@pytest.fixture
def saved(tmp_path):
    def save(model, **options):
        modelkeep.save(model, tmp_path / "model.safetensors", **options)
        return tmp_path / "model.safetensors"

    return save


def lead_of(path, **options):
    return modelkeep.inspect(path, **options).partition("\n\n")[0].splitlines()


def test_a_pipeline_tells_what_it_takes_and_gives(command, saved):
    table, fruit = orchard(120, 0)
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["height"]),
        (StandardScaler(), ["girth"]),
        (OneHotEncoder(handle_unknown="ignore"), ["soil"]),
        (OneHotEncoder(), ["planted"]),
    )
    table = table[["tag", "soil", "height", "girth", "planted"]]
    model = modelkeep.from_sklearn(
        make_pipeline(columns, LogisticRegression()).fit(table, fruit), sample=table
    )
    path = saved(
        model, notes={"author": "Ada", "about": "two\nlines", "metrics": {"accuracy": 0.9, "folds": 5}}
    )
    producer = model["training"]["producer"]
    assert lead_of(path) == [
        "model      linear classifier, after imputer, standard scaler and one-hot encoder",
        "inputs     5",
        "  tag      unused",
        '  soil     text    may be missing  "007", "clay", "loam", "sand, dry", or any other',
        "  height   number  may be missing",
        "  girth    number  required",
        "  planted  number  required        one of 1998, 2004, 2011",
        'classes    "apple", "pear", "plum"',
        f"made by    {producer} (LogisticRegression)",
        "notes",
        "  author   Ada",
        "  about    two",
        "           lines",
        "  metrics  accuracy: 0.9, folds: 5",
    ]
    summary = summary_of(command, path)
    assert summary["inputs"][4] == {
        "name": "planted",
        "type": "number",
        "may_be_missing": False,
        "categories": [1998, 2004, 2011],
        "takes_other_categories": False,
    }
    assert summary["classes"] == ["apple", "pear", "plum"]
    assert summary["made_by"] == {"library": producer, "estimator": "LogisticRegression"}
    assert (summary["notes"], summary["input_width"], summary["kind"]) == (
        modelkeep.load(path).notes,
        5,
        "pipeline",
    )


@pytest.mark.parametrize(
    ("steps", "cells", "may_be_missing"),
    [
        ([SimpleImputer(strategy="constant"), OneHotEncoder()], ["a", "b", "a"], False),
        ([SimpleImputer(strategy="most_frequent"), OneHotEncoder()], ["a", "b", "a"], True),
        ([SimpleImputer(strategy="constant"), FunctionTransformer(np.log)], [1.0, 2.0, 3.0], False),
        ([SimpleImputer(), FunctionTransformer(np.log)], [1.0, 2.0, 3.0], True),
        ([StandardScaler(), SimpleImputer()], [1.0, 2.0, 3.0], True),
        ([SimpleImputer(missing_values=-1)], [1.0, -1.0, 3.0], False),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_an_imputer_helps_only_if_the_later_steps_take_its_fill(command, saved, steps, cells, may_be_missing):
    table = pd.DataFrame({"x": cells})
    model = modelkeep.from_sklearn(make_pipeline(*steps, Ridge()).fit(table, [1, 2, 4]), sample=table)
    assert check_inputs(model, summary_of(command, saved(model)), table) == [may_be_missing]


def test_the_claims_hold_for_random_pipelines(command, saved):
    claims = Counter()
    for seed in range(40):
        random = np.random.default_rng(seed)
        training, fresh = draw_tables(random)
        table = pd.DataFrame(
            {
                name: pd.Series(cells, dtype=cells.dtype)
                for name, cells in zip(training.names, training.columns, strict=True)
            }
        )
        with warnings.catch_warnings(), threadpool_limits(1):
            warnings.simplefilter("ignore")
            try:
                fitted = draw_pipeline(random, training, fresh, None).fit(table, np.arange(len(table)) % 3)
                model = modelkeep.from_sklearn(fitted, sample=table)
            except (ValueError, TypeError, modelkeep.Error):
                continue
        claims.update(check_inputs(model, summary_of(command, saved(model)), table))
    assert claims[True] > 30
    assert claims[False] >= 8
    assert claims[None] == 0


def test_the_claims_hold_for_every_kind(command):
    silent = set()
    for path in sorted(PORTABLE.glob("*.safetensors")):
        model, summary = modelkeep.load(path), summary_of(command, path)
        assert summary["description"]
        if not model.methods:
            assert summary["outputs"] is None
        elif "times" in model.keys():  # noqa: SIM118
            assert {"date"} <= {described["type"] for described in summary["inputs"]}
        elif None in check_inputs(model, summary, rows_for(model)):
            silent.add(model.kind)
    # These compute with NaN as with any number.
    assert silent == {"esn", "graph", "network"}


@pytest.mark.filterwarnings("ignore")
def test_the_claims_hold_for_boosted_trees(command, root):
    paths = [root / "examples/data/churn.ubj", FIXTURES / "lightgbm/4.7.0/named.txt"]
    for path in [*paths, *(path for path in CATBOOST if path.stem in ("binary", "every_ctr"))]:
        model, summary = modelkeep.load(path), summary_of(command, path)
        row = [(one["categories"] or ["a" if one["type"] == "text" else 0.5])[0] for one in summary["inputs"]]
        claims = check_inputs(model, summary, [row])
        assert claims == [path in paths or one["type"] != "text" for one in summary["inputs"]]
        assert summary["made_by"]["library"] == summary["format"]


def test_an_input_that_several_encoders_read_lists_what_all_of_them_take(command, saved):
    def part(*categories, **more):
        book = {"categories": np.array(categories), "codes": np.arange(len(categories), dtype=float), **more}
        return {"kind": "ordinal_encoder", "fields": {"columns": [book]}, "columns": np.array([0])}

    for more, expected in [({}, ["b"]), ({"unknown": -1.0}, ["a", "b", "c"])]:
        parts = [part("a", "b", **more), part("b", "c", **more)]
        model = modelkeep.Model("column_transformer", {"feature_count": 1, "parts": parts})
        assert summary_of(command, saved(model))["inputs"][0]["categories"] == expected


@pytest.mark.parametrize(
    ("name", "first_line"),
    [
        ("kmeans-unfitted", "k-means clustering (not fitted)"),
        ("network_weights", "a network's weights without its architecture (Dense, Dropout, "),
        ("record", "saved state ("),
        ("esn-deep", "echo state network (2 reservoirs, 21 neurons)"),
        ("combination-calibrated", "combination of 2 models (linear classifier)"),
    ],
)
def test_the_first_line_says_what_it_is(name, first_line):
    assert lead_of(PORTABLE / f"{name}.safetensors")[0].startswith(f"model      {first_line}")


def test_the_names_in_saved_state_mean_nothing_special(saved):
    state = {"training": 3, "origin": {"format": "xgboost"}, "inputs": ["a"], "notes": "mine"}
    assert lead_of(saved(state)) == ["model      saved state (training, origin, inputs, notes)"]


def test_long_lists_are_cut_in_the_text_only(command, saved):
    names = np.array([f"x{i}" for i in range(300)])
    book = {"categories": names, "codes": np.arange(300.0)}
    path = saved(modelkeep.Model("ordinal_encoder", {"columns": [book] * 300, "inputs": names}))
    lead = lead_of(path)
    assert lead[2].endswith('one of "x0", "x1", "x2", "x3", "x4", "x5" and 294 more')
    assert lead[42] == "  and 260 more"
    inputs = summary_of(command, path)["inputs"]
    assert [one["name"] for one in inputs] == inputs[-1]["categories"] == names.tolist()


def test_inputs_without_names_share_a_line(saved):
    path = saved(modelkeep.Model("linear_regressor", {"coefficients": np.ones(784)}))
    assert lead_of(path)[1:] == [
        "inputs     784",
        "  0 to 783  number  required",
        "outputs    1 number from predict",
    ]


def test_a_tiny_file_that_claims_a_billion_inputs_costs_nothing(command, saved):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (1, 1))

    path = saved(modelkeep.Model("normalizer", {"feature_count": 2**30}))
    assert f"  0 to {2**30 - 1}  number\n" in command("inspect", path, preexec_fn=cap).stdout
    assert json.loads(command("inspect", path, "--json", preexec_fn=cap).stdout)["inputs"] is None
    assert len(command("inspect", path, "--html", preexec_fn=cap).stdout) < 20_000
