"""What a shard leaves behind: partials and a tally of fits, merged and packed into bytes."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import prod

import numpy as np

from foldwise.engine.arrays import Array
from foldwise.engine.fits import Fit
from foldwise.engine.study import Partial

ALIGNMENT = 8


@dataclass(eq=False)
class Collected:
    """One candidate's results so far. It is added to in the order of the rounds."""

    sums: dict[str, Array] = field(default_factory=dict)
    stacks: dict[str, list[Array]] = field(default_factory=lambda: defaultdict(list))
    fitters: Counter[str] = field(default_factory=Counter)
    errors: Counter[str] = field(default_factory=Counter)
    findings: Counter[str] = field(default_factory=Counter)
    """By each finding's JSON."""

    def add(self, partial: Partial) -> None:
        for name, values in partial.sums.items():
            self.sums[name] = self.sums[name] + values if name in self.sums else values
        for name, values in partial.stacks.items():
            self.stacks[name].append(values)

    def tally(self, fits: Iterable[Fit]) -> None:
        for fit in fits:
            self.fitters[fit.fitter] += 1
            if fit.prediction is None:
                self.errors[fit.error or "The fit failed."] += 1
            for finding in fit.findings:
                self.findings[finding.model_dump_json()] += 1

    def partial(self) -> Partial:
        for name, pieces in self.stacks.items():
            if len(pieces) > 1:
                self.stacks[name] = [np.concatenate(pieces)]
        return Partial(self.sums, {name: pieces[0] for name, pieces in self.stacks.items()})


def pack(collected: dict[int, Collected], seconds: float) -> bytes:
    """A JSON header, then raw arrays. `numpy.savez` takes longer than a fast job's fits."""
    entries, buffers = {}, []
    for candidate, each in collected.items():
        partial = each.partial()
        arrays = []
        for part, named in (("sums", partial.sums), ("stacks", partial.stacks)):
            for name, values in named.items():
                values = np.asarray(values, order="C")
                arrays.append([part, name, values.dtype.str, values.shape])
                buffers += [values.reshape(-1).view(np.uint8).data, _padding(values.nbytes)]
        tallies = {"fitters": each.fitters, "errors": each.errors, "findings": each.findings}
        entries[candidate] = {"arrays": arrays, **tallies}
    header = json.dumps({"seconds": seconds, "candidates": entries}).encode()
    length = len(header).to_bytes(ALIGNMENT, "little")
    return b"".join([length, header, _padding(len(header)), *buffers])


def unpack(payload: bytes, collected: dict[int, Collected]) -> float:
    """Add a shard's results to those collected, and return the seconds that it took."""
    length = int.from_bytes(payload[:ALIGNMENT], "little")
    header = json.loads(payload[ALIGNMENT : ALIGNMENT + length])
    offset = ALIGNMENT + length
    for candidate, entry in header["candidates"].items():
        parts: dict[str, dict[str, Array]] = {"sums": {}, "stacks": {}}
        for part, name, dtype, shape in entry["arrays"]:
            offset += len(_padding(offset))
            values = np.frombuffer(payload, dtype, prod(shape), offset).reshape(shape)
            # A copy can be written to, and does not keep the whole payload alive.
            parts[part][name] = values.copy()
            offset += values.nbytes
        each = collected[int(candidate)]
        each.add(Partial(**parts))
        each.fitters.update(entry["fitters"])
        each.errors.update(entry["errors"])
        each.findings.update(entry["findings"])
    return float(header["seconds"])


def _padding(length: int) -> memoryview:
    return memoryview(bytes(-length % ALIGNMENT))
