"""Small functions that carry columns to the right step, and sparse rows that reach a kernel machine."""

import modelkeep
import numpy as np
import pandas as pd
import pytest
from random_documents import draw_documents
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR, NuSVC, OneClassSVM
from sklearn_data import assert_same_answers


def table(seed):
    random = np.random.default_rng(seed)
    columns = {
        "review": draw_documents(random, 60),
        "shop": random.choice(["north", "south"], 60),
        "price": random.uniform(1, 9, 60).astype(np.float32),
        "count": random.integers(5, size=60),
    }
    return pd.DataFrame(columns)


def with_gaps(rows):
    return rows.assign(**{name: rows[name].mask(rows.index % 7 == 0) for name in ("review", "shop")})


TRAIN, FRESH = table(0), table(1)
TARGET = np.random.default_rng(2).normal(size=60)


def check(steps, rows=TRAIN, fresh=FRESH):
    source = make_pipeline(*steps, Ridge()).fit(rows, TARGET)
    model = modelkeep.from_sklearn(source, sample=rows)
    assert_same_answers(model, source, fresh, 1e-5)
    return model


def test_functions_pick_columns_by_name_and_by_position():
    parts = make_union(
        make_pipeline(FunctionTransformer(lambda x: x["review"]), TfidfVectorizer()),
        make_pipeline(FunctionTransformer(lambda x: x[["count", "price"]]), StandardScaler()),
        FunctionTransformer(lambda x: np.log(x["price"]).to_numpy().reshape(-1, 1)),
        FunctionTransformer(lambda x: x.iloc[:, 2:] * np.array([2, 3])),
    )
    assert [column.type for column in check([parts]).inputs.columns] == ["text", "unused", "number", "number"]


@pytest.mark.parametrize(
    "flatten",
    [
        FunctionTransformer(lambda x: x.flatten()),
        FunctionTransformer(lambda x: x.reshape(-1)),
        FunctionTransformer(lambda x: np.reshape(x, (-1,))),
        FunctionTransformer(lambda x: x[:, 0]),
    ],
)
def test_an_imputed_column_is_flattened_for_a_vectorizer(flatten):
    words = make_pipeline(SimpleImputer(strategy="constant", fill_value="cat"), flatten, TfidfVectorizer())
    check([make_column_transformer((words, ["review"]))], with_gaps(TRAIN), with_gaps(FRESH))


def test_fillna_fills_text():
    fill = FunctionTransformer(lambda x: x.fillna("cat"))
    columns = make_column_transformer(
        (make_pipeline(fill, TfidfVectorizer()), "review"), (make_pipeline(fill, OneHotEncoder()), ["shop"])
    )
    check([columns], with_gaps(TRAIN), with_gaps(FRESH))
    check([FunctionTransformer(lambda x: x["review"].fillna("")), TfidfVectorizer()], fresh=with_gaps(FRESH))
    with pytest.raises(modelkeep.UnsupportedFormat, match="the fill 'cat' for a column of numbers"):
        modelkeep.from_sklearn(fill.fit(TRAIN), sample=TRAIN)


@pytest.mark.parametrize(
    ("machine", "classes", "vectors"),
    [
        (SVC(), 2, 1),
        (SVC(decision_function_shape="ovo"), 4, 6),
        (NuSVC(), 3, 3),
        (SVR(), 9, 1),
        (OneClassSVM(), 2, 0),
    ],
)
def test_a_linear_kernel_does_not_make_its_sparse_vectors_dense(machine, classes, vectors):
    words = TfidfVectorizer(analyzer="char").fit(TRAIN["review"])
    rows = words.transform(TRAIN["review"])
    machine.set_params(kernel="linear").fit(rows, np.arange(60) % classes)
    model = modelkeep.from_sklearn(machine, sample=rows)
    assert_same_answers(model, machine, words.transform(FRESH["review"]))
    fields = model.fields if vectors else model.fields["members"][0]["fields"]
    assert len(fields["support_vectors"]) == max(vectors, 1)
