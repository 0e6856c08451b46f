"""The tables that the speed benchmark runs on. Each has its target in the column `y`."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification, make_friedman1

REAL = Path(os.environ.get("FOLDWISE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
HOUSING, ADULT = "housing.csv", "adult-test.csv"
FEWEST_ROWS = 150


@dataclass(frozen=True)
class Table:
    source: str
    """`numbers`, `classes`, `scores`, or the name of a real file."""
    rows: int | None = None
    columns: int = 20

    @property
    def classify(self) -> bool:
        return self.source in ("classes", "scores", ADULT)

    @property
    def real(self) -> bool:
        return self.source in (HOUSING, ADULT)

    @property
    def absent(self) -> bool:
        return self.real and not (REAL / self.source).exists()

    def load(self, scale: float, seed: int) -> pd.DataFrame:
        if not self.real:
            return self._generate(max(FEWEST_ROWS, round((self.rows or 0) * scale)), seed)
        frame = _read(self.source)
        rows = max(FEWEST_ROWS, round((self.rows or len(frame)) * scale))
        if rows < len(frame):
            frame = frame.sample(rows, random_state=seed).reset_index(drop=True)
        return frame

    def title(self, frame: pd.DataFrame) -> str:
        if self.source == "scores":
            return f"{len(frame):,} rows"
        return f"{self.source + ', ' if self.real else ''}{len(frame):,} x {frame.shape[1] - 1}"

    def _generate(self, rows: int, seed: int) -> pd.DataFrame:
        if self.source == "scores":
            random = np.random.default_rng(seed)
            y = (random.random(rows) < 0.3).astype(int)
            score = y + random.normal(size=rows)
            return pd.DataFrame({"y": y, "score": score, "label": (score > 0.7).astype(int)})
        if self.classify:
            x, y = make_classification(
                rows, self.columns, n_informative=self.columns // 2, flip_y=0.05, random_state=seed
            )
        else:
            x, y = make_friedman1(rows, self.columns, noise=1.0, random_state=seed)
        return pd.DataFrame(x).add_prefix("x").assign(y=y)


def _read(name: str) -> pd.DataFrame:
    if name == HOUSING:
        return pd.read_csv(REAL / name).rename(columns={"median_house_value": "y"})
    frame = pd.read_csv(REAL / name, header=None, skipinitialspace=True)
    return frame.iloc[:, :-1].add_prefix("x").assign(y=frame[14].str.startswith(">").astype(int))
