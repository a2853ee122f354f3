"""The service behind nginx and PgBouncer, on an old SQLite, and on a folder that two hosts share."""

import fcntl
import os
import re
import sqlite3
import subprocess
from contextlib import contextmanager
from html.parser import HTMLParser
from pathlib import Path

import httpx
import pytest
from sqlalchemy import make_url, text

from kerneljudge.batches.running import run_on_service
from kerneljudge.client import Client
from kerneljudge.contract import bundled_problems
from kerneljudge.contract.batch import Item
from kerneljudge_app.http.public_address import with_root
from kerneljudge_app.ops import server
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import database, queue
from tests.processes import Server, cli, cli_in_process, free_port, is_listening, program
from tests.service.hosting import hosted
from tests.service.store import Store, result
from tests.service.test_pages import all_pages
from tests.service.world import populate

ROOT = Path(__file__).parents[2]


@contextmanager
def nginx(folder, port, location):
    """With TLS, and otherwise its default settings. Yields the path of its certificate."""
    request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {folder}/key -out {folder}/cert"
    name = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([program("openssl"), *request.split(), *name], check=True, capture_output=True)
    folders = " ".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid pid; error_log errors; events {{}} http {{ access_log off; {folders} "
        f"server {{ listen 127.0.0.1:{port} ssl; ssl_certificate cert; ssl_certificate_key key; {location} }} }}"
    )
    command = [program("nginx", "/usr/sbin/nginx"), "-e", "stderr", "-p", folder, "-c", "nginx.conf"]
    with Server(command, lambda: is_listening(port)):
        yield str(folder / "cert")


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    """Under /judge, behind a bare `proxy_pass`, which sends none of the headers that name the visitor's address."""
    folder, port, patch = tmp_path_factory.mktemp("proxied"), free_port(), pytest.MonkeyPatch()
    public = f"https://127.0.0.1:{port}/judge"
    with (
        hosted(folder / "data", public_url=public, signup="open") as (url, store),
        nginx(folder, port, f"location /judge {{ proxy_pass {url}; }}") as certificate,
        patch.context() as patch,
    ):
        patch.setenv("SSL_CERT_FILE", certificate)
        store.publish(*(problem.slug for problem in bundled_problems()))
        yield public, store, *populate(public, store)


class Addresses(HTMLParser):
    """Every attribute that holds a path from a root. Forms carry the service's own paths in their fields."""

    def __init__(self, html):
        super().__init__()
        self.found = set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.found |= {value for name, value in attributes if name != "value" and (value or "").startswith("/")}


def test_every_page_keeps_to_the_sub_path(proxied):
    public, _, tokens, paths = proxied
    with httpx.Client(
        headers={"Authorization": f"Bearer {tokens['root']}"}, follow_redirects=True, timeout=120
    ) as http:
        addresses = set()
        for path in all_pages(paths):
            page = http.get(public + path)
            assert (page.status_code, str(page.url).startswith(public)) == (404 if path == "/no" else 200, True), path
            addresses |= (own := Addresses(page.text).found)
            assert [each for each in own if not each.startswith("/judge/") or "/judge/judge" in each] == [], path
        assert len(addresses) > 100
        assert http.get(f"{public}/static/site.css").is_success
        assert http.get(f"{public}/openapi.json").json()["servers"] == [{"url": public}]
        assert str(http.get(f"{public}/workers/").url) == f"{public}/workers"
        with http.stream("GET", f"{public}/contests/cup/standings", headers={"Accept": "text/event-stream"}) as events:
            assert 'href=\\"/judge/' in next(line for line in events.iter_lines() if line.startswith("data:"))


def test_forms_cookies_and_links_have_the_public_address(proxied):
    public, _, tokens, _ = proxied

    def send(page, action, **fields):
        token = re.search(r'name="csrf" value="(\w+)"', http.get(public + page).text)[1]
        return http.post(public + action, data={"csrf": token, "back": page, **fields})

    with httpx.Client(timeout=120) as http:
        assert http.get(f"{public}/account").headers["Location"] == "/judge/login?next=%2Faccount"
        refused = send("/login", "/login", name="root", password="not the password")
        assert (refused.is_client_error, 'action="/judge/login"' in refused.text) == (True, True)
        entered = send("/login", "/login", name="root", password=tokens["root"], next="/account")
        assert entered.headers["Location"] == "/judge/account"
        assert {"Path=/judge", "Secure"} <= set(entered.headers["Set-Cookie"].split("; "))
        invited = send("/organize/users", "/organize/users/invite", role="contestant", uses=1)
        assert invited.headers["Location"] == "/judge/organize/users"
        assert f"{public}/signup?" in http.get(f"{public}/organize/users").text


def test_a_batch_larger_than_the_proxys_limit_gets_through(proxied):
    public, store, tokens, _ = proxied
    items = [Item(name=str(at), problem="softmax", source=f"# {at}" + "x" * 400_000) for at in range(3)]
    with Client(public, tokens["root"]) as client, pytest.MonkeyPatch.context() as patch:
        stock_results = client.batch_results

        def judge_first(*arguments, **options):
            while claim := store.claim():
                store.do(queue.finish, claim.lease, result("wrong_answer"), 1)
            return stock_results(*arguments, **options)

        patch.setattr(client, "batch_results", judge_first)
        lines = run_on_service(client, client.open_batch("large").id, items, None, print)
        assert sorted(line.name for line in lines) == ["0", "1", "2"]


def test_text_that_looks_like_an_address_stays_as_it_is():
    html = '<a title="href=&#34;/x" href="/a">&lt;a href="/b"&gt;</a><a href="//c"><input value="/d">'
    assert with_root(html, {"app_root_path": "/judge"}) == html.replace('"/a"', '"/judge/a"')


def test_in_the_compose_file_a_proxy_on_the_host_is_trusted(tmp_path, monkeypatch):
    (routes := tmp_path / "route").write_text(
        "Iface Destination Gateway\neth0 000012AC 00000000\neth1 00000000 010013AC\n"
    )
    monkeypatch.setattr(server, "_ROUTES", routes)
    monkeypatch.setenv(
        "FORWARDED_ALLOW_IPS", re.search(r"FORWARDED_ALLOW_IPS:-(.*)}", (ROOT / "docker-compose.yml").read_text())[1]
    )
    assert server.trusted_proxies() == ["172.19.0.1"]


def test_behind_pgbouncer_statements_do_not_collide_and_the_workers_setting_does_not_leak(postgres_url, tmp_path):
    direct, port = make_url(postgres_url), free_port()
    (settings := tmp_path / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={direct.port} user=judge\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
        f"listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
    )
    pooled = Settings(database_url=str(direct.set(port=port)))
    command = [program("pgbouncer", "/usr/sbin/pgbouncer"), "-q", *["-u", "nobody"] * (os.geteuid() == 0), settings]
    pause = text("SHOW idle_in_transaction_session_timeout")
    with Server(command, lambda: is_listening(port)), Store(pooled) as api, Store(pooled) as other:
        api.publish("softmax")
        for store in (api, other) * 7:
            store.judged("alpha", result("wrong_answer"))
        worker = database.connect_worker(pooled.database)
        with worker.begin() as connection:
            assert connection.scalar(pause) == "10s"
        assert api.do(lambda db: db.scalar(pause)) == "0"
        worker.dispose()


def test_a_sqlite_without_returning_is_refused_at_the_start(tmp_path, monkeypatch):
    """OLD_SQLITE names a folder in which conda-forge's 3.34 is installed. Without it the version is imitated."""
    old = Path(os.environ.get("OLD_SQLITE", tmp_path), "lib/libsqlite3.so.0")
    own = re.search(r"/\S*libsqlite3\S*", Path("/proc/self/maps").read_text())
    if old.exists() and own:  # The newer one stays behind it, for the functions that this Python was built to expect.
        done = cli("migrate", "--data", tmp_path, LD_PRELOAD=f"{old}:{own[0]}")
    else:
        monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 0))
        done = cli_in_process("migrate", "--data", tmp_path)
    assert (done.returncode, "needs 3.35 or later, so use PostgreSQL" in done.stderr) == (1, True), done


def test_a_sqlite_database_that_another_host_has_open_is_refused(tmp_path):
    (theirs := tmp_path / "kerneljudge.db-hosts/another").parent.mkdir()
    with theirs.open("a+") as held:
        fcntl.flock(held, fcntl.LOCK_SH)
        assert "another host has it open" in cli_in_process("migrate", "--data", tmp_path).stderr
    assert (cli_in_process("migrate", "--data", tmp_path).returncode, theirs.exists()) == (0, False)
