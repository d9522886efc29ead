"""The README's chart."""

from __future__ import annotations

from pathlib import Path


def draw(seconds: dict[str, tuple[float, float]], cpu: str, path: Path) -> None:
    """For each title, gensim's time and ours."""
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8.5, 0.9 + 0.62 * len(seconds)), layout="constrained", facecolor="white")
    axes, places = figure.subplots(), range(len(seconds))
    theirs = axes.barh([n - 0.2 for n in places], [1] * len(seconds), 0.38, color="#b8bcc2", label="gensim")
    shares = [ours / gensims for gensims, ours in seconds.values()]
    ours = axes.barh([n + 0.2 for n in places], shares, 0.38, color="#d9480f", label="gensim_torchwild")
    axes.bar_label(theirs, [f"{gensims:.0f} s" for gensims, _ in seconds.values()], padding=4)
    axes.bar_label(ours, [f"{own:.1f} s, {gensims / own:.1f}x" for gensims, own in seconds.values()], padding=4)
    axes.set(yticks=places, yticklabels=[title.replace("`", "") for title in seconds], xticks=[], xlim=(0, 1.12))
    axes.invert_yaxis()
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=2, frameon=False, title=cpu)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "chart"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
