"""Keeps the manual's list and count of estimators true.

An estimator counts only if one of the cases in sklearn_cases has it, since test_sklearn_estimators.py fits,
imports and compares each of those. If this fails after you add one, it says what the manual should now say.
"""

import re

import pytest
import sklearn
from modelkeep._importers import _converters
from sklearn.utils import all_estimators
from sklearn_cases import listed

# The halving searches are experimental, and scikit-learn lists them only once a test has enabled them.
EXPERIMENTAL = {"HalvingGridSearchCV", "HalvingRandomSearchCV", "IterativeImputer"}
ALL = {name for name, _ in all_estimators()} - EXPERIMENTAL


def classes_in(value):
    """The names of an estimator and of all those among its parameters."""
    if isinstance(value, list | tuple):
        return set().union(*map(classes_in, value))
    if not hasattr(value, "get_params"):
        return set()
    return {type(value).__name__} | classes_in(list(value.get_params(deep=False).values()))


# DBSCAN has no `predict` to compare with, and so has a test of its own there.
TESTED = classes_in([case[0] for case in listed("CASES")]) & ALL | {"DBSCAN"}


def test_every_converter_has_a_case():
    converted = {*_converters.CONVERTERS, *_converters.COLUMN_CONVERTERS, *_converters.NESTING_CONVERTERS}
    assert converted & ALL <= TESTED


def test_the_manual_lists_exactly_the_estimators_that_are_tested(root):
    page = (root / "docs/scikit-learn.md").read_text()
    table = page.partition("| Family | Estimators |\n")[2].partition("\n\n")[0]
    assert set(re.findall(r"\w+", table)) & ALL == TESTED


@pytest.mark.parametrize("page", ["README.md", "docs/scikit-learn.md"])
def test_the_manual_counts_them(page, root):
    text = (root / page).read_text()
    count, total, release = re.search(
        r"(\d+) of the (\d+) estimators (?:of|in) scikit-learn ([\d.]*\d)", text
    ).groups()
    if not sklearn.__version__.startswith(release + "."):
        pytest.skip(f"the count is that of scikit-learn {release}")
    assert (int(count), int(total)) == (len(TESTED), len(ALL))
