"""Where completion webhooks may go."""

import httpx

from foldwise.contracts.problems import Invalid
from foldwise.store.settings import Settings

_DEFAULT_PORTS = {"http": 80, "https": 443}


def check_webhook(url: str, settings: Settings) -> None:
    """Refuse a URL unless its host is listed. An entry without a port allows the default one."""
    try:
        # The parser that makes the call, so the two cannot disagree about the host.
        parsed = httpx.URL(url)
        host = parsed.netloc.decode()
    except (httpx.InvalidURL, UnicodeError) as error:
        raise Invalid("/webhook", f"{url!r} is not a URL: {error}") from None
    if parsed.scheme not in _DEFAULT_PORTS or not host:
        raise Invalid("/webhook", f"Received {url!r}. Give a URL that starts with https://.")
    if parsed.userinfo:
        raise Invalid(
            "/webhook", "The URL holds a user name or password. Remove it, and check the signature."
        )
    spellings = {host} if parsed.port else {host, f"{host}:{_DEFAULT_PORTS[parsed.scheme]}"}
    if spellings.isdisjoint(listed.lower() for listed in settings.webhook_hosts):
        raise Invalid(
            "/webhook",
            f"This service does not call {host!r}. "
            "Ask its operator to add the host to FOLDWISE_WEBHOOK_HOSTS.",
        )
