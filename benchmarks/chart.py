"""Draws the README's chart from the tables of docs/performance.md, so that each figure is entered once."""

from __future__ import annotations

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def _table(page: str, heading: str) -> dict[str, tuple[list[float], str]]:
    """For each timed row of that section: its seconds, and a note of the cores that it can keep busy."""
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    head, *rows = (line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("|"))
    found = {}
    for cells in rows:
        if seconds := list(map(float, re.findall(r"([\d.]+) s\b", " ".join(cells[1:])))):
            found[cells[0]] = seconds, f", up to {cells[head.index('cores')]} cores" if "cores" in head else ""
    return found


def bars(page: str) -> list[tuple[str, float, float, str]]:
    """Each has a title, gensim's seconds, ours, and a note."""
    found = []
    for title, ((theirs, cached, first), note) in _table(page, "Unchanged scripts").items():
        found += [(f"script: {title}", theirs, cached, note), ("its first run, which compiles", theirs, first, "")]
    jobs = {title: each for title, each in _table(page, "Lists and streams").items() if "streamed" in title}
    found += [(f"job: {title}", *times, note) for title, (times, note) in (jobs | _table(page, "Whole jobs")).items()]
    graph = {title: seconds[0] for title, (seconds, _) in _table(page, "Graphs").items()}
    return [*found, ("graph: node2vec, beside PecanPy with gensim", graph["PecanPy with gensim"], graph["`Walks`"], "")]


def main() -> None:
    import matplotlib
    from matplotlib.figure import Figure

    titles, theirs, ours, notes = zip(*bars((DOCS / "performance.md").read_text()), strict=True)
    figure = Figure(figsize=(9.5, 0.6 + 0.52 * len(titles)), layout="constrained", facecolor="white")
    axes, places, pairs = figure.subplots(), range(len(titles)), list(zip(theirs, ours, strict=True))
    grey = axes.barh([n - 0.2 for n in places], [1] * len(titles), 0.38, color="#b8bcc2", label="gensim")
    shares = [own / gensims for gensims, own in pairs]
    red = axes.barh([n + 0.2 for n in places], shares, 0.38, color="#d9480f", label="gensim_torchwild")
    axes.bar_label(grey, [f"{gensims:.0f} s" for gensims in theirs], padding=4)
    labels = [f"{own:.1f} s, {gensims / own:.1f}x{note}" for (gensims, own), note in zip(pairs, notes, strict=True)]
    axes.bar_label(red, labels, padding=4)
    axes.set(yticks=places, yticklabels=[title.replace("`", "") for title in titles], xticks=[], xlim=(0, 1.12))
    axes.invert_yaxis()
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "chart"}):
        figure.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
