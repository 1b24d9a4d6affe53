"""Models of any size for run_scaling.py. Each takes the count that grows, and gives a model and its rows."""

from typing import Any

import modelkeep
import numpy as np

Case = tuple[modelkeep.Model, Any]
BATCH = 200
RANDOM = np.random.default_rng(0)
# Every character but the space is a letter.
SYMBOLS = np.array([[0, 1], [32, 0], [33, 1]], np.int32)


def normal(*shape: int) -> Any:
    return RANDOM.standard_normal(shape)


def with_rows(kind: str, width: int, **fields: object) -> Case:
    return modelkeep.Model(kind, fields), normal(BATCH, width)


def with_gaps(case: Case) -> Case:
    return case[0], np.where(RANDOM.random(case[1].shape) < 0.1, np.nan, case[1])


def ascending(columns: int, count: int) -> Any:
    return np.sort(normal(columns, count))


def words(count: int, among: int) -> str:
    return " ".join(f"w{number}" for number in RANDOM.integers(among, size=count))


def elementwise_columns(count: int) -> Case:
    operations = [{"function": "yeo_johnson", "operand": normal(count)}]
    return with_rows("elementwise", count, feature_count=count, operations=operations)


def interpolation_knots(count: int) -> Case:
    knots = ascending(1, count)[0]
    return with_rows("interpolation", 1, knots=knots, knot_counts=np.array([count]), values=normal(count))


def binning_columns(count: int) -> Case:
    knots = ascending(count, 10).ravel()
    return with_rows("binning", count, knots=knots, knot_counts=np.full(count, 10), one_hot=True)


def quantile_map_columns(count: int) -> Case:
    return with_rows("quantile_map", count, quantiles=ascending(count, 1000), ranks=np.linspace(0, 1, 1000))


def splines_columns(count: int) -> Case:
    return with_rows("splines", count, knots=ascending(count, 11), degree=3)


def neighbor_imputer_points(count: int) -> Case:
    return with_gaps(
        with_rows("neighbor_imputer", 20, points=normal(count, 20), neighbors=5, fill=normal(20))
    )


def regression_imputer_regressions(count: int) -> Case:
    fields = {
        "columns": np.arange(count) % 100,
        "coefficients": normal(count, 100) / 20,
        "intercepts": normal(count),
    }
    limits = np.tile([-9.0, 9.0], (100, 1))
    return with_gaps(with_rows("regression_imputer", 100, fill=normal(100), limits=limits, **fields))


def gaussian_mixture_components(count: int) -> Case:
    fields = {
        "means": normal(count, 50),
        "whitening": np.triu(normal(count, 50, 50)),
        "log_weights": normal(count),
    }
    return with_rows("gaussian_mixture", 50, **fields)


def naive_bayes_features(count: int) -> Case:
    fields = {"classes": np.arange(10), "intercepts": normal(10), "log_weights": normal(count, 10)}
    model, rows = with_rows("naive_bayes", count, features="counts", **fields)
    return model, np.abs(rows)


def linear_map_features(count: int) -> Case:
    return with_rows("linear_map", count, weights=normal(100, count), mean=normal(count))


def local_outlier_factor_points(count: int) -> Case:
    fields = {"points": normal(count, 8), "radii": np.ones(count), "densities": np.ones(count)}
    return with_rows("local_outlier_factor", 8, neighbors=20, offset=-1.5, **fields)


def text_vectorizer_terms(count: int) -> Case:
    vocabulary = np.array([f"w{number}" for number in range(count)])
    vectorizer = {"kind": "text_vectorizer", "fields": {"symbols": SYMBOLS, "vocabulary": vocabulary}}
    linear = {"kind": "linear_regressor", "fields": {"coefficients": normal(count)}}
    return modelkeep.Model("pipeline", {"steps": [vectorizer, linear]}), [
        words(100, count) for _ in range(BATCH)
    ]


def text_vectorizer_words_a_row(count: int) -> Case:
    fields = {
        "symbols": SYMBOLS,
        "token_pattern": r"\x01\x01+",
        "max_n": 2,
        "hash": "murmur3_32",
        "width": 4096,
    }
    return modelkeep.Model("text_vectorizer", fields), [words(count, 50_000)] * 20


def term_weights_columns(count: int) -> Case:
    model, rows = with_rows("term_weights", count, feature_count=count, idf=normal(count), norm="l2")
    return model, np.abs(rows)


def hashed_encoder(columns: int, keys: int) -> Case:
    none = np.zeros(0, np.int64)
    table = {
        "tests": none,
        "keys": np.unique(RANDOM.integers(2**63, size=keys, dtype=np.uint64)),
        "counts": np.ones((keys, 2), np.int32),
        "count_ranges": np.array([[1, 2]], np.int32),
        "smoothing": np.ones((1, 4), np.float32),
    }
    fields = {
        "feature_count": columns,
        "text_columns": np.arange(columns),
        "hash": "city64_v1_low32",
        **dict.fromkeys(["kept_columns", "test_columns", "flag_tests"], none),
        "test_values": np.zeros(0),
        "missing_passes": np.zeros(0, bool),
        "tables": [table | {"columns": np.array([column])} for column in range(columns)],
    }
    return modelkeep.Model("hashed_encoder", fields), np.full((BATCH, columns), "a", object)


def hashed_encoder_keys(count: int) -> Case:
    return hashed_encoder(1, count)


def hashed_encoder_columns(count: int) -> Case:
    return hashed_encoder(count, 10)


def combination(count: int, **fields: object) -> Case:
    member = {"kind": "linear_regressor", "fields": {"coefficients": normal(10)}, "columns": np.arange(10)}
    answers = {"predict": {"take": "predict", "join": "mean"}}
    return with_rows("combination", 20, feature_count=20, members=[member] * count, answers=answers, **fields)


def combination_members(count: int) -> Case:
    return combination(count)


def combination_members_in_a_chain(count: int) -> Case:
    return combination(count, chain="predict")


def graph_blocks(count: int) -> Case:
    """Residual blocks, whose outputs are all added up at the end as well."""
    weights = {"kernel": normal(16, 16).astype("f4"), "bias": np.zeros((1, 16), "f4")}
    layers = [{"type": "Add"}, *[{"type": "Dense", "activation": "Tanh", "weights": weights}] * count]
    nodes: list[dict[str, object]] = [{"input_shape": [16]}]
    for block in range(count):
        nodes += [
            {"layer": 1 + block, "inputs": [2 * block]},
            {"layer": 0, "inputs": [2 * block, 2 * block + 1]},
        ]
    nodes.append({"layer": 0, "inputs": list(range(0, 2 * count + 1, 2))})
    return with_rows("graph", 16, layers=layers, nodes=nodes)


USUAL_SIZES = {
    elementwise_columns: 1_000,
    interpolation_knots: 100_000,
    binning_columns: 200,
    quantile_map_columns: 200,
    splines_columns: 200,
    neighbor_imputer_points: 5_000,
    regression_imputer_regressions: 1_000,
    gaussian_mixture_components: 50,
    naive_bayes_features: 5_000,
    linear_map_features: 2_000,
    local_outlier_factor_points: 20_000,
    text_vectorizer_terms: 50_000,
    text_vectorizer_words_a_row: 2_000,
    term_weights_columns: 2_000,
    hashed_encoder_keys: 100_000,
    hashed_encoder_columns: 200,
    combination_members: 500,
    combination_members_in_a_chain: 200,
    graph_blocks: 500,
}
