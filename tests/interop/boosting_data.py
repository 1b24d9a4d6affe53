"""What xgboost_cases.py and lightgbm_cases.py share. It runs under old releases of NumPy and pandas too.

A case is a file that a library saved, some rows, and that library's answers for them:
  raw      the scores before the link
  answers  the scores after it
  labels   what the scikit-learn wrapper predicts
  rows     a matrix, or else `table`, a list of cells for each heading
  options  for modelkeep.load
  warning  what loading warns of without those options, or `error`, why it fails
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

WIDTH = 5
CATEGORY_COLUMNS = [1, 3]
CODE_COUNTS = {1: 5, 3: 40}
ODD_NUMBERS = [np.nan, np.nan, 0.0, -0.0, 1e-36, -1e-36, 1e-25, -1e-18, 1e-12, 1e30, -1e30]
ODD_CODES = [np.nan, -1, -0.5, 0.5, 2.7, 31, 32, 41, 64, 1000, 2.0**24 + 2, 1e12]


def as_numbers(release):
    return tuple(int(part) for part in release.split(".")[:3])


def pick(random, choices):
    return choices[random.integers(len(choices))]


def training_data(random, categorical, count=400):
    """Rows with ties, zeros and missing values, and a signal that depends on all of those."""
    rows = np.round(random.normal(size=(count, WIDTH)), 1)
    rows[random.random(count) < 0.3, 2] = 0
    signal = rows[:, 0] + np.sin(2 * rows[:, 4]) + (rows[:, 2] == 0) + 0.3 * random.normal(size=count)
    for column in CATEGORY_COLUMNS if categorical else []:
        rows[:, column] = codes = random.permutation(np.arange(count) % CODE_COUNTS[column])
        signal += 1.5 * random.normal(size=CODE_COUNTS[column])[codes]
    for column in (0, 1, 2):
        missing = random.random(count) < 0.1
        rows[missing, column] = np.nan
        signal += missing * random.normal() * 2
    return rows, signal / signal.std()


def in_classes(signal, count):
    return np.searchsorted(np.quantile(signal, np.arange(1, count) / (count + 0.5)), signal)


def awkward_rows(random, rows, thresholds, categorical, count, odd_numbers=ODD_NUMBERS):
    """Rows of the training data, with some cells replaced by odd values or put on and beside thresholds."""
    rows = rows[:count].copy()
    for row in rows[2:]:
        for column in random.choice(WIDTH, 2, replace=False):
            if categorical and column in CATEGORY_COLUMNS:
                row[column] = pick(random, ODD_CODES)
            elif thresholds[column] and random.random() < 0.6:
                kind = pick(random, [np.float32, np.float64])
                edge = kind(np.clip(pick(random, thresholds[column]), -1e30, 1e30))
                row[column] = pick(random, [edge, *np.nextafter(edge, np.array([-np.inf, np.inf], kind))])
            else:
                row[column] = pick(random, odd_numbers)
    return rows


def as_frame(rows, text=("small", "NA", "a,b", "large", "x y")):
    """The rows with names, and with text and numbers in place of the codes. Neither is in sorted order."""
    frame = pd.DataFrame(rows, columns=["age", "size class", "debt", "zone", "rate"])
    for name, categories in (("size class", list(text)), ("zone", [(7 * i) % 40 * 10 for i in range(40)])):
        codes = np.nan_to_num(frame[name], nan=-1).astype(int)
        frame[name] = pd.Categorical.from_codes(codes, categories)
    return frame


def as_table(frame):
    return {name: [None if pd.isna(cell) else cell for cell in frame[name].astype(object)] for name in frame}


def main(recipes, make_cases):
    """Arguments: FOLDER SEED ROWS [RECIPE...]. With no recipes named, makes all that the release can."""
    folder, seed, rows, *names = sys.argv[1:]
    cases = []
    for number, (name, recipe) in enumerate(recipes.items()):
        if name in names or not names:
            random = np.random.default_rng([int(seed), number])
            cases += make_cases(random, Path(folder) / name, int(rows), **recipe)
    lines = (json.dumps(case, separators=(",", ":"), default=lambda array: array.tolist()) for case in cases)
    (Path(folder) / "cases.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")
