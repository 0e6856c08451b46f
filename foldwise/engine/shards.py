"""Shards: ranges of a plan's rounds, for a range of its candidates."""

from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from math import ceil
from typing import Any

from foldwise.engine import fitting
from foldwise.engine.study import Study


@dataclass(frozen=True)
class Shard:
    """Both ranges leave out their last index."""

    first_candidate: int
    last_candidate: int
    first_round: int
    last_round: int

    @property
    def candidates(self) -> range:
        return range(self.first_candidate, self.last_candidate)

    @property
    def rounds(self) -> range:
        return range(self.first_round, self.last_round)

    @property
    def size(self) -> int:
        return len(self.candidates) * len(self.rounds)

    def cut(self, pieces: int) -> list["Shard"]:
        return [
            replace(self, first_round=part.start, last_round=part.stop)
            for part in _divide(self.rounds, pieces)
        ]

    def rest_from(self, reached: int) -> list["Shard"]:
        """Halves, or quarters near the end, so that the workers finish at about the same time."""
        rest = replace(self, first_round=reached)
        return rest.cut(4 if len(rest.rounds) <= 2 * (reached - self.first_round) else 2)


def cover(study: Study[Any], rounds: int, workers: int) -> list[Shard]:
    """The fewest shards that keep every worker busy. One that runs long divides itself."""
    families = _families(study)
    if rounds < workers:
        families = [part for family in families for part in _divide(family, workers)]
    pieces = min(workers, ceil(2 * workers / max(len(families), 1)))
    whole = [Shard(family.start, family.stop, 0, rounds) for family in families]
    return [shard for each in whole for shard in each.cut(pieces)]


def _families(study: Study[Any]) -> list[range]:
    """Runs of candidates that are fitted together, because they share work."""

    def family(index: int) -> str | int:
        candidate = study.trainable[index]
        return candidate.name if fitting.shares_work(study.data, candidate) else index

    runs = [list(run) for _, run in groupby(study.trainable, family)]
    return [range(run[0], run[-1] + 1) for run in runs]


def _divide(whole: range, pieces: int) -> list[range]:
    edges = sorted({whole.start + len(whole) * piece // pieces for piece in range(pieces + 1)})
    return [range(start, stop) for start, stop in pairwise(edges)]
