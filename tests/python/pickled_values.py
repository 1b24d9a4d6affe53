"""A value of each type that is read from a pickle as itself."""

import datetime
import random
from argparse import Namespace
from collections import Counter, OrderedDict, defaultdict, deque
from pathlib import Path
from types import SimpleNamespace

import numpy as np


def with_metadata():
    state = OrderedDict(weight=1)
    state._metadata = OrderedDict({"": {"version": 1}, "norm": {"version": 2}})
    return state


ZONE = datetime.timezone(-datetime.timedelta(hours=3, minutes=30), "NST")
VALUES = [
    *(
        b"",
        b"\x00\xff",
        bytearray(),
        bytearray(b"\x80"),
        1 + 2j,
        range(1, 9, 2),
        "\udcff",
        Path("/a/b"),
        Path(),
    ),
    *(set(), {"b", "a", 3, 20}, frozenset([1]), deque([1, 2]), deque([1], 5), {(1, 2): 3}, {1: 2, -3: 4}),
    *(OrderedDict({2: 1}), with_metadata(), Counter("aab"), defaultdict(int, a=1), defaultdict(None, {1: 2})),
    *(OrderedDict(), OrderedDict(a=2**70), OrderedDict({2: [1]}), OrderedDict({2: 1, "a": [1]}), {1: [2]}),
    *(Namespace(a=[1]), Namespace(), SimpleNamespace(b=2), random.Random(1), datetime.timedelta(-1, 2, 3)),
    *(datetime.date(1, 1, 1), datetime.time(23, 59, 59, 1), datetime.datetime(2024, 2, 29, tzinfo=ZONE)),
    datetime.datetime(9999, 12, 31, 1, 2, 3, tzinfo=datetime.UTC),
    *(np.float16(1), np.bool_(True), np.str_("é"), np.datetime64("2024", "3D"), np.complex128(1j)),
    *(
        np.ones((2, 0)),
        np.arange(6, dtype=">u2").reshape(2, 3).T,
        np.array(["a", "bc"]),
        np.array(["a"], object),
    ),
    *(np.arange(24).reshape(2, 3, 4).transpose(1, 2, 0), np.array([5], "m8[ms]"), np.random.RandomState(1)),
    *(np.random.default_rng(1), np.random.Generator(np.random.Philox(1))),
]
