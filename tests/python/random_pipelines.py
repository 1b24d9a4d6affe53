"""Random awkward tables and random pipelines for them, each drawn from a seed."""

from dataclasses import dataclass

import numpy as np
from sklearn import cluster, ensemble, linear_model, neighbors, preprocessing, svm, tree
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import FeatureUnion, make_pipeline

TRAINING_ROWS, FRESH_ROWS = 48, 24
NAMES = ["", "Unnamed: 0", "2023", "1", "2", "size", "Size", "a b", "x,y", "naïve", "t", "# n", "NA", "level"]
TEXTS = ["NA", "None", "EU", "eu", "007", "7", "a, b", 'say "hi"', " padded", "padded", "é", "t", "# 1", "=1"]
LONG_TEXT = "longer than the twelve bytes of a view"


def pick(random, options):
    return options[random.integers(len(options))]


@dataclass
class Table:
    """Columns of NumPy arrays. Text is objects with None, and a missing number is NaN."""

    names: list
    columns: list

    def text_positions(self):
        return [i for i, column in enumerate(self.columns) if column.dtype == object]

    def rows(self, kept):
        return Table(self.names, [column[kept] for column in self.columns])

    def with_numbers(self, convert):
        return Table(
            self.names, [column if column.dtype == object else convert(column) for column in self.columns]
        )

    def lacks_text(self):
        gaps = [np.equal(self.columns[i], None) for i in self.text_positions()]
        return np.any([np.zeros(len(self.columns[0]), bool), *gaps], axis=0)


def draw_tables(random):
    """A table to fit to, and a fresh one in other dtypes, with unseen categories and new gaps."""
    width = random.integers(2, 6)
    names = [str(name) for name in random.choice(NAMES, width, replace=False)]
    # Only a first column can lack a heading.
    names = [name if i == 0 or name not in NAMES[:2] else f"c{i}" for i, name in enumerate(names)]
    has_text, has_gaps = random.random(2) < [0.6, 0.5]
    floats = pick(random, [[np.float64], [np.float32], [np.float32, np.float32, np.float64]])
    training, fresh = [], []
    for position in range(width):
        sort = (
            "real"
            if position == width - 1
            else pick(random, ["real", "real", "whole", "flag"] + ["text"] * 3 * int(has_text))
        )
        old, new = draw_column(random, sort, pick(random, floats))
        if has_gaps and sort in ("real", "text"):
            gap = None if sort == "text" else np.nan
            old[3:][random.random(TRAINING_ROWS - 3) < pick(random, [0, 0.15])] = gap
            new[random.random(FRESH_ROWS) < 0.15] = gap
        training.append(old)
        fresh.append(new)
    return Table(names, training), Table(names, fresh)


def draw_column(random, sort, dtype):
    count = TRAINING_ROWS + FRESH_ROWS
    if sort == "text":
        known = random.choice([*TEXTS, LONG_TEXT], 4, replace=False).astype(object)
        cells = random.choice(known, count, p=[0.45, 0.3, 0.2, 0.05])
        if random.random() < 0.5:
            cells[-2:] = "never seen"
    elif sort == "real":
        # With one decimal, many fresh values lie exactly between two that were fitted to, and so on a
        # threshold.
        cells = np.round(random.normal(size=count) * pick(random, [0.5, 2]) + pick(random, [0, 3]), 1)
        fresh_dtype = pick(random, [dtype, dtype, np.float32, np.float64])
        return cells[:TRAINING_ROWS].astype(dtype), cells[TRAINING_ROWS:].astype(fresh_dtype)
    elif sort == "whole":
        cells = random.integers(-2, 5, count).astype(pick(random, [np.int8, np.int16, np.int64]))
    else:
        cells = random.random(count) < 0.4
    return cells[:TRAINING_ROWS], cells[TRAINING_ROWS:]


def draw_scaler(random):
    flag = bool(random.random() < 0.7)
    return pick(
        random,
        [
            preprocessing.StandardScaler(with_mean=flag),
            preprocessing.RobustScaler(with_centering=flag),
            preprocessing.MinMaxScaler((-0.1, 0.7), clip=not flag),
            preprocessing.MaxAbsScaler(),
        ],
    )


def draw_number_steps(random, has_gaps):
    steps = []
    if has_gaps or random.random() < 0.2:
        strategy = pick(random, ["mean", "median", "most_frequent", "constant"])
        steps.append(SimpleImputer(strategy=strategy, add_indicator=bool(random.random() < 0.3)))
    for _ in range(random.integers(3)):
        others = [
            preprocessing.Normalizer(pick(random, ["l1", "l2", "max"])),
            preprocessing.PolynomialFeatures(include_bias=False),
            SelectKBest(lambda rows, _: np.arange(rows.shape[1]) % 3, k=2),
            PCA(1),
            FeatureUnion([("off", "drop"), ("on", draw_scaler(random)), ("same", "passthrough")]),
        ]
        steps.append(draw_scaler(random) if random.random() < 0.6 else pick(random, others))
    return steps


def draw_text_steps(random, missing, dense):
    dtype = pick(random, [np.float64, np.float32])
    encoder = pick(
        random,
        [
            preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=not dense, dtype=dtype),
            preprocessing.OneHotEncoder(
                handle_unknown="warn", min_frequency=6, sparse_output=False, dtype=np.int8
            ),
            preprocessing.OneHotEncoder(
                handle_unknown="ignore", drop="first", sparse_output=False, dtype=dtype
            ),
            preprocessing.OrdinalEncoder(
                handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2, dtype=dtype
            ),
        ],
    )
    imputer = SimpleImputer(missing_values=missing, strategy="constant", fill_value="gap")
    return [imputer, encoder] if random.random() < 0.4 else [encoder]


def draw_last_step(random):
    seed = {"random_state": 0}
    return pick(
        random,
        [
            tree.DecisionTreeRegressor(**seed),
            tree.DecisionTreeClassifier(**seed),
            ensemble.RandomForestRegressor(2, **seed),
            ensemble.GradientBoostingRegressor(n_estimators=2, max_depth=6, **seed),
            ensemble.HistGradientBoostingRegressor(max_iter=2, min_samples_leaf=1, **seed),
            linear_model.Ridge(),
            linear_model.LogisticRegression(max_iter=5),
            svm.SVR(),
            neighbors.KNeighborsRegressor(3),
            cluster.KMeans(2, n_init=1, **seed),
            MLPRegressor(hidden_layer_sizes=(3,), max_iter=2, **seed),
            draw_scaler(random),
        ],
    )


def draw_pipeline(random, training, fresh, missing):
    """`missing` is how the container that it will be fitted on spells missing text."""
    texts = training.text_positions()
    numbers = [i for i in range(len(training.names)) if i not in texts]
    has_gaps = any(np.isnan(table.columns[i]).any() for table in (training, fresh) for i in numbers)
    if texts and random.random() < 0.15:
        boosting = ensemble.HistGradientBoostingRegressor(
            max_iter=2, min_samples_leaf=1, categorical_features=texts
        )
        return make_pipeline(boosting)
    if not texts and random.random() < 0.6:
        return make_pipeline(*draw_number_steps(random, has_gaps), draw_last_step(random))

    def chain(steps):
        return make_pipeline(*steps) if steps else "passthrough"

    dense = random.random() < 0.8
    # The first group may be dropped, and the second is never empty.
    cut = random.integers(len(numbers))
    parts = [
        ("some", pick(random, ["drop", chain(draw_number_steps(random, has_gaps))]), numbers[:cut]),
        ("others", chain(draw_number_steps(random, has_gaps)), numbers[cut:]),
        ("text", chain(draw_text_steps(random, missing, dense)), texts),
    ]
    weights = {"others": 0.3} if random.random() < 0.15 else None
    columns = ColumnTransformer(parts, sparse_threshold=0 if dense else 1, transformer_weights=weights)
    if not dense:
        return make_pipeline(
            columns, preprocessing.MaxAbsScaler(), tree.DecisionTreeRegressor(random_state=0)
        )
    if random.random() < 0.1:
        columns.set_output(transform="pandas")
    after = [draw_scaler(random)] if random.random() < 0.4 else []
    return make_pipeline(columns, *after, draw_last_step(random))


def draw_pipeline_around(random, training, missing, *, number_step=None, text_step=None, last_step=None):
    """A pipeline that has the given step. Its tables must have text if that is a `text_step`."""
    texts = training.text_positions()
    numbers = [i for i in range(len(training.names)) if i not in texts]
    number_steps = [SimpleImputer(strategy=pick(random, ["mean", "median"]))]
    number_steps += [draw_scaler(random)] if random.random() < 0.4 else []
    number_steps += [] if number_step is None else [number_step]
    text_steps = draw_text_steps(random, missing, dense=True) if text_step is None else [text_step]
    parts = [("numbers", make_pipeline(*number_steps), numbers), ("text", make_pipeline(*text_steps), texts)]
    first = [ColumnTransformer(parts, sparse_threshold=0)] if texts else number_steps
    if last_step is None:
        # A tree shows a wrong last bit as a wrong branch, and a scaler shows the values themselves.
        last_step = pick(random, [tree.DecisionTreeRegressor(random_state=0), preprocessing.MaxAbsScaler()])
    return make_pipeline(*first, last_step)
