"""The page that Prometheus reads. It names no project, dataset or job."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily
from sqlalchemy import Connection

from foldwise.store import jobs, monitoring


@dataclass(frozen=True)
class Snapshot:
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families

    def text(self) -> bytes:
        return generate_latest(self)


def gauge(name: str, description: str, value: float) -> Metric:
    return GaugeMetricFamily(f"foldwise_{name}", description, value)


def stored_metrics(connection: Connection) -> list[Metric]:
    """These describe the whole deployment, so every gateway gives the same."""
    return [*_queue(connection), _jobs(connection), _shard_times(connection)]


def _queue(connection: Connection) -> Iterator[Metric]:
    queue = monitoring.queue_state(connection)
    yield gauge("queue_depth", "Shards that wait for a worker.", queue.ready_shards)
    yield gauge("running_shards", "Shards that a worker holds.", queue.running_shards)
    yield gauge("queue_age_seconds", "Age of the oldest queued job.", queue.oldest_queued_seconds)
    yield gauge("live_workers", "Live worker processes.", monitoring.live_workers(connection))


def _jobs(connection: Connection) -> Metric:
    family = GaugeMetricFamily("foldwise_jobs", "Stored jobs.", labels=["kind", "status"])
    for labels, count in jobs.count_outcomes(connection).items():
        family.add_metric(labels, count)
    return family


def _shard_times(connection: Connection) -> Metric:
    buckets, seconds = monitoring.shard_histogram(connection)
    return HistogramMetricFamily(
        "foldwise_shard_seconds",
        "Time to run a shard.",
        buckets=[(str(bound).replace("inf", "+Inf"), count) for bound, count in buckets],
        sum_value=seconds,
    )
