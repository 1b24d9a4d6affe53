"""The estimators that the tests of the scikit-learn import try, in a module for each family.

A module may have any of these lists. The estimators are unfitted, and are cloned and seeded before use.

CASES, for test_sklearn_estimators.py: an estimator, the sorts of target in sklearn_data.py to fit it to, and
    perhaps a function that makes its rows from a matrix of four columns of numbers.
NUMBER_STEPS, TEXT_STEPS and LAST_STEPS, for test_differential.py: transformers of numbers without gaps,
    transformers that make numbers of columns of text, and models, which are fitted to the targets 0, 1 and 2.
EXACT: the names of those steps' classes whose answers do not depend on the order of a sum.
"""

import importlib
import pkgutil

from modelkeep._importers._part import sklearn_release
from sklearn.base import clone

# Where every class has the probability 0, older releases divide by 0, and the import then refuses the NaN.
ANSWERS_ALL_ZEROS = sklearn_release() >= (1, 9)


def listed(name):
    """The lists of this name in all the modules, joined."""
    modules = [
        importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    ]
    return [item for module in modules for item in getattr(module, name, [])]


def seeded(estimator):
    seeds = {name: 0 for name in estimator.get_params() if name.endswith("random_state")}
    return clone(estimator).set_params(**seeds) if seeds else clone(estimator)
