"""Every setting. Each is read from the environment as `FOLDWISE_` and its name in capitals."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, SecretStr, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from foldwise.contracts.limits import Limits


def _split_at_commas(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


CommaList = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_at_commas)]


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(
        env_prefix="FOLDWISE_",
        env_ignore_empty=True,
        frozen=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=False,
    )

    home: Path = Field(default_factory=lambda: Path.home() / ".foldwise")
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    storage_url: str | None = None
    database_connections: PositiveInt = 10

    allow_keyless: bool = False
    """The commands set this, whatever the environment says: only `serve`, and only on loopback."""
    cors_origins: CommaList = ()
    webhook_hosts: CommaList = ()
    webhook_secret: SecretStr | None = None
    webhook_retry_seconds: PositiveFloat = 5

    lease_seconds: float = Field(default=15, ge=1)
    max_attempts: PositiveInt = 5
    max_shard_seconds: PositiveFloat = 3600
    max_job_seconds: PositiveFloat = 24 * 3600
    max_worker_bytes: PositiveInt | None = None
    drain_seconds: float = Field(default=25, ge=0)

    small_blob_bytes: int = Field(default=256 * 2**10, ge=0)
    orphan_seconds: PositiveFloat = 3600
    table_cache_bytes: PositiveInt = 10 * 2**30

    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @model_validator(mode="after")
    def _webhooks_can_be_signed(self) -> Self:
        if self.webhook_hosts and not self.webhook_secret:
            raise ValueError(
                "FOLDWISE_WEBHOOK_HOSTS is set, but FOLDWISE_WEBHOOK_SECRET is not. "
                "Set it to the output of `openssl rand -base64 32`."
            )
        return self

    @property
    def limits(self) -> Limits:
        return Limits(**{name: getattr(self, name) for name in Limits.model_fields})
