"""Findings about the data that would make a score mislead.

They run in every job, so each looks at a bounded sample, and each would rather miss a faint case
than warn about clean data.
"""

from typing import Any

from foldwise.contracts.findings import Finding
from foldwise.engine.checks.duplicates import duplicate_rows, overlap, twins
from foldwise.engine.checks.events import few_events
from foldwise.engine.checks.identifiers import id_like_features
from foldwise.engine.checks.leaks import target_leak
from foldwise.engine.checks.order import ordered_rows
from foldwise.engine.checks.reuse import reuse_finding, test_fingerprint
from foldwise.engine.study import Study

__all__ = ["data_findings", "reuse_finding", "test_fingerprint", "twins"]


def data_findings(study: Study[Any], shuffled: bool) -> list[Finding]:
    """`shuffled` says whether the job's splits ignore the order of the rows."""
    data = study.data
    if not data.features:
        return few_events(data)
    return [
        *few_events(data),
        *target_leak(data, study.request.target),
        *id_like_features(study),
        *(duplicate_rows(data) if shuffled or not data.appended else []),
        *overlap(data),
        *(ordered_rows(study) if shuffled else []),
    ]
