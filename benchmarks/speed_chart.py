"""The README's chart: a panel for each workload, and a bar for each contender."""

from collections import Counter
from pathlib import Path

from matplotlib.figure import Figure


def draw(results: dict[str, dict[str, Counter[str]]], path: Path) -> None:
    names = list(next(iter(results.values())))
    figure = Figure(figsize=(2.7 * len(results), 2.3), layout="constrained")
    panels = figure.subplots(1, len(results), sharey=True, squeeze=False)[0]
    for panel, (title, totals) in zip(panels, results.items(), strict=True):
        seconds = {name: total["seconds"] / total["cases"] for name, total in totals.items()}
        for row, name in enumerate(names):
            if name not in totals:
                panel.text(0, row, " cannot batch", va="center", fontsize=9, color="#666666")
                continue
            bar = panel.barh(row, seconds[name], color="#0b7285" if name == "leadrope" else "#adb5bd")
            label = f"{seconds[name]:.1f} s ({totals[name]['right']}/{totals[name]['cases']})"
            panel.bar_label(bar, [label], padding=3, fontsize=9)
        panel.set(xlim=(0, 1.8 * max(seconds.values())), xticks=[], ylim=(len(names) - 0.5, -0.5))
        panel.set_yticks(range(len(names)), names)
        panel.set_title(title, loc="left", fontsize=10, fontweight="bold")
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    figure.supxlabel("Seconds for one case (cases right). The same GGUF and threads; shorter is better.", fontsize=9)
    figure.savefig(path, dpi=150)
