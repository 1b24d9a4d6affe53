"""The converter for each class of scikit-learn's, gathered from the modules of the families.

There are three tables, by what a converter needs to be given; _part.py describes each.
"""

from modelkeep._importers import (
    _bayes,
    _calibration,
    _cluster_trees,
    _columns,
    _dummies,
    _ensembles,
    _feature_maps,
    _functions,
    _gaps,
    _gaussians,
    _histogram_boosting,
    _kernel_regression,
    _kernels,
    _knots,
    _linear,
    _neighbors,
    _networks,
    _projections,
    _reductions,
    _scalers,
    _target_encoder,
    _text,
    _trees,
)
from modelkeep._importers._part import ColumnConverter, Converter, NestingConverter

CONVERTERS: dict[str, Converter] = {
    **_bayes.CONVERTERS,
    **_cluster_trees.CONVERTERS,
    **_feature_maps.CONVERTERS,
    **_gaussians.CONVERTERS,
    **_kernel_regression.CONVERTERS,
    **_kernels.CONVERTERS,
    **_linear.CONVERTERS,
    **_neighbors.CONVERTERS,
    **_networks.CONVERTERS,
    **_projections.CONVERTERS,
    **_scalers.CONVERTERS,
    **_text.CONVERTERS,
    **_trees.CONVERTERS,
}

COLUMN_CONVERTERS: dict[str, ColumnConverter] = {
    **_bayes.COLUMN_CONVERTERS,
    **_calibration.COLUMN_CONVERTERS,
    **_columns.COLUMN_CONVERTERS,
    **_dummies.COLUMN_CONVERTERS,
    **_functions.COLUMN_CONVERTERS,
    **_gaps.COLUMN_CONVERTERS,
    **_histogram_boosting.COLUMN_CONVERTERS,
    **_knots.COLUMN_CONVERTERS,
    **_target_encoder.COLUMN_CONVERTERS,
    **_text.COLUMN_CONVERTERS,
}

NESTING_CONVERTERS: dict[str, NestingConverter] = {
    **_calibration.NESTING_CONVERTERS,
    **_ensembles.NESTING_CONVERTERS,
    **_functions.NESTING_CONVERTERS,
    **_gaps.NESTING_CONVERTERS,
    **_reductions.NESTING_CONVERTERS,
}
