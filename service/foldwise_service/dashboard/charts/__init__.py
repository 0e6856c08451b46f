"""Which charts a report gets. Only `drawing` loads matplotlib."""

from base64 import b64encode

from foldwise_service.dashboard.charts import curves, scores, terms
from foldwise_service.dashboard.charts.shapes import Chart
from foldwise_service.dashboard.charts.view import View

_SCORES = (
    curves.validation,
    scores.by_candidate,
    curves.forward_folds,
    scores.differences,
    scores.by_slice,
    curves.calibration,
)
CHARTS_BY_KIND = {
    "cross_validation": _SCORES,
    "predictions": _SCORES,
    "decomposition": (
        terms.against_complexity,
        terms.against_rows,
        terms.by_candidate,
        terms.each_term,
        scores.differences,
        scores.by_slice,
    ),
    "bootstrap": (scores.by_estimator, curves.validation, scores.by_candidate, scores.differences),
    "learning_curve": (curves.learning, scores.by_candidate, scores.differences),
    "selection": (
        scores.by_estimator,
        scores.by_candidate,
        curves.validation,
        scores.differences,
        curves.calibration,
    ),
    "permutation_test": (curves.permutations, scores.by_candidate),
}


def charts_of(view: View) -> list[Chart]:
    makers = CHARTS_BY_KIND[view.report.kind]
    return [chart for make in makers for chart in make(view) if not chart.is_empty]


def image_url(chart: Chart) -> str:
    """As an image, SVG can run no script and needs no exception in the page's policy."""
    from foldwise_service.dashboard.charts.drawing import svg

    return f"data:image/svg+xml;base64,{b64encode(svg(chart)).decode()}"
