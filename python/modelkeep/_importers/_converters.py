"""The converter for each class of scikit-learn's, gathered from the modules of the families.

There are three tables, by what a converter needs to be given; _part.py describes each.
"""

from modelkeep._importers import (
    _cluster_trees,
    _columns,
    _dummies,
    _ensembles,
    _gaussians,
    _histogram_boosting,
    _kernel_regression,
    _kernels,
    _linear,
    _neighbors,
    _networks,
    _projections,
    _reductions,
    _scalers,
    _trees,
)
from modelkeep._importers._part import ColumnConverter, Converter, NestingConverter

CONVERTERS: dict[str, Converter] = {
    **_cluster_trees.CONVERTERS,
    **_gaussians.CONVERTERS,
    **_kernel_regression.CONVERTERS,
    **_kernels.CONVERTERS,
    **_linear.CONVERTERS,
    **_neighbors.CONVERTERS,
    **_networks.CONVERTERS,
    **_projections.CONVERTERS,
    **_scalers.CONVERTERS,
    **_trees.CONVERTERS,
}

COLUMN_CONVERTERS: dict[str, ColumnConverter] = {
    **_columns.CONVERTERS,
    **_dummies.COLUMN_CONVERTERS,
    **_histogram_boosting.CONVERTERS,
}

NESTING_CONVERTERS: dict[str, NestingConverter] = {
    **_ensembles.NESTING_CONVERTERS,
    **_reductions.NESTING_CONVERTERS,
}
