"""Pipelines for text, and naive Bayes. sklearn_race.py gives the method.

A document is made of words from a list of 50,000 made-up ones, drawn with the skewed frequencies that real
words have. Some have capitals or punctuation, and one in fifty has a letter beyond ASCII.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from typing import Any

import modelkeep
import numpy as np
from harness import median_call, race, report
from scipy.special import ndtr
from sklearn import naive_bayes
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import (
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn_race import Case, fit, main


def made_up_words(count: int) -> Any:
    random = np.random.default_rng(0)
    letters = np.array([*"etaoinshrdlucmfwypvbgk" * 12, "é"])
    # As in real text, the frequent words are the short ones.
    lengths = 1 + random.poisson(1 + np.log10(np.arange(1, count + 1)))
    words = ["".join(random.choice(letters, length)) for length in lengths]
    forms = random.choice(["{}", "{},", "{}."], count, p=[0.88, 0.06, 0.06])
    titled = random.random(count) < 0.1
    spelled = (
        form.format(word.title() if title else word)
        for word, form, title in zip(words, forms, titled, strict=True)
    )
    return np.array(list(spelled), object)


WORDS = made_up_words(50_000)


def documents(numbers: Any) -> list[str]:
    """A word for each number. The logarithm of its rank is uniform, as Zipf's law has it."""
    ranks = (len(WORDS) ** ndtr(numbers.astype(np.float64))).astype(int) - 1
    return [" ".join(row) for row in WORDS[ranks]]


def counts(numbers: Any) -> Any:
    return np.minimum(np.floor(np.abs(2 * numbers)), 4)


def sparse_counts(numbers: Any) -> Any:
    return HashingVectorizer(n_features=20_000, norm=None, alternate_sign=False).transform(documents(numbers))


def text(name: str, *steps: Any, words: int = 15) -> Case:
    """The batch is small, since ONNX Runtime makes a dense row of each document."""
    return Case(name, make_pipeline(*steps), words, training_rows=3_000, batch=1_000, make_rows=documents)


def logistic() -> LogisticRegression:
    return LogisticRegression(max_iter=10)


def provide_locale(folder: str) -> None:
    """ONNX Runtime needs this locale to lower a text's case, and a machine may not have it."""
    subprocess.run(["localedef", "-i", "en_US", "-f", "UTF-8", f"{folder}/en_US.UTF-8"], check=True)
    os.environ["LOCPATH"] = folder


def race_many_documents() -> None:
    """Without ONNX Runtime, whose dense rows would take about 10 GB."""
    case = Case(
        "TF-IDF, logistic regression", make_pipeline(TfidfVectorizer(), logistic()), 15, make_rows=documents
    )
    random = np.random.default_rng(0)
    model = modelkeep.from_sklearn(case.estimator, sample=fit(case, random)[:200])
    batch = documents(random.standard_normal((case.batch, case.features)))
    if not np.allclose(model.predict_proba(batch), case.estimator.predict_proba(batch), rtol=1e-9):
        sys.exit(f"{case.name}: modelkeep's answers differ from scikit-learn's")
    predictors = {"modelkeep": model.predict, "scikit-learn": case.estimator.predict}
    seconds = race({name: median_call(call, batch, 0.05) for name, call in predictors.items()}, 3)
    report(f"{case.name}: {case.batch:,} rows", seconds, ["scikit-learn"])


def on_sparse_rows(name: str, estimator: Any) -> Case:
    return Case(name, estimator, 15, training_rows=3_000, batch=30_000, classes=5, make_rows=sparse_counts)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if not sys.argv[1:]:
        race_many_documents()
    locales = tempfile.TemporaryDirectory()
    provide_locale(locales.name)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), max_features=10_000)
    main(
        [
            text("TF-IDF, logistic regression", TfidfVectorizer(), logistic()),
            text("Word pairs", TfidfVectorizer(ngram_range=(1, 2), min_df=2), logistic()),
            text("Character n-grams", characters, logistic()),
            text("A token pattern", TfidfVectorizer(token_pattern=r"\w+|[^\w\s]"), logistic()),
            text("Hashing", HashingVectorizer(n_features=2**15), logistic()),
            on_sparse_rows("TfidfTransformer", make_pipeline(TfidfTransformer(), logistic())),
            on_sparse_rows("TruncatedSVD, sparse", TruncatedSVD(50, n_iter=1)),
            on_sparse_rows("MultinomialNB, sparse", naive_bayes.MultinomialNB()),
            Case("TruncatedSVD, dense", TruncatedSVD(10)),
            Case("MultinomialNB, dense", naive_bayes.MultinomialNB(), classes=5, make_rows=counts),
            Case("ComplementNB", naive_bayes.ComplementNB(), classes=5, make_rows=counts),
            Case("BernoulliNB", naive_bayes.BernoulliNB(), classes=5),
            Case("CategoricalNB", naive_bayes.CategoricalNB(), classes=5, make_rows=counts),
            Case("GaussianNB", naive_bayes.GaussianNB(), classes=5),
        ]
    )
