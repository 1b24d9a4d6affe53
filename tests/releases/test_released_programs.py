"""Programs keep working: the release's own examples and tests, run against today's code."""

import json
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

pytestmark = pytest.mark.slow

# The released tests that no longer pass, with the reason. Most expect a refusal of what works now.
OUTDATED = {
    "test_a_mistaken_argument_is_answered_with_what_to_pass": "diff takes paths",
    "test_a_network_with_no_header_is_refused": "the networks of RustyML 0.13 open",
    "test_wrong_calls_are_told_what_is_wrong": "predict takes a list of dicts",
    "test_refuses_a_step_or_option_by_name[estimator0": "GaussianNB imports",
    "test_refuses_a_step_or_option_by_name[estimator10": "FunctionTransformer(np.abs) imports",
    "test_refuses_a_step_or_option_by_name[estimator11": "PowerTransformer imports",
    "test_fields_that_ask_too_much[nested widths]": "the limit is higher, so a deeper step is refused",
    "test_inspect_shows_a_tree_of_settings_shapes_and_sizes": "inspect's text starts with a summary",
}

# Prints each public function, class and method with its parameters, and the keys that its **options take.
LIST_PARAMETERS = """
import inspect, json, typing, modelkeep

def options_of(parameter):
    types = typing.get_args(parameter.annotation) if parameter.kind is parameter.VAR_KEYWORD else ()
    return [[key, "OPTION", ""] for one in types if typing.is_typeddict(one) for key in one.__annotations__]

def entries(name, value):
    try:
        parameters = inspect.signature(value).parameters.values()
        options = [option for one in parameters for option in options_of(one)]
        yield name, [[one.name, one.kind.name, repr(one.default)] for one in parameters] + options
    except (TypeError, ValueError):
        yield name, []
    if inspect.isclass(value):
        for member in dir(value):
            if not member.startswith("_"):
                yield from entries(f"{name}.{member}", getattr(value, member))

public = {name: getattr(modelkeep, name) for name in modelkeep.__all__}
print(json.dumps(dict(entry for name, value in public.items() for entry in entries(name, value))))
"""


@pytest.fixture(scope="module")
def today_with_released_examples(today, released_source):
    """A build folder of today's command and package, with the released examples linked to today's library."""
    folder = today.build / "released-examples"
    prefix = folder / "prefix"
    settings = ["-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", f"-DEXAMPLES={released_source / 'examples'}"]
    for arguments in (
        ["--install", today.build, "--prefix", prefix],
        ["-S", Path(__file__).parent, "-B", folder, *settings],
        ["--build", folder],
    ):
        subprocess.run(["cmake", *arguments], check=True)
    for name in ("modelkeep", "python"):
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(today.build / name)
    return today._replace(build=folder)


def test_the_released_tests_and_examples_pass(today_with_released_examples, released_source, tmp_path):
    folders = ["tests/python", "tests/cli", "tests/docs"]
    options = ["-q", "--tb=short", "-m", "not rust and not slow", f"--junitxml={tmp_path / 'report.xml'}"]
    today_with_released_examples.python("-m", "pytest", *options, *folders, cwd=released_source)
    cases = list(ElementTree.parse(tmp_path / "report.xml").iter("testcase"))
    failed = [case for case in cases if any(part.tag in ("failure", "error", "skipped") for part in case)]
    assert len(cases) > 1_100
    assert {case.get("name").split("-")[0] for case in failed} == set(OUTDATED)


def test_python_has_every_released_name_and_parameter(released, today):
    before, now = (
        json.loads(one.python("-c", LIST_PARAMETERS, stdout=subprocess.PIPE, check=True).stdout)
        for one in (released, today)
    )
    assert len(before) > 100
    # This keyword is now among the **options, which show no defaults. There too, 0 stands for leaving it out.
    before["diff"].remove(["threads", "KEYWORD_ONLY", "0"])
    assert ["threads", "OPTION", ""] in now["diff"]
    for name, parameters in before.items():
        by_position = [one for one in parameters if one[1].startswith("POSITIONAL")]
        assert now[name][: len(by_position)] == by_position, name
        assert all(one in now[name] for one in parameters), name


@pytest.mark.parametrize(
    "words", ["inspect", "verify", "convert", "diff", "predict", "checkpoints", "fit esn", "fit linear"]
)
def test_the_command_has_every_released_flag(released, today, words):
    def flags_of(release):
        text = subprocess.check_output([release.build / "modelkeep", *words.split(), "--help"], text=True)
        names = re.findall(r"^ +(-[-\w, ]*?)(?: [A-Z]|  |$)", text, re.MULTILINE)
        return {flag for line in names for flag in re.split("[, ]+", line)}

    assert flags_of(today) >= flags_of(released) > {"-h", "--help"}
