"""The kind gaussian_mixture beside its formula, where a faster way to work it out would lose digits."""

import modelkeep
import numpy as np
import pytest


@pytest.mark.parametrize("spread", [1, 10, 1e6])
def test_diagonal_components_keep_their_digits_however_far_apart(spread):
    random = np.random.default_rng(0)
    means = 1e6 + spread * random.normal(size=(3, 11))
    scales, log_weights = random.uniform(0.5, 2, means.shape), random.normal(size=3)
    fields = {"means": means, "scales": scales, "log_weights": log_weights, "classes": np.arange(3)}
    rows = np.repeat(means, 20, axis=0) + random.normal(size=(60, 11))
    expected = log_weights - np.square((rows[:, np.newaxis] - means) * scales).sum(axis=2) / 2
    found = modelkeep.Model("gaussian_mixture", fields).decision_function(rows)
    np.testing.assert_allclose(found, expected, rtol=1e-11, atol=1e-11)
