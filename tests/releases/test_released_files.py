"""Files keep opening, in both directions between the release and today's code."""

import json
import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

EXCHANGE = Path(__file__).with_name("exchange.py")
# What docs/releases.md says that the release does not know: it refuses these fields, and keeps these tags.
NEWER = re.compile(
    r"\b(precision|only_scales_sparse|container|sparse_missing_right): not a field that this release"
    r"|Tagged\(tag='python\.(ordered|int_keys)'"
)


def problems_of(writer, reader, folder):
    writer.python(EXCHANGE, "write", folder, check=True)
    problems = json.loads(reader.python(EXCHANGE, "read", folder, stdout=subprocess.PIPE, check=True).stdout)
    assert len(problems) > 500
    return {name: problem for name, problem in problems.items() if problem}


def test_what_the_release_saves_opens_whole_and_answers_alike(released, today, tmp_path):
    assert problems_of(released, today, tmp_path) == {}


def test_the_release_opens_what_is_saved_now_unless_a_field_is_new(released, today, tmp_path):
    problems = problems_of(today, released, tmp_path)
    assert {name: problem for name, problem in problems.items() if not NEWER.search(problem)} == {}
    assert len(problems) < 50
