import uuid

import pytest
from sqlalchemy import select

from foldwise.contracts.problems import Invalid
from foldwise.store import keys, schema
from foldwise_service.openapi import document
from tests.service.calls import (
    FITTING,
    SCORING,
    faults,
    ids,
    listed,
    post_file,
    problem,
    run,
    submit,
    upload,
)
from tests.service.idle import IdleGateway

OPERATIONS = [
    (method.upper(), path, operation)
    for path, methods in document()["paths"].items()
    for method, operation in methods.items()
]
PUBLIC = {"/healthz", "/readyz", "/metrics"}
GUARDED = [entry for entry in OPERATIONS if entry[1] not in PUBLIC]


def filled(path, owned):
    return path.format(id=owned[path.split("/")[2]]) if "{" in path else path


def owned_by(http):
    dataset = upload(http)
    job = run(http, FITTING, dataset=dataset, metadata={"team": "a"})
    return {"datasets": dataset, "jobs": job["id"]}


def variants(operation):
    """A query string for each format that the operation offers."""
    formats = [one for one in operation.get("parameters", []) if one["name"] == "format"]
    return [{"format": name} for one in formats for name in one["schema"]["enum"]] or [{}]


@pytest.mark.parametrize("authorization", [None, "Bearer fw_wrong", "Basic KEY", "KEY"])
def test_every_route_asks_for_a_key(keyed, authorization):
    headers = (
        {"Authorization": authorization.replace("KEY", keyed.create_key("a"))}
        if authorization
        else {}
    )
    with keyed.client(None) as anonymous:
        for method, path, _ in GUARDED:
            reply = anonymous.request(method, path.format(id="x"), headers=headers)
            assert "fw_" not in problem(reply, 401)["detail"]
            assert reply.headers["www-authenticate"] == "Bearer"


def test_no_route_shows_or_changes_what_another_project_owns(keyed, http):
    owned = owned_by(http)
    stranger = keyed.client(keyed.create_key(uuid.uuid4().hex))
    for method, path, operation in GUARDED:
        for query in variants(operation):
            reply = stranger.request(method, filled(path, owned), params=query)
            if "{" in path:
                problem(reply, 404)
            elif method == "GET":
                assert reply.status_code == 200
                assert not any(secret in reply.text for secret in owned.values())
            if method == "GET":
                assert http.get(filled(path, owned), params=query).status_code == 200
    assert all(http.get(f"/v1/{sort}/{id}").is_success for sort, id in owned.items())


def test_no_field_or_filter_reaches_another_project(keyed, http):
    theirs, stranger = owned_by(http)["datasets"], keyed.client(keyed.create_key(uuid.uuid4().hex))
    for field in ("dataset", "test_dataset"):
        request = FITTING | {"dataset": upload(stranger), field: theirs}
        for query in ({}, {"validate_only": True}):
            assert f"/{field}" in faults(stranger.post("/v1/jobs", json=request, params=query), 404)
    for path in ("/v1/jobs", "/v1/estimates"):
        for filters in ({"dataset": theirs}, {"metadata[team]": "a"}):
            assert listed(http, path, **filters) and not listed(stranger, path, **filters)
    cursor = {"starting_after": listed(http, "/v1/estimates")[0]["id"]}
    assert listed(http, "/v1/estimates", **cursor)
    assert not listed(stranger, "/v1/estimates", **cursor)


def test_idempotency_keys_are_per_project(keyed, http):
    stranger, key = keyed.client(keyed.create_key(uuid.uuid4().hex)), {"Idempotency-Key": "1"}
    assert submit(http, headers=key)["id"] != submit(stranger, headers=key)["id"]
    assert upload(http, headers=key) != upload(stranger, headers=key)


def test_a_read_only_key_reads_everything_and_changes_nothing(keyed):
    project = uuid.uuid4().hex
    owned = owned_by(keyed.client(keyed.create_key(project)))
    reader = keyed.client(keyed.create_key(project, read_only=True))
    for method, path, _ in GUARDED:
        reply = reader.request(method, filled(path, owned))
        assert reply.status_code == (200 if method == "GET" else 403), path
    assert reader.post("/v1/jobs?validate_only=true", json=SCORING).status_code == 200


def test_a_revoked_key_stops_working_at_once(idle):
    assert idle.http.get("/v1/jobs").status_code == 200
    with idle.store.database.write() as connection:
        [key] = keys.list_keys(connection)
        assert idle.key not in str(connection.execute(select(schema.keys)).all())
        assert keys.revoke_key(connection, key.id) and not keys.revoke_key(connection, "key_0")
        assert keys.list_keys(connection)[0].revoked_at >= key.created_at
        with pytest.raises(Invalid, match="printable"):
            keys.create_key(connection, "a\nb")
    problem(idle.http.get("/v1/jobs"), 401)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.invalid"},
        {"Host": "localhost.rebound.invalid"},
        {"Host": "127.0.0.1.rebound.invalid:8000"},
        {"Origin": "https://elsewhere.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"X-Forwarded-For": "127.0.0.1"},
        {"Forwarded": "for=127.0.0.1"},
        {"Via": "1.1 proxy"},
    ],
)
def test_a_keyless_service_refuses_foreign_and_proxied_requests(embedded, headers):
    for method, path, _ in OPERATIONS:
        reply = embedded.http.request(method, path.format(id="x"), headers=headers)
        assert "foldwise keys create" in problem(reply, 403)["detail"]


def test_a_keyless_service_answers_its_own_machine_and_pages(embedded):
    for host in (f"localhost:{embedded.port}", f"[::1]:{embedded.port}", "127.0.0.1"):
        headers = {"Host": host, "Origin": f"http://{host}"}
        assert embedded.http.get("/v1/datasets", headers=headers).status_code == 200


def test_the_first_key_closes_a_keyless_service_for_good(tmp_path):
    with IdleGateway(tmp_path, allow_keyless=True) as gateway:
        dataset, key = upload(gateway.http), gateway.create_key("default")
        problem(post_file(gateway.http), 401)
        proxied = {"Host": "foldwise.invalid", "X-Forwarded-For": "192.0.2.1"}
        reply = gateway.client(key).get("/v1/datasets", headers=proxied)
        assert ids(reply.json()["data"]) == [dataset]
        with gateway.store.database.write() as connection:
            keys.revoke_key(connection, key)
        problem(gateway.http.get("/v1/datasets"), 401)


def test_only_listed_origins_may_call_from_a_browser(tmp_path, checker):
    origin = "https://charts.invalid"
    preflight = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization, content-type, idempotency-key, prefer",
    }

    def allowed(reply):
        return reply.headers.get("access-control-allow-origin")

    assert allowed(checker.get("/v1/jobs", headers={"Origin": origin})) is None
    with IdleGateway(tmp_path, allow_keyless=True, cors_origins=origin) as gateway:
        asked = gateway.http.options("/v1/jobs", headers=preflight | {"Origin": origin})
        refused = gateway.http.get("/v1/jobs/absent", headers={"Origin": origin})
        foreign = gateway.http.get("/v1/jobs", headers={"Origin": "https://other.invalid"})
    assert (asked.status_code, allowed(asked)) == (200, origin)
    assert (refused.status_code, allowed(refused)) == (404, origin)
    assert "Retry-After" in refused.headers["access-control-expose-headers"]
    assert (foreign.status_code, allowed(foreign)) == (403, None)
