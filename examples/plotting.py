"""What the examples share: their look, three kinds of chart, and how to run one."""

import os
import sys
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from foldwise import Client

BLUE, ORANGE, GREEN, GREY = "#2f6db5", "#e08a1e", "#2a9470", "#b4bac2"
TERMS = {"noise": ("noise", GREY), "bias": ("squared bias", BLUE), "variance": ("variance", ORANGE)}
STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "legend.frameon": False,
}


def panels(columns=1, rows=1, height=3.2, **options):
    figure = Figure(figsize=(8, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def stacked_terms(axes, report, models):
    """A bar for each model: its loss, as noise, squared bias and variance."""
    ends = [0.0] * len(models)
    for term, (label, colour) in TERMS.items():
        values = [report.estimate(model=model, quantity=term).value for model in models]
        axes.barh(models, values, height=0.6, left=ends, color=colour, label=label)
        ends = [end + value for end, value in zip(ends, values, strict=True)]
    axes.invert_yaxis()
    axes.set_xlabel("mean squared error")


def band(axes, rows, along, label, colour, **line):
    """Estimates from `to_pandas()` against one of their columns, with their intervals."""
    axes.plot(rows[along], rows.value, color=colour, label=label, marker=".", **line)
    axes.fill_between(rows[along], rows.low, rows.high, color=colour, alpha=0.18, linewidth=0)


def intervals(axes, estimates, colours):
    """A dot for each labelled estimate, and a line for its interval."""
    for (label, estimate), colour in zip(estimates.items(), colours, strict=True):
        axes.plot([estimate.value], [label], "o", color=colour)
        if estimate.low is not None:
            axes.plot([estimate.low, estimate.high], [label, label], color=colour, linewidth=2)
    axes.set_ylim(len(estimates) - 0.5, -0.5)


def main(run, draw):
    """Run an example on FOLDWISE_URL, or on a service of its own, and save its picture."""
    with Client() if os.environ.get("FOLDWISE_URL") else Client.local() as client:
        result = run(client)
    picture = Path(sys.argv[1] if sys.argv[1:] else f"{Path(sys.argv[0]).stem}.png")
    with mpl.rc_context(STYLE):
        draw(result).savefig(picture, dpi=100)
    print(f"Saved {picture}")
