"""The report, with the conveniences that a person at a prompt wants."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

from rich.console import Group

from foldwise.client.errors import ClientError
from foldwise.client.notebook import report_html
from foldwise.client.text import draw_report, plain
from foldwise.contracts import reports
from foldwise.contracts.base import Output
from foldwise.contracts.estimates import Comparison, Estimate

if TYPE_CHECKING:
    import pandas as pd

ROWS_AT_A_PROMPT = 60


class Report(reports.Report):
    job: str
    """The id of the job that made it."""

    def estimate(self, **fields: Any) -> Estimate:
        """The one estimate with these fields. It is the overall one unless `slice` is given."""
        wanted = {"slice": None} | fields
        if unknown := wanted.keys() - Estimate.model_fields.keys():
            raise ClientError(
                f"An estimate has no {min(unknown)!r}: {list(Estimate.model_fields)}."
            )
        found = [
            estimate
            for estimate in self.estimates
            if all(getattr(estimate, name) == value for name, value in wanted.items())
        ]
        if len(found) != 1:
            choices = _choices(found or self.estimates)
            raise ClientError(f"{len(found)} estimates match {fields}. Choose by {choices}.")
        return found[0]

    def to_pandas(self, part: Literal["estimates", "comparisons"] = "estimates") -> "pd.DataFrame":
        """One row each. A grid's parameters become `param_NAME` columns, as in `cv_results_`."""
        return frame(getattr(self, part), Comparison if part == "comparisons" else Estimate)

    def to_html(self) -> str:
        """The tables as an HTML fragment. `Client.export` gives a whole page, with charts."""
        return report_html(self)

    def __str__(self) -> str:
        return plain(draw_report(self))

    def __repr__(self) -> str:
        return plain(draw_report(self, ROWS_AT_A_PROMPT))

    def __rich__(self) -> Group:
        return draw_report(self)

    def _repr_html_(self) -> str:
        return report_html(self, ROWS_AT_A_PROMPT)


def frame(records: Iterable[Estimate | Comparison], kind: type[Output]) -> "pd.DataFrame":
    import pandas as pd

    rows = [_flat(record) for record in records]
    params = dict.fromkeys(name for row in rows for name in row if name.startswith("param_"))
    keys = ["model", *params, "metric", "quantity", "slice_column", "slice_value", "train_size"]
    figures = [name for name in ("value", "difference", "low", "high") if name in kind.model_fields]
    rest = [name for name in kind.model_fields if name not in {*keys, *figures, "params", "slice"}]
    table = pd.DataFrame(rows, columns=[*keys, *figures, *rest])
    return table.astype(dict.fromkeys(figures, float))


def _flat(record: Estimate | Comparison) -> dict[str, Any]:
    [(column, value)] = record.slice.items() if record.slice else [(None, None)]
    params = {f"param_{name}": setting for name, setting in (record.params or {}).items()}
    return record.model_dump() | params | {"slice_column": column, "slice_value": value}


def _choices(estimates: list[Estimate]) -> str:
    choices = {
        name: list(dict.fromkeys(repr(getattr(estimate, name)) for estimate in estimates))
        for name in ("model", "params", "metric", "quantity", "train_size")
    }
    varying = {name: values for name, values in choices.items() if len(values) > 1} or choices
    return "; ".join(f"{name}: {', '.join(values[:10])}" for name, values in varying.items())
