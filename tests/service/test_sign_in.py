"""Signing in through a provider that runs on loopback, and logging the command line in through a browser."""

import hmac
import re
from urllib.parse import urlsplit

import httpx
import pytest
from fastapi.testclient import TestClient
from joserfc.jwk import ECKey
from pydantic import ValidationError

from kerneljudge.cli import login
from kerneljudge_app.http.main import create_app
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import credentials, users
from tests.processes import cli_in_process
from tests.service.cup import CUP, Cup
from tests.service.hosting import hosted
from tests.service.provider import providing

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
PASSWORD = "correct horse battery"


@pytest.fixture(scope="module")
def running_provider():
    with providing() as provider, httpx.Client() as provider.browser:
        yield provider


@pytest.fixture
def provider(running_provider):
    running_provider.reset()
    return running_provider


@pytest.fixture
def site(settings, store, provider):
    def start(**changes):
        chosen = Settings(**dict(settings) | provider.settings | {"signup": "provider"} | changes)
        app = create_app(chosen, store.engine)
        return lambda: Browser(TestClient(app), provider)

    return start


class Browser:
    def __init__(self, http, provider):
        self.http, self.provider = http, provider

    def callback(self, who, kind="oidc", **query):
        """Returns the address that the provider sends the browser back to."""
        there = self.http.get(f"/login/with/{kind}", params=query, follow_redirects=False).headers["Location"]
        assert there.startswith(self.provider.url)
        return self.provider.browser.get(f"{there}&who={who}").headers["Location"]

    def sign_in(self, who, kind="oidc", **query):
        self.page = self.http.get(self.callback(who, kind, **query))
        return self.page

    def post(self, path, **form):
        hidden = dict(re.findall(r'name="(seen|next|code|back)" value="([^"]*)"', self.page.text))
        token = hmac.new(self.http.cookies["kerneljudge_session"].encode(), b"form", "sha256").hexdigest()
        self.page = self.http.post(path, data=hidden | {"csrf": token} | form)
        return self.page

    def join(self, who, kind="oidc", **query):
        self.sign_in(who, kind, **query)
        return self.post("/login/finish", name=who)

    @property
    def name(self):
        return self.http.get("/api/v1/me").json().get("name")


@pytest.mark.parametrize(("kind", "settings"), [("oidc", "postgresql"), ("github", "sqlite")], indirect=["settings"])
def test_a_first_sign_in_makes_an_account_that_the_identity_keeps_when_it_is_renamed(site, provider, kind):
    new_browser = site()
    first, second = new_browser(), new_browser()
    assert (urlsplit(str(first.join("ada", kind, next="/contests").url)).path, first.name) == ("/contests", "ada")
    provider.claims = {"preferred_username": "countess", "email": "new@campus.example"}
    assert (second.sign_in("ada", kind, next="//elsewhere.example").url.path, second.name) == ("/", "ada")
    assert "countess" in second.http.get("/account").text


@on_sqlite
def test_an_identity_with_a_users_name_or_address_never_gets_their_account(site, store, provider):
    store.people("root")
    new_browser = site()
    new_browser().join("ada")
    stranger = new_browser()
    assert ("already a user named" in stranger.join("root").text, stranger.name) == (True, None)
    provider.claims = {"email": "ada@campus.example", "preferred_username": "ada"}
    assert (stranger.sign_in("eve").url.path, stranger.name) == ("/login/finish", None)
    assert (stranger.sign_in("ada", "github").url.path, stranger.name) == ("/login/finish", None)  # the same subject


def test_connecting_takes_the_password_and_ends_with_it(site):
    new_browser = site(signup="open")
    owner, other = new_browser(), new_browser()
    owner.page = owner.http.get("/signup")
    owner.post("/signup", name="local", password=PASSWORD)
    owner.sign_in("ada")
    assert owner.post("/account/identities", password="wrong").status_code == 403
    assert owner.post("/account/identities", password=PASSWORD, seen="another").status_code == 403
    assert (other.sign_in("ada").url.path, other.name) == ("/login/finish", None)
    owner.sign_in("ada")
    owner.post("/account/identities", password=PASSWORD)
    assert "already signs in" in other.post("/login/finish", name="second").text
    other.sign_in("ada")
    assert other.name == "local"
    owner.post("/account/password", old=PASSWORD, new=PASSWORD + "!")
    assert (other.sign_in("ada").url.path, other.name) == ("/login/finish", None)


@on_sqlite
def test_the_last_way_in_stays_and_a_suspended_user_stays_out(site, provider, boss):
    new_browser = site()
    ada, bob = new_browser(), new_browser()
    ada.join("ada")
    bob.join("bob")
    identity = {"issuer": provider.url, "subject": provider.person("ada")["sub"]}
    assert "only way to log in" in ada.post("/account/identities/disconnect", **identity).text
    assert ("log out first" in bob.sign_in("ada").text, bob.name) == (True, "bob")
    ada.sign_in("ada", "github")
    ada.post("/account/identities")
    assert "It is disconnected" in ada.post("/account/identities/disconnect", **identity).text
    boss("PUT", "suspensions", json={"user": "ada", "is_suspended": True}).raise_for_status()
    assert "suspended" in new_browser().sign_in("ada", "github").text


@on_sqlite
def test_a_sign_in_is_refused_unless_its_state_code_and_token_are_all_right(site, provider):
    new_browser = site()
    new_browser().join("ada")
    browser, other = new_browser(), new_browser()
    other.callback("eve")
    address = browser.callback("ada")
    answers = [
        other.http.get(address),
        browser.http.get(address.replace("/oidc/", "/github/")),
        browser.http.get(address.replace("code=", "error=access_denied&was=")),
        browser.http.get(address.replace("code=", "code=0")),
        browser.http.get(browser.callback("ada", "github").replace("code=", "code=0")),
    ]
    assert [each.status_code for each in answers] == [403, 403, 403, 503, 503]
    for provider.claims in ({"aud": "another"}, {"iss": "https://another.example"}, {"nonce": "old"}, {"exp": 1}):
        assert browser.sign_in("ada").status_code == 503, provider.claims
    provider.reset()
    provider.signing_key = ECKey.generate_key(parameters={"kid": "1"})
    assert (browser.sign_in("ada").status_code, browser.name, other.name) == (503, None, None)
    provider.reset()
    assert (browser.sign_in("ada").status_code, browser.name) == (200, "ada")


@on_sqlite
@pytest.mark.parametrize("kind", ["oidc", "github"])
def test_a_domain_admits_only_verified_addresses_at_it(site, provider, kind):
    new_browser = site(sign_in_domains="lab.example, @Campus.example")
    for provider.claims in (
        {"email_verified": False},
        {"email": "ada@notcampus.example"},
        {"email": "campus.example@else.example"},
    ):
        assert "needs an address at lab.example, campus.example" in new_browser().sign_in("ada", kind).text
    provider.claims, provider.has_claims_in_token = {"email": "Ada@CAMPUS.example"}, False
    browser = new_browser()
    browser.join("ada", kind)
    assert browser.name == "ada"


def test_where_sign_up_is_by_invitation_a_link_or_a_place_on_a_roster_is_needed(site, http, store):
    new_browser = site(signup="invitation")
    cup = Cup(http, store, by_invitation=True, team_size=2)
    roster = b"id,email,team\n007,Ada@campus.example,Lab\n008,bob@campus.example,Lab"
    http.put(f"{CUP}/roster", files={"file": roster}, headers=cup.boss).raise_for_status()
    code = store.do(credentials.invite, None, "admin", 1).page.partition("=")[2]
    browsers = {name: new_browser() for name in ("eve", "ada", "bob", "first")}
    for name, browser in browsers.items():
        browser.join(name, code=code if name == "first" else "")
    assert [each.name for each in browsers.values()] == [None, "ada", "bob", "first"]
    assert store.do(users.find_user, "first").role == "admin"
    assert [(row["team"], row["roster_ids"]) for row in cup.standings()["rows"]] == [("Lab", ["007", "008"])]


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"oidc_issuer": "http://id.example"}, "must start with https"),
        ({"oidc_issuer": "https://id.example", "oidc_client_id": "a"}, "together with KERNELJUDGE_OIDC_ISSUER"),
        ({"github_client_secret": "s"}, "together with KERNELJUDGE_GITHUB_CLIENT_ID"),
    ],
)
def test_half_set_or_unsafe_providers_are_refused(given, reason):
    with pytest.raises(ValidationError, match=reason):
        Settings(**given)


def test_the_command_line_gets_one_token_once_its_code_is_typed_on_the_site(tmp_path, provider, monkeypatch):
    with (
        hosted(tmp_path / "data", signup="provider", **provider.settings) as (url, _),
        httpx.Client(base_url=url, follow_redirects=True) as http,
    ):
        browser = Browser(http, provider)
        browser.join("ada")

        def type_the_code(said, **_):
            assert "No command line is waiting" in browser.post("/login/cli", code="BBBB-BBBB").text
            assert "Approved: Command line on" in browser.post("/login/cli", code=said.split()[-1].lower()).text

        monkeypatch.setattr(login, "say", type_the_code)
        run = cli_in_process("login", url, "--browser", XDG_CONFIG_HOME=str(tmp_path))
        assert (run.returncode, run.stdout) == (0, f"Logged in to {url} as ada (contestant).\n")

        request = http.post("/api/v1/login/requests").json()

        def collect():
            return http.post("/api/v1/login/requests/token", json={"secret": request["secret"]})

        assert collect().json() is None
        browser.post("/login/cli", code=request["code"])
        assert (collect().json()["user"], collect().status_code) == ("ada", 403)
        assert [browser.post("/login/cli", code="X").status_code for _ in range(10)][-2:] == [422, 429]
