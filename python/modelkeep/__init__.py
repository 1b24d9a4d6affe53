"""Saves, opens, checks and runs trained models, with no pickle. Only the names in `__all__` are public."""

from modelkeep import _native
from modelkeep._checkpoints import Checkpoint, CheckpointFile, Checkpoints, list_checkpoints
from modelkeep._checks import Difference, Verification, diff, inspect, load_tensor, verify
from modelkeep._convert import convert
from modelkeep._errors import (
    CorruptFile,
    Error,
    InvalidCell,
    InvalidInput,
    ModelWarning,
    ShapeMismatch,
    StructureMismatch,
    UnsupportedFormat,
)
from modelkeep._esn import Esn
from modelkeep._esn_settings import RewardRule
from modelkeep._files import load, save
from modelkeep._fit import EsnFit, HoldoutRmse, fit_esn, fit_linear
from modelkeep._importers import (
    from_catboost,
    from_lightgbm,
    from_reservoirpy,
    from_sklearn,
    from_xgboost,
    register_importer,
)
from modelkeep._model import Model, dumps, loads
from modelkeep._rows import ColumnSpec, Inputs
from modelkeep._sequential import LoadReport, Sequential
from modelkeep._tags import Tagged
from modelkeep._tensors import RawTensor

__version__: str = _native.version

__all__ = [
    "Checkpoint",
    "CheckpointFile",
    "Checkpoints",
    "ColumnSpec",
    "CorruptFile",
    "Difference",
    "Error",
    "Esn",
    "EsnFit",
    "HoldoutRmse",
    "Inputs",
    "InvalidCell",
    "InvalidInput",
    "LoadReport",
    "Model",
    "ModelWarning",
    "RawTensor",
    "RewardRule",
    "Sequential",
    "ShapeMismatch",
    "StructureMismatch",
    "Tagged",
    "UnsupportedFormat",
    "Verification",
    "convert",
    "diff",
    "dumps",
    "fit_esn",
    "fit_linear",
    "from_catboost",
    "from_lightgbm",
    "from_reservoirpy",
    "from_sklearn",
    "from_xgboost",
    "inspect",
    "list_checkpoints",
    "load",
    "load_tensor",
    "loads",
    "register_importer",
    "save",
    "verify",
]

# Tracebacks and pickles then name what is public, and outlive any move of a private module.
for _name in __all__:
    globals()[_name].__module__ = __name__
