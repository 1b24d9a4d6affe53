"""Translates a regular expression of Python's into the fields with which a text_vectorizer finds tokens.

Python's own parser reads the pattern, and Python's own matcher says which characters each part of it, such as
`\\w` or a letter that ignores case, stands for. Characters that no part tells apart get the same one-byte
symbol, and the pattern is written again, for PCRE2, in terms of those symbols. Only its structure is thus
left to PCRE2, and any structure that the two might run differently is refused.

Most patterns just take runs of one set of characters. Those need no regular expression at all.
"""

import functools
import importlib
import re
import string
from typing import Any, TypeAlias

import numpy as np

from modelkeep._importers._characters import CODE_POINTS, as_table, every_character
from modelkeep._importers._part import Fields
from modelkeep._tensors import Array

# Python has no public way to parse a pattern. Anything that these give and that is not known here is refused.
_parser: Any = importlib.import_module("re._parser")
_compiler: Any = importlib.import_module("re._compiler")

# A set of characters: the code point at which each range starts, and the one just past its end, in turn.
Characters: TypeAlias = tuple[int, ...]
# A pattern for PCRE2, with sets of characters where it will have their symbols.
Pieces: TypeAlias = list[str | Characters]
# An operation of a parsed pattern and its argument.
Node: TypeAlias = tuple[Any, Any]

_SINGLE = ("LITERAL", "NOT_LITERAL", "ANY", "IN")
_REPEATS = {"MAX_REPEAT": "", "MIN_REPEAT": "?", "POSSESSIVE_REPEAT": "+"}
_NEWLINE: Characters = (10, 11)
_NOT_NEWLINE: Characters = (0, 10, 11, CODE_POINTS)
# The symbols that PCRE2's \b takes for parts of a word.
_WORD_SYMBOLS = (string.ascii_letters + string.digits + "_").encode()
_LETTER, _SPOILER = 1, 2
_REFUSED = {"GROUPREF": "a backreference", "GROUPREF_EXISTS": "a condition"}


class Untranslatable(Exception):
    """Its message names what the pattern has."""


def token_fields(pattern: str) -> Fields:
    """`symbols`, and either `token_pattern` or `min_token_length`, to find what `re.findall` finds."""
    parsed = _parser.parse(pattern)
    if parsed.state.groups > 2:
        raise Untranslatable("more than one group")
    flags = parsed.state.flags
    words = _characters(_parser.parse(r"\w")[0], flags & (re.ASCII | re.UNICODE))
    if fields := _as_runs(list(parsed), flags, words):
        return fields
    return _with_symbols(_sequence(parsed, flags, in_repeat=False), words)


_known_characters: dict[tuple[str, int], Characters] = {}


def _characters(node: Node, flags: int) -> Characters:
    """The characters that a node for one character matches."""
    if str(node[0]) == "LITERAL" and not flags & re.IGNORECASE:
        return node[1], node[1] + 1
    key = repr(node), flags
    if key not in _known_characters:
        state = _parser.State()
        state.flags = flags
        repeated = _parser.MAX_REPEAT, (1, _parser.MAXREPEAT, _parser.SubPattern(state, [node]))
        runs = _compiler.compile(_parser.SubPattern(state, [repeated])).finditer(every_character())
        _known_characters[key] = tuple(end for run in runs for end in run.span())
    return _known_characters[key]


def _overlay(sets: list[Characters]) -> tuple[Array, Array]:
    """Cuts the code points into ranges. Returns their starts, and for each set whether it has each range."""
    firsts = np.array(sorted({0}.union(*sets) - {CODE_POINTS}))
    return firsts, np.array([np.searchsorted(one, firsts, side="right") % 2 == 1 for one in sets])


def _as_runs(nodes: list[Node], flags: int, words: Characters) -> Fields | None:
    r"""The fields for a pattern like `[a-z]+` or `\b\w\w+\b`, and nothing for any other."""
    boundary = _parser.AT, _parser.AT_BOUNDARY
    whole_words = len(nodes) > 2 and nodes[0] == boundary == nodes[-1]
    sets, least, most = set(), 0, 0
    for node in nodes[1:-1] if whole_words else nodes:
        count, most, body = node[1] if str(node[0]) == "MAX_REPEAT" else (1, 1, [node])
        if len(body) != 1 or str(body[0][0]) not in _SINGLE:
            return None
        sets.add(_characters(body[0], flags))
        least += count
    if len(sets) != 1 or least == 0 or most != _parser.MAXREPEAT:
        return None
    firsts, (is_letter, is_word) = _overlay([sets.pop(), words])
    if whole_words and (is_letter & ~is_word).any():
        return None
    # Between boundaries, a word with any other character in it holds no token.
    roles = np.where(is_letter, _LETTER, np.where(is_word & whole_words, _SPOILER, 0))
    return {"symbols": as_table(firsts, roles), "min_token_length": least}


def _sequence(nodes: Any, flags: int, *, in_repeat: bool) -> Pieces:
    return [piece for node in nodes for piece in _translate(node, flags, in_repeat=in_repeat)]


def _translate(node: Node, flags: int, *, in_repeat: bool) -> Pieces:
    """`in_repeat` is true wherever the two matchers may differ in what a group keeps after backtracking."""
    name, argument = str(node[0]), node[1]
    if name in _SINGLE:
        return [_characters(node, flags)]
    if name in _REPEATS:
        return _repeat(name, argument, flags, in_repeat=in_repeat)
    if name == "AT":
        return _anchor(str(argument), flags)
    if name == "BRANCH":
        options = [["|", *_sequence(option, flags, in_repeat=in_repeat)] for option in argument[1]]
        return ["(?:", *[piece for option in options for piece in option][1:], ")"]
    if name in ("ASSERT", "ASSERT_NOT"):
        opening = f"(?{'<' if argument[0] < 0 else ''}{'=' if name == 'ASSERT' else '!'}"
        is_doubtful = in_repeat or name == "ASSERT_NOT"
        return [opening, *_sequence(argument[1], flags, in_repeat=is_doubtful), ")"]
    if name == "ATOMIC_GROUP":
        return ["(?>", *_sequence(argument, flags, in_repeat=True), ")"]
    if name != "SUBPATTERN":
        raise Untranslatable(_REFUSED.get(name, f"the operation {name}"))
    group, added, removed, body = argument
    if added & (re.ASCII | re.UNICODE):
        raise Untranslatable("the flag a or u on a part of it")
    if group and in_repeat:
        raise Untranslatable("a capturing group within a repeat, an atomic group or a negative assertion")
    return ["(" if group else "(?:", *_sequence(body, (flags | added) & ~removed, in_repeat=in_repeat), ")"]


def _repeat(name: str, argument: Any, flags: int, *, in_repeat: bool) -> Pieces:
    least, most, body = argument
    bounds = f"{{{least},{'' if most == _parser.MAXREPEAT else most}}}{_REPEATS[name]}"
    if len(body) == 1 and str(body[0][0]) in _SINGLE:
        return [_characters(body[0], flags), bounds]
    if name == "POSSESSIVE_REPEAT":
        raise Untranslatable("a possessive repeat of a group")
    if most > 1 and body.getwidth()[0] == 0:
        raise Untranslatable("a repeat of something that may be empty")
    # A group that is all that is repeated keeps its last round in both matchers.
    is_lone_group = len(body) == 1 and str(body[0][0]) == "SUBPATTERN" and body[0][1][0] is not None
    return ["(?:", *_sequence(body, flags, in_repeat=in_repeat or not is_lone_group), ")", bounds]


@functools.cache
def _anchors(*, by_line: bool) -> dict[str, Pieces]:
    return {
        "AT_BEGINNING": ["(?<!", _NOT_NEWLINE, ")"] if by_line else [r"\A"],
        "AT_END": ["(?!", _NOT_NEWLINE, ")"] if by_line else ["(?=", _NEWLINE, r"?\z)"],
        "AT_BEGINNING_STRING": [r"\A"],
        "AT_END_STRING": [r"\z"],
        "AT_BOUNDARY": [r"\b"],
        # Before Python 3.14 this does not match in an empty text.
        "AT_NON_BOUNDARY": [r"\B"] if re.match(r"\B", "") else [r"\B", r"(?!\A\z)"],
    }


def _anchor(name: str, flags: int) -> Pieces:
    anchors = _anchors(by_line=bool(flags & re.MULTILINE))
    if name not in anchors:
        raise Untranslatable(f"the anchor {name}")
    return anchors[name]


def _with_symbols(pieces: Pieces, words: Characters) -> Fields:
    sets = list(dict.fromkeys(piece for piece in pieces if isinstance(piece, tuple)))
    has_boundaries = r"\b" in pieces or r"\B" in pieces
    firsts, members = _overlay([*sets, words if has_boundaries else ()])
    # A sort of character is a combination of sets that it is in.
    sorts, sort_of_range = np.unique(members, axis=1, return_inverse=True)
    symbols = np.zeros(sorts.shape[1], np.int32)
    others = [symbol for symbol in range(256) if not has_boundaries or symbol not in _WORD_SYMBOLS]
    for chosen, free in ((sorts[-1], list(_WORD_SYMBOLS)), (~sorts[-1], others)):
        if chosen.sum() > len(free):
            raise Untranslatable(f"more than {len(free)} sorts of character")
        symbols[chosen] = free[: chosen.sum()]
    spelled = {one: _symbol_class(symbols[has]) for one, has in zip(sets, sorts, strict=False)}
    return {
        "symbols": as_table(firsts, symbols[sort_of_range.ravel()]),
        "token_pattern": "".join(spelled[piece] if isinstance(piece, tuple) else piece for piece in pieces),
    }


def _symbol_class(symbols: Array) -> str:
    listed = "".join(rf"\x{symbol:02x}" for symbol in symbols)
    return f"[{listed}]" if listed else r"[^\x00-\xff]"
