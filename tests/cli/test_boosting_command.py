"""XGBoost's and LightGBM's files through the command."""

import csv
import json
import shutil

import numpy as np
import pytest


@pytest.mark.parametrize("name", ["lightgbm/4.7.0/named.txt", "xgboost/3.2.0/named.ubj"])
def test_predict_finds_columns_and_categories_by_name(command, fixtures, tmp_path, name):
    path = fixtures / name
    case = next(
        one for one in json.loads((path.parent / "cases.json").read_text()) if path.name in one["files"]
    )
    assert "size class" in case["table"]
    with (tmp_path / "rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            zip(*([key, *cells] for key, cells in reversed(case["table"].items())), strict=True)
        )
    printed = command("predict", path, tmp_path / "rows.csv", "--method", "decision_function").stdout
    np.testing.assert_array_equal(np.array(printed.split()[1:], float), case["raw"])


def test_inspect_says_which_rounds_are_used(command, fixtures):
    wrapper = fixtures / "xgboost/3.4.1/wrapper.ubj"
    rounds = json.loads(command("inspect", wrapper, "--json").stdout)["rounds"]
    best, stored = rounds["best"], rounds["stored"]
    assert rounds["used"] == best == stored - 2
    assert (
        f"rounds     the first {best} of {stored}; the best is round {best}\n"
        in command("inspect", wrapper).stdout
    )
    assert f"rounds     all {stored};" in command("inspect", wrapper, "--rounds", "all").stdout
    assert "rounds: expected all, best" in command("inspect", wrapper, "--rounds", "most", status=2).stderr


def test_the_extension_chooses_between_json_and_ubjson(command, fixtures, tmp_path):
    old = fixtures / "xgboost/0.82/binary_logistic.model"
    command("convert", old, tmp_path / "new.json", "--to", "xgboost")
    command("convert", old, tmp_path / "new.ubj")
    assert (
        json.loads((tmp_path / "new.json").read_text())["learner"]["objective"]["name"] == "binary:logistic"
    )
    assert (tmp_path / "new.ubj").read_bytes().startswith(b"{L")
    command("diff", tmp_path / "new.json", tmp_path / "new.ubj")


def test_a_file_verifies_and_equals_its_portable_copy(command, fixtures, tmp_path):
    for name in ("xgboost/1.5.2/wrapper_classes.model", "lightgbm/4.7.0/linear_named.txt"):
        assert name.split("/")[0] + "," in command("verify", fixtures / name).stdout
        command("convert", fixtures / name, tmp_path / "copy.safetensors")
        command("diff", fixtures / name, tmp_path / "copy.safetensors")


def test_an_export_never_replaces_an_xgboost_model(command, fixtures, tmp_path):
    model = shutil.copy(fixtures / "xgboost/3.2.0/binary_logistic.json", tmp_path / "model.json")
    assert (
        "the file holds a"
        in command("convert", fixtures / "lightgbm/4.7.0/binary.txt", model, status=1).stderr
    )


def test_lightgbm_is_only_read(command, fixtures, tmp_path):
    done = command(
        "convert", fixtures / "lightgbm/4.7.0/binary.txt", tmp_path / "a.txt", "--to", "lightgbm", status=1
    )
    assert "reads the lightgbm format but does not write it" in done.stderr


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("xgboost/others/dump.txt", "a dump of an XGBoost model"),
        ("xgboost/others/dump.json", "a dump of an XGBoost model"),
        ("xgboost/others/config.json", "XGBoost's save_config"),
        ("xgboost/others/booster.pickle", "pickle of an XGBoost, LightGBM or CatBoost model"),
        ("lightgbm/others/dump.json", "a dump of a LightGBM model"),
        ("lightgbm/others/booster.pickle", "pickle of an XGBoost, LightGBM or CatBoost model"),
    ],
)
def test_dumps_and_pickles_are_named_for_what_they_are(command, fixtures, name, message):
    assert message in command("inspect", fixtures / name, status=1).stderr
