"""The vectorizers of text, and the two transformers that usually follow them."""

from typing import Any

import numpy as np

from modelkeep._errors import InvalidInput
from modelkeep._importers._characters import accents_table, lowercase_fields
from modelkeep._importers._containers import encoder_output
from modelkeep._importers._documents import terms_to_try
from modelkeep._importers._part import (
    Arithmetic,
    ColumnConverter,
    Columns,
    Converter,
    Estimator,
    Fields,
    Part,
    choose,
    f64,
    refuse,
    refuse_option,
    step,
    texts,
)
from modelkeep._importers._token_patterns import Untranslatable, token_fields
from modelkeep._model import Model

_UNITS = {"word": "token", "char": "character", "char_wb": "character_in_token"}
_LONGEST_NGRAM = 128
_INSTEAD_OF_A_FUNCTION = {
    "analyzer": "use 'word', 'char' or 'char_wb'",
    "preprocessor": "clean the text before it reaches the pipeline",
    "tokenizer": r"use a token_pattern, such as r'\S+' for str.split",
    "strip_accents": "use 'unicode' or 'ascii'",
}


def _is_text(term: object) -> bool:
    """False for a string with half of a surrogate pair, which UTF-8 cannot hold."""
    return isinstance(term, str) and (term.isascii() or term.encode(errors="replace").decode() == term)


def _word_fields(vectorizer: Estimator) -> Fields:
    try:
        fields = token_fields(vectorizer.token_pattern)
        # PCRE2 has limits of its own, such as on the count of a repeat.
        Model("text_vectorizer", fields | {"vocabulary": texts(["any"])})
    except (Untranslatable, InvalidInput) as error:
        cause = error if isinstance(error, Untranslatable) else f"a part that PCRE2 refuses ({error.problem})"
        refuse(vectorizer, f"a token_pattern that has {cause}", "write the pattern without that")
    stop_words = sorted(filter(_is_text, vectorizer.get_stop_words() or ()))
    return fields | ({"stop_words": texts(stop_words)} if stop_words else {})


def _analyzer_fields(vectorizer: Estimator) -> Fields:
    """How a document is cut into terms."""
    for option, advice in _INSTEAD_OF_A_FUNCTION.items():
        if callable(getattr(vectorizer, option)) and (option != "tokenizer" or vectorizer.analyzer == "word"):
            refuse_option(vectorizer, option, advice)
    if vectorizer.input != "content":
        refuse_option(vectorizer, "input", "set it to 'content', and pass the documents themselves")
    least, most = vectorizer.ngram_range
    if not 1 <= least <= most <= _LONGEST_NGRAM:
        refuse_option(vectorizer, "ngram_range", f"keep it within 1 and {_LONGEST_NGRAM}")
    fields: Fields = {"unit": choose(vectorizer, "analyzer", _UNITS), "min_n": int(least), "max_n": int(most)}
    if vectorizer.lowercase:
        fields |= lowercase_fields()
    if vectorizer.strip_accents:
        only_ascii = choose(vectorizer, "strip_accents", {"ascii": True, "unicode": False})
        fields["accents"] = accents_table(only_ascii=only_ascii)
    if vectorizer.analyzer == "word":
        return fields | _word_fields(vectorizer)
    return fields | {"symbols": token_fields(r"\S+")["symbols"]}


def _count_fields(vectorizer: Estimator) -> Fields:
    """How terms are counted. A count that would overflow the source's dtype is an error in the model."""
    dtype = np.dtype(vectorizer.dtype)
    if dtype.kind not in "biu" and dtype.char not in "fd":
        refuse_option(vectorizer, "dtype")
    fields: Fields = {"binary": bool(vectorizer.binary) or dtype.kind == "b"}
    if dtype.kind in "iu" and dtype.itemsize < 4:
        fields["max_count"] = int(np.iinfo(dtype).max)
    return fields | ({"dtype": "float32"} if dtype == np.float32 else {})


def _weight_fields(transformer: Estimator) -> Fields:
    fields = {"sublinear": bool(transformer.sublinear_tf), "norm": transformer.norm or "none"}
    return fields | ({"idf": f64(transformer.idf_)} if hasattr(transformer, "idf_") else {})


def _sparse_step(kind: str, fields: Fields, width: int) -> Part:
    part = step(kind, fields, [None] * width)
    part.output_width, part.output_notes = width, {"sparse": True}
    part.is_single = fields.get("dtype") == "float32"
    if fields.get("sublinear"):
        # NumPy's logarithm differs from the C library's in the last bit.
        part.arithmetic = Arithmetic.SUMS
    return part


def _vectorizer(vectorizer: Estimator, columns: Columns, own: Fields, width: int) -> Part:
    if len(columns) != 1:
        raise InvalidInput(f"a {type(vectorizer).__name__} takes one column of documents, not {len(columns)}")
    fields = _analyzer_fields(vectorizer) | _count_fields(vectorizer) | own
    if source := columns[0]:
        source.is_text = True
        source.terms = [*(source.terms or []), *terms_to_try(own.get("vocabulary"))]
    part = _sparse_step("text_vectorizer", fields, width)
    if "norm" not in own:
        part.output_notes |= encoder_output(vectorizer)
    return part


def _with_vocabulary(vectorizer: Estimator, columns: Columns, weights: Fields | None = None) -> Part:
    vocabulary: dict[Any, int] = vectorizer.vocabulary_
    for term in vocabulary:
        if not _is_text(term):
            refuse(vectorizer, f"the term {term!a}, which is not valid text", "remove it from the documents")
    terms = texts(sorted(vocabulary, key=vocabulary.__getitem__))
    return _vectorizer(vectorizer, columns, {"vocabulary": terms} | (weights or {}), len(terms))


def _tfidf_vectorizer(vectorizer: Estimator, columns: Columns) -> Part:
    return _with_vocabulary(vectorizer, columns, _weight_fields(vectorizer._tfidf))


def _hashing_vectorizer(vectorizer: Estimator, columns: Columns) -> Part:
    if vectorizer.alternate_sign and np.dtype(vectorizer.dtype).kind in "bu":
        refuse_option(vectorizer, "dtype", "use one that holds negative counts")
    width = int(vectorizer.n_features)
    own = {"hash": "murmur3_32", "width": width, "signed": bool(vectorizer.alternate_sign)}
    return _vectorizer(
        vectorizer, columns, own | ({"norm": vectorizer.norm} if vectorizer.norm else {}), width
    )


def _tfidf_transformer(transformer: Estimator) -> Part:
    # One that was given its `idf_` instead of being fitted has no other record of its width.
    width = getattr(transformer, "n_features_in_", None) or len(transformer.idf_)
    fields = {"feature_count": width, "precision": "rows"} | _weight_fields(transformer)
    return _sparse_step("term_weights", fields, width)


def _truncated_svd(svd: Estimator) -> Part:
    return Part("linear_map", {"weights": f64(svd.components_), "inverts_by_transpose": True})


CONVERTERS: dict[str, Converter] = {"TfidfTransformer": _tfidf_transformer, "TruncatedSVD": _truncated_svd}
COLUMN_CONVERTERS: dict[str, ColumnConverter] = {
    "CountVectorizer": _with_vocabulary,
    "TfidfVectorizer": _tfidf_vectorizer,
    "HashingVectorizer": _hashing_vectorizer,
}
