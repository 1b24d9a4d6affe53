"""Pipelines for text: the containers that documents come in, what is refused, and naive Bayes."""

import csv
import io
import subprocess
import tracemalloc

import modelkeep
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from random_documents import draw_documents
from scipy import sparse
from sklearn import naive_bayes
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn_data import assert_same_answers

RANDOM = np.random.default_rng(0)
TRAIN, FRESH = draw_documents(RANDOM, 120), draw_documents(RANDOM, 200)
LABELS = RANDOM.integers(3, size=len(TRAIN))
# A reader of CSV could take each of these for something other than a document.
TRICKY = ["", "NA", "007", "1,5", "  padded ", " ", "two\nlines\r\n", "# heading", "Total", "Note: a b"]


def by_characters():
    """Every character of a document counts, so the answer shows any change to it."""
    return HashingVectorizer(analyzer="char", ngram_range=(1, 2), n_features=512, lowercase=False, norm=None)


@pytest.fixture(scope="module")
def classifier():
    return make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression()).fit(TRAIN, LABELS)


CONTAINERS = {
    "list": list,
    "tuple": tuple,
    "array": np.array,
    "objects": lambda documents: np.array(documents, object),
    "column": lambda documents: np.array(documents, object)[:, np.newaxis],
    "pandas": lambda documents: pd.Series(documents, index=np.arange(len(documents))[::-1], name="review"),
    "pandas string": lambda documents: pd.Series(documents, dtype="string"),
    "pandas frame": lambda documents: pd.DataFrame({"review": documents}),
    "polars": pl.Series,
    "polars frame": lambda documents: pl.DataFrame({"review": documents}),
    "arrow": pa.array,
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_documents_come_in_any_container(classifier, container):
    model = modelkeep.from_sklearn(classifier, sample=CONTAINERS[container](TRAIN))
    found = model.predict_proba(CONTAINERS[container](FRESH))
    np.testing.assert_allclose(found, classifier.predict_proba(FRESH), rtol=1e-12)
    assert model.predict(CONTAINERS[container](FRESH[:1])) == classifier.predict(FRESH[:1])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_transformer_takes_documents_beside_numbers(frame):
    def columns(documents):
        return {"title": documents[::-1], "length": [len(one) for one in documents], "body": documents}

    parts = (CountVectorizer(), "title"), (TfidfVectorizer(analyzer="char_wb"), "body")
    source = make_pipeline(make_column_transformer(*parts, remainder="passthrough"), Ridge())
    source.fit(pd.DataFrame(columns(TRAIN)), LABELS)
    model = modelkeep.from_sklearn(source, sample=frame(columns(TRAIN)))
    assert [column.type for column in model.inputs.columns] == ["text", "number", "text"]
    expected = source.predict(pd.DataFrame(columns(FRESH)))
    np.testing.assert_allclose(model.predict(frame(columns(FRESH))), expected, atol=1e-10)


def test_the_probes_hold_no_document_of_the_sample(classifier):
    model = modelkeep.from_sklearn(classifier, sample=["a secret cat", "another secret"])
    assert len(model["probes"]["texts"]) == 8
    assert b"secret" not in modelkeep.dumps(model)


def test_what_is_no_document_is_an_error(classifier):
    model = modelkeep.from_sklearn(classifier, sample=TRAIN)
    assert model.predict([]).shape == (0,)
    with pytest.raises(modelkeep.InvalidCell, match=r"row 1.*expected a document, found a missing value"):
        model.predict(["fine", None])
    with pytest.raises(modelkeep.InvalidCell, match=r"row 1.*expected a document in UTF-8"):
        model.predict(["fine", b"caf\xe9".decode(errors="surrogateescape")])
    with pytest.raises(modelkeep.InvalidInput, match="expected text, found numbers"):
        model.predict([1, 2])
    with pytest.raises(modelkeep.InvalidInput, match=r"sample: .*expected documents"):
        modelkeep.from_sklearn(classifier, sample=[1.5, None])


def test_one_long_document_does_not_make_every_other_as_long(classifier):
    model = modelkeep.from_sklearn(classifier, sample=TRAIN)
    documents = ["cat " * 25_000, *["the cats"] * 1000]
    tracemalloc.start()
    model.predict(documents)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000


def test_a_million_hashed_columns_import_and_run():
    source = make_pipeline(HashingVectorizer(), Ridge()).fit(TRAIN, LABELS)
    assert_same_answers(modelkeep.from_sklearn(source, sample=TRAIN), source, FRESH * 20)


def test_a_count_that_would_wrap_around_is_an_error():
    model = modelkeep.from_sklearn(CountVectorizer(dtype=np.uint8).fit(["cat"]), sample=["cat"])
    assert model.transform(["cat " * 255]).item() == 255
    with pytest.raises(modelkeep.InvalidCell, match="occurs 256 times"):
        model.transform(["cat " * 256])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"tokenizer": str.split, "token_pattern": None}, "tokenizer=split; use a token_pattern"),
        ({"preprocessor": str.upper}, "preprocessor=upper"),
        ({"analyzer": str.split}, "analyzer=split"),
        ({"strip_accents": str.strip}, "strip_accents=strip"),
        ({"ngram_range": (0, 2)}, r"ngram_range=\(0, 2\)"),
        ({"dtype": np.complex64}, "dtype=complex64"),
        ({"input": "filename"}, "input='filename'"),
        ({"analyzer": "char"}, r"the term '\\ud83d'"),
    ],
)
def test_options_that_need_python_are_refused(settings, cause):
    vectorizer = CountVectorizer(analyzer="char" if settings == {"analyzer": "char"} else "word")
    vectorizer.fit(["the cat \ud83d"]).set_params(**settings)
    with pytest.raises(modelkeep.UnsupportedFormat, match=cause):
        modelkeep.from_sklearn(vectorizer, sample=["the cat"])


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix, sparse.csc_array])
def test_tfidf_weights_have_scikit_learns_bits(dtype, container):
    counts = np.random.default_rng(1).poisson(0.7, (60, 9)).astype(dtype)
    transformer = TfidfTransformer().fit(container(counts[:30]))
    model = modelkeep.from_sklearn(transformer, sample=container(counts[:30]))
    assert (model.transform(container(counts)) == transformer.transform(container(counts)).toarray()).all()


def test_a_count_without_a_logarithm_is_an_error():
    model = modelkeep.from_sklearn(TfidfTransformer(sublinear_tf=True).fit([[1, 2]]), sample=[[1, 2]])
    with pytest.raises(modelkeep.InvalidCell, match=r"column 1.*expected a count above 0"):
        model.transform([[1, -2]])


def run_csv(build, model, tmp_path, text, *options):
    """The first column of the command's answers, and its warnings."""
    modelkeep.save(model, tmp_path / "model.safetensors", durable=False)
    arguments = [build / "modelkeep", "predict", tmp_path / "model.safetensors", "-", *options]
    done = subprocess.run(arguments, input=text.encode(), capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    return [float(line) for line in done.stdout.split()[1:]], done.stderr.decode()


def as_csv(rows, **style):
    out = io.StringIO()
    csv.writer(out, **style).writerows(rows)
    return out.getvalue()


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize(
    "documents",
    [
        TRICKY,
        TRICKY[::-1],
        FRESH,
        ["12", "7", "3.5"],
        ["a; b", "c; d", "e|f\tg; h"],
        ["# a", "# b"],
        ["", ""],
    ],
    ids=["tricky", "reversed", "random", "numbers", "separators", "comments", "empty"],
)
def test_a_csv_cell_reaches_the_vectorizer_as_it_is(build, tmp_path, documents, quoting):
    source = make_pipeline(by_characters(), Ridge()).fit(TRAIN, LABELS)
    model, expected = modelkeep.from_sklearn(source, sample=TRAIN), source.predict(documents)
    alone = [[one] for one in documents]
    tables = [
        ([["text"], *alone], ["--header"], ","),
        ([["text"], *alone], ["--columns", "text"], ","),
        ([["text", "note"], *([one, ""] for one in documents)], ["--columns", "text"], ","),
        ([["id", "text"], *enumerate(documents)], ["--columns", "text"], "\t"),
        (list(enumerate(documents)), ["--columns", "2", "--no-header"], ";"),
    ]
    for rows, options, separator in tables:
        text = as_csv(rows, quoting=quoting, delimiter=separator)
        found, warnings = run_csv(build, model, tmp_path, text, *options)
        np.testing.assert_allclose(found, expected, atol=1e-10, err_msg=text[:200])
        has_empty_row = ["", ""] in rows or (quoting == csv.QUOTE_MINIMAL and [" ", ""] in rows)
        assert warnings.count("\n") == warnings.count("for empty documents") == has_empty_row


def test_each_line_of_a_plain_text_file_is_a_document(build, tmp_path):
    source = make_pipeline(by_characters(), Ridge()).fit(TRAIN, LABELS)
    model, lines = modelkeep.from_sklearn(source, sample=TRAIN), ["first", "", "a, b", "5", "c, d", "e, f"]
    text = "".join(f"{line}\n" for line in lines)
    found, warnings = run_csv(build, model, tmp_path, text, "--no-header")
    np.testing.assert_allclose(found, source.predict(lines), atol=1e-10)
    assert not warnings
    found, warnings = run_csv(build, model, tmp_path, text)
    np.testing.assert_allclose(found, source.predict(lines[1:]), atol=1e-10)
    assert "took row 1 for a header" in warnings


def test_a_csv_document_is_missing_only_for_a_model_that_fills_it(build, tmp_path):
    fill = SimpleImputer(strategy="constant", fill_value="nothing")
    source = make_pipeline(fill, FunctionTransformer(np.ravel), by_characters(), Ridge())
    training = pd.DataFrame({"text": pd.Series([np.nan, *TRAIN[1:]], dtype=object)})
    model = modelkeep.from_sklearn(source.fit(training, LABELS), sample=training)
    found, _ = run_csv(build, model, tmp_path, 'id,text\n1,\n2,""\n3,NA\n4,?\n', "--missing", "?")
    expected = source.predict(pd.DataFrame({"text": ["nothing", "", "NA", "nothing"]}))
    np.testing.assert_allclose(found, expected, atol=1e-10)


@pytest.mark.parametrize("threshold", [0.1, np.float64(0.1)])
def test_bernoulli_compares_float32_with_its_threshold_as_numpy_does(threshold):
    rows = np.array([[0.1, 0], [0.3, 0.1], [0, 0.2], [0.1, 0.1]])
    source = naive_bayes.BernoulliNB(binarize=threshold).fit(rows, [0, 1, 1, 0])
    model = modelkeep.from_sklearn(source, sample=rows)
    for given in (rows, rows.astype(np.float32), sparse.csr_matrix(rows.astype(np.float32))):
        assert_same_answers(model, source, given)


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize("bayes", [naive_bayes.MultinomialNB, naive_bayes.GaussianNB])
def test_a_class_with_the_probability_zero_is_never_chosen(bayes):
    rows = np.array([[1, 0], [0, 1], [1, 1], [2, 0]])
    source = bayes().partial_fit(rows, ["a", "c", "c", "a"], classes=["a", "b", "c"])
    model = modelkeep.from_sklearn(source, sample=rows)
    assert_same_answers(model, source, rows + 1)
    assert not model.predict_proba(rows)[:, 1].any()
    with pytest.raises(modelkeep.UnsupportedFormat, match="alpha=0; a feature then has the probability 0"):
        modelkeep.from_sklearn(naive_bayes.MultinomialNB(alpha=0).fit(rows, [0, 1, 1, 0]), sample=rows)


def test_categorical_bayes_cuts_fractions_off_and_refuses_other_categories():
    rows = np.array([[0, 2], [1, 0], [1, 1], [0, 0]])
    source = naive_bayes.CategoricalNB().fit(rows, [0, 1, 1, 0])
    model = modelkeep.from_sklearn(source, sample=rows)
    assert_same_answers(model, source, np.array([[-0.5, 2.9], [1.5, 0.99]]))
    for cell in (3, -1):
        with pytest.raises(modelkeep.InvalidCell, match=f"expected a category from 0 to 2, found {cell}"):
            model.predict([[0, cell]])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_gaussian_bayes_imports_with_columns_that_hardly_vary(dtype):
    from sklearn.datasets import load_digits

    rows, labels = load_digits(return_X_y=True)
    source = naive_bayes.GaussianNB().fit(rows[:900].astype(dtype), labels[:900])
    model = modelkeep.from_sklearn(source, sample=rows[:200].astype(dtype))
    assert (model.predict(rows[900:]) == source.predict(rows[900:])).all()


def test_the_example_in_cpp_gives_the_same_labels(classifier, build, tmp_path):
    modelkeep.save(modelkeep.from_sklearn(classifier, sample=TRAIN), tmp_path / "model.safetensors")
    arguments = [build / "example_classify_text", tmp_path / "model.safetensors", *FRESH]
    printed = subprocess.run(arguments, capture_output=True, check=True).stdout
    assert list(map(int, printed.split())) == classifier.predict(FRESH).tolist()
