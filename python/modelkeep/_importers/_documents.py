"""Makes up documents for the proof and the probes, out of a model's own terms and of awkward text."""

from collections.abc import Sequence

import numpy as np

from modelkeep._importers._part import texts
from modelkeep._tensors import Array

_MAX_TERMS = 256
_TERMS_IN_A_DOCUMENT = 8
# A model that hashes its terms has none of its own.
_PLAIN_WORDS = "the of and to in is not good bad new time people free price naïve 42 x слово λόγος 日本語"
# What may stand between two terms: spaces and marks on which libraries disagree, a sigma, a dotted I, a
# ligature, a combining accent, digits of other scripts, and characters beyond the first plane.
_MARKS = "\n\t\x1c\x85\xa0\u180e\u200b\u3000-_'1\xb2\xdf\u0663\ufb01\U0001f600\U00010400"
_JOINTS = (*_MARKS, "", "  ", "\r\n", ", ", ". ", "\u03a3 ", " \u0130", "\u0301 ")


def terms_to_try(vocabulary: Array | None) -> list[str]:
    if vocabulary is None:
        return _PLAIN_WORDS.split()
    return list(vocabulary[:: -(-len(vocabulary) // _MAX_TERMS)])


def made_up_documents(terms: Sequence[str], count: int, random: np.random.Generator) -> Array:
    def piece() -> str:
        term = terms[int(random.integers(len(terms)))]
        spelled = (term, term, term.upper(), term.title(), f"{term} {term}")[random.integers(5)]
        return spelled + (" " if random.random() < 0.6 else _JOINTS[random.integers(len(_JOINTS))])

    return texts("".join(piece() for _ in range(_TERMS_IN_A_DOCUMENT)) for _ in range(count))


def awkward_documents(terms: Sequence[str], sample: Array, count: int) -> Array:
    """`count` documents, of which the first is empty. They also have words of the sample's documents."""
    words = [word for document in sample[:_MAX_TERMS] if document for word in document[:80].split()]
    made = made_up_documents([*terms, *words[:_MAX_TERMS]], count, np.random.default_rng(0))
    made[0] = ""
    return made
