"""A vectorizer must find the terms that Python finds, in any text.

The environment variable MODELKEEP_DRAWS, such as 0:10000, chooses other seeds than the usual ones.
"""

import os
import re
import sys
import warnings
from collections import Counter
from itertools import pairwise

import modelkeep
import numpy as np
import pytest
from modelkeep._importers._token_patterns import Untranslatable, token_fields
from random_documents import draw_documents, draw_pattern, draw_short_texts, draw_vectorizer
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer

SEEDS = range(*map(int, os.environ.get("MODELKEEP_DRAWS", "0:30").split(":")))
CHARACTERS = "".join(chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code <= 0xDFFF)
CHUNKS = [CHARACTERS[first : first + 4096] for first in range(0, len(CHARACTERS), 4096)]


def assert_same_terms(documents, **settings):
    """With signs, and so many columns, a term that differs cannot but change the counts."""
    vectorizer = HashingVectorizer(n_features=4099, norm=None, **settings)
    found = modelkeep.from_sklearn(vectorizer, sample=["a few words"]).transform(documents)
    wrong = (found != vectorizer.transform(documents).toarray()).any(axis=1)
    assert not wrong.any(), ascii(documents[wrong.argmax()][:20])
    assert found.any()


@pytest.mark.parametrize("accents", [None, "unicode", "ascii"])
def test_every_character_is_cleaned_as_in_python(accents):
    # A term of 64 characters shows a change in any of them, and so few terms are quickly hashed.
    assert_same_terms(CHUNKS, token_pattern=r"(?s).{1,64}", strip_accents=accents)
    assert_same_terms(CHUNKS, token_pattern=r"(?s).{1,64}", strip_accents=accents, lowercase=False)


def test_a_sigma_beside_every_character_is_final_as_in_python():
    documents = ["".join(f"A{one}\u03a3 A\u03a3{one} " for one in chunk) for chunk in CHUNKS]
    assert_same_terms(documents, token_pattern=r"(?s).{1,512}")


@pytest.mark.parametrize(
    "pattern",
    [r"\w+", r"\W+", r"\S+", r"\d+", r"(?u)\b\w\w+\b", r"(?s)\b.|\s.", r"(?i)[a-z\u0400-\u04ff]+|\u1e9e"],
)
def test_every_character_is_matched_as_in_python(pattern):
    assert_same_terms(CHUNKS, token_pattern=pattern, lowercase=False, ngram_range=(1, 2))


def test_every_space_parts_characters_as_in_python():
    spaces = [one for one in CHARACTERS if one.isspace() or (not one.isprintable() and one < "\u0378")]
    documents = [f"{one}a{one}b{one}{one}c {one}" for one in [*spaces, *"\u180e\u200b\u2060\ufeff"]]
    assert_same_terms(documents, analyzer="char", ngram_range=(1, 3))
    assert_same_terms(documents, analyzer="char_wb", ngram_range=(2, 5))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_random_vectorizers_give_scikit_learns_numbers():
    compared = 0
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        training, fresh = draw_documents(random, 30), draw_documents(random, 40)
        vectorizer = draw_vectorizer(random)
        try:
            vectorizer.fit(training)
        except ValueError:
            continue
        model = modelkeep.loads(modelkeep.dumps(modelkeep.from_sklearn(vectorizer, sample=training[:2])))
        # Only the logarithm may differ, in its last bit.
        tolerance = 8 * np.finfo(vectorizer.dtype).eps if getattr(vectorizer, "sublinear_tf", False) else 0
        expected = vectorizer.transform(fresh).toarray().astype(float)
        np.testing.assert_allclose(model.transform(fresh), expected, rtol=tolerance, err_msg=f"seed {seed}")
        compared += 1
    assert compared > 0.9 * len(SEEDS)


def test_random_patterns_find_what_findall_finds_or_are_refused():
    outcomes = Counter()
    for seed in range(10 * SEEDS.start, 10 * SEEDS.stop):
        random = np.random.default_rng(seed)
        pattern, documents = draw_pattern(random), draw_short_texts(random, 24)
        try:
            with warnings.catch_warnings(action="ignore"):
                tokens = list(map(re.compile(pattern).findall, documents))
                fields = token_fields(pattern)
            modelkeep.Model("text_vectorizer", fields | {"vocabulary": np.array(["a"])})
        except (re.error, Untranslatable, modelkeep.InvalidInput) as error:
            outcomes[type(error)] += 1
            continue
        # Pairs of tokens show their order too.
        expected = [Counter([*row, *map(" ".join, pairwise(row))]) for row in tokens]
        terms = sorted(set().union(*expected, ["a"]))
        model = modelkeep.Model(
            "text_vectorizer", fields | {"max_n": 2, "vocabulary": np.array(terms, object)}
        )
        found = model.transform(documents).tolist()
        assert found == [[row[term] for term in terms] for row in expected], f"seed {seed}: {pattern!r}"
        outcomes["agreed"] += 1
    assert outcomes["agreed"] > 5 * len(SEEDS), outcomes


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        (r"(\w)\1", "a backreference"),
        (r"(a)?(?(1)b|c)", "a condition"),
        (r"(?:\w*\s?)+", "a repeat of something that may be empty"),
        (r"(?:(a)|b)+", "a capturing group within a repeat"),
        (r"(?:ab)++", "a possessive repeat of a group"),
        (r"a(?a:\w)", "the flag a or u on a part of it"),
        (r"a|b{70000}", "a part that PCRE2 refuses"),
        (r"\bab|" + "".join(map(chr, range(0x430, 0x480))), "more than 63 sorts of character"),
    ],
)
def test_a_pattern_that_might_mean_something_else_is_refused(pattern, cause):
    vectorizer = CountVectorizer(token_pattern=pattern).fit(["aab ab"])
    with pytest.raises(modelkeep.UnsupportedFormat, match=f"token_pattern that has {cause}"):
        modelkeep.from_sklearn(vectorizer, sample=["aab"])


@pytest.mark.parametrize(
    ("pattern", "document"),
    [(r"(?:a+)+b", "a" * 60 + " b"), (r"\w+@", "a" * 100_000 + " @"), (r"(?:ab|a@)+", "ab" * 2_000_000)],
    ids=["exponential", "quadratic", "deep"],
)
def test_matching_is_bounded(pattern, document):
    model = modelkeep.from_sklearn(CountVectorizer(token_pattern=pattern).fit(["ab a@"]), sample=["ab"])
    with pytest.raises(modelkeep.InvalidCell, match=r"row 1.*backtracks too much"):
        model.transform(["ab", document])


def test_a_long_document_is_counted_in_full():
    document = " ".join(draw_documents(np.random.default_rng(0), 500)) * 20
    assert_same_terms([document, "short", document[:9000]], token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2))
