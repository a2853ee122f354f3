"""Who may call what."""

import hmac
import re
from pathlib import Path
from urllib.parse import quote

import pytest
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kerneljudge.contract import load_problem
from kerneljudge.contract.contest import Rules
from kerneljudge.contract.counters import pack_report
from kerneljudge_app.http import web
from kerneljudge_app.http.main import create_app
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import batches, credentials, problems, rejudges, users
from tests.service.store import Store, result, rules
from tests.service.test_api import bearer

ROLES = ["nobody", "stranger", "owner", "organizer", "admin"]
ANYONE, USERS, OWNER, ORGANIZERS = ROLES, ROLES[1:], ROLES[2:], ROLES[3:]
NO_ROLE = []  # a password or a link lets one in


def for_organizers(start, *endings):
    return {start + ending: ORGANIZERS for ending in endings}


RULES = {
    "GET /": ANYONE,
    "GET /ranking": ANYONE,
    **dict.fromkeys(("GET /api/v1/ranking", "GET /api/v1/records"), ANYONE),
    "GET /healthz": ANYONE,
    "GET /metrics": ORGANIZERS,
    "GET /openapi.json": ANYONE,
    "GET /problems": ANYONE,
    "GET /problems/{slug}": ANYONE,
    "GET /problems/{slug}/leaderboard": ANYONE,
    "GET /problems/{slug}/pictures/{name:path}": ANYONE,
    "GET /organize/problems/{slug}/statement": ORGANIZERS,
    "POST /organize/problems/{slug}/statement": ORGANIZERS,
    "POST /problems/{slug}/submit": USERS,
    "GET /problems/{slug}/versions/{number}": ORGANIZERS,  # or by its key
    "GET /submissions": USERS,
    "POST /submissions/{id}/cancel": OWNER,
    "POST /submissions/{id}/profile": OWNER,
    "POST /submissions/{id}/review": ORGANIZERS,
    "POST /submissions/{id}/revoke-link": OWNER,
    **for_organizers("POST /submissions/{id}", "/unrank", "/restore"),
    "POST /organize/checks/{id}/cancel": ORGANIZERS,
    "GET /users/{name:path}": ANYONE,
    **dict.fromkeys(("GET /login", "GET /signup", "POST /signup", "POST /logout"), ANYONE),
    **dict.fromkeys(("POST /login", "GET /password", "POST /password", "POST /api/v1/login"), NO_ROLE),
    **dict.fromkeys(("GET /account", "POST /account/password", "POST /account/tokens"), USERS),
    "POST /account/tokens/{id}/revoke": ["owner", "admin"],
    **dict.fromkeys(("GET /contests", "GET /contests/{slug}"), ANYONE),
    **dict.fromkeys(("POST /contests/{slug}/enter", "POST /api/v1/contests/{slug}/entry"), ("owner",)),  # or by a code
    **dict.fromkeys(("GET /contests/{slug}/submissions", "GET /api/v1/contests/{slug}/submissions"), ("owner",)),
    "GET /contests/{slug}/lead": OWNER,
    "GET /contests/{slug}/standings": OWNER,  # of a contest by invitation
    **dict.fromkeys(("GET /proposals", "GET /proposals/new", "POST /proposals"), USERS),
    "GET /proposals/{id}": OWNER,
    "POST /proposals/{id}/decision": ORGANIZERS,
    **dict.fromkeys(("GET /login/with/{name}", "GET /login/with/{name}/callback"), NO_ROLE),  # with no provider
    **dict.fromkeys(("GET /login/finish", "POST /login/finish", "POST /account/identities"), NO_ROLE),
    **dict.fromkeys(("GET /login/cli", "POST /login/cli", "POST /account/identities/disconnect"), USERS),
    **dict.fromkeys(("POST /api/v1/login/requests", "POST /api/v1/login/requests/token"), ANYONE),
    **for_organizers("GET /organize", "/contests/{slug}/roster", "/problems/{slug}/similar"),
    **for_organizers(
        "GET /api/v1", "/contests/{slug}/roster", "/contests/{slug}/sources.zip", "/problems/{slug}/similar"
    ),
    **dict.fromkeys(("POST /organize/contests/{slug}/roster", "PUT /api/v1/contests/{slug}/roster"), ORGANIZERS),
    **dict.fromkeys(("POST /proposals/{id}/marks", "PUT /api/v1/proposals/{id}/marks"), ORGANIZERS),
    **for_organizers("GET /organize", "", "/audit", "/held", "/users", "/user", "/problems", "/problems/{slug}"),
    **for_organizers("GET /organize", "/rejudges/{id}", "/contests", "/contests/{slug}", "/new-contest"),
    **for_organizers("POST /organize/users", "/add", "/invite", "/reset", "/role", "/rights", "/suspension"),
    **for_organizers("POST /organize/problems/{slug}", "/visibility", "/rejudge", "/versions/{number}/restore"),
    **for_organizers("POST /organize/rejudges/{id}", "/apply", "/discard"),
    "POST /organize/contests": ORGANIZERS,
    "POST /organize/retry": ORGANIZERS,
    **for_organizers("POST /organize/contests/{slug}", "", "/now", "/reveal", "/finalize", "/reopen", "/invitation"),
    **for_organizers(
        "POST /organize/contests/{slug}", "/announce", "/announcements/{id}/retract", "/remove", "/let-in", "/delete"
    ),
    **for_organizers("POST /organize/contests/{slug}/teams/{id}", "/disqualify", "/requalify"),
    **for_organizers("POST /organize/users", "/clear", "/invitations/{id}/withdraw"),
    **dict.fromkeys(("GET /api/v1/invitations", "DELETE /api/v1/invitations/{id}"), ORGANIZERS),
    "POST /api/v1/cancellations": ORGANIZERS,
    "POST /api/v1/signup": ANYONE,
    "GET /api/v1/users": ORGANIZERS,
    **for_organizers("POST /api/v1", "/users", "/invitations", "/resets", "/contests"),
    **for_organizers(
        "PUT /api/v1", "/roles", "/suspensions", "/problems/{slug}/visibility", "/proposals/{id}/decision"
    ),
    **dict.fromkeys(("GET /api/v1/contests", "GET /api/v1/contests/{slug}"), ANYONE),
    "GET /api/v1/contests/{slug}/standings": OWNER,
    "GET /api/v1/contests/{slug}/standings.csv": OWNER,
    **for_organizers("GET /api/v1/contests/{slug}", "/teams", "/kept-out", "/final"),
    **for_organizers("POST /api/v1/contests/{slug}", "/invitation", "/announcements", "/reveal", "/final"),
    **for_organizers("PUT /api/v1/contests/{slug}", "", "/teams/{id}/disqualification"),
    **for_organizers("DELETE /api/v1/contests/{slug}", "", "/announcements/{id}", "/members", "/kept-out", "/final"),
    **dict.fromkeys(("GET /api/v1/proposals", "POST /api/v1/proposals", "GET /api/v1/submissions"), USERS),
    "GET /api/v1/proposals/{id}": OWNER,
    "GET /api/v1/problems/{slug}/records": ANYONE,
    "GET /submissions/{id}": ANYONE,
    "GET /submissions/{id}/compare": ANYONE,
    "GET /workers": ANYONE,
    "GET /api/v1/devices": ANYONE,
    "GET /publish": ORGANIZERS,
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
    "GET /api/v1/submissions/{id}/archive": OWNER,
    "GET /api/v1/submissions/{id}/report": OWNER,
    "GET /api/v1/problems/{slug}/signature": ANYONE,
    "POST /api/v1/submissions/{id}/cancel": OWNER,
    "PUT /api/v1/submissions/{id}/review": ORGANIZERS,
    "PUT /api/v1/submissions/{id}/unranking": ORGANIZERS,
    "DELETE /api/v1/submissions/{id}/unranking": ORGANIZERS,
    "DELETE /api/v1/submissions/{id}/key": OWNER,
    **for_organizers("POST /api/v1/problems/{slug}/versions/{number}", "/restore", "/cancel"),
    "POST /api/v1/batches": USERS,
    "GET /api/v1/batches": USERS,
    "POST /api/v1/kernelgym/secrets": ORGANIZERS,  # or with the right to send references
    "POST /api/v1/kernelgym/evaluate": NO_ROLE,
    **dict.fromkeys(("GET /api/v1/kernelgym/status/{id:path}", "GET /api/v1/kernelgym/results/{id:path}"), NO_ROLE),
    "GET /api/v1/batches/{id}": OWNER,
    "GET /api/v1/batches/{id}/results": OWNER,
    "POST /api/v1/batches/{id}/cancel": OWNER,
    "POST /api/v1/batches/{id}/items": ["owner"],
    # These come last, since they take the owner out of the contest.
    **dict.fromkeys(("POST /contests/{slug}/leave", "DELETE /api/v1/contests/{slug}/entry"), USERS),
}


def routes_of(router, prefix=""):
    for route in router.routes:
        if included := getattr(route, "original_router", None):
            yield from routes_of(included, prefix + route.include_context.prefix)
        for method in set(getattr(route, "methods", None) or ()) - {"HEAD"}:
            yield f"{method} {prefix}{route.path}"


@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
def test_every_route_lets_in_the_roles_of_its_rule_and_no_others(settings, store):
    """Pages are called with a session's cookie, and the API with a token."""
    http = TestClient(create_app(settings.model_copy(update={"signup": "open"}), store.engine), follow_redirects=False)
    assert sorted(routes_of(http.app)) == sorted(RULES)
    tokens = {name: store.token(name, name if name in ORGANIZERS else "contestant") for name in USERS}
    owner, admin = bearer(tokens["owner"]), bearer(tokens["admin"])
    store.do(problems.publish, load_problem("softmax"), {"owner.png": ""})
    secret = store.judged("owner", result(log="SECRET", profile_report=pack_report(b"SECRET")), source="SECRET")
    ids = {"submissions": secret.public_id}
    ids["batches"] = http.post("/api/v1/batches", json={"key": "k"}, headers=owner).json()["id"]
    http.post("/api/v1/problems/softmax/rejudges", headers=admin)
    http.post("/api/v1/proposals", json={"title": "t", "reference": "SECRET", "solution": "SECRET"}, headers=owner)
    contest = {"slug": "softmax", "rules": rules(problems=[], by_invitation=True)}
    code = http.post("/api/v1/contests", json=contest, headers=admin).json()["invitation"]
    http.post("/api/v1/contests/softmax/entry", json={"code": code}, headers=owner)
    for route, allowed in RULES.items():
        method, path = route.split()
        for role in ROLES:
            if "tokens/" in path:
                ids["tokens"] = http.post("/api/v1/tokens", headers=owner).json()["id"]
            if "invitations/" in path:
                ids["invitations"] = http.post("/api/v1/invitations", headers=admin).json()["id"]
            if "announcements/" in path:
                made = http.post("/api/v1/contests/softmax/announcements", json={"text": "t"}, headers=admin)
                ids["announcements"] = made.json()["id"]
            id = next((value for kind, value in ids.items() if kind in path), 1)
            name = "owner.png" if "pictures" in path else "owner"
            address = path.replace(":path", "").format(slug="softmax", number=1, id=id, name=name) + "?name=owner"
            if "/api/" in path:
                body = [] if path.endswith("items") else {"name": "a", "password": "b"} if "login" in path else None
                answer = http.request(
                    method, address, headers=bearer(tokens[role]) if role in tokens else {}, json=body
                )
            else:
                cookie = store.do(log_in, role) if role in tokens else "none"
                form = {"csrf": hmac.new(cookie.encode(), b"form", "sha256").hexdigest()} if method == "POST" else None
                answer = http.request(method, address, headers={"Cookie": f"kerneljudge_session={cookie}"}, data=form)
            is_refused = answer.status_code in (401, 403, 404) or answer.headers.get("Location", "").startswith(
                "/login"
            )
            assert (not is_refused, answer.status_code < 500) == (role in allowed, True), (route, role, answer.text)
            assert role in OWNER or "SECRET" not in answer.text, (route, role)


@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
def test_no_value_in_a_pages_query_or_form_gets_a_500(http, store):
    """Every field that any template has is given each value in turn."""
    templates = "".join(path.read_text() for path in (Path(web.__file__).parent / "templates").rglob("*.html"))
    fields = {
        *re.findall(r'\(old, [^\n]*?, "(\w+)"', templates),
        *re.findall(r"[ (](\w+)=", templates),
        *Rules.model_fields,
    }
    fields = (fields | {"next", "code", "again", "starter", "key", "accept"}) - {"csrf", "offset"}
    (root,) = store.people("root")
    sent = store.judged("root", result(time_us=9)).public_id
    http.post("/api/v1/contests", json={"slug": "softmax", "rules": rules(team_size=2)}, headers=root)
    http.post("/api/v1/proposals", json={"title": "t", "reference": "r", "solution": "s"}, headers=root)
    pages = [route.split() for route in RULES if "/api/" not in route and not route.endswith(("/logout", "/delete"))]
    for value in ("\0", "1", "\N{SNOWMAN}" * 300):
        for method, path in pages:
            cookie = store.do(log_in, "root")
            given = dict.fromkeys(fields, value) | {"csrf": hmac.new(cookie.encode(), b"form", "sha256").hexdigest()}
            given |= {"role": "contestant", "mode": "test", "accept": "1"}  # so that the others are reached
            address = path.replace(":path", "").format(
                slug="softmax", number=1, name=quote(value), id=sent if "submissions" in path else 1
            )
            options = {"data": given} if method == "POST" else {"params": {k: v[:9] for k, v in given.items()}}
            headers = {"Cookie": f"kerneljudge_session={cookie}"}
            assert http.request(method, address, headers=headers, follow_redirects=False, **options).status_code < 500


def log_in(session, name):
    return credentials.log_in(session, users.find_user(session, name))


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
        ("boss", "cancel", f"{waiting}, by alpha, to softmax"),
        ("boss", "review", f"{held}, by alpha, to softmax: cleared"),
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
        real |= {"tokens": 10**6, "invitations": 1, "contests": 1, "proposals": 1, "kernelgym": "task"}
        with TestClient(app, headers=headers) as http:
            http.post("/api/v1/contests", json={"slug": "softmax", "rules": rules(team_size=2)})
            http.post("/api/v1/contests/softmax/entry")
            http.post("/api/v1/proposals", json={"title": "t", "reference": "r", "solution": "s"})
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
