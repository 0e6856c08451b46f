"""Room on disk for uploads in transit. What a killed gateway left is removed by the next one."""

import errno
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from foldwise.contracts.problems import Unavailable

_DISK_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO, errno.EACCES}


@contextmanager
def scratch_folder(root: Path) -> Iterator[Path]:
    """A folder that is locked while in use, and removed afterwards."""
    try:
        root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=root) as name, _locked(Path(name), fcntl.LOCK_SH):
            yield Path(name)
    except OSError as error:
        if error.errno not in _DISK_FAULTS:
            raise
        raise Unavailable("The gateway's disk is full or failing. Try again shortly.") from error


def remove_abandoned(root: Path) -> None:
    # A folder is empty until it is locked, so going by files spares one that is just being made.
    for folder in {file.parent for file in root.glob("*/*")}:
        with suppress(OSError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
            shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
