"""What this machine, or this container, has to offer."""

import math
import os
from contextlib import suppress
from pathlib import Path

import psutil

from foldwise.store.settings import Settings

_CONTAINER = Path("/sys/fs/cgroup")
_LEAST_MEMORY_LIMIT = 2 * 2**30


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, (_CONTAINER / "cpu.max").read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores


def memory_limit(settings: Settings, processes: int) -> int:
    """By default, a child's share of four fifths of the memory, or 2 GiB if that is more."""
    total = int(psutil.virtual_memory().total)
    with suppress(OSError, ValueError):
        total = min(total, int((_CONTAINER / "memory.max").read_text()))
    usable = total * 4 // 5
    return settings.max_worker_bytes or min(usable, max(_LEAST_MEMORY_LIMIT, usable // processes))
