"""The frozen files of XGBoost and LightGBM. Neither library is needed here."""

import json
from pathlib import Path

import modelkeep
import numpy as np
import pandas as pd
import pytest
from boosting_checks import cases_in, check_answers, check_case, load_quietly

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
XGBOOST, LIGHTGBM = FIXTURES / "xgboost", FIXTURES / "lightgbm"


def every_case(*libraries):
    folders = sorted(path.parent for library in libraries for path in library.glob("*/cases.json"))
    cases = [case for folder in folders for case in cases_in(folder)]
    return [pytest.param(path, case, id=str(path.relative_to(FIXTURES))) for path, case in cases]


def first_case(path):
    return next(case for file, case in cases_in(path.parent) if file == path)


@pytest.mark.parametrize(("path", "case"), every_case(XGBOOST, LIGHTGBM))
def test_a_file_gives_the_answers_of_the_release_that_saved_it(path, case):
    check_case(path, case)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("spelling", ["json", "ubj"])
def test_a_file_written_for_xgboost_keeps_the_scores(spelling):
    for path, case in (one.values for one in every_case(XGBOOST)):
        model = modelkeep.load(path, **case.get("options", {}))
        if {"missing_value", "code_outside_set"} & set(model.fields):
            continue
        again = modelkeep.loads(modelkeep.dumps(model, format="xgboost", version=spelling))
        scores = {key: case[key] for key in ("rows", "table", "raw") if key in case}
        check_answers(again, scores, str(path), 2e-6 if "baseline_last" in model.fields else 0)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("1.0.2/wrapper.model", "pass missing=0.5"),
        ("1.5.2/wrapper_classes.model", "will answer 0 to 2 in place of"),
        ("1.6.2/codes.ubj", "answers can differ for such codes"),
    ],
)
def test_writing_warns_of_what_xgboost_cannot_hold(name, message):
    with pytest.warns() as caught:
        modelkeep.dumps(modelkeep.load(XGBOOST / name), format="xgboost")
    assert any(message in str(one.message) for one in caught)


def test_category_names_are_indexed_in_the_order_that_xgboost_searches():
    written = modelkeep.dumps(modelkeep.load(XGBOOST / "3.4.1/accents.ubj"), format="xgboost", version="json")
    # XGBoost's own file has these for "é a", "b", "c", "大" and "d".
    assert json.loads(written)["learner"]["gradient_booster"]["model"]["cats"]["sorted_idx"][:5] == [
        0,
        3,
        1,
        2,
        4,
    ]


def test_only_an_unchanged_xgboost_model_is_written_for_xgboost():
    with pytest.raises(modelkeep.UnsupportedFormat, match="cannot hold this tree_classifier"):
        modelkeep.dumps(modelkeep.load(LIGHTGBM / "4.7.0/binary.txt"), format="xgboost")
    model = modelkeep.load(XGBOOST / "3.0.5/reg_logistic.deprecated")
    for name, value in {"comparison": "<=", "link": "exp", "link_slope": 2.0}.items():
        with pytest.raises(modelkeep.UnsupportedFormat, match=f"^{name}: XGBoost's files cannot hold"):
            modelkeep.dumps(modelkeep.Model(model.kind, model.fields | {name: value}), format="xgboost")


@pytest.mark.parametrize("path", [XGBOOST / "3.2.0/binary_logistic.json", LIGHTGBM / "4.7.0/named.txt"])
def test_text_as_editors_save_it_is_the_same_model(path):
    text = path.read_text()
    if path.suffix == ".json":
        text = json.dumps(dict(reversed(json.loads(text).items())), indent=2)
    for changed in (text, "\ufeff" + text, text.replace("\n", "\r\n"), "\n" + text + "\n\n", text.rstrip()):
        assert modelkeep.loads(changed.encode()) == modelkeep.load(path)
    with pytest.raises(modelkeep.UnsupportedFormat, match="UTF-16"):
        modelkeep.loads(text.encode("utf-16"))


def test_rounds_can_be_chosen_again_in_the_portable_file():
    path = XGBOOST / "3.4.1/wrapper.ubj"
    stopped, whole = modelkeep.load(path), modelkeep.load(path, rounds="all")
    assert (
        stopped.fields["rounds"] == stopped.fields["training"]["best_round"] < len(whole.fields["round_ends"])
    )
    assert "rounds" not in whole.fields
    assert modelkeep.loads(modelkeep.dumps(whole), rounds="best").fields["rounds"] == stopped.fields["rounds"]


def test_rounds_reach_the_trees_behind_named_categories():
    model = modelkeep.load(LIGHTGBM / "4.7.0/named.txt", rounds=1)
    assert model.fields["steps"][-1]["fields"]["rounds"] == 1


@pytest.mark.parametrize(
    ("name", "rounds", "error", "message"),
    [
        ("3.2.0/targets.ubj", "best", modelkeep.StructureMismatch, "names no best round among its 2"),
        ("3.2.0/targets.ubj", 3, modelkeep.StructureMismatch, "has only 2 rounds"),
        ("3.2.0/targets.ubj", 0, modelkeep.InvalidInput, "expected all, best or a number from 1"),
        ("0.90/linear.model", "all", modelkeep.StructureMismatch, "no boosting rounds"),
    ],
)
def test_a_round_that_the_model_lacks_is_refused(name, rounds, error, message):
    with pytest.raises(error, match=message):
        modelkeep.load(XGBOOST / name, rounds=rounds)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", [XGBOOST / "3.2.0/named.ubj", LIGHTGBM / "4.7.0/named.txt"])
def test_codes_can_stand_for_named_categories(path):
    case = first_case(path)
    frame = pd.DataFrame(case["table"])
    for part in modelkeep.load(path).fields["steps"][0]["fields"]["parts"]:
        if part["kind"] == "ordinal_encoder":
            names = list(part["fields"]["columns"][0]["categories"])
            heading = frame.columns[part["columns"][0]]
            frame[heading] = [names.index(cell) if cell in names else np.nan for cell in frame[heading]]
    check_answers(
        modelkeep.load(path, type="codes"), {"rows": frame.to_numpy(float), "raw": case["raw"]}, path.name
    )


def test_xgboost_refuses_a_category_that_it_never_saw():
    path = XGBOOST / "3.2.0/named.ubj"
    frame = pd.DataFrame(first_case(path)["table"]).assign(**{"size class": "huge"})
    with pytest.raises(modelkeep.InvalidCell, match='expected a category seen in training, found "huge"'):
        modelkeep.load(path).predict(frame)


@pytest.mark.parametrize(
    ("columns", "message"),
    [("age", "expected 2 columns"), ("age,nope", 'no column "nope"'), ("rate,debt", 'values of "debt"')],
)
def test_wrong_columns_for_the_category_lists_are_refused(columns, message):
    with pytest.raises(modelkeep.StructureMismatch, match=message):
        load_quietly(LIGHTGBM / "4.7.0/ambiguous.txt", type=f"categories:{columns}")
