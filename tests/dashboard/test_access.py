import pytest
from starlette.routing import Route

from foldwise.store.keys import revoke_key
from foldwise_service.dashboard.routes import ROUTES
from tests.service.calls import FITTING, TABLE, ids, listed, run, upload
from tests.service.idle import IdleGateway

PUBLIC = {"/docs", "/sign-in", "/sign-out"}
EVERY = [
    (method, route.path)
    for route in ROUTES
    if isinstance(route, Route)
    for method in sorted(route.methods - {"HEAD"})
]
PRIVATE = [(method, path) for method, path in EVERY if path not in PUBLIC]
WRITES = [path for method, path in PRIVATE if method == "POST"]
FORM = {"kind": "cross_validation", "target": "y", "estimator": "Ridge"}


@pytest.fixture
def owned(http):
    dataset = upload(http, name="private.csv")
    return {"datasets": dataset, "jobs": run(http, FITTING, dataset=dataset)["id"]}


def call(client, method, path, owned, **options):
    if method == "POST":
        options |= {"files": {"file": ("t.csv", TABLE)}} if path == "/datasets" else {"data": FORM}
    return client.request(method, path.format(id=owned.get(path.split("/")[1])), **options)


def signed_in(site, key):
    client = site.client(None)
    client.headers["Origin"] = site.url
    assert client.post("/sign-in", data={"key": key}).status_code == 303
    return client


def assert_untouched(http, owned):
    assert {part: ids(listed(http, f"/v1/{part}")) for part in owned} == {
        part: [one] for part, one in owned.items()
    }


def test_without_a_key_every_page_asks_for_one(site, http, owned):
    with site.client(None) as anonymous:
        for method, path in PRIVATE:
            reply = call(anonymous, method, path, owned, headers={"Origin": site.url})
            assert (reply.status_code, 'name="key"' in reply.text) == (401, True), path
    assert_untouched(http, owned)


def test_another_projects_ids_are_not_found_on_any_route(site, http, owned, project):
    stranger = signed_in(site, site.create_key(f"not {project}"))
    for method, path in PRIVATE:
        if "{id}" in path:
            assert call(stranger, method, path, owned).status_code == 404, path
        elif method == "GET":
            reply = stranger.get(path)
            assert reply.status_code == 200, path
            assert not any(one in reply.text for one in (*owned.values(), "private.csv")), path
    for path in ("/jobs", "/estimates"):
        assert owned["jobs"] in http.get(path, params={"dataset": owned["datasets"]}).text
        assert owned["jobs"] not in stranger.get(path, params={"dataset": owned["datasets"]}).text
    own = stranger.post("/datasets", files={"file": ("t.csv", TABLE)}).headers["location"]
    assert stranger.get(f"{own}/new-job", params={"like": owned["jobs"]}).status_code == 404
    borrowed = FORM | {"more": f'{{"dataset": "{owned["datasets"]}"}}'}
    assert stranger.post(f"{own}/new-job", data=borrowed).status_code == 404
    assert_untouched(http, owned)


def test_a_read_only_key_sees_all_and_changes_nothing(site, http, owned, project):
    reader = signed_in(site, site.create_key(project, read_only=True))
    for method, path in PRIVATE:
        reply = call(reader, method, path, owned)
        if method == "POST" or path.endswith("new-job"):
            assert reply.status_code == 403, path
        else:
            assert reply.is_success, path
            assert reply.text.count('method="post"') == reply.text.count("/sign-out"), path
    assert_untouched(http, owned)


def test_forms_from_elsewhere_are_refused(site, http, owned, key):
    elsewhere = [
        {},
        {"Origin": "null"},
        {"Origin": "https://example.org"},
        {"Origin": "http://127.0.0.1:1", "Sec-Fetch-Site": "same-site"},
        {"Origin": site.url, "Sec-Fetch-Site": "cross-site"},
    ]
    client = signed_in(site, key)
    del client.headers["Origin"]
    for headers in elsewhere:
        for path in (*WRITES, "/sign-in", "/sign-out"):
            assert call(client, "POST", path, owned, headers=headers).status_code == 403, path
    assert_untouched(http, owned)


def test_the_cookie_opens_no_api_route_and_ends_with_its_key(site, key):
    client = signed_in(site, key)
    [ticket] = client.cookies.values()
    assert key.removeprefix("fw_") not in ticket
    assert client.get("/v1/jobs").status_code == 401
    assert client.get("/v1/jobs", headers={"Authorization": f"Bearer {ticket}"}).status_code == 401
    assert client.get("/jobs").status_code == 200
    with site.store.database.write() as connection:
        revoke_key(connection, key)
    assert client.get("/jobs").status_code == 401


@pytest.mark.parametrize(("scheme", "secure"), [("http", False), ("https", True)])
def test_the_cookie_is_kept_from_scripts_and_other_sites(http, site, key, scheme, secure):
    origin = {"Origin": site.url.replace("http", scheme)}
    cookie = http.post("/sign-in", data={"key": key}, headers=origin).headers["set-cookie"]
    assert {"HttpOnly", "SameSite=lax"} <= set(cookie.split("; "))
    assert ("Secure" in cookie) == secure


def test_a_wrong_key_is_neither_kept_nor_shown(http):
    reply = http.post("/sign-in", data={"key": "fw_mistyped"})
    assert reply.status_code == 401
    assert "set-cookie" not in reply.headers
    assert "fw_mistyped" not in reply.text


def test_signing_in_leads_only_to_this_site(http, key):
    onward = dict.fromkeys(["//example.org", "/\\example.org", "/\t/example.org", "https://a"], "/")
    for wanted, allowed in (onward | {"/jobs?status=failed": "/jobs?status=failed"}).items():
        assert (
            http.post("/sign-in", data={"key": key, "next": wanted}).headers["location"] == allowed
        )


def test_every_reply_has_the_strict_policy(http, owned):
    for method, path in EVERY:
        policy = call(http, method, path, owned).headers["content-security-policy"]
        assert policy.startswith("default-src 'none'"), path
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy


def test_a_keyless_service_needs_no_sign_in_but_only_from_its_own_machine(tmp_path):
    with IdleGateway(tmp_path, allow_keyless=True) as keyless:
        assert "Upload a table" in keyless.http.get("/").text
        assert keyless.http.get("/", headers={"Host": "example.org"}).status_code == 403
