import uuid

import pytest
from playwright.sync_api import sync_playwright

from foldwise.store.keys import ticket_of
from foldwise_service.dashboard.access import COOKIE
from tests.service.idle import IdleGateway
from tests.support.deployments import Embedded
from tests.support.servers import program

QUIET = [
    "--disable-gpu", "--disable-quic", "--no-first-run",
    "--disable-background-networking", "--disable-component-update", "--disable-sync",
]  # fmt: skip


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A deployment that asks for keys."""
    with Embedded(tmp_path_factory.mktemp("site")) as deployment:
        deployment.create_key("first")
        yield deployment


@pytest.fixture
def project():
    return uuid.uuid4().hex


@pytest.fixture
def key(site, project):
    return site.create_key(project)


@pytest.fixture
def http(site, key):
    """A client of a new project, whose forms seem to come from the dashboard's own pages."""
    with site.client(key) as client:
        client.headers["Origin"] = site.url
        yield client


@pytest.fixture
def idle(tmp_path):
    with IdleGateway(tmp_path) as gateway:
        yield gateway


# Playwright keeps an event loop running in this thread, which other modules' tests must not meet.
@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visitor(browser):
    """A page that fails its test if it breaks the policy, throws, or calls any other host."""
    page, faults = browser.new_page(), []

    def on_console(message):
        if message.type == "error" and "status of 4" not in message.text:
            faults.append(message.text)

    def on_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:", "file:")):
            faults.append(request.url)

    page.on("console", on_console)
    page.on("request", on_request)
    page.on("pageerror", lambda error: faults.append(error))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def page(visitor, site, key):
    """Signed in to the project of `http`, at the start page."""
    visitor.context.add_cookies([{"name": COOKIE, "value": ticket_of(key), "url": site.url}])
    visitor.goto(site.url)
    return visitor
