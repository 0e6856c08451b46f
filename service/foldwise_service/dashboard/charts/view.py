"""A report seen through one metric."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any, TypeVar

from foldwise.client.layout import slice_name
from foldwise.contracts.estimates import Estimate, OfCandidate, candidate_name
from foldwise.contracts.reports import Report
from foldwise.engine.metrics import METRICS
from foldwise_service.dashboard.charts.shapes import Rule, colour

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

MOST_ROWS = 16
HEADLINES = ("nested", "bias_corrected", "point632_plus", "loss", "test", "out_of_bag")
"""The quantity that answers a job's question is the first of these that its report has."""


@dataclass(frozen=True)
class View:
    report: Report
    metric: str

    @cached_property
    def estimates(self) -> list[Estimate]:
        return [estimate for estimate in self.report.estimates if estimate.metric == self.metric]

    @cached_property
    def headline(self) -> str:
        return headline_quantity(self.estimates)

    @cached_property
    def quantity(self) -> str:
        """The one that every candidate has."""
        return "candidate" if self.report.kind == "selection" else self.headline

    @cached_property
    def sizes(self) -> list[int]:
        return sorted({each.train_size or 0 for each in self.overall(self.quantity)})

    @property
    def direction(self) -> int:
        return METRICS[self.metric].direction

    @property
    def value_label(self) -> str:
        better = {1: " (higher is better)", -1: " (lower is better)", 0: ""}
        return self.metric + better[self.direction]

    @property
    def level(self) -> str:
        return f"{self.report.provenance.request.interval.level * 100:g}%"

    def overall(self, quantity: str) -> list[Estimate]:
        return [each for each in self.estimates if each.quantity == quantity and not each.slice]

    def at_full_size(self, train_size: int | None) -> bool:
        return len(self.sizes) < 2 or train_size == self.sizes[-1]

    def final(self, quantity: str) -> dict[str, Estimate]:
        """By candidate: its overall estimate at the largest training size."""
        found = self.overall(quantity)
        return {name(each): each for each in found if self.at_full_size(each.train_size)}

    def ranked(self, quantity: str) -> list[Estimate]:
        """Best first."""
        return sorted(self.final(quantity).values(), key=lambda each: self.badness(each.value))

    def badness(self, value: float | None) -> float:
        return inf if value is None else -self.direction * value

    def colour_of(self, model: str) -> str:
        names = [each.name for each in self.report.provenance.request.models]
        return colour(names.index(model) if model in names else 0)

    def colours(self, candidates: list[Estimate]) -> list[str]:
        """A model keeps its colour across charts, unless its grid points must be told apart."""
        own = [self.colour_of(each.model) for each in candidates]
        return own if len(set(own)) == len(own) else [colour(lane) for lane in range(len(own))]

    def constant_guess(self, shown: list[Estimate]) -> tuple[Rule, ...]:
        """The dummy baseline, unless it is so far off that it would squeeze the candidates."""
        ends = [end for e in shown for end in (e.low, e.value, e.high) if end is not None]
        if not ends:
            return ()
        reach = inf if len(shown) == 1 else max(ends) - min(ends)
        return tuple(
            Rule("constant guess", score.value)
            for score in self.report.details.baseline
            if score.metric == self.metric and score.value is not None
            if min(ends) - reach <= score.value <= max(ends) + reach
        )


def headline_quantity(estimates: Iterable[Estimate]) -> str:
    present = dict.fromkeys(estimate.quantity for estimate in estimates)
    return next((each for each in (*HEADLINES, *present) if each in present), "test")


def name(item: OfCandidate) -> str:
    return candidate_name(item.model, item.params)


def setting(value: Any) -> str:
    """A grid's value, short enough for an axis."""
    if isinstance(value, dict) and "estimator" in value:
        return candidate_name(value["estimator"], value.get("params"))
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def label(item: OfCandidate) -> str:
    """As `name`, but rounded, so two candidates may share it."""
    params = (item.params or {}).items()
    return candidate_name(item.model, {key.split("__")[-1]: setting(v) for key, v in params})


def line_name(estimate: Estimate) -> str:
    return ", ".join(filter(None, [label(estimate), slice_name(estimate.slice)]))


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def only(shown: int, total: int, which: str, things: str) -> str:
    """A sentence for a chart that leaves some out."""
    return f" Showing the {which} {shown} of {total:,} {things}." if shown < total else ""
