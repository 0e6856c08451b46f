import io
import resource

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sqlalchemy import func, select, update

from foldwise.store import schema
from foldwise.store.blobs import discard, keep
from foldwise.store.columns import Clock
from foldwise.store.storage import MissingBlob, StorageFailing
from foldwise.store.tables import StoredTable

SMALL, LARGE = b"small", b"large" * 100


def save(store, source):
    with store.blobs.stage(source) as blob, store.database.write() as connection:
        keep(connection, blob)
    return blob.id


def remains(store):
    """Rows and files, after a sweep."""
    store.blobs.sweep()
    with store.database.read() as connection:
        rows = connection.scalar(select(func.count()).select_from(schema.blobs))
    return rows, len(list((store.settings.home / "blobs").glob("*")))


def let_an_hour_pass(store):
    with store.database.write() as connection:
        earlier = schema.blobs.c.discard_at - store.settings.orphan_seconds - 1
        connection.execute(update(schema.blobs).values(discard_at=earlier))
        assert not connection.scalar(
            select(func.count()).where(schema.blobs.c.discard_at > Clock())
        )


@pytest.mark.parametrize(("content", "files"), [(SMALL, 0), (LARGE, 1)], ids=["small", "large"])
def test_a_blob_lasts_until_it_is_discarded(store, content, files):
    blob_id = save(store, content)
    let_an_hour_pass(store)
    assert remains(store) == (1, files)
    with store.blobs.open(blob_id) as stream:
        assert stream.read() == content

    with store.database.write() as connection:
        discard(connection, [blob_id, None])
    assert remains(store) == (0, 0)
    with pytest.raises(MissingBlob):
        store.blobs.open(blob_id)


def test_a_rolled_back_owner_leaves_no_blob(store):
    with (
        pytest.raises(ZeroDivisionError),
        store.blobs.stage(LARGE) as blob,
        store.database.write() as connection,
    ):
        keep(connection, blob)
        raise ZeroDivisionError
    assert remains(store) == (0, 0)


def test_the_blob_of_a_stalled_writer_is_swept_and_cannot_then_be_kept(store):
    with store.blobs.stage(LARGE) as blob:
        assert remains(store) == (1, 1)
        let_an_hour_pass(store)
        assert remains(store) == (0, 0)
        with pytest.raises(StorageFailing), store.database.write() as connection:
            keep(connection, blob)


def test_a_file_written_after_its_row_was_swept_is_removed(store):
    with store.blobs.stage(LARGE) as blob:
        let_an_hour_pass(store)
        assert remains(store) == (0, 0)
        store.blobs.storage.write(blob.id, io.BytesIO(LARGE))
    assert remains(store) == (0, 0)


def test_a_failed_write_leaves_nothing(store):
    folder = store.settings.home / "blobs"
    folder.write_text("a file where the folder should be")
    with pytest.raises(StorageFailing):
        save(store, LARGE)
    folder.unlink()
    assert remains(store) == (0, 0)


def test_columns_are_read_by_their_exact_names(store, tmp_path):
    columns = {"a": [1, 2], "a.b": ["x", None], "A": [0.5, None]}
    pq.write_table(pa.table(columns), tmp_path / "table.parquet")
    table = StoredTable(store.blobs, save(store, tmp_path / "table.parquet"))
    assert {name: table.read(name).to_pylist() for name in columns} == columns


def test_a_write_that_runs_out_of_room_halfway_leaves_nothing(store):
    room = 2**24
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        with pytest.raises(StorageFailing):
            save(store, bytes(room + 1))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert remains(store) == (0, 0)
