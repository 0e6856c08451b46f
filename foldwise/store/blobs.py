"""Tables and results. Small ones are kept in the database, and the others in storage.

A blob is staged, and then kept by the transaction that refers to it. Its row exists before its
file does and until its file is gone, so no crash leaves a file that the sweep does not know of.
"""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from foldwise.contracts.problems import Unavailable
from foldwise.store.columns import Clock, new_id
from foldwise.store.database import Database, upsert
from foldwise.store.schema import blobs
from foldwise.store.settings import Settings
from foldwise.store.storage import MissingBlob, Storage, StorageFailing

_CONTENT = select(blobs.c.content).where(blobs.c.id == bindparam("blob"))
_INSERT = insert(blobs)


@dataclass(frozen=True)
class Staged:
    id: str
    content: bytes | None
    """None if the blob is in storage."""


class Blobs:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.storage = Storage(settings)
        self._database = database
        self._settings = settings

    @contextmanager
    def stage(self, source: bytes | Path | BinaryIO) -> Iterator[Staged]:
        """Write a blob, outside any transaction. Unless the block keeps it, it is removed."""
        with _opened(source) as stream:
            blob = self._write(stream)
        try:
            yield blob
        finally:
            self._drop_unless_kept(blob)

    def open(self, blob_id: str) -> BinaryIO:
        content = self._content(blob_id)
        return self.storage.open(blob_id) if content is None else io.BytesIO(content)

    def local(self, blob_id: str) -> bytes | Path:
        """The blob itself if it is small, or else a file on this machine that holds it."""
        content = self._content(blob_id)
        return self.storage.local_path(blob_id) if content is None else content

    def sweep(self) -> None:
        """Remove the files that nothing refers to."""
        due = select(blobs.c.id).where(blobs.c.discard_at <= Clock()).limit(500)
        with self._database.read() as connection:
            if not connection.scalar(due):
                return
        # Marking them first shuts out a late `keep`.
        mark = update(blobs).where(blobs.c.id.in_(due.with_for_update(skip_locked=True)))
        with self._database.write() as connection:
            doomed = connection.scalars(mark.values(discard_at=0).returning(blobs.c.id)).all()
        for blob_id in doomed:
            self.storage.remove(blob_id)
        with self._database.write(durable=False) as connection:
            connection.execute(delete(blobs).where(blobs.c.id.in_(doomed)))

    def _content(self, blob_id: str) -> bytes | None:
        with self._database.read() as connection:
            row = connection.execute(_CONTENT, {"blob": blob_id}).first()
        if row is None:
            raise MissingBlob
        content: bytes | None = row.content
        return content

    def _write(self, stream: BinaryIO) -> Staged:
        size = stream.seek(0, io.SEEK_END)
        stream.seek(0)
        if size <= self._settings.small_blob_bytes:
            return Staged(new_id("blob"), stream.read())
        blob = Staged(new_id("blob"), None)
        with self._database.write() as connection:
            discard_at = Clock() + self._settings.orphan_seconds
            connection.execute(insert(blobs).values(id=blob.id, discard_at=discard_at))
        try:
            self.storage.write(blob.id, stream)
        except Unavailable:
            self._drop_unless_kept(blob)
            raise
        return blob

    def _drop_unless_kept(self, blob: Staged) -> None:
        if blob.content is not None:
            return
        # If the database or the storage is down, a later sweep does this instead.
        with suppress(Unavailable):
            with self._database.write(durable=False) as connection:
                # An insert, because a writer that stalled may have had its row swept already.
                doom = upsert(connection, blobs).values(id=blob.id, discard_at=0)
                unless_kept = doom.on_conflict_do_update(
                    index_elements=["id"],
                    set_={"discard_at": 0},
                    where=blobs.c.discard_at.is_not(None),
                )
                doomed = connection.scalar(unless_kept.returning(blobs.c.id))
            if doomed:
                self.storage.remove(blob.id)


def keep(connection: Connection, blob: Staged) -> None:
    if blob.content is not None:
        connection.execute(_INSERT, {"id": blob.id, "content": blob.content})
        return
    unexpired = update(blobs).where(blobs.c.id == blob.id, blobs.c.discard_at > Clock())
    if not connection.execute(unexpired.values(discard_at=None)).rowcount:
        raise StorageFailing


_LISTED = blobs.c.id.in_(bindparam("ids", expanding=True))
_DELETE_SMALL = delete(blobs).where(_LISTED, blobs.c.content.is_not(None))
_MARK_LARGE = update(blobs).where(_LISTED).values(discard_at=0)
_IDS_PER_STATEMENT = 5000


def discard(connection: Connection, blob_ids: Iterable[str | None]) -> None:
    """Small blobs go with this transaction, and the others at the next sweep."""
    ids = [blob_id for blob_id in blob_ids if blob_id]
    for start in range(0, len(ids), _IDS_PER_STATEMENT):
        batch = {"ids": ids[start : start + _IDS_PER_STATEMENT]}
        if connection.execute(_DELETE_SMALL, batch).rowcount < len(batch["ids"]):
            connection.execute(_MARK_LARGE, batch)


@contextmanager
def _opened(source: bytes | Path | BinaryIO) -> Iterator[BinaryIO]:
    if isinstance(source, Path):
        with source.open("rb") as stream:
            yield stream
    else:
        yield io.BytesIO(source) if isinstance(source, bytes) else source
