"""Runs the examples of README.md and docs/, page by page, in a scratch folder."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RUN = {"console", "python", "c", "cpp"}


def blocks_of(page):
    return [block for block in BLOCK.findall(page.read_text()) if block[0] in RUN]


def page_name(page):
    return str(page.relative_to(ROOT))


def run_console(block, folder, environment):
    for entry in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        line, _, expected = entry.partition("\n")
        done = subprocess.run(
            line,
            shell=True,
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert doctest.OutputChecker().check_output(expected, done.stdout, doctest.ELLIPSIS), (
            f"$ {line}\n{done.stdout}"
        )


def unindented(code):
    return "\n".join(line.strip() for line in code.strip().splitlines())


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=page_name)
def test_examples_do_what_the_page_says(page, build, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    environment = os.environ | {
        "PATH": f"{build}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(build / "python"),
        "PKG_CONFIG_PATH": str(build),
    }
    compiled = [
        *ROOT.glob("examples/**/*.c"),
        *ROOT.glob("examples/**/*.cpp"),
        *ROOT.glob("tests/docs/*.cpp"),
    ]
    examples = [unindented(path.read_text()) for path in compiled]
    # Python blocks use the names of earlier ones, so a page's run together, where the first stands.
    script = "".join(code for language, code in blocks_of(page) if language == "python")
    for language, code in blocks_of(page):
        if language == "console":
            run_console(code, tmp_path, environment)
        elif language in {"c", "cpp"}:
            assert any(unindented(code) in example for example in examples), f"not from examples/:\n{code}"
        elif script:
            (tmp_path / "page.py").write_text(script)
            subprocess.run([sys.executable, "page.py"], cwd=tmp_path, env=environment, check=True)
            script = ""


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors_of(target), f"{name}#{anchor}"


def test_the_architecture_page_names_files_that_exist():
    page = BLOCK.sub("", (ROOT / "docs/architecture.md").read_text())
    paths = re.findall(r"`(\w+/[\w/]+\.(?:h|cpp|py|cmake))`", page)
    assert len(paths) > 30
    folders = [ROOT, ROOT / "src", ROOT / "src/models"]
    assert [path for path in paths if not any((folder / path).exists() for folder in folders)] == []
