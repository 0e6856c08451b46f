"""What an estimator warns of, as findings."""

import re
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from warnings import WarningMessage

from sklearn.exceptions import ConvergenceWarning

from foldwise.contracts.findings import Finding, info, warning
from foldwise.engine.models.nesting import name_of, walk

_LONGEST_MESSAGE = 300


@contextmanager
def catching() -> Iterator[list[WarningMessage]]:
    """The warnings of the code inside, and not those that the rest of the process gives meanwhile.

    Python catches warnings for all threads at once, and a worker's queue runs in another. An
    unclosed socket is reported by whichever thread happens to collect it.
    """
    caught: list[WarningMessage] = []
    thread = threading.get_ident()

    def keep(*fields: Any, **named: Any) -> None:
        message = WarningMessage(*fields, **named)
        if threading.get_ident() == thread and message.category is not ResourceWarning:
            caught.append(message)

    with warnings.catch_warnings(action="always"):
        warnings.showwarning = keep
        yield caught


def findings_from(
    caught: Iterable[WarningMessage], name: str, steps: Sequence[Any]
) -> list[Finding]:
    """One for each kind of warning. Their words do not vary by split, so that they can merge."""
    findings = (_finding(each, name, steps) for each in caught)
    return list({finding.message: finding for finding in findings}.values())


def one_class(name: str) -> Finding:
    return warning(
        "one_class_training",
        f"Some training sets of {name} held a single class, so it predicted that class for every "
        "row. Use larger training sets, or merge rare classes.",
    )


def first_lines(error: Warning | Exception | str) -> str:
    text = " ".join(str(error).strip().split("\n\n")[0].split())
    return text if len(text) <= _LONGEST_MESSAGE else f"{text[:_LONGEST_MESSAGE]}..."


def _finding(caught: WarningMessage, name: str, steps: Sequence[Any]) -> Finding:
    if issubclass(caught.category, ConvergenceWarning):
        return _not_converged(name, steps)
    if issubclass(caught.category, FutureWarning | DeprecationWarning):
        return info("deprecated", f"{name}: {first_lines(caught.message)}")
    # Condition numbers, counts and lists of columns differ from one split to the next.
    text = re.sub(r"\[[\d ,]+\]|(?<![\w.])\d[\d.]*(e[-+]?\d+)?\b", "…", first_lines(caught.message))
    return warning("estimator_warning", f"{name} warned while fitting or predicting: {text}")


def _not_converged(name: str, steps: Sequence[Any]) -> Finding:
    scaled = any(name_of(part).endswith("Scaler") for step in steps for part in walk(step))
    scaler = 'Add a scaler, as in "steps": [{"estimator": "StandardScaler"}], or raise max_iter.'
    return warning(
        "not_converged",
        f"{name} stopped before it converged, and the report describes that unfinished model. "
        + ("It has a scaler already, so raise max_iter or regularise more." if scaled else scaler),
    )
