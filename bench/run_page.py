"""How large the page of `inspect --html` is for many tensors, and how long Chromium takes to show it."""

import shutil
import tempfile
import time
from pathlib import Path

import modelkeep
import numpy as np
from playwright.sync_api import Browser, sync_playwright

NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def measure(browser: Browser, folder: Path, count: int) -> None:
    weights = np.random.default_rng(0).normal(size=(count, 64)).astype("f4")
    model, page = folder / f"{count}.safetensors", folder / f"{count}.html"
    modelkeep.save({f"layers.{i}.weight": row for i, row in enumerate(weights)}, model, durable=False)
    start = time.perf_counter()
    page.write_text(modelkeep.inspect(model, html=True), "utf-8")
    written = time.perf_counter()
    tab = browser.new_page()
    tools = tab.context.new_cdp_session(tab)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})
    tab.goto(page.as_uri())
    tab.evaluate(NEXT_FRAME)
    metrics = {one["name"]: one["value"] for one in tools.send("Performance.getMetrics")["metrics"]}
    print(
        f"{count} tensors: {page.stat().st_size / 1e6:.1f} MB, written in {written - start:.2f} s, "
        f"shown with {metrics['TaskDuration']:.2f} s of CPU on the tab's main thread"
    )


def main() -> None:
    program = shutil.which("chromium")
    if program is None:
        print("the page is not measured: there is no chromium on the PATH")
        return
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=program)
        for count in (1000, 100_000):
            measure(browser, Path(folder), count)


if __name__ == "__main__":
    main()
