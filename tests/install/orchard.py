"""A scikit-learn pipeline over text and numbers, for the tests that serve it from somewhere else."""

import modelkeep
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def trees(count, soils):
    """A tenth of each column is missing."""
    random = np.random.default_rng(count)
    table = pd.DataFrame({"soil": random.choice(soils, count), "height": random.uniform(1, 6, count)})
    return table.mask(random.random(table.shape) < 0.1)


def save_pipeline(path):
    """Returns the fitted pipeline, in which a missing soil, an empty one and an unseen one all differ."""
    table = trees(300, ["clay", "loam", "löss", ""])
    codes = table.soil.map({"clay": -1, "loam": 1, "löss": 2, "": 0.5}).fillna(-2)
    fruit = pd.cut(table.height.fillna(5) + codes, 3, labels=["apple", "pear", "plum"]).astype(str)
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["soil"]),
        (make_pipeline(SimpleImputer(), StandardScaler()), ["height"]),
    )
    pipeline = make_pipeline(columns, LogisticRegression(C=0.1)).fit(table, fruit)
    modelkeep.save(modelkeep.from_sklearn(pipeline, sample=table, target="fruit"), path)
    return pipeline
