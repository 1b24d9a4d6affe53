"""Redraws docs/page.png, the README's picture of `inspect --html`. It needs chromium on the PATH.

Run it after `make test`: PYTHONPATH=build/python .venv/bin/python scripts/draw_page.py
"""

import contextlib
import shutil
import tempfile
from pathlib import Path

import modelkeep
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parent.parent
NOTES = {"author": "Ada", "description": "Will this customer leave?"}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        modelkeep.convert(ROOT / "examples/data/churn.ubj", "churn.safetensors", notes=NOTES)
        page = modelkeep.inspect("churn.safetensors", html=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1000, "height": 600})
        tab.set_content(page)
        # The picture ends above the facts of the file.
        height = tab.locator("section:has(h2:text-is('File'))").evaluate("section => section.offsetTop")
        tab.screenshot(
            path=ROOT / "docs/page.png",
            full_page=True,
            clip={"x": 0, "y": 0, "width": 1000, "height": height},
        )


if __name__ == "__main__":
    main()
