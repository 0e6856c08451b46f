"""Numbers and names as a report's sentences show them."""

import math
from collections.abc import Sequence

from foldwise.contracts.estimates import Estimate


def number(value: float) -> str:
    """Three significant digits, or all the whole ones below a million."""
    if value == 0 or not 1e-4 <= abs(value) < 1e12:
        return f"{value:.3g}"
    for unit, name in ((1e9, "billion"), (1e6, "million")):
        if abs(value) >= unit:
            return f"{number(value / unit)} {name}"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"


def with_interval(estimate: Estimate) -> str:
    if estimate.value is None:
        return "undefined"
    if estimate.low is None or estimate.high is None:
        return number(estimate.value)
    name = "range" if estimate.level is None else f"{estimate.level * 100:g}% interval"
    return f"{number(estimate.value)} ({name} {number(estimate.low)} to {number(estimate.high)})"


def listed(names: Sequence[str], most: int = 5) -> str:
    quoted = [repr(name) for name in names[:most]]
    if len(names) > most:
        quoted.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, [", ".join(quoted[:-1]), quoted[-1]]))
