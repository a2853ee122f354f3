"""Who may call what."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.main import create_app
from app.settings import Settings
from app.store import batches, problems, rejudges, users
from kerneljudge.contract import load_problem
from tests.service.store import Store, result
from tests.service.test_api import bearer

ROLES = ["nobody", "stranger", "owner", "organizer", "admin"]
ANYONE, USERS, OWNER, ORGANIZERS = ROLES, ROLES[1:], ROLES[2:], ROLES[3:]
RULES = {
    "GET /": ANYONE,
    "GET /healthz": ANYONE,
    "GET /metrics": ANYONE,
    "GET /openapi.json": ANYONE,
    "GET /problems": ANYONE,
    "GET /problems/{slug}": ANYONE,
    "GET /problems/{slug}/leaderboard": ANYONE,
    "GET /problems/{slug}/versions/{number}": [],  # by its key alone
    "GET /submissions/{id}": ANYONE,
    "GET /workers": ANYONE,
    "GET /publish": ANYONE,
    "POST /publish": ORGANIZERS,
    "GET /api/v1/me": USERS,
    "GET /api/v1/tokens": USERS,
    "POST /api/v1/tokens": USERS,
    "DELETE /api/v1/tokens/{id}": ["owner", "admin"],
    "PUT /api/v1/rights": ORGANIZERS,
    "GET /api/v1/audit": ORGANIZERS,
    "GET /api/v1/workers": ORGANIZERS,
    "GET /api/v1/held": ORGANIZERS,
    "GET /api/v1/problems": ANYONE,
    "POST /api/v1/problems": ORGANIZERS,
    "GET /api/v1/problems/{slug}": ANYONE,
    "GET /api/v1/problems/{slug}/leaderboard": ANYONE,
    "GET /api/v1/problems/{slug}/versions": ORGANIZERS,
    "GET /api/v1/problems/{slug}/versions/{number}": ORGANIZERS,
    "GET /api/v1/problems/{slug}/versions/{number}/package": ORGANIZERS,
    "POST /api/v1/problems/{slug}/rejudges": ORGANIZERS,
    "GET /api/v1/rejudges/{id}": ORGANIZERS,
    "DELETE /api/v1/rejudges/{id}": ORGANIZERS,
    "POST /api/v1/rejudges/{id}/apply": ORGANIZERS,
    "POST /api/v1/submissions": USERS,
    "GET /api/v1/submissions/{id}": ANYONE,
    "GET /api/v1/submissions/{id}/events": ANYONE,
    "GET /api/v1/submissions/{id}/results": ANYONE,
    "GET /api/v1/submissions/{id}/source": OWNER,
    "POST /api/v1/submissions/{id}/cancel": OWNER,
    "PUT /api/v1/submissions/{id}/review": ORGANIZERS,
    "POST /api/v1/batches": USERS,
    "GET /api/v1/batches/{id}": OWNER,
    "GET /api/v1/batches/{id}/results": OWNER,
    "POST /api/v1/batches/{id}/cancel": OWNER,
    "POST /api/v1/batches/{id}/items": ["owner"],
}


def routes_of(router, prefix=""):
    for route in router.routes:
        if included := getattr(route, "original_router", None):
            yield from routes_of(included, prefix + route.include_context.prefix)
        for method in set(getattr(route, "methods", None) or ()) - {"HEAD"}:
            yield f"{method} {prefix}{route.path}"


def test_every_route_lets_in_the_roles_of_its_rule_and_no_others(http, store):
    assert sorted(routes_of(http.app)) == sorted(RULES)
    tokens = {name: store.token(name, name if name in ORGANIZERS else "contestant") for name in USERS}
    owner = bearer(tokens["owner"])
    secret = store.judged("owner", result(log="SECRET"), source="SECRET")
    batch = http.post("/api/v1/batches", json={"key": "k"}, headers=owner).json()["id"]
    http.post("/api/v1/problems/softmax/rejudges", headers=bearer(tokens["admin"]))
    for route, allowed in RULES.items():
        method, path = route.split()
        for role in ROLES:
            ids = {"submissions": secret.public_id, "batches": batch, "rejudges": 1}
            if "tokens/" in path:
                ids["tokens"] = http.post("/api/v1/tokens", headers=owner).json()["id"]
            id = next((value for kind, value in ids.items() if kind in path), None)
            body = {"json": []} if path.endswith("items") else {}
            if route == "POST /publish":
                body = {"data": {"token": tokens.get(role, "")}, "files": {"file": ("p.zip", b"")}}
            headers = bearer(tokens[role]) if role in tokens else {}
            answer = http.request(method, path.format(slug="softmax", number=1, id=id), headers=headers, **body)
            assert (answer.status_code not in (401, 403, 404), answer.status_code < 500) == (role in allowed, True), (
                route,
                role,
            )
            assert role in OWNER or "SECRET" not in answer.text, (route, role)


def test_a_revoked_token_stops_working_and_organizers_actions_are_logged(http, store):
    first, boss = bearer(store.token("alpha")), bearer(store.token("boss", "admin"))
    made = http.post("/api/v1/tokens", headers=first).json()
    listed = http.get("/api/v1/tokens", headers=bearer(made["token"])).json()
    assert [(each["token"], each["ending"]) for each in listed] == [
        (None, first["Authorization"][-4:]),
        (None, made["token"][-4:]),
    ]
    assert http.get("/api/v1/tokens?user=boss", headers=first).status_code == 403
    http.delete(f"/api/v1/tokens/{made['id']}", headers=boss)
    assert [http.get("/api/v1/me", headers=each).status_code for each in (first, bearer(made["token"]))] == [200, 401]
    held, waiting = store.judged("alpha", result(time_us=1, held="Fast.")).public_id, store.submit().public_id
    http.put(f"/api/v1/submissions/{held}/review", json={"review": "cleared"}, headers=boss)
    http.post(f"/api/v1/submissions/{waiting}/cancel", headers=boss)
    http.put("/api/v1/rights", json={"user": "alpha", "may_send_references": True}, headers=boss)
    http.post("/api/v1/problems/softmax/rejudges", headers=boss)
    http.delete("/api/v1/rejudges/1", headers=boss)
    assert [
        (each["user"], each["action"], each["subject"]) for each in http.get("/api/v1/audit", headers=boss).json()
    ] == [
        ("boss", "discard rejudge", "1 of softmax"),
        ("boss", "start rejudge", "1 of softmax"),
        ("boss", "grant references", "alpha"),
        ("boss", "cancel", waiting),
        ("boss", "review", f"{held}: cleared"),
        ("boss", "revoke token", f"{made['id']} of alpha"),
    ]


def test_no_request_that_schemathesis_makes_up_gets_a_500(postgres_url):
    """On PostgreSQL, which refuses more than SQLite does. Half of the paths name things that exist."""
    schemathesis = pytest.importorskip("schemathesis")  # a GPU host may lack it
    options = Settings(database_url=postgres_url)
    with Store(options) as store:
        version = store.do(problems.publish, load_problem("softmax"))
        headers, app = bearer(store.token("boss", "organizer")), create_app(options, store.engine)
        real = {"slug": "softmax", "number": 1, "submissions": store.judged("alpha", result(time_us=9)).public_id}
        real["rejudges"] = store.do(lambda db: rejudges.start(db, db.merge(version), users.find_user(db, "boss")).id)
        real["batches"] = store.do(lambda db: batches.open_batch(db, users.find_user(db, "boss"), "k").public_id)
        schema = schemathesis.openapi.from_asgi("/openapi.json", app)
        operations = [each.ok() for each in schema.get_all_operations()]
        real["tokens"] = 10**6
        for operation in sorted(operations, key=lambda each: each.label.startswith("DELETE /api/v1/tokens")):  # last

            @settings(
                max_examples=12, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
            )
            @given(st.one_of(*(operation.as_strategy(mode) for mode in schemathesis.GenerationMode)), st.booleans())
            def attempt(case, is_real):
                for name in case.path_parameters if is_real and case.path_parameters else ():
                    case.path_parameters[name] = real[case.path.split("/")[3] if name == "id" else name]
                case.call_and_validate(headers=headers, checks=[schemathesis.checks.not_a_server_error])

            attempt()
        assert len(operations) == sum(route.split()[1].startswith(("/api/", "/healthz", "/metrics")) for route in RULES)
