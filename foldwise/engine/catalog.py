"""What the engine can fit and measure."""

from foldwise.contracts.catalog import Catalog, MetricEntry
from foldwise.contracts.limits import Limits
from foldwise.engine.arrays import defined
from foldwise.engine.metrics import METRICS, Metric
from foldwise.engine.models import estimator_entries


def catalog(limits: Limits) -> Catalog:
    metrics = [_entry(metric) for metric in METRICS.values()]
    return Catalog(estimators=estimator_entries(), metrics=metrics, limits=limits)


def _entry(metric: Metric) -> MetricEntry:
    return MetricEntry(
        name=metric.name,
        task=metric.task,
        direction=None if not metric.direction else "higher" if metric.direction > 0 else "lower",
        low=defined(metric.low),
        high=defined(metric.high),
    )
