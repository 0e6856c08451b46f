"""The part of a report that a kind, or a piece of one, produces."""

from dataclasses import dataclass, field

from foldwise.contracts.details import Details
from foldwise.contracts.estimates import Comparison, Estimate
from foldwise.contracts.findings import Finding


@dataclass(frozen=True)
class Results:
    summary: str = ""
    estimates: list[Estimate] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    details: Details = field(default_factory=Details)

    def __add__(self, other: "Results") -> "Results":
        details = {
            name: mine + theirs if isinstance(mine, list) else mine or theirs
            for (name, mine), (_, theirs) in zip(self.details, other.details, strict=True)
        }
        return Results(
            f"{self.summary} {other.summary}".strip(),
            self.estimates + other.estimates,
            self.comparisons + other.comparisons,
            self.findings + other.findings,
            Details.model_construct(**details),
        )
