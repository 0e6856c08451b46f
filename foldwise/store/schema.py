"""The tables. Documents are JSON text, which is passed on without being parsed."""

import json

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

from foldwise.contracts.base import Scalar
from foldwise.store.columns import Digest, Moment, Word

FORMAT_VERSION = 1
"""Of what the tables and blobs hold. Raise it, in a migration, when older code would misread it."""

OVERALL = ""
"""The `slice_column` of an estimate over all rows. No column has this name."""

metadata = MetaData(
    naming_convention={"pk": "%(table_name)s_pk", "fk": "%(table_name)s_%(column_0_name)s_fk"}
)


def tag_value(value: Scalar) -> str:
    """A metadata value as a query string spells it."""
    return value if isinstance(value, str) else json.dumps(value)


def _job_id(primary_key: bool = False) -> Column[str]:
    job = ForeignKey("jobs.id", ondelete="CASCADE")
    return Column("job_id", Word, job, primary_key=primary_key, nullable=False)


store_format = Table(
    "store_format",
    metadata,
    Column("version", Integer, primary_key=True, autoincrement=False),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Word, primary_key=True),
    Column("project", Word, nullable=False),
    Column("sha256", Word, nullable=False),
    Column("read_only", Boolean, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("revoked_at", Moment),
    Index("keys_by_hash", "sha256", unique=True),
)

blobs = Table(
    "blobs",
    metadata,
    Column("id", Word, primary_key=True),
    # Set while nothing refers to the blob: before its owner is committed, and once it is deleted.
    Column("discard_at", Double),
    # Null if the blob is in storage.
    Column("content", LargeBinary),
    Index("blobs_to_discard", "discard_at"),
)

datasets = Table(
    "datasets",
    metadata,
    Column("id", Word, primary_key=True),
    Column("project", Word, nullable=False),
    # A request's own `data`: it is never listed, and goes when its job does.
    Column("inline", Boolean, nullable=False),
    Column("blob_id", Word, nullable=False),
    Column("document", Text, nullable=False),
    Index("datasets_by_project", "project", "inline", "id"),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Word, primary_key=True),
    Column("project", Word, nullable=False),
    Column("kind", Word, nullable=False),
    Column("status", Word, nullable=False),
    # No foreign keys: a finished job outlives its datasets.
    Column("dataset_id", Word, nullable=False),
    Column("test_dataset_id", Word),
    Column("completed", BigInteger, nullable=False),
    Column("total", BigInteger, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("fingerprint", Word),
    Column("rows_blob_id", Word),
    Column("as_of", Moment, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("started_at", Moment),
    Column("completed_at", Moment),
    Column("waiting_for", Text),
    Column("error", Text),
    Column("metadata", Text, nullable=False),
    Column("request", Text, nullable=False),
    Index("jobs_by_project", "project", "id"),
    Index("jobs_by_status", "project", "status", "id"),
    Index("jobs_by_kind", "project", "kind", "id"),
    Index("jobs_by_outcome", "kind", "status"),
    Index("jobs_by_time", "project", "created_at"),
    Index("jobs_by_dataset", "project", "dataset_id", "id"),
    Index("jobs_by_test_dataset", "test_dataset_id"),
    Index("jobs_by_fingerprint", "project", "fingerprint"),
)

tags = Table(
    "tags",
    metadata,
    _job_id(primary_key=True),
    Column("key", Digest, primary_key=True),
    Column("value", Digest, nullable=False),
    Column("project", Word, nullable=False),
    Index("tags_by_value", "project", "key", "value", "job_id"),
)

reports = Table(
    "reports",
    metadata,
    _job_id(primary_key=True),
    Column("document", Text, nullable=False),
)

estimates = Table(
    "estimates",
    metadata,
    Column("id", Word, primary_key=True),
    _job_id(),
    Column("project", Word, nullable=False),
    Column("dataset_id", Word, nullable=False),
    Column("as_of", Moment, nullable=False),
    Column("model", Digest, nullable=False),
    Column("metric", Word, nullable=False),
    Column("quantity", Word, nullable=False),
    Column("slice_column", Digest, nullable=False),
    Column("slice_value", Digest),
    Column("document", Text, nullable=False),
    Index("estimates_by_job", "job_id"),
    Index("estimates_by_time", "project", "slice_column", "as_of", "id"),
    Index("estimates_by_metric", "project", "metric", "slice_column", "as_of", "id"),
    Index("estimates_by_model", "project", "model", "slice_column", "as_of", "id"),
    Index("estimates_by_dataset", "project", "dataset_id", "slice_column", "as_of", "id"),
)

idempotency = Table(
    "idempotency",
    metadata,
    Column("project", Word, primary_key=True),
    Column("key", Digest, primary_key=True),
    Column("body_sha256", Word, nullable=False),
    Column("resource_id", Word, nullable=False),
    Index("idempotency_by_resource", "resource_id"),
)

# Only unfinished jobs have shards, so this table stays small.
shards = Table(
    "shards",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    _job_id(),
    Column("project", Word, nullable=False),
    Column("state", Word, nullable=False),
    # All four are null in the last shard of a job, which summarises the others.
    Column("first_candidate", Integer),
    Column("last_candidate", Integer),
    Column("first_round", Integer),
    Column("last_round", Integer),
    # Its place in its project's line.
    Column("turn_at", Double, nullable=False),
    # While ready: when it may be claimed. While running: when its lease ends.
    Column("due_at", Double, nullable=False),
    Column("lease", Word),
    Column("failures", Integer, nullable=False),
    Column("blob_id", Word),
    Index("shards_in_line", "state", "project", "turn_at", "id"),
    Index("shards_by_job", "job_id", "state"),
)

workers = Table(
    "workers",
    metadata,
    Column("id", Word, primary_key=True),
    Column("host", Word, nullable=False),
    Column("processes", Integer, nullable=False),
    Column("alive_until", Double, nullable=False),
)

# A histogram: the shards that took at most this long, and longer than the bucket before.
shard_times = Table(
    "shard_times",
    metadata,
    Column("up_to_seconds", Double, primary_key=True),
    Column("shards", BigInteger, nullable=False),
    Column("seconds", Double, nullable=False),
)

deliveries = Table(
    "deliveries",
    metadata,
    _job_id(primary_key=True),
    Column("attempts", Integer, nullable=False),
    # Null until the job ends, and once the call is delivered or given up.
    Column("due_at", Double),
    Column("outcome", Text),
    Column("url", Text, nullable=False),
    Index("deliveries_due", "due_at"),
)
