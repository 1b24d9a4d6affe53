"""The shortcuts for speed change no label: float32 estimates, late checks, and sparse rows kept sparse."""

import modelkeep
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.cluster import DBSCAN, KMeans
from sklearn.decomposition import PCA, KernelPCA, TruncatedSVD
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, LocalOutlierFactor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor

pytestmark = pytest.mark.filterwarnings("ignore")

WIDTH = 19
# A centre and a spread: ordinary, far from zero, and near each end of float32's range.
PLACES = [(0, 1), (1e4, 1), (0, 1e-8), (0, 1e-25), (0, 1e8), (0, 1e25)]


def draw(count, place=(0, 1), dtype=np.float32, seed=0):
    return (place[0] + place[1] * np.random.default_rng(seed).normal(size=(count, WIDTH))).astype(dtype)


def classes_of(rows, count):
    return np.argsort(np.argsort(rows[:, 0] + rows[:, 1])) * count // len(rows)


def near_boundaries(label, rows):
    """`rows`, with every tenth moved almost onto a boundary between labels, some nearer than others."""
    here, there = rows[::10].astype(float), rows[1::10].astype(float)
    first = label(here)
    halvings = np.linspace(8, 40, len(here))
    for step in range(40):
        middle = (here + there) / 2
        stays, goes_on = label(middle) == first, step < halvings
        here[stays & goes_on], there[~stays & goes_on] = middle[stays & goes_on], middle[~stays & goes_on]
    moved = rows.copy()
    moved[::10] = here
    return moved


def assert_same_however_passed(model, method, rows):
    whole = model.run(method, rows)
    np.testing.assert_array_equal(model.run(method, rows, threads=1), whole)
    np.testing.assert_array_equal(model.run(method, rows[7:60]), whole[7:60])
    np.testing.assert_array_equal(model.run(method, pd.DataFrame(rows)), whole)
    np.testing.assert_array_equal(model.run(method, sparse.csr_matrix(rows)), whole)
    for row in range(0, 200, 10):
        np.testing.assert_array_equal(model.run(method, rows[row : row + 1]), whole[row : row + 1])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("place", PLACES)
def test_kmeans_labels_are_those_of_the_exact_distances(place, dtype):
    centers = draw(21, place, np.float64, seed=1)
    model = modelkeep.Model("kmeans", {"centers": centers})

    def nearest(rows):
        return ((rows[:, np.newaxis].astype(float) - centers) ** 2).sum(axis=2).argmin(axis=1)

    rows = near_boundaries(nearest, draw(3000, place, dtype))
    rows[5] *= 1e6
    np.testing.assert_array_equal(model.predict(rows), nearest(rows))
    assert_same_however_passed(model, "predict", rows)


def test_kmeans_gives_a_tie_to_the_first_center_and_survives_float32_overflow():
    centers = np.vstack([np.eye(WIDTH), np.eye(WIDTH), 3e38 * np.eye(WIDTH)[:1]])
    rows = np.vstack([np.eye(WIDTH), 2.9e38 * np.eye(WIDTH)[:1]]).astype(np.float32)
    assert list(modelkeep.Model("kmeans", {"centers": centers}).predict(rows)) == [*range(WIDTH), 2 * WIDTH]
    assert list(modelkeep.Model("kmeans", {"centers": centers[:-1]}).predict(rows[:-1])) == [*range(WIDTH)]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("place", PLACES[:3] + PLACES[4:])
@pytest.mark.parametrize(
    ("classes", "options"), [(2, {}), (2, {"C": 1e4}), (4, {}), (4, {"break_ties": True})]
)
def test_svc_labels_are_scikit_learns_right_up_to_the_boundary(classes, options, place, dtype):
    training = draw(400, place, np.float64, seed=1)
    source = SVC(**options).fit(training, classes_of(training, classes))
    model = modelkeep.from_sklearn(source, sample=training[:20])
    rows = near_boundaries(source.predict, draw(1000, place, dtype))
    # This far from zero, the last halvings of float64 rows reach the rounding of LIBSVM's own sums.
    compared = 600 if place[0] else len(rows)
    rows[5] *= 1e6
    np.testing.assert_array_equal(model.predict(rows)[:compared], source.predict(rows[:compared]))
    assert_same_however_passed(model, "predict", rows)


@pytest.mark.parametrize("place", PLACES[:3] + PLACES[4:5])
@pytest.mark.parametrize("source", [PCA(5), PCA(5, whiten=True), TruncatedSVD(5)], ids=repr)
def test_a_projection_fitted_in_float32_works_in_float32(source, place):
    rows = draw(3000, place)
    model = modelkeep.from_sklearn(source.fit(draw(300)), sample=draw(20))
    if "mean" in model.fields:
        # scikit-learn's own answers far from zero are too rough to import, so the model is moved afterwards.
        mean = (place[0] + place[1] * source.mean_).astype(np.float32)
        model = modelkeep.Model("pca", model.fields | {"mean": mean.astype(float)})
    found, exact = model.transform(rows), model.transform(rows.astype(float))
    assert found.dtype == np.float64
    assert 0 < np.abs(found - exact).max() < 2e-6 * np.abs(exact).max()
    assert_same_however_passed(model, "transform", rows)


def test_a_row_that_overflows_float32_is_projected_in_float64():
    rows = draw(100)
    for source in (PCA(5), TruncatedSVD(5)):
        model = modelkeep.from_sklearn(source.fit(rows), sample=rows)
        huge = rows.copy()
        huge[50] = 3e38 * np.sign(source.components_[0])
        found = model.transform(huge)
        np.testing.assert_array_equal(found[50:51], model.transform(huge[50:51].astype(float)))
        np.testing.assert_array_equal(found[51:], model.transform(rows)[51:])


def test_a_projection_stays_in_float64_where_float32_would_show():
    rows = draw(500)
    uneven = rows * np.logspace(0, -3, WIDTH, dtype=np.float32)
    whole = {"components": np.ones((2, WIDTH)), "mean": np.zeros(WIDTH)}
    before_tree = make_pipeline(PCA(5), DecisionTreeRegressor()).fit(rows, rows[:, 0])
    steps = modelkeep.from_sklearn(before_tree, sample=rows).fields["steps"]
    for model, given in [
        (modelkeep.from_sklearn(PCA(5).fit(rows.astype(float)), sample=rows), rows),
        (modelkeep.from_sklearn(PCA(whiten=True, svd_solver="full").fit(uneven), sample=uneven), uneven),
        (modelkeep.Model("pca", whole), rows),
        (modelkeep.Model("pipeline", {"steps": steps[:1]}), rows),
    ]:
        np.testing.assert_array_equal(model.transform(given), model.transform(given.astype(float)))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(
    "source",
    [PCA(5), TruncatedSVD(5), KMeans(9), SVC(), LogisticRegression(), MLPClassifier(4, max_iter=1)],
    ids=repr,
)
def test_the_first_cell_that_is_not_finite_is_named(source, bad):
    training = draw(200)
    # The model has no weight for the bad column.
    training[:, 7] = 0
    model = modelkeep.from_sklearn(source.fit(training, classes_of(training, 3)), sample=training)
    for dtype in (np.float32, np.float64):
        rows = draw(30_000, dtype=dtype)
        rows[[20_001, 20_002, 29_000], 7] = bad
        with pytest.raises(modelkeep.InvalidInput, match=r"row 20001, column 7: expected a finite number"):
            model.run(model.methods[0], rows)


def words(count, dtype, seed):
    """Counts of a few words each, so that many distances tie. One row is empty."""
    random = np.random.default_rng(seed)
    rows = np.zeros((count, 400), dtype)
    for row in rows[1:]:
        np.add.at(row, (400 ** random.random(8)).astype(int) - 1, 0.1)
    return rows


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "source",
    [
        MLPClassifier(20, max_iter=2),
        MLPRegressor(hidden_layer_sizes=(70, 5), activation="tanh", max_iter=2),
        KMeans(11),
        DBSCAN(eps=0.3),
        *(SVC(kernel=kernel) for kernel in ("rbf", "linear", "poly", "sigmoid")),
        SVR(),
        SVR(kernel="linear"),
        KernelPCA(3, kernel="rbf", gamma=5),
        *(KNeighborsClassifier(metric=metric) for metric in ("euclidean", "manhattan", "cosine")),
        KNeighborsRegressor(weights="distance", metric="cosine"),
        LocalOutlierFactor(novelty=True),
    ],
    ids=repr,
)
def test_wide_sparse_rows_get_the_bits_of_dense_ones(source, dtype):
    training = words(80, dtype, 1)
    # Noise keeps the import from meeting nothing but ties.
    training[20:] *= np.random.default_rng(0).uniform(0.5, 2, (60, 400))
    source.fit(training, classes_of(training, 3))
    model = modelkeep.from_sklearn(source, sample=training[60:] * dtype(1.1))
    rows = words(300, dtype, 2)
    for method in set(model.methods) - {"score", "inverse_transform"}:
        np.testing.assert_array_equal(model.run(method, sparse.csr_matrix(rows)), model.run(method, rows))
    rows[250, 33] = np.nan
    with pytest.raises(modelkeep.InvalidInput, match="row 250, column 33: expected a finite number"):
        model.run(model.methods[0], sparse.csr_matrix(rows))


def test_square_roots_of_float32_are_numpys():
    rows = np.abs(draw(101))
    model = modelkeep.from_sklearn(FunctionTransformer(np.sqrt).fit(rows), sample=rows)
    rows[3, :6] = [-1, -0.0, np.nan, np.inf, 1e-45, 3e38]
    np.testing.assert_array_equal(model.transform(rows), np.sqrt(rows))
    np.testing.assert_array_equal(model.transform(rows.astype(float)), np.sqrt(rows.astype(float)))


def test_each_of_many_numeric_categories_gets_its_own_code():
    # With so many, some find their slots in the quick table taken.
    categories = np.unique(np.r_[np.random.default_rng(0).normal(size=20_000), 0, np.arange(99) / 4])
    book = {"categories": categories, "codes": np.arange(len(categories), dtype=float), "unknown": -1.0}
    model = modelkeep.Model("ordinal_encoder", {"columns": [book]})
    found = model.transform(np.r_[categories, -0.0, 0.3].reshape(-1, 1))
    assert found.ravel().tolist() == [*range(len(categories)), np.searchsorted(categories, 0), -1]
    with pytest.raises(modelkeep.InvalidInput, match="a category seen in training"):
        model.transform([[np.inf]])
