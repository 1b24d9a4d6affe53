"""Draws docs/speed.svg from the README's table of headline ratios."""

import re

import matplotlib as mpl
from harness import ROOT
from matplotlib.figure import Figure

ROW = re.compile(r"^\| (.+) \| (.+) \| ([\d.]+)x \|$", re.MULTILINE)
TICKS = (0.5, 1, 2, 5, 10, 20, 50, 100, 200)


def draw(rows: list[tuple[str, str, str]]) -> Figure:
    ratios = [float(ratio) for _, _, ratio in rows]
    figure = Figure(figsize=(8.5, 0.8 + 0.28 * len(rows)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(
        [f"{work} ({peer})" for work, peer, _ in rows],
        [ratio - 1 for ratio in ratios],
        left=1,
        color=["#2a6f97" if ratio >= 1 else "#bc4b51" for ratio in ratios],
    )
    axes.bar_label(bars, [f"{ratio}x" for _, _, ratio in rows], padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick:g}x" for tick in TICKS])
    axes.minorticks_off()
    axes.set(xlim=(0.35, 2 * max(ratios)), xlabel="The peer's time over modelkeep's")
    axes.invert_yaxis()
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False)
    return figure


if __name__ == "__main__":
    # Text stays text, and the same table gives the same bytes.
    mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "modelkeep"})
    chart = draw(ROW.findall((ROOT / "README.md").read_text()))
    chart.savefig(ROOT / "docs/speed.svg", metadata={"Date": None, "Creator": None})
