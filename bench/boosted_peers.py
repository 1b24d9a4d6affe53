"""The other ways to run a boosted model, each as a function from float32 rows to answers."""

from collections.abc import Callable
from typing import Any

import catboost
import daal4py
import lightgbm
import lleaves
import numpy as np
import onnxmltools
import onnxruntime
import tl2cgen
import xgboost
from boosted_models import Array, Boosted
from onnxmltools.convert.common.data_types import FloatTensorType

Predict = Callable[[Array], Array]


def load_in_library(model: Boosted) -> Any:
    path = str(model.file())
    if model.library == "XGBoost":
        return xgboost.Booster(model_file=path)
    if model.library == "LightGBM":
        return lightgbm.Booster(model_file=path)
    return catboost.CatBoost().load_model(path)


def with_library(model: Boosted, threads: int) -> Predict:
    booster = load_in_library(model)
    if model.library == "XGBoost":
        booster.set_param("nthread", threads)
        return booster.inplace_predict
    if model.library == "LightGBM":
        return lambda rows: booster.predict(rows, num_threads=threads)
    # CatBoost is quickest on its own container, so that is built outside the timing. The rows are kept
    # beside it, so that no other array can get their id.
    pools: dict[int, tuple[Array, catboost.Pool]] = {}

    def predict(rows: Array) -> Array:
        if id(rows) not in pools:
            pools[id(rows)] = rows, catboost.Pool(np.asfortranarray(rows))
        return booster.predict(pools[id(rows)][1], thread_count=threads)

    return predict


def with_daal4py(model: Boosted, threads: int) -> Predict:
    daal4py.daalinit(threads)
    converted = daal4py.mb.convert_model(load_in_library(model))
    return converted.predict if converted.is_regressor_ else converted.predict_proba


def with_onnx_runtime(model: Boosted, threads: int) -> Predict:
    booster = load_in_library(model)
    path = model.file().with_suffix(".onnx")
    if not path.exists() and model.library == "CatBoost":
        booster.save_model(str(path), format="onnx")
    elif not path.exists():
        convert = onnxmltools.convert_xgboost if model.library == "XGBoost" else onnxmltools.convert_lightgbm
        inputs = [("rows", FloatTensorType([None, model.features]))]
        path.write_bytes(convert(booster, initial_types=inputs).SerializeToString())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options)
    return lambda rows: session.run(None, {session.get_inputs()[0].name: rows})[-1]


def with_tl2cgen(model: Boosted, threads: int) -> Predict:
    predictor = tl2cgen.Predictor(model.tl2cgen_library(), nthread=threads)
    return lambda rows: predictor.predict(tl2cgen.DMatrix(np.asarray(rows, predictor.threshold_type)))


def with_lleaves(model: Boosted, threads: int) -> Predict:
    compiled = lleaves.Model(str(model.file()))
    compiled.compile(cache=str(model.lleaves_object()))
    return lambda rows: compiled.predict(rows, n_jobs=threads)


def peers_of(model: Boosted, threads: int) -> dict[str, Predict]:
    """The library comes first. A model that is there only for its size is run by the library and daal4py."""
    makers = {model.library: with_library}
    if not model.untidy:  # daal4py cannot convert categorical splits.
        makers["daal4py"] = with_daal4py
    if model.all_peers:
        makers["ONNX Runtime"] = with_onnx_runtime
    if model.all_peers and model.library != "CatBoost":
        makers["TL2cgen"] = with_tl2cgen
    if model.all_peers and model.library == "LightGBM":
        makers["lleaves"] = with_lleaves
    return {name: make(model, threads) for name, make in makers.items()}
