"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

WORD = sa.String().with_variant(sa.String(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "blobs",
        sa.Column("id", WORD, nullable=False),
        sa.Column("discard_at", sa.Double(), nullable=True),
        sa.Column("content", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="blobs_pk"),
    )
    op.create_index("blobs_to_discard", "blobs", ["discard_at"])
    op.create_table(
        "datasets",
        sa.Column("id", WORD, nullable=False),
        sa.Column("project", WORD, nullable=False),
        sa.Column("inline", sa.Boolean(), nullable=False),
        sa.Column("blob_id", WORD, nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="datasets_pk"),
    )
    op.create_index("datasets_by_project", "datasets", ["project", "inline", "id"])
    op.create_table(
        "idempotency",
        sa.Column("project", WORD, nullable=False),
        sa.Column("key", WORD, nullable=False),
        sa.Column("body_sha256", WORD, nullable=False),
        sa.Column("resource_id", WORD, nullable=False),
        sa.PrimaryKeyConstraint("project", "key", name="idempotency_pk"),
    )
    op.create_index("idempotency_by_resource", "idempotency", ["resource_id"])
    op.create_table(
        "jobs",
        sa.Column("id", WORD, nullable=False),
        sa.Column("project", WORD, nullable=False),
        sa.Column("kind", WORD, nullable=False),
        sa.Column("status", WORD, nullable=False),
        sa.Column("dataset_id", WORD, nullable=False),
        sa.Column("test_dataset_id", WORD, nullable=True),
        sa.Column("completed", sa.BigInteger(), nullable=False),
        sa.Column("total", sa.BigInteger(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("fingerprint", WORD, nullable=True),
        sa.Column("rows_blob_id", WORD, nullable=True),
        sa.Column("as_of", sa.DateTime(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=True),
        sa.Column("completed_at", sa.DateTime(), nullable=True),
        sa.Column("waiting_for", sa.Text(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("metadata", sa.Text(), nullable=False),
        sa.Column("request", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="jobs_pk"),
    )
    op.create_index("jobs_by_dataset", "jobs", ["project", "dataset_id", "id"])
    op.create_index("jobs_by_fingerprint", "jobs", ["project", "fingerprint"])
    op.create_index("jobs_by_kind", "jobs", ["project", "kind", "id"])
    op.create_index("jobs_by_outcome", "jobs", ["kind", "status"])
    op.create_index("jobs_by_project", "jobs", ["project", "id"])
    op.create_index("jobs_by_status", "jobs", ["project", "status", "id"])
    op.create_index("jobs_by_test_dataset", "jobs", ["test_dataset_id"])
    op.create_index("jobs_by_time", "jobs", ["project", "created_at"])
    op.create_table(
        "keys",
        sa.Column("id", WORD, nullable=False),
        sa.Column("project", WORD, nullable=False),
        sa.Column("sha256", WORD, nullable=False),
        sa.Column("read_only", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("revoked_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="keys_pk"),
    )
    op.create_index("keys_by_hash", "keys", ["sha256"], unique=True)
    op.create_table(
        "shard_times",
        sa.Column("up_to_seconds", sa.Double(), nullable=False),
        sa.Column("shards", sa.BigInteger(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("up_to_seconds", name="shard_times_pk"),
    )
    op.create_table(
        "store_format",
        sa.Column("version", sa.Integer(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("version", name="store_format_pk"),
    )
    op.create_table(
        "workers",
        sa.Column("id", WORD, nullable=False),
        sa.Column("host", WORD, nullable=False),
        sa.Column("processes", sa.Integer(), nullable=False),
        sa.Column("alive_until", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="workers_pk"),
    )
    op.create_table(
        "deliveries",
        sa.Column("job_id", WORD, nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=True),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.Column("url", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name="deliveries_job_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("job_id", name="deliveries_pk"),
    )
    op.create_index("deliveries_due", "deliveries", ["due_at"])
    op.create_table(
        "estimates",
        sa.Column("id", WORD, nullable=False),
        sa.Column("job_id", WORD, nullable=False),
        sa.Column("project", WORD, nullable=False),
        sa.Column("dataset_id", WORD, nullable=False),
        sa.Column("as_of", sa.DateTime(), nullable=False),
        sa.Column("model", WORD, nullable=False),
        sa.Column("metric", WORD, nullable=False),
        sa.Column("quantity", WORD, nullable=False),
        sa.Column("slice_column", WORD, nullable=False),
        sa.Column("slice_value", WORD, nullable=True),
        sa.Column("document", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name="estimates_job_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="estimates_pk"),
    )
    op.create_index(
        "estimates_by_dataset",
        "estimates",
        ["project", "dataset_id", "slice_column", "as_of", "id"],
    )
    op.create_index("estimates_by_job", "estimates", ["job_id"])
    op.create_index(
        "estimates_by_metric", "estimates", ["project", "metric", "slice_column", "as_of", "id"]
    )
    op.create_index(
        "estimates_by_model", "estimates", ["project", "model", "slice_column", "as_of", "id"]
    )
    op.create_index("estimates_by_time", "estimates", ["project", "slice_column", "as_of", "id"])
    op.create_table(
        "reports",
        sa.Column("job_id", WORD, nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name="reports_job_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("job_id", name="reports_pk"),
    )
    op.create_table(
        "shards",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("job_id", WORD, nullable=False),
        sa.Column("project", WORD, nullable=False),
        sa.Column("state", WORD, nullable=False),
        sa.Column("first_candidate", sa.Integer(), nullable=True),
        sa.Column("last_candidate", sa.Integer(), nullable=True),
        sa.Column("first_round", sa.Integer(), nullable=True),
        sa.Column("last_round", sa.Integer(), nullable=True),
        sa.Column("turn_at", sa.Double(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("lease", WORD, nullable=True),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("blob_id", WORD, nullable=True),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name="shards_job_id_fk", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="shards_pk"),
    )
    op.create_index("shards_by_job", "shards", ["job_id", "state"])
    op.create_index("shards_in_line", "shards", ["state", "project", "turn_at", "id"])
    op.create_table(
        "tags",
        sa.Column("job_id", WORD, nullable=False),
        sa.Column("key", WORD, nullable=False),
        sa.Column("value", WORD, nullable=False),
        sa.Column("project", WORD, nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="tags_job_id_fk", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "key", name="tags_pk"),
    )
    op.create_index("tags_by_value", "tags", ["project", "key", "value", "job_id"])
    op.execute("INSERT INTO store_format (version) VALUES (1)")
