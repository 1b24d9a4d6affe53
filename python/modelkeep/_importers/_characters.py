"""What this Python knows of each character, as the tables that a text_vectorizer carries.

Every table is made by asking Python about every code point, so it is right for whichever version of Unicode
Python has. src/models/text/character_table.h says why a model carries them.
"""

import functools
import sys
import unicodedata
from collections.abc import Callable

import numpy as np

from modelkeep._errors import UnsupportedFormat
from modelkeep._tensors import Array

CODE_POINTS = sys.maxunicode + 1
_DOTTED_I = "\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}"
_SIGMA, _FINAL_SIGMA = "\N{GREEK CAPITAL LETTER SIGMA}", "\N{GREEK SMALL LETTER FINAL SIGMA}"
_UNCASED, _CASED, _IGNORABLE = range(3)
_KEPT, _REMOVED, _DECOMPOSED = range(3)


@functools.cache
def every_character() -> str:
    return np.arange(CODE_POINTS, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")


def as_table(firsts: Array, numbers: Array) -> Array:
    """The table in which each of `numbers` holds from its code point in `firsts` up to the next one."""
    changes = np.flatnonzero(np.diff(numbers, prepend=numbers[0] - 1))
    return np.column_stack([firsts[changes], numbers[changes]]).astype(np.int32)


@functools.cache
def _assigned() -> str:
    """The characters that have properties: all but the unassigned and the private ones, and surrogates."""
    characters = every_character()
    categories = zip(characters, map(unicodedata.category, characters), strict=True)
    return "".join(character for character, category in categories if category not in ("Cn", "Co", "Cs"))


def _tabulated(number_of: Callable[[str], int]) -> Array:
    """A number for each code point. It is 0 for those without properties."""
    numbers = np.zeros(CODE_POINTS, np.int32)
    numbers[np.frombuffer(_assigned().encode("utf-32-le"), "<u4")] = list(map(number_of, _assigned()))
    return numbers


def _lowercase_offset(character: str) -> int:
    lower = character.lower()
    if len(lower) > 1 and character != _DOTTED_I:
        raise UnsupportedFormat(f"this Python makes several lower-case characters of {character!a}")
    return ord(lower[0]) - ord(character)


def _casing(character: str) -> int:
    """Python shows these properties only in whether it takes a sigma after the character to end a word."""
    if not f"A{character}{_SIGMA}".lower().endswith(_FINAL_SIGMA):
        return _UNCASED
    return _CASED if f"{character}{_SIGMA}".lower().endswith(_FINAL_SIGMA) else _IGNORABLE


def _accent_treatment(character: str) -> int:
    if not unicodedata.is_normalized("NFKD", character):
        return _DECOMPOSED
    return _REMOVED if unicodedata.combining(character) else _KEPT


@functools.cache
def lowercase_fields() -> dict[str, Array]:
    firsts = np.arange(CODE_POINTS)
    return {
        "lowercase": as_table(firsts, _tabulated(_lowercase_offset)),
        "casing": as_table(firsts, _tabulated(_casing)),
    }


@functools.cache
def accents_table(*, only_ascii: bool) -> Array:
    """Characters are decomposed. Then the marks are removed, or with `only_ascii` all that is not ASCII."""
    firsts, treatments = np.arange(CODE_POINTS), _tabulated(_accent_treatment)
    if only_ascii:
        treatments[(treatments == _KEPT) & (firsts >= 128)] = _REMOVED
    return as_table(firsts, treatments)
