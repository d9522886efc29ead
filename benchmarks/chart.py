"""Draw the runs that `benchmarks.compare --save` wrote: python -m benchmarks.chart runs.json docs/speed.svg"""

from __future__ import annotations

import json
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from .compare import CASES, gensim_seconds, median


def main(source: str, target: str) -> None:
    saved, ratios = json.loads(Path(source).read_text()), {}
    for name, case in CASES.items():
        for contender, runs in saved.get(name, {}).items():
            if not contender.startswith("gensim"):
                title = case.title if contender == "torchwild" else f"{case.title}, {contender}"
                ratios[title] = gensim_seconds(saved[name]) / median(runs)
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "chart"})
    figure = Figure(figsize=(8, 0.32 * len(ratios) + 1), layout="constrained")
    axes = figure.subplots()
    axes.bar_label(axes.barh(list(ratios), list(ratios.values()), color="#2b6cb0"), fmt="%.1fx", padding=3)
    axes.axvline(1, color="#dd6b20", label="gensim")
    axes.invert_yaxis()
    axes.set_xlabel("speed of train(), against gensim's faster input mode")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="best", frameon=False)
    figure.savefig(target, metadata={"Date": None} if target.endswith(".svg") else None)


if __name__ == "__main__":
    main(*sys.argv[1:])
