"""The converter for each class of scikit-learn's, gathered from the modules of the families.

There are three tables, by what a converter needs to be given; _part.py describes each.
"""

from modelkeep._importers import (
    _columns,
    _histogram_boosting,
    _kernels,
    _linear,
    _neighbors,
    _networks,
    _scalers,
    _trees,
)
from modelkeep._importers._part import ColumnConverter, Converter, NestingConverter

CONVERTERS: dict[str, Converter] = {
    **_kernels.CONVERTERS,
    **_linear.CONVERTERS,
    **_neighbors.CONVERTERS,
    **_networks.CONVERTERS,
    **_scalers.CONVERTERS,
    **_trees.CONVERTERS,
}

COLUMN_CONVERTERS: dict[str, ColumnConverter] = {
    **_columns.CONVERTERS,
    **_histogram_boosting.CONVERTERS,
}

NESTING_CONVERTERS: dict[str, NestingConverter] = {}
