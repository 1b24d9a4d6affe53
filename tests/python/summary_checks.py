"""Holds what `inspect` says of a model's inputs against what the model really does with the user's rows."""

import json
import warnings

import modelkeep
import numpy as np
import pandas as pd
from scipy import sparse

ROWS_TRIED = 3


def summary_of(command, path, *options):
    return json.loads(command("inspect", path, "--json", *options).stdout)


def is_answered(model, row):
    """A transformer may give NaN, but any other method must give a real answer."""
    method = model.methods[0]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            answer = model.run(method, np.array([row], object))
        except modelkeep.InvalidInput:
            return False
    return method == "transform" or not pd.isna(answer).any()


def check_inputs(model, summary, rows):
    """Tries every claim on some of the rows, and returns those about missing values."""
    cells = np.array(rows.toarray() if sparse.issparse(rows) else rows, object).reshape(
        -1, model.inputs.width
    )
    usable = [row for row in cells[: 5 * ROWS_TRIED].tolist() if is_answered(model, row)][:ROWS_TRIED]
    assert usable
    for position, described in enumerate(summary["inputs"]):
        is_text = described["type"] in ("text", "document")
        claims = [
            (None if is_text else np.nan, described["may_be_missing"]),
            ("never seen" if is_text else -77.0, described.get("takes_other_categories")),
            *((category, True) for category in (described["categories"] or [])[:4]),
        ]
        for row in usable:
            for cell, claim in claims:
                changed = [*row[:position], cell, *row[position + 1 :]]
                assert claim in (None, is_answered(model, changed)), (described, changed)
    return [described["may_be_missing"] for described in summary["inputs"]]
