"""Made-up data for the tests of the scikit-learn import."""

import numpy as np
import pandas as pd


def numbers(rows, seed):
    return np.random.default_rng(seed).normal(size=(rows, 4)) * [1, 2, 0.5, 3] + [0, 1, -1, 2]


def with_gaps(matrix, seed):
    return np.where(np.random.default_rng(seed).random(matrix.shape) < 0.15, np.nan, matrix)


def targets(matrix):
    """Each sort of target, by name, as a noisy function of the rows."""
    noise = np.random.default_rng(99).normal(size=len(matrix))
    signal = np.nan_to_num(matrix) @ [1, -0.5, 2, 0.3] + 2 + 0.5 * noise
    three = np.digitize(signal, [-0.7, 0.7])
    return {
        "none": None,
        "two": (signal > 0).astype(int),
        "bool": signal > 0,
        "three": three * 10 - 5,
        "text": np.array(["émeu", "auk", "kiwi"])[three],
        "several": np.column_stack([three, signal > 1]),
        "multilabel": np.column_stack([signal > 0, noise > 0, signal > 1]).astype(int),
        "real": signal,
        "column": signal[:, np.newaxis],
        "positive": np.exp(signal / 3),
        "reals": np.column_stack([signal, noise]),
    }


def orchard(rows, seed):
    """A table of trees with text, numeric categories, a flag and missing cells, and each tree's fruit."""
    random = np.random.default_rng(seed)
    fruit = random.integers(3, size=rows)
    table = pd.DataFrame(
        {
            "tag": [f"tree-{seed}-{row}" for row in range(rows)],
            "soil": np.array(["clay", "loam", "sand, dry", "007"])[(fruit + random.integers(2, size=rows))],
            "height": (3 + fruit + random.normal(size=rows)).round(2),
            "girth": (40 + 9 * fruit + 8 * random.normal(size=rows)).round(1),
            "slope": random.choice(["north", "south", "flat"], size=rows, p=[0.6, 0.35, 0.05]),
            "planted": random.choice([1998, 2004, 2011], size=rows),
            "netted": random.random(rows) < 0.2 + 0.2 * fruit,
        }
    )
    for name in ("soil", "height", "slope"):
        table[name] = table[name].mask(random.random(rows) < 0.1)
    return table, pd.Series(np.array(["apple", "pear", "plum"])[fruit], name="fruit")


def assert_same_answers(model, estimator, rows, tolerance=1e-8):
    """Compares every method that both have, apart from the importer's own comparison."""
    methods = [name for name in model.methods if hasattr(estimator, name) and name != "score"]
    assert methods
    for method in methods:
        given = estimator.transform(rows) if method == "inverse_transform" else rows
        expected, found = getattr(estimator, method)(given), model.run(method, given)
        expected = np.hstack(expected) if isinstance(expected, list) else expected
        expected = np.asarray(expected.toarray() if hasattr(expected, "toarray") else expected)
        assert found.shape == expected.shape
        if found.dtype.kind == "f":
            np.testing.assert_allclose(found, expected.astype(float), rtol=tolerance, atol=tolerance)
        else:
            assert found.tolist() == expected.tolist()
