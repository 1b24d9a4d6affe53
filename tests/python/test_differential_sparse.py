"""Random pipelines on random sparse rows, in every format, beside scikit-learn.

As in test_differential.py, MODELKEEP_DRAWS chooses other seeds. This takes one in five of them.
"""

import warnings
from collections import Counter

import modelkeep
import numpy as np
from random_pipelines import pick
from scipy import sparse
from sklearn import ensemble, linear_model, neighbors, preprocessing, svm, tree
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import FeatureUnion, make_pipeline
from test_differential import SEEDS, dense, has_sums, is_undecided
from threadpoolctl import threadpool_limits

TRAINING_ROWS, FRESH_ROWS = 80, 24


def draw_rows(random, count, width, dtype, has_gaps):
    """With one decimal, some entries are stored zeros and many lie on a threshold."""
    rows = sparse.random(count, width, density=pick(random, [0.05, 0.3]), format="csr", rng=random)
    rows.data = np.round(random.normal(size=rows.nnz), 1) + 0.0
    if has_gaps:
        rows.data[random.random(rows.nnz) < 0.1] = np.nan
    return rows.astype(dtype)


def draw_step(random, width):
    scaler = pick(
        random,
        [
            preprocessing.StandardScaler(with_mean=False),
            preprocessing.RobustScaler(with_centering=False),
            preprocessing.MaxAbsScaler(),
        ],
    )
    some = random.permutation(width)[:3].tolist()
    products = preprocessing.PolynomialFeatures(
        pick(random, [2, 3]), interaction_only=bool(random.integers(2))
    )
    # scikit-learn puts products in the wrong columns if a row's entries are out of order.
    parts = [
        ("products", products, sorted(some)),
        ("scaled", scaler, slice(1, None)),
        ("same", "passthrough", some),
    ]
    weights = pick(random, [None, {"scaled": -0.3}])
    return pick(
        random,
        [
            scaler,
            preprocessing.Normalizer(pick(random, ["l1", "l2", "max"])),
            SelectKBest(lambda rows, _: np.arange(rows.shape[1]) % 3, k=width // 2),
            FeatureUnion([("scaled", scaler), ("same", "passthrough")], transformer_weights=weights),
            ColumnTransformer(parts, sparse_threshold=pick(random, [0, 1, 1]), transformer_weights=weights),
        ],
    )


def draw_last(random):
    seed = {"random_state": 0}
    return pick(
        random,
        [
            tree.DecisionTreeRegressor(**seed),
            ensemble.ExtraTreesClassifier(2, **seed),
            ensemble.RandomForestRegressor(3, **seed),
            ensemble.GradientBoostingRegressor(n_estimators=2, max_depth=6, **seed),
            ensemble.IsolationForest(n_estimators=3, **seed),
            linear_model.Ridge(),
            linear_model.LogisticRegression(max_iter=5),
            svm.SVR(),
            neighbors.KNeighborsRegressor(3),
            MLPRegressor(hidden_layer_sizes=(3,), max_iter=2, **seed),
            preprocessing.MaxAbsScaler(),
        ],
    )


def scrambled(rows, random):
    """The same matrix with each entry split into two halves, and each row's entries in a random order."""
    of_row = np.repeat(np.arange(rows.shape[0]), 2 * np.diff(rows.indptr))
    order = np.lexsort((random.random(len(of_row)), of_row))
    entries = np.repeat(rows.data / 2, 2)[order], np.repeat(rows.indices, 2)[order], 2 * rows.indptr
    return sparse.csr_array(entries, shape=rows.shape)


def check_sparse_draw(seed, outcomes):
    random = np.random.default_rng(seed)
    width, has_gaps = pick(random, [6, 40, 300]), random.random() < 0.4
    dtypes = [np.float64, np.float32]
    training = draw_rows(random, TRAINING_ROWS, width, pick(random, dtypes), has_gaps)
    fresh = draw_rows(random, FRESH_ROWS, width, pick(random, dtypes), has_gaps)
    imputer = SimpleImputer(
        strategy=pick(random, ["mean", "constant"]),
        add_indicator=bool(random.integers(2)),
        keep_empty_features=True,
    )
    steps = [imputer] if has_gaps else []
    steps += [draw_step(random, width) for _ in range(random.integers(3))]
    source = make_pipeline(*steps, draw_last(random))
    method = next(name for name in ("score_samples", "predict", "transform") if hasattr(source, name))
    try:
        source.fit(training, random.integers(3, size=TRAINING_ROWS))
        expected = dense(getattr(source, method)(fresh.copy())).reshape(FRESH_ROWS, -1)
    except (ValueError, IndexError):
        outcomes["not fitted"] += 1
        return
    model = modelkeep.from_sklearn(source, sample=training)
    found = model.run(method, fresh)
    tolerance = 1e-4 if has_sums(source) else 1e-13
    close = np.isclose(found.reshape(expected.shape), expected, tolerance, tolerance, equal_nan=True)
    for row in np.flatnonzero(~close.all(axis=1)):
        has_no_answer = has_sums(source) and is_undecided(source, method, fresh, row)
        assert has_no_answer, f"seed {seed}, row {row}: {source}"

    others = [fresh.tocsc(), sparse.coo_array(fresh), scrambled(fresh, random)]
    for other in others:
        np.testing.assert_array_equal(model.run(method, other), found, f"seed {seed}")
    np.testing.assert_array_equal(model.run(method, fresh[5:6]), found[5:6], f"seed {seed}")
    outcomes["agreed"] += 1


def test_sparse_rows_get_scikit_learns_answer():
    outcomes, seeds = Counter(), SEEDS[::5]
    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.simplefilter("ignore")
        for seed in seeds:
            try:
                check_sparse_draw(seed, outcomes)
            except modelkeep.Error as error:
                error.add_note(f"seed {seed}")
                raise
    assert outcomes["agreed"] > 0.7 * len(seeds), outcomes
