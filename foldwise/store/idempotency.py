"""Idempotency keys: a repeated request gets what the first one made, for as long as that exists."""

from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, delete, select

from foldwise.contracts.problems import Invalid
from foldwise.store.database import upsert
from foldwise.store.schema import idempotency

_EARLIER = select(idempotency.c.body_sha256, idempotency.c.resource_id).where(
    idempotency.c.project == bindparam("project"), idempotency.c.key == bindparam("key")
)


@dataclass(frozen=True)
class Attempt:
    project: str
    resource: str
    """`job` or `dataset`. Each has its own keys, so one key can serve an upload and its job."""
    key: str
    body_sha256: str

    @property
    def identity(self) -> dict[str, str]:
        return {"project": self.project, "key": f"{self.resource} {self.key}"}


def made_earlier(connection: Connection, attempt: Attempt | None) -> str | None:
    """The id of what an earlier request with this key made."""
    earlier = attempt and connection.execute(_EARLIER, attempt.identity).first()
    if attempt is None or not earlier:
        return None
    if earlier.body_sha256 != attempt.body_sha256:
        raise Invalid(
            "/Idempotency-Key",
            f"This Idempotency-Key made {earlier.resource_id} from another request. "
            "Send that request again, or use a new key.",
        )
    return str(earlier.resource_id)


def claim(connection: Connection, attempt: Attempt | None, resource_id: str) -> str:
    """`resource_id`, unless a concurrent request got there first: then the id that it made."""
    if attempt is None:
        return resource_id
    row = attempt.identity | {"body_sha256": attempt.body_sha256, "resource_id": resource_id}
    first = upsert(connection, idempotency).on_conflict_do_nothing()
    # The insert waits for a rival's transaction. Its work may be deleted before we look.
    while not connection.scalar(first.returning(idempotency.c.resource_id), row):
        if earlier := made_earlier(connection, attempt):
            return earlier
    return resource_id


def release(connection: Connection, resource_id: str) -> None:
    connection.execute(delete(idempotency).where(idempotency.c.resource_id == resource_id))
