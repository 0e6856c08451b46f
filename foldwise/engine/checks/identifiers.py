"""Features that name a row instead of describing it."""

import re
from typing import Any

import numpy as np

from foldwise.contracts.datasets import Column
from foldwise.contracts.findings import Finding, warning
from foldwise.engine.prose import listed
from foldwise.engine.study import Study

FEWEST_ROWS = 20
ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:u?u?id|key|index|rownames?))$|[a-z]I[Dd]$")


def id_like_features(study: Study[Any]) -> list[Finding]:
    data = study.data
    if data.trainable < FEWEST_ROWS:
        return []
    columns = {column.name: column for column in study.table.profile.columns}
    whole = (data.matrix[: min(data.trainable, FEWEST_ROWS)] % 1 == 0).all(axis=0)
    names = [
        feature.name
        for at, feature in enumerate(data.features)
        if (whole[at] or feature.levels)
        and feature.name not in (study.request.time or ())
        and _is_id_like(study, at, columns[feature.name])
    ]
    if not names:
        return []
    verb = "looks like an identifier" if len(names) == 1 else "look like identifiers"
    message = (
        f"{listed(names)} {verb}: most rows have a value of their own. A model can memorise such "
        "values, or learn the order of the file from them, and neither helps on new rows. List "
        f"{'it' if len(names) == 1 else 'them'} in `exclude`."
    )
    return [warning("id_like_feature", message)]


def _is_id_like(study: Study[Any], at: int, column: Column) -> bool:
    rows = study.table.profile.rows
    if column.type == "text":
        return column.distinct >= max(FEWEST_ROWS, 0.75 * rows)
    if column.type != "number" or column.distinct < 0.95 * rows:
        return False
    if ID_NAME.search(column.name):
        return True
    # A counter that is the only feature is the axis of a curve.
    if column.distinct < rows or len(study.data.features) == 1:
        return False
    return bool(np.ptp(study.data.matrix[: study.data.trainable, at]) < 1.25 * rows)
