"""Where completion webhooks may go, and the secrets that sign them."""

import base64
import hmac

import httpx

from foldwise.contracts.problems import Invalid
from foldwise.store.settings import BadSetting, Settings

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


def project_secret(project: str, settings: Settings) -> str:
    """Verifies this project's calls alone, and tells nothing of another project's secret."""
    if settings.webhook_secret is None:
        raise BadSetting(
            "FOLDWISE_WEBHOOK_SECRET is not set. Run this with the service's settings."
        )
    own = settings.webhook_secret.get_secret_value().encode()
    return "whsec_" + base64.b64encode(hmac.digest(own, project.encode(), "sha256")).decode()
