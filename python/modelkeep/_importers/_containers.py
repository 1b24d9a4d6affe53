"""Notes on what each step puts its output in, which decides the precision of the steps after it.

scikit-learn's scalers work in float32 if they are given a float32 array, but not if a float64 column stands
beside it, nor on a polars frame. src/models/cell_types.h explains how a model follows that.
"""

import numpy as np

from modelkeep._importers._part import Estimator, Fields, Part

_CONTAINERS = {"pandas": "data_frame", "polars": "arrow"}
_NARROW_DTYPES = ("bool", "int8", "uint8", "int16", "uint16", "float16", "float32")


def frame_output(estimator: Estimator) -> Fields:
    """The note for a step whose `set_output` asks for a data frame, or else nothing."""
    from sklearn.utils._set_output import _get_output_config

    # A step that cannot name its columns ignores the request.
    obeys = hasattr(estimator, "set_output") and hasattr(estimator, "get_feature_names_out")
    library = _get_output_config("transform", estimator)["dense"] if obeys else None
    return {"container": _CONTAINERS[library]} if library in _CONTAINERS else {}


def encoder_output(encoder: Estimator) -> Fields:
    dtype = np.dtype(encoder.dtype).name
    notes: Fields = {"dtype": dtype} if dtype in _NARROW_DTYPES else {}
    return notes | ({"sparse": True} if getattr(encoder, "sparse_output", False) else {})


def drop_needless_notes(model: Part) -> None:
    """Removes the notes if no step heeds them, so that older releases still open the file."""
    parts = model.walk()
    if any("precision" in part.fields or part.heeds_containers for part in parts):
        return
    for part in parts:
        part.fields.pop("joins_dtypes", None)
        part.fields.pop("keeps_frames", None)
        for entry in part.fields.get("steps", []) + part.fields.get("parts", []):
            for note in ("container", "dtype", "sparse"):
                entry.pop(note, None)
