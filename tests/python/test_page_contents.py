"""What the page of a model shows, compared with the model itself."""

import html
import re

import modelkeep
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn_data import numbers, orchard
from threadpoolctl import threadpool_limits

TABLE, FRUIT = orchard(150, 0)
TABLE = TABLE[["soil", "height", "girth"]].dropna()
WEIGHT = TABLE["girth"] + 90 * (TABLE["soil"] == "loam") + 3 * TABLE["height"]


@pytest.fixture
def page_of(tmp_path):
    def draw(model, sample=None):
        model = (
            model
            if isinstance(model, modelkeep.Model | dict)
            else modelkeep.from_sklearn(model, sample=sample)
        )
        modelkeep.save(model, tmp_path / "model.safetensors")
        return modelkeep.inspect(tmp_path / "model.safetensors", html=True)

    return draw


def bars_in(page):
    rows = re.findall(r'<td title="([^"]*)">.*?</svg></td><td>(.*?)</td>', page)
    return {html.unescape(label): float(value) for label, value in rows}


def boxes_in(page, heading):
    part = page.partition(f"<h2>{heading}")[2].partition("</section>")[0]
    found = re.findall(r'class="box (\w+)".*?<b>(.*?)</b><small>(.*?)</small>', part)
    return [(role, html.unescape(title), html.unescape(detail)) for role, title, detail in found]


def assert_largest(bars, names, values):
    order = np.argsort(-np.abs(values), kind="stable")[:12]
    assert bars == pytest.approx({names[i]: values[i] for i in order if values[i] != 0}, rel=6e-3)


def one_hot_then(last):
    return make_pipeline(make_column_transformer((OneHotEncoder(), ["soil"]), remainder="passthrough"), last)


def test_coefficients_stand_under_the_names_of_categories(page_of):
    fitted = one_hot_then(Ridge()).fit(TABLE, WEIGHT)
    names = [f"soil = {soil}" for soil in sorted(set(TABLE["soil"]))] + ["height", "girth"]
    page = page_of(fitted, TABLE)
    assert_largest(bars_in(page), names, fitted[-1].coef_)
    assert [title for _, title, _ in boxes_in(page, "Steps")] == [
        "soil",
        "one-hot encoder",
        "height, girth",
        "linear regressor",
    ]


def test_coefficients_stand_under_their_words_after_a_selection(page_of):
    texts = pd.DataFrame(
        {"review": ["a fine plum", "sour old plum", "fine ripe pear", "old and sour pear, sour"] * 3}
    )
    words = make_column_transformer((TfidfVectorizer(), "review"))
    fitted = make_pipeline(
        words, SelectKBest(lambda x, y: np.arange(x.shape[1]) % 3, k=4), LogisticRegression()
    ).fit(texts, [1, 0, 1, 0] * 3)
    names = [f"“{name.partition('__')[2]}” in review" for name in fitted[:-1].get_feature_names_out()]
    assert_largest(bars_in(page_of(fitted, texts)), names, fitted[-1].coef_[0])


@pytest.mark.parametrize(
    "options",
    [{"degree": 3}, {"degree": (2, 3), "interaction_only": True}, {"degree": (2, 2), "include_bias": False}],
)
def test_products_are_named_as_scikit_learn_orders_them(page_of, options):
    table = pd.DataFrame(numbers(80, 0), columns=list("abcd"))
    fitted = make_pipeline(PolynomialFeatures(**options), Ridge()).fit(table, numbers(80, 1)[:, 0])
    names = [" × ".join(np.repeat(table.columns, powers)) or "1" for powers in fitted[0].powers_]  # noqa: RUF001
    assert_largest(bars_in(page_of(fitted, table)), names, fitted[-1].coef_)


def test_the_most_used_features_are_counted_over_all_trees(page_of):
    table = TABLE[["height", "girth"]]
    forest = RandomForestRegressor(5, random_state=0).fit(table, WEIGHT)
    splits = np.concatenate([tree.tree_.feature for tree in forest])
    assert bars_in(page_of(forest, table)) == {"height": np.sum(splits == 0), "girth": np.sum(splits == 1)}


def follow(boxes, row):
    """Reads a drawn tree as a person would. Its boxes come depth first, with "yes" before "no"."""
    role, text, detail = next(boxes)
    if role == "answer":
        return float(text)
    if_yes, if_no = follow(boxes, row), follow(boxes, row)
    name, sign, value = text.split(" ", 2)
    if pd.isna(row[name]):
        return if_yes if detail == "if missing: yes" else if_no
    tests = {"≤": lambda x: x <= float(value), "=": lambda x: x == value, "in": lambda x: x in value}
    return if_yes if tests[sign](row[name]) else if_no


def assert_drawn_tree_gives(page, table, answers):
    boxes = boxes_in(page, "The top of the tree")
    assert [follow(iter(boxes), row) for _, row in table.iterrows()] == pytest.approx(answers, rel=1e-3)


def test_the_drawn_tree_gives_the_answers_of_the_model(page_of):
    table = TABLE.assign(girth=TABLE["girth"].mask(TABLE.index % 7 == 0))
    fitted = one_hot_then(DecisionTreeRegressor(max_depth=3, random_state=0)).fit(table, WEIGHT)
    page = page_of(fitted, table)
    assert "<b>soil = loam</b>" in page
    assert_drawn_tree_gives(page, table, fitted.predict(table))


def test_so_does_one_that_splits_on_sets_of_categories(page_of):
    boosting = HistGradientBoostingRegressor(
        max_iter=1, max_depth=3, min_samples_leaf=5, categorical_features=["soil"]
    )
    with threadpool_limits(1):
        page = page_of(boosting.fit(TABLE, WEIGHT), TABLE)
    assert "<b>soil in {" in page
    assert_drawn_tree_gives(page, TABLE, boosting.predict(TABLE) - WEIGHT.mean())


def test_so_does_a_symmetric_one(page_of):
    fields = {
        "feature_count": 2,
        "inputs": np.array(["a", "b"]),
        "depths": np.array([3], "i4"),
        "level_features": np.array([0, 1, 0], "i4"),
        "level_thresholds": np.array([0, 1, -1], "f4"),
        "level_missing_left": np.array([True, False, True]),
        "leaf_values": np.arange(1.0, 9.0),
    }
    model = modelkeep.Model("tree_regressor", fields)
    table = pd.DataFrame(numbers(40, 0)[:, :2], columns=["a", "b"]).mask(numbers(40, 1)[:, :2] > 2)
    assert_drawn_tree_gives(page_of(model), table, model.predict(table))


@pytest.mark.filterwarnings("ignore")
def test_every_frozen_tree_is_drawn(fixtures):
    patterns = [
        "rustyml/0.17.0/DecisionTree-*.bin",
        "rustyml/0.17.0/IsolationForest-*.bin",
        "lightgbm/4.7.0/*.txt",
        "xgboost/3*/*.ubj",
        "catboost/1.2.10/*.cbm",
    ]
    drawn = 0
    for path in (path for pattern in patterns for path in fixtures.glob(pattern)):
        try:
            runs = bool(modelkeep.load(path).methods)
        except modelkeep.Error:
            continue
        assert bool(boxes_in(modelkeep.inspect(path, html=True), "The top of")) == runs, path
        drawn += runs
    assert drawn > 30


def test_a_graph_has_a_box_for_each_use_of_a_layer(fixtures):
    page = modelkeep.inspect(fixtures / "portable/v1/graph-towers.safetensors", html=True)
    assert [(title, detail) for _, title, detail in boxes_in(page, "Layers")] == [
        ("input 0", "[3]"),
        ("input 1", "[4]"),
        ("Embedding", "[4, 3], 15 weights"),
        ("GlobalAveragePooling1D", "[3]"),
        ("Dense, Tanh", "[2], 8 shared weights"),
        ("Dense, Tanh", "[2], 8 shared weights"),
        ("Subtract", "[2]"),
        ("output", ""),
    ]


def test_a_histogram_has_the_heights_of_its_bins(page_of):
    values = np.append(np.random.default_rng(0).normal(size=999), np.nan)
    page = page_of({"w": values})
    counts = np.histogram(values[:-1], 16)[0]
    heights = [float(height) for height in re.findall(r"22v-([\d.]+)h", page)]
    assert heights == pytest.approx(np.maximum(22 * counts[counts > 0] / counts.max(), 1), rel=6e-3)
    assert "NaN or infinity is in w." in page


def test_a_damaged_tensor_fails_the_page(command, tmp_path):
    path = tmp_path / "damaged.safetensors"
    path.write_bytes(modelkeep.dumps({"w": np.zeros(9)})[:-1] + b"x")
    assert "damaged" in command("inspect", path, "--html", status=1).stderr
    assert "do not go together" in command("inspect", path, "--html", "--json", status=2).stderr


@pytest.mark.parametrize(
    "step", [SimpleImputer(), KNNImputer(), OrdinalEncoder(encoded_missing_value=-1)], ids=repr
)
def test_no_way_is_drawn_for_a_gap_that_an_earlier_step_fills(page_of, step):
    table = TABLE[["girth"]].round().mask(TABLE[["girth"]].rank() < 20)
    tree = DecisionTreeRegressor(max_depth=2, random_state=0)
    assert "if missing" in page_of(tree.fit(table, WEIGHT), table)
    assert "if missing" in page_of(make_pipeline(StandardScaler(), tree).fit(table, WEIGHT), table)
    assert "if missing" not in page_of(make_pipeline(step, tree).fit(table, WEIGHT), table)
    assert "if missing" not in page_of(make_pipeline(step, StandardScaler(), tree).fit(table, WEIGHT), table)


def test_categories_that_a_list_would_hide_are_quoted(page_of):
    table = pd.DataFrame({"town": ["", " pad", "a, b", "plain", "zone"]})
    fitted = make_pipeline(OrdinalEncoder(), DecisionTreeRegressor()).fit(table, [0, 0, 0, 0, 1])
    assert 'town in {"", " pad", "a, b", plain}' in html.unescape(page_of(fitted, table))
