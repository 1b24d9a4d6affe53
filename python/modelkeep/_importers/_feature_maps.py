"""Transformers that make new features for a linear model: approximate kernels, and the leaves of trees."""

import copy
import math

import numpy as np

from modelkeep._importers._combination import Member, as_transformer, combination
from modelkeep._importers._elementwise import elementwise, operation
from modelkeep._importers._kernels import kernel_fields
from modelkeep._importers._knots import knot_fields
from modelkeep._importers._part import (
    Arithmetic,
    Columns,
    Converter,
    Estimator,
    Part,
    f64,
    in_turn,
    refuse_option,
    step,
)
from modelkeep._importers._projections import linear_map
from modelkeep._importers._routing import selection, side_by_side
from modelkeep._importers._trees import boosted_sum, forest_structure, tree_part

# AdditiveChi2Sampler's interval for each number of steps, unless it is given one.
_INTERVALS = {1: 0.8, 2: 0.5, 3: 0.4}


def _random_waves(sampler: Estimator) -> Part:
    count = int(sampler.n_components)
    waves = elementwise(count, [operation("cos"), operation("multiply", math.sqrt(2 / count))])
    return in_turn([linear_map(sampler.random_weights_.T, offsets=sampler.random_offset_), waves])


def _skewed_chi2(sampler: Estimator) -> Part:
    operations = [operation("add", float(sampler.skewedness)), operation("log")]
    logarithms = elementwise(sampler.n_features_in_, operations, dtypes="float", accepts="finite")
    return in_turn([logarithms, _random_waves(sampler)])


def _additive_chi2(sampler: Estimator) -> Part:
    interval = float(sampler.sample_interval or _INTERVALS[sampler.sample_steps])
    chains = [[operation("multiply", interval), operation("sqrt")]]
    for order in range(1, sampler.sample_steps):
        scale = operation("multiply", math.sqrt(2 * interval / math.cosh(math.pi * order * interval)))
        chains += [[operation(wave, order * interval), scale] for wave in ("root_cos_log", "root_sin_log")]
    width = sampler.n_features_in_
    parts = [elementwise(width, chain, dtypes="joined", accepts="finite") for chain in chains]
    return side_by_side(width, [("", part, range(width), 1) for part in parts])


def _boltzmann_machine(machine: Estimator) -> Part:
    hidden = linear_map(machine.components_, offsets=machine.intercept_hidden_)
    return in_turn([hidden, elementwise(len(machine.components_), [operation("sigmoid")])])


def _kernel_centerer(centerer: Estimator) -> Part:
    """It takes away each column's mean in training and the row's own mean, and adds back the overall one."""
    width = centerer.n_features_in_
    own_mean = linear_map(np.full((1, width), -1 / width), offsets=[centerer.K_fit_all_])
    members = [
        Member("columns", elementwise(width, [operation("subtract", f64(centerer.K_fit_rows_))])),
        Member("row", in_turn([own_mean, selection([None], np.zeros(width, int))])),
    ]
    return combination([None] * width, members, {"transform": {"take": "transform", "join": "sum"}})


def _nystroem(estimator: Estimator) -> Part:
    """Its output is that of a kernel PCA which does not centre the kernel."""
    if not isinstance(estimator.kernel, str) or estimator.kernel == "precomputed":
        refuse_option(estimator, "kernel")
    # The settings of the kernel, with the defaults of `pairwise_kernels`.
    kernel = copy.copy(estimator)
    defaults = {"gamma": None, "degree": 3, "coef0": 1}
    vars(kernel).update(defaults | estimator._get_kernel_params())
    gamma = 1 / estimator.n_features_in_ if kernel.gamma is None else kernel.gamma
    fields = kernel_fields(kernel, gamma) | {
        "points": f64(estimator.components_),
        "centers_kernel": False,
        "eigenvectors": f64(estimator.normalization_.T),
        "eigenvalues": np.ones(len(estimator.normalization_)),
    }
    return Part("kernel_pca", fields, arithmetic=Arithmetic.CANCELLING_SUMS)


def _tree_leaves(forest: Estimator) -> Part:
    """Each tree gives the number of the leaf that a row reaches, and that number gets a column of flags."""
    leaves = [np.flatnonzero(member.tree_.children_left < 0) for member in forest.estimators_]
    numbers = np.concatenate([np.arange(len(ids)) for ids in leaves])
    fields = forest_structure(forest) | boosted_sum(numbers, np.zeros(len(leaves)), len(leaves))
    columns: Columns = [None] * forest.n_features_in_
    edges = knot_fields([np.arange(len(ids) + 1) for ids in leaves])
    trees = as_transformer(tree_part("tree_regressor", fields), columns, "predict")
    part = in_turn([trees, step("binning", edges | {"one_hot": True})])
    part.output_notes = {"sparse": True} if forest.sparse_output else {}
    return part


CONVERTERS: dict[str, Converter] = {
    "AdditiveChi2Sampler": _additive_chi2,
    "BernoulliRBM": _boltzmann_machine,
    "KernelCenterer": _kernel_centerer,
    "Nystroem": _nystroem,
    "RandomTreesEmbedding": _tree_leaves,
    "RBFSampler": _random_waves,
    "SkewedChi2Sampler": _skewed_chi2,
}
