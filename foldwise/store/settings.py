"""Every setting. Each is read from the environment as `FOLDWISE_` and its name in capitals."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import (
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from foldwise.contracts.limits import Limits
from foldwise.contracts.problems import FoldwiseError

_URL_STARTS = {
    "database_url": ("postgresql://", "postgresql+psycopg://", "postgres://", "sqlite:///"),
    "broker_url": ("redis://", "rediss://"),
}
# Celery and redis-py each parse the broker's URL, and these are the options that they read alike.
_TLS_OPTION = re.compile(r"ssl_(ca_certs|certfile|keyfile)=.+|ssl_cert_reqs=(required|none)")
_BASE64_SECRET = re.compile(r"(whsec_)?([A-Za-z0-9+/]{4}){8,}([A-Za-z0-9+/]{2,3}={0,2})?")


def _split_at_commas(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


def _is_unambiguous(url: str) -> bool:
    """Otherwise part of the password is taken for the host or the port, and shown in errors."""
    try:
        parts = urlsplit(url)
        return parts.port != 0 and parts.netloc.count("@") <= 1
    except ValueError:
        return False


CommaList = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_at_commas)]


class BadSetting(FoldwiseError):
    pass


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
    poll_seconds: PositiveFloat = 1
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
        secret = self.webhook_secret.get_secret_value() if self.webhook_secret else ""
        if self.webhook_hosts and not _BASE64_SECRET.fullmatch(secret):
            raise BadSetting(
                "With FOLDWISE_WEBHOOK_HOSTS, FOLDWISE_WEBHOOK_SECRET must be 24 or more bytes "
                "in base64. Set it to the output of `openssl rand -base64 32`."
            )
        return self

    @model_validator(mode="after")
    def _urls_name_supported_servers(self) -> Self:
        for name, starts in _URL_STARTS.items():
            url = getattr(self, name)
            if url and not url.get_secret_value().startswith(starts):
                raise BadSetting(f"FOLDWISE_{name.upper()} must start with {' or '.join(starts)}")
            if url and not _is_unambiguous(url.get_secret_value()):
                raise BadSetting(
                    f"FOLDWISE_{name.upper()} cannot be read. Its port must be a number, and "
                    "@ / ? # in a password must be written as %40 %2F %3F %23."
                )
        return self

    @model_validator(mode="after")
    def _broker_url_has_one_meaning(self) -> Self:
        url = urlsplit(self.broker_url.get_secret_value() if self.broker_url else "")
        if not re.fullmatch(r"/?[0-9]*", url.path):
            raise BadSetting("FOLDWISE_BROKER_URL must end in a database's number, such as /0.")
        for option in map("=".join, parse_qsl(url.query)):
            if url.scheme != "rediss" or not _TLS_OPTION.fullmatch(option):
                raise BadSetting(
                    "FOLDWISE_BROKER_URL takes options only with rediss://, and only ssl_ca_certs, "
                    "ssl_certfile, ssl_keyfile, and ssl_cert_reqs=required or none."
                )
        return self

    @model_validator(mode="after")
    def _storage_is_supported(self) -> Self:
        scheme, is_url, _ = (self.storage_url or "").partition("://")
        if is_url and scheme not in ("file", "s3"):
            raise BadSetting(
                f"FOLDWISE_STORAGE_URL starts with {scheme}://. Give a folder, or s3://bucket/prefix."
            )
        if is_url and scheme == "s3" and not find_spec("s3fs"):
            raise BadSetting(
                "FOLDWISE_STORAGE_URL names a bucket. Run `pip install 'foldwise[s3]'`."
            )
        return self

    @field_validator("home")
    @classmethod
    def _as_a_shell_reads_it(cls, home: Path) -> Path:
        return home.expanduser()

    @field_validator("cors_origins")
    @classmethod
    def _as_browsers_send_them(cls, origins: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(origin.lower().rstrip("/") for origin in origins)

    @property
    def limits(self) -> Limits:
        return Limits(**{name: getattr(self, name) for name in Limits.model_fields})


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = (
            f"FOLDWISE_{str(fault['loc'][0]).upper()} is {fault['input']!r}. {fault['msg']}."
            for fault in error.errors()
        )
        raise BadSetting(" ".join(faults)) from None
