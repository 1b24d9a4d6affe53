"""Pipelines for text, and naive Bayes. sklearn_race.py gives the method.

A document is made of words from a list of 50,000 made-up ones, drawn with the skewed frequencies that real
words have. Some have capitals or punctuation, and one in fifty has a letter beyond ASCII.
"""

import os
import subprocess
import tempfile
from typing import Any

import numpy as np
from scipy.special import ndtr
from sklearn import naive_bayes
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn_race import Case, main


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


def text(name: str, *steps: Any, words: int = 15, batch: int = 100_000) -> Case:
    return Case(name, make_pipeline(*steps), features=words, batch=batch, make_rows=documents)


def logistic() -> LogisticRegression:
    return LogisticRegression(max_iter=10)


def provide_locale(folder: str) -> None:
    """ONNX Runtime needs this locale to lower a text's case, and a machine may not have it."""
    subprocess.run(["localedef", "-i", "en_US", "-f", "UTF-8", f"{folder}/en_US.UTF-8"], check=True)
    os.environ["LOCPATH"] = folder


if __name__ == "__main__":
    locales = tempfile.TemporaryDirectory()
    provide_locale(locales.name)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4))
    main(
        [
            text("TF-IDF, logistic regression", TfidfVectorizer(), logistic()),
            text("Word pairs", TfidfVectorizer(ngram_range=(1, 2), min_df=2), logistic(), batch=30_000),
            text("Character n-grams", characters, logistic(), batch=5_000),
            text("A token pattern", TfidfVectorizer(token_pattern=r"\w+|[^\w\s]"), logistic(), batch=30_000),
            text("Documents of 200 words", TfidfVectorizer(), logistic(), words=200, batch=3_000),
            text("Hashing", HashingVectorizer(n_features=2**18), RidgeClassifier(tol=0.1), batch=30_000),
            text("Counts, MultinomialNB", CountVectorizer(), naive_bayes.MultinomialNB(), batch=30_000),
            Case("TfidfTransformer", make_pipeline(TfidfTransformer(), logistic()), make_rows=sparse_counts),
            Case("TruncatedSVD, sparse", TruncatedSVD(50, n_iter=1), batch=30_000, make_rows=sparse_counts),
            Case("TruncatedSVD, dense", TruncatedSVD(10)),
            Case("MultinomialNB, sparse", naive_bayes.MultinomialNB(), classes=5, make_rows=sparse_counts),
            Case("MultinomialNB, dense", naive_bayes.MultinomialNB(), classes=5, make_rows=counts),
            Case("ComplementNB", naive_bayes.ComplementNB(), classes=5, make_rows=counts),
            Case("BernoulliNB", naive_bayes.BernoulliNB(), classes=5),
            Case("CategoricalNB", naive_bayes.CategoricalNB(), classes=5, make_rows=counts),
            Case("GaussianNB", naive_bayes.GaussianNB(), classes=5),
        ]
    )
