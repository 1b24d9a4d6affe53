"""Gives XGBoost's answers for files that modelkeep wrote: xgboost_replay.py JOBS.json ANSWERS.json."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost


def answers_for(job):
    model = xgboost.Booster(model_file=job["file"])
    if "table" in job:
        frame = pd.DataFrame(job["table"])
        frame["size class"] = frame["size class"].astype("category")
        frame["zone"] = (
            frame["zone"].astype("uint16" if "unsigned" in job["file"] else int).astype("category")
        )
        rows = xgboost.DMatrix(frame.astype({"age": float, "debt": float}), enable_categorical=True)
    else:
        rows = xgboost.DMatrix(np.array(job["rows"]), missing=job["missing"])
    options = {"validate_features": "table" in job}
    return {
        "raw": model.predict(rows, output_margin=True, **options).tolist(),
        "answers": model.predict(rows, **options).tolist(),
        "rounds": model.num_boosted_rounds(),
    }


if __name__ == "__main__":
    jobs = json.loads(Path(sys.argv[1]).read_text())
    Path(sys.argv[2]).write_text(json.dumps([answers_for(job) for job in jobs]))
