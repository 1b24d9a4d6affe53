"""Writes the files that people mistake for a saved booster: boosting_dumps.py LIBRARY FOLDER."""

import importlib
import json
import pickle
import sys
from pathlib import Path

import numpy as np

if __name__ == "__main__":
    library, folder = importlib.import_module(sys.argv[1]), Path(sys.argv[2])
    rows = np.arange(60.0).reshape(-1, 1)
    if library.__name__ == "xgboost":
        booster = library.train({"max_depth": 1}, library.DMatrix(rows, rows[:, 0]), 1)
        booster.dump_model(folder / "dump.txt")
        booster.dump_model(folder / "dump.json", dump_format="json")
        (folder / "config.json").write_text(booster.save_config())
    else:
        booster = library.train({"num_leaves": 2}, library.Dataset(rows, rows[:, 0]), 1)
        (folder / "dump.json").write_text(json.dumps(booster.dump_model(), indent=4))
    (folder / "booster.pickle").write_bytes(pickle.dumps(booster))
