"""Compares modelkeep with the cases that boosting_data.py describes."""

import json
import warnings

import modelkeep
import numpy as np
import pandas as pd
import pytest


def cases_in(folder):
    """Each file with one of its cases."""
    cases = json.loads((folder / "cases.json").read_text())
    return [(folder / name, case) for case in cases for name in case["files"]]


def rows_of(case):
    return pd.DataFrame(case["table"]) if "table" in case else np.array(case["rows"])


def load_quietly(path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return modelkeep.load(path, **options)


def check_answers(model, case, name, raw_tolerance=0.0):
    rows = rows_of(case)
    raw = model.decision_function(rows)
    np.testing.assert_allclose(
        raw, np.reshape(case["raw"], raw.shape), raw_tolerance, raw_tolerance, err_msg=name
    )
    if "labels" in case:
        assert model.predict(rows).tolist() == case["labels"], name
    if "answers" in case:
        assert not case.get("regressor") or model.classes is None, name
        answers = model.predict(rows) if model.classes is None else model.predict_proba(rows)
        expected = np.array(case["answers"])
        if expected.size < answers.size:
            answers = answers[:, 1]
        # XGBoost applies its links in float32.
        tolerance = 1e-12 if name.endswith(".txt") else 2e-6
        np.testing.assert_allclose(
            answers, expected.reshape(answers.shape), tolerance, tolerance, err_msg=name
        )


def check_case(path, case):
    """The file and its portable copy give the library's answers, and raw scores with the same bits."""
    if "error" in case:
        with pytest.raises(modelkeep.StructureMismatch, match=case["error"]):
            modelkeep.load(path)
    elif "warning" in case:
        with pytest.warns(match=case["warning"]):
            modelkeep.load(path)
    options = case.get("options", {})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore" if "warning" in case else "error")
        portable = modelkeep.dumps(modelkeep.load(path, **options if "error" in case else {}))
        # The rows have unseen categories on purpose.
        warnings.simplefilter("ignore")
        check_answers(modelkeep.load(path, **options), case, str(path))
        check_answers(modelkeep.loads(portable, **options), case, str(path))
