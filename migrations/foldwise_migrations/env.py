"""Alembic runs this file, inside the transaction that `migrate` has begun."""

from alembic import context

from foldwise.store.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
