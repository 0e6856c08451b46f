"""The report: one shape for every kind of job."""

from foldwise.contracts.base import Output
from foldwise.contracts.details import Details
from foldwise.contracts.estimates import Comparison, Estimate
from foldwise.contracts.findings import Finding
from foldwise.contracts.requests import JobRequest


class Provenance(Output):
    request: JobRequest
    """With every default filled in."""
    dataset_sha256: str
    test_dataset_sha256: str | None = None
    versions: dict[str, str]
    fitter: str | None
    """The fitters that ran, joined by `+`. Null if nothing was fitted."""
    preprocessing: dict[str, list[str]] = {}
    """By model: the imputing and encoding that were added to it."""
    rows_used: int
    rows_dropped: int
    fits: int
    failed_fits: int
    seconds: float
    """Time spent computing, summed over workers."""


class Report(Output):
    kind: str
    summary: str
    estimates: list[Estimate]
    comparisons: list[Comparison]
    findings: list[Finding]
    details: Details
    provenance: Provenance
