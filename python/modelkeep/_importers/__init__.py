"""Models of other Python libraries as modelkeep models. Those libraries are imported only when used."""

from modelkeep._importers._native_boosters import from_catboost, from_lightgbm, from_xgboost
from modelkeep._importers._registered import register_importer
from modelkeep._importers._reservoirpy import from_reservoirpy
from modelkeep._importers._sklearn import from_sklearn

__all__ = [
    "from_catboost",
    "from_lightgbm",
    "from_reservoirpy",
    "from_sklearn",
    "from_xgboost",
    "register_importer",
]
