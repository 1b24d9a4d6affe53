"""Random awkward documents, vectorizers and token patterns, each drawn from a seed."""

import numpy as np
from random_pipelines import pick
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer

_PLAIN = "the a I cat CAT cats it's e-mail snake_case 007 3.14 NA null None # =1 Total: café CAFÉ straße"
_SCRIPTS = "ΟΔΟΣ Σ ΣΑΣ' οδός İstanbul ISPARTA ǅ Ǆ ﬁne Ⅷ x² ٣٤ \uff15 мир МИР 한국어 日本語 हिन्दी ไทย ㎒ ﷺ"
_RARE = "cafe\u0301 \U00010400\U00010428 \U0001f600 \U0001d400\U0001d401 \u212a \u017f"
# Letters that only later versions of Unicode have.
_NEW = "\U00011f04\U00011f05 \U0001e030 \ua7cb"
WORDS = f"{_PLAIN} {_SCRIPTS} {_RARE} {_NEW}".split()
GAPS = [*"     \n\t,;.|\"'\\-_", "  ", "\r\n", ", ", "", *"\x1c\x85\xa0\xad\u180e\u200b\u2028\u3000\u0345"]
PATTERNS = [
    *(r"(?u)\b\w\w+\b", r"\b\w+\b", r"\w{1,}", r"\S+", r"[a-zA-Z]{2,}", r"(?u)\b[^\d\W]{3,}\b", r"(?a)\w+"),
    *(r"\w+|[^\w\s]", r"(?u)\b\w[\w'-]*\b", r"\d+(?:\.\d+)?|\w+", r"(?i)[a-z]+|k", r"(\w+)\s", r"[^,]*"),
]


def draw_documents(random, count):
    def document():
        return "".join(pick(random, WORDS) + pick(random, GAPS) for _ in range(random.integers(9)))

    return [pick(random, WORDS + GAPS) if random.random() < 0.2 else document() for _ in range(count)]


def draw_vectorizer(random):
    least = int(random.integers(1, 4))
    settings = {
        "analyzer": pick(random, ["word", "word", "char", "char_wb"]),
        "ngram_range": pick(random, [(1, 1), (1, 2), (least, least + int(random.integers(4)))]),
        "lowercase": random.random() < 0.7,
        "strip_accents": pick(random, [None, "unicode", "ascii"]),
        "binary": random.random() < 0.2,
    }
    if settings["analyzer"] == "word":
        settings["token_pattern"] = pick(random, PATTERNS)
        settings["stop_words"] = pick(random, [None, None, "english", ["cat", "café", "NA", ""]])
    norm, dtype = pick(random, [None, "l1", "l2"]), pick(random, [np.float64, np.float32])
    flags = (random.random(3) < 0.6).tolist()
    weights = {"use_idf": flags[0], "smooth_idf": flags[1], "sublinear_tf": not flags[2]}
    width = pick(random, [1, 7, 64, 1000])
    vectorizers = [
        CountVectorizer(dtype=pick(random, [np.int64, np.int16, np.uint8, bool, dtype]), **settings),
        TfidfVectorizer(norm=norm, dtype=dtype, max_features=pick(random, [None, 20]), **weights, **settings),
        HashingVectorizer(n_features=width, norm=norm, dtype=dtype, alternate_sign=flags[0], **settings),
    ]
    return pick(random, vectorizers)


_SINGLES = [*"aabbkß1 -.", *(f"\\{name}" for name in "nwwWsSd"), "[ab]", "[^a]", "[a-z]", r"[^\W\d]"]
_ANCHORS = [r"\b", r"\b", r"\B", "^", "$", r"\A", r"\Z"]
_REPEATS = ["*", "+", "+", "?", "{2}", "{1,3}", "{2,}", "{0}"]


def draw_pattern(random):
    """It may be one that Python refuses."""

    def item(depth):
        sort = random.random()
        if sort < 0.12:
            return pick(random, _ANCHORS)
        if sort < 0.2 and depth < 2:
            return f"{pick(random, ['(?=', '(?!', '(?<=', '(?<!'])}{choice(depth + 1)})"
        one = pick(random, _SINGLES)
        if sort < 0.45 and depth < 2:
            one = f"{pick(random, ['(?:', '(?:', '(', '(', '(?>', '(?i:', '(?s:'])}{choice(depth + 1)})"
        is_repeated = random.random() < 0.5
        return one + (pick(random, _REPEATS) + pick(random, ["", "", "", "?", "+"]) if is_repeated else "")

    def choice(depth):
        lengths = [pick(random, [0, 1, 1, 1, 2, 2, 3]) for _ in range(pick(random, [1, 1, 2, 3]))]
        return "|".join("".join(item(depth) for _ in range(length)) for length in lengths)

    return pick(random, ["", "", "", "(?i)", "(?m)", "(?a)", "(?s)"]) + choice(0)


def draw_short_texts(random, count):
    letters = [*"aaabbAkK1_  -.\n\n", "\u212a", "é", "ß", "\u0663", "\x1c"]
    return ["".join(random.choice(letters, random.integers(10))) for _ in range(count)]
