"""k-NN on handwritten digits: more neighbours add bias."""

from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier

from examples.plotting import BLUE, GREEN, ORANGE, band, main, panels
from foldwise import declare

NEIGHBOURS = [1, 3, 7, 15, 31, 63, 127]


def run(client):
    return client.decompose(
        load_digits(as_frame=True).frame,
        target="target",
        models=[declare(KNeighborsClassifier(), grid={"n_neighbors": NEIGHBOURS})],
        metrics=["error_rate"],
        resampling={"scheme": "disjoint", "repeats": 3},
    )


def draw(report):
    figure, axes = panels()
    terms = report.to_pandas().groupby("quantity")
    for quantity, label, colour in [
        ("loss", "error rate", GREEN),
        ("bias_plus_noise", "bias and noise", BLUE),
        ("variance", "variance", ORANGE),
    ]:
        band(axes, terms.get_group(quantity), "param_n_neighbors", label, colour)
    axes.set(title="k-NN on digits", xscale="log", xlabel="neighbours", ylabel="share of digits")
    axes.set_xticks(NEIGHBOURS, map(str, NEIGHBOURS))
    axes.minorticks_off()
    axes.legend()
    return figure


if __name__ == "__main__":
    main(run, draw)
