"""The vectorizers, what usually follows them, and naive Bayes."""

import numpy as np
from sklearn import ensemble, linear_model, naive_bayes, preprocessing, svm
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline, make_union

WORDS = np.array(["Café", "au", "lait,", "the", "ΟΔΟΣ", "İz", "x2", "good", "bad!", "日本"])


def counts(numbers):
    return np.abs(numbers).astype(int)


def categories(numbers):
    return counts(numbers) % 2


def documents(numbers):
    return [" ".join(WORDS[row % len(WORDS)]) for row in counts(np.hstack([2 * numbers, 3 * numbers]))]


def on_first_column(vectorizer):
    """Takes columns of text that have gaps."""
    fill = SimpleImputer(strategy="constant", fill_value="")
    return make_pipeline(fill, make_column_transformer((vectorizer, 0), sparse_threshold=0))


def after_squeezing(step, most=1):
    """Takes any numbers, and gives the step none below 0."""
    return make_pipeline(preprocessing.MinMaxScaler((0, most), clip=True), step)


CASES = [
    (CountVectorizer(stop_words="english"), "none", documents),
    (HashingVectorizer(n_features=32, ngram_range=(1, 2)), "none", documents),
    (make_pipeline(TfidfVectorizer(), linear_model.LogisticRegression()), "two text", documents),
    (make_pipeline(CountVectorizer(), TfidfTransformer(), naive_bayes.MultinomialNB()), "text", documents),
    (make_pipeline(CountVectorizer(binary=True), naive_bayes.BernoulliNB()), "two", documents),
    (make_pipeline(TfidfVectorizer(sublinear_tf=True), TruncatedSVD(3), svm.SVR()), "real", documents),
    (make_pipeline(TfidfVectorizer(), SelectKBest(chi2, k=4), svm.LinearSVC()), "three", documents),
    (make_pipeline(TfidfVectorizer(), ensemble.RandomForestRegressor(3)), "real", documents),
    (
        make_pipeline(
            make_union(TfidfVectorizer(strip_accents="unicode"), CountVectorizer(analyzer="char_wb")),
            naive_bayes.ComplementNB(norm=True),
        ),
        "three",
        documents,
    ),
    (TfidfTransformer(norm="l1", sublinear_tf=True), "none", counts),
    (TruncatedSVD(2), "none"),
    (naive_bayes.GaussianNB(), "two bool text"),
    (naive_bayes.GaussianNB(priors=[0.9, 0.1], var_smoothing=0.1), "two"),
    (naive_bayes.MultinomialNB(alpha=0.3), "two text", counts),
    (naive_bayes.ComplementNB(), "two text", counts),
    (naive_bayes.BernoulliNB(binarize=0.5), "two text"),
    (naive_bayes.BernoulliNB(binarize=None, fit_prior=False), "three", categories),
    (naive_bayes.CategoricalNB(min_categories=3), "two text", categories),
]
NUMBER_STEPS = [TruncatedSVD(1), after_squeezing(TfidfTransformer())]
TEXT_STEPS = [
    on_first_column(CountVectorizer(analyzer="char", dtype=np.float32)),
    on_first_column(TfidfVectorizer(token_pattern=r"\w+|\S")),
    on_first_column(HashingVectorizer(analyzer="char_wb", ngram_range=(1, 3), n_features=16)),
]
LAST_STEPS = [
    naive_bayes.GaussianNB(),
    naive_bayes.BernoulliNB(binarize=0.1),
    after_squeezing(naive_bayes.MultinomialNB()),
    after_squeezing(naive_bayes.ComplementNB()),
    after_squeezing(naive_bayes.CategoricalNB(min_categories=3), most=2.5),
]
