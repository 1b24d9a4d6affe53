"""The boosted models that run_boosting.py times, and the libraries that TL2cgen and lleaves compile of them.

Compiling one model takes minutes, so everything is made once and kept in build/boosted-models. Delete that
folder to start again. Running this file makes whatever is not there yet.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from harness import BUILD, THREADS, output_of
from numpy.typing import NDArray

Array = NDArray[Any]

FOLDER = BUILD / "boosted-models"
FEATURES = 30
TRAINING_ROWS = 20_000
CLASSES = 5
# The number of categories in each of the first columns of an untidy table.
CATEGORIES = (5, 12, 40, 100)


def draw_rows(count: int, seed: int, features: int, *, untidy: bool) -> Array:
    """Gaussian float32 rows. Untidy ones start with four categorical columns, and nine more are 10% NaN."""
    random = np.random.default_rng(seed)
    rows = random.standard_normal((count, features), dtype=np.float32)
    if untidy:
        rows[:, : len(CATEGORIES)] = random.integers(CATEGORIES, size=(count, len(CATEGORIES)))
        rows[:, 4:13][random.random((count, 9)) < 0.1] = np.nan
    return rows


def training_data(
    features: int = FEATURES, count: int = TRAINING_ROWS, *, untidy: bool = False
) -> tuple[Array, Array]:
    """Rows, and a noisy target that depends on every column and on some pairs of columns."""
    rows = draw_rows(count, 0, features, untidy=untidy)
    random = np.random.default_rng(1)
    effects = np.nan_to_num(rows)
    for column, size in enumerate(CATEGORIES if untidy else ()):
        effects[:, column] = 2 * random.standard_normal(size)[rows[:, column].astype(int)]
    target = np.sin(effects) @ random.standard_normal(features)
    target += (effects[:, :5] * effects[:, 5:10]).sum(axis=1)
    return rows, target + random.standard_normal(len(rows))


def train_xgboost(path: Path) -> None:
    import xgboost

    xgboost.train({"max_depth": 6, "eta": 0.05}, xgboost.DMatrix(*training_data()), 500).save_model(path)


def train_multiclass(path: Path) -> None:
    import xgboost

    rows, target = training_data()
    labels = np.argsort(np.argsort(target)) * CLASSES // len(target)
    settings = {"max_depth": 6, "eta": 0.1, "objective": "multi:softprob", "num_class": CLASSES}
    xgboost.train(settings, xgboost.DMatrix(rows, labels), 100).save_model(path)


def train_lightgbm(path: Path) -> None:
    import lightgbm

    data = lightgbm.Dataset(*training_data(untidy=True), categorical_feature=list(range(len(CATEGORIES))))
    lightgbm.train({"objective": "regression", "num_leaves": 63, "verbose": -1}, data, 300).save_model(path)


def train_catboost(path: Path) -> None:
    import catboost

    model = catboost.CatBoostRegressor(iterations=500, depth=6, verbose=False, allow_writing_files=False)
    model.fit(*training_data()).save_model(str(path))


def with_categories(rows: Array) -> Array:
    """Untidy rows as CatBoost takes them, with integers in the categorical columns."""
    cells = rows.astype(object)
    cells[:, : len(CATEGORIES)] = rows[:, : len(CATEGORIES)].astype(int)
    return cells


def train_with_ctrs(path: Path) -> None:
    import catboost

    rows, target = training_data(untidy=True)
    model = catboost.CatBoostRegressor(
        iterations=200, max_ctr_complexity=4, verbose=False, allow_writing_files=False
    )
    model.fit(with_categories(rows), target, cat_features=list(range(len(CATEGORIES)))).save_model(str(path))


def train_sized(path: Path, trees: int, leaves: int, features: int = FEATURES) -> None:
    """A LightGBM model of a given size. It looks at few features for each split, only to train sooner."""
    import lightgbm

    settings = {"num_leaves": leaves, "min_data_in_leaf": 3, "learning_rate": 0.02, "verbose": -1}
    data = lightgbm.Dataset(*training_data(features, 8_000))
    lightgbm.train(settings | {"feature_fraction": 0.2}, data, trees).save_model(path)


class Boosted(NamedTuple):
    name: str
    library: Literal["XGBoost", "LightGBM", "CatBoost"]
    file_name: str
    train: Callable[[Path], None]
    untidy: bool = False
    all_peers: bool = True
    features: int = FEATURES
    batch: int = 20_000

    def file(self) -> Path:
        return made(FOLDER / self.file_name, self.train)

    def tl2cgen_library(self) -> Path:
        def compile_to(path: Path) -> None:
            import tl2cgen
            import treelite

            reader = treelite.frontend
            load = reader.load_xgboost_model if self.library == "XGBoost" else reader.load_lightgbm_model
            settings = {"quantize": 1, "parallel_comp": 16}
            tl2cgen.export_lib(load(self.file()), "gcc", path, settings, nthread=THREADS)

        return made(self.file().with_suffix(".tl2cgen.so"), compile_to)

    def lleaves_object(self) -> Path:
        def compile_to(path: Path) -> None:
            import lleaves

            lleaves.Model(str(self.file())).compile(cache=str(path))

        return made(self.file().with_suffix(".lleaves.o"), compile_to)

    def compiled_libraries(self) -> dict[str, Path]:
        """The shared libraries that a C++ program can call, by the peer that compiled them."""
        if not self.all_peers or self.library == "CatBoost":
            return {}
        libraries = {"TL2cgen": self.tl2cgen_library()}
        if self.library == "LightGBM":
            libraries["lleaves"] = made(
                self.file().with_suffix(".lleaves.so"),
                lambda path: output_of("gcc", "-shared", self.lleaves_object(), "-lm", "-o", path),
            )
        return libraries


def sized(trees: int, leaves: int, features: int = FEATURES) -> Boosted:
    name = f"LightGBM, {trees:,} trees of {leaves:,} leaves, {features:,} features"
    train = partial(train_sized, trees=trees, leaves=leaves, features=features)
    file_name = f"{trees}-{leaves}-{features}.txt"
    return Boosted(name, "LightGBM", file_name, train, all_peers=False, features=features, batch=5_000)


def made(path: Path, make: Callable[[Path], object]) -> Path:
    """Makes the file unless it is there. It gets its name only when it is whole."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name("partial-" + path.name)
        unfinished.unlink(missing_ok=True)
        make(unfinished)
        unfinished.rename(path)
    return path


MODELS = [
    Boosted("XGBoost, 500 trees of depth 6", "XGBoost", "regression.ubj", train_xgboost),
    Boosted("XGBoost, 5 classes, 500 trees of depth 6", "XGBoost", "multiclass.ubj", train_multiclass),
    Boosted("LightGBM, 300 trees of 63 leaves", "LightGBM", "untidy.txt", train_lightgbm, untidy=True),
    Boosted("CatBoost, 500 trees of depth 6", "CatBoost", "symmetric.cbm", train_catboost),
    sized(200, 255),
    sized(100, 1_000),
    sized(5_000, 31),
    sized(300, 63, 1_000),
]
# Only its opening is timed.
WITH_CTRS = Boosted("CatBoost with CTRs, 200 trees", "CatBoost", "ctrs.cbm", train_with_ctrs, untidy=True)

if __name__ == "__main__":
    for model in MODELS:
        print(model.file(), *model.compiled_libraries().values(), flush=True)
