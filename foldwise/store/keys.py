"""API keys. A key is 256 random bits, so a fast hash is enough to hide it.

Its hash is its ticket, which a browser may keep without holding the key. Only the hash of the
ticket is stored, so the database holds neither.
"""

import hashlib
import secrets
from collections.abc import Collection
from dataclasses import dataclass, fields
from datetime import datetime

from sqlalchemy import Connection, bindparam, func, insert, select, update

from foldwise.contracts.problems import Invalid
from foldwise.store.columns import new_id, now
from foldwise.store.schema import keys

KEYLESS_PROJECT = "default"
"""Owns what was made before any key existed."""
LONGEST_PROJECT_NAME = 100


@dataclass(frozen=True)
class Key:
    id: str
    project: str
    read_only: bool
    created_at: datetime
    revoked_at: datetime | None


@dataclass(frozen=True)
class Access:
    project: str
    read_only: bool


_ANY = select(keys.c.id).limit(1)
_IN_FORCE = select(keys.c.sha256, keys.c.project, keys.c.read_only).where(
    keys.c.sha256.in_(bindparam("hashes", expanding=True)), keys.c.revoked_at.is_(None)
)


def create_key(connection: Connection, project: str, read_only: bool = False) -> str:
    """The secret, which cannot be shown again."""
    if not (project.strip() and project.isprintable() and len(project) <= LONGEST_PROJECT_NAME):
        raise Invalid(
            "/project",
            f"{project!r} cannot name a project. "
            f"Use 1 to {LONGEST_PROJECT_NAME} printable characters.",
        )
    secret = f"fw_{secrets.token_hex(32)}"
    row = {"id": new_id("key"), "project": project, "read_only": read_only, "created_at": now()}
    connection.execute(insert(keys), row | {"sha256": _hash(ticket_of(secret))})
    return secret


def list_keys(connection: Connection) -> list[Key]:
    listed = select(*(keys.c[field.name] for field in fields(Key))).order_by(keys.c.id)
    return [Key(*row) for row in connection.execute(listed)]


def revoke_key(connection: Connection, id_or_secret: str) -> bool:
    """False if there is no such key."""
    named = (keys.c.id == id_or_secret) | (keys.c.sha256 == _hash(ticket_of(id_or_secret)))
    first_revoked = func.coalesce(
        keys.c.revoked_at, bindparam("now", now(), keys.c.revoked_at.type)
    )
    revoke = update(keys).where(named).values(revoked_at=first_revoked)
    return bool(connection.execute(revoke).rowcount)


def any_key(connection: Connection) -> bool:
    """Revoked keys count, so that revoking the last one does not open the service."""
    return connection.scalar(_ANY) is not None


def ticket_of(secret: str) -> str:
    """Empty if there is no secret."""
    return secret and _hash(secret)


def find_access(
    connection: Connection, tickets: Collection[str], allow_keyless: bool
) -> dict[str, Access]:
    """What each ticket opens, leaving out those that open nothing."""
    by_hash = {_hash(ticket): ticket for ticket in tickets if ticket}
    rows = connection.execute(_IN_FORCE, {"hashes": list(by_hash)}).all() if by_hash else []
    if not rows and allow_keyless and not any_key(connection):
        return dict.fromkeys(tickets, Access(KEYLESS_PROJECT, read_only=False))
    return {by_hash[sha256]: Access(project, read_only) for sha256, project, read_only in rows}


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
