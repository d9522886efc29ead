"""Draws the README's chart from the tables of docs/performance.md, so that each figure is entered once."""

from __future__ import annotations

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def _timed_rows(page: str, heading: str) -> list[tuple[str, list[float]]]:
    """The title and the seconds of each row in that section."""
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    rows = [line.split("|")[1:] for line in section.splitlines() if re.match(r"\|.*\d s\b", line)]
    return [(title.strip(), list(map(float, re.findall(r"([\d.]+) s\b", "".join(cells))))) for title, *cells in rows]


def bars(page: str) -> list[tuple[str, float, float]]:
    """Each has a title, gensim's seconds and ours."""
    found = []
    for title, (theirs, cached, first) in _timed_rows(page, "Unchanged scripts"):
        found += [(f"script: {title}", theirs, cached), ("its first run, which compiles", theirs, first)]
    found += [(f"job: {title}", theirs, ours) for title, (theirs, ours) in _timed_rows(page, "Whole jobs")]
    graph = {title: seconds[0] for title, seconds in _timed_rows(page, "Graphs")}
    return [*found, ("graph: node2vec, beside PecanPy with gensim", graph["PecanPy with gensim"], graph["`Walks`"])]


def main() -> None:
    import matplotlib
    from matplotlib.figure import Figure

    titles, theirs, ours = zip(*bars((DOCS / "performance.md").read_text()), strict=True)
    figure = Figure(figsize=(8.5, 0.6 + 0.52 * len(titles)), layout="constrained", facecolor="white")
    axes, places, pairs = figure.subplots(), range(len(titles)), list(zip(theirs, ours, strict=True))
    grey = axes.barh([n - 0.2 for n in places], [1] * len(titles), 0.38, color="#b8bcc2", label="gensim")
    shares = [own / gensims for gensims, own in pairs]
    red = axes.barh([n + 0.2 for n in places], shares, 0.38, color="#d9480f", label="gensim_torchwild")
    axes.bar_label(grey, [f"{gensims:.0f} s" for gensims in theirs], padding=4)
    axes.bar_label(red, [f"{own:.1f} s, {gensims / own:.1f}x" for gensims, own in pairs], padding=4)
    axes.set(yticks=places, yticklabels=[title.replace("`", "") for title in titles], xticks=[], xlim=(0, 1.12))
    axes.invert_yaxis()
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "chart"}):
        figure.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
