"""The files of large blobs: in a folder, or in a bucket with a cache on this machine."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, cast

from foldwise.contracts.problems import FoldwiseError, Unavailable
from foldwise.store.columns import new_id
from foldwise.store.settings import Settings

# A file that was used this lately may be about to be opened, or still be downloading.
_CACHE_GRACE_SECONDS = 600
# s3fs retries time-outs, but not a refused connection or the 500 that S3 gives now and then.
_S3_RETRIES = {"mode": "standard", "total_max_attempts": 3}
_S3_OPTIONS = {"connect_timeout": 3, "read_timeout": 30, "retries": _S3_RETRIES}


class StorageFailing(Unavailable):
    def __str__(self) -> str:
        return "Blob storage is full or not available."


class MissingBlob(FoldwiseError):
    def __str__(self) -> str:
        return (
            "Stored data is missing. Unless it was just deleted, check that every gateway "
            "and worker has the same FOLDWISE_STORAGE_URL."
        )


class Storage:
    def __init__(self, settings: Settings) -> None:
        url = (settings.storage_url or str(settings.home / "blobs")).removeprefix("file://")
        self._root = url.rstrip("/")
        self._folder = None if "://" in url else Path(url).expanduser()
        self._cache = settings.home / "cache"
        self._cache_bytes = settings.table_cache_bytes

    @cached_property
    def _files(self) -> Any:
        import fsspec  # Most small jobs never come here, so start-up does not pay for it.

        if self._folder:
            return fsspec.filesystem("file", auto_mkdir=True)
        bucket = fsspec.filesystem("s3", use_listings_cache=False, config_kwargs=_S3_OPTIONS)
        bucket.retries = 2  # Its attempts multiply botocore's.
        return bucket

    def write(self, blob_id: str, source: BinaryIO) -> None:
        with _failing_as(StorageFailing), self._files.open(self._path(blob_id), "wb") as file:
            shutil.copyfileobj(source, file, 2**20)
        if self._folder:
            with _failing_as(StorageFailing):
                _flush_to_disk(self._folder / blob_id)
                _flush_to_disk(self._folder)

    def open(self, blob_id: str) -> BinaryIO:
        with _failing_as(MissingBlob):
            return cast(BinaryIO, self._files.open(self._path(blob_id), "rb"))

    def read(self, blob_id: str) -> bytes:
        with _failing_as(MissingBlob):
            return cast(bytes, self._files.cat_file(self._path(blob_id)))

    def remove(self, blob_id: str) -> None:
        with suppress(MissingBlob), _failing_as(MissingBlob):
            self._files.rm_file(self._path(blob_id))

    def check(self) -> None:
        """Raise `Unavailable` unless the folder or the bucket can be reached."""
        with _failing_as(StorageFailing):
            if self._folder:
                self._folder.mkdir(parents=True, exist_ok=True)
            else:
                self._files.info(self._root.partition("://")[2].partition("/")[0])

    def local_path(self, blob_id: str) -> Path:
        with _failing_as(MissingBlob):
            if self._folder:
                return (self._folder / blob_id).resolve(strict=True)
            cached = self._cache / blob_id
            try:
                os.utime(cached)
            except FileNotFoundError:
                self._download(blob_id, cached)
            return cached

    def cached_ids(self) -> list[str]:
        return [path.name for path in self._cache.glob("blob_*")]

    def evict(self, blob_id: str) -> None:
        (self._cache / blob_id).unlink(missing_ok=True)

    def _path(self, blob_id: str) -> str:
        return f"{self._root}/{blob_id}"

    def _download(self, blob_id: str, cached: Path) -> None:
        self._cache.mkdir(parents=True, exist_ok=True)
        partial = self._cache / new_id("partial")
        try:
            self._files.get_file(self._path(blob_id), str(partial))
            _flush_to_disk(partial)
            partial.replace(cached)
        finally:
            partial.unlink(missing_ok=True)
        self._trim_cache()

    def _trim_cache(self) -> None:
        # Another process may be trimming too.
        with suppress(FileNotFoundError):
            files = {path: path.stat() for path in self._cache.iterdir()}
            total = 0
            for path in sorted(files, key=lambda path: -files[path].st_mtime):
                total += files[path].st_size
                unwanted = total > self._cache_bytes or path.name.startswith("partial")
                if unwanted and files[path].st_mtime < time.time() - _CACHE_GRACE_SECONDS:
                    path.unlink()


@contextmanager
def _failing_as(when_absent: type[MissingBlob | StorageFailing]) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each file system has its own errors, not all of them OSError.
        raise (when_absent if isinstance(error, FileNotFoundError) else StorageFailing) from error


def _flush_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
