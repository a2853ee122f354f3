"""A statement's pictures, its preview and its editor."""

import base64

import pytest

from kerneljudge import statements
from kerneljudge.contract import load_package
from kerneljudge.contract.archives import pack, read_archive
from kerneljudge.contract.files import package_files
from kerneljudge.contract.folders import write_files
from kerneljudge_app.ops import server
from kerneljudge_app.store import contests, problems
from tests.service.browsing import chromium, fill, press, visitor
from tests.service.cup import Cup
from tests.service.hosting import hosted
from tests.service.store import result
from tests.service.test_accounts import send_form
from tests.service.test_publishing import PASSED, finish, push, times

DRAWING = b'<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30"><script>alert(1)</script></svg>'
FOLDER = {
    "problem.toml": b'title = "Drawn"',
    "reference.py": b"N = 1",
    "statement.md": "$x_i$ ![A](<图/a b.svg>) ![B](submissions/b.svg) ![C](c.png)\n\n| N |\n|--:|\n| 1 |".encode(),
    "图/a b.svg": DRAWING,
    "submissions/b.svg": DRAWING,
    "c.png": bytes(2 << 20),
    "my solution.svg": DRAWING,
    "a b.svg": DRAWING,  # Its name is the end of another's path.
}
PICTURE = "/problems/drawn/pictures/图/a b.svg"
on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


def test_only_the_pictures_that_a_statement_names_leave_a_folder_or_an_archive(tmp_path):
    write_files(FOLDER, tmp_path / "drawn")
    package = load_package(tmp_path / "drawn")
    assert package.pictures == {"图/a b.svg": base64.b64encode(DRAWING).decode()}
    assert package == read_archive(pack(FOLDER), "drawn.zip") == read_archive(pack(package_files(package)), "drawn.zip")


def test_a_picture_is_as_hidden_as_its_problem_and_comes_back_with_its_version(http, store):
    cup = Cup(http, store, "a", "b")

    def publish(files):
        sent = {"data": {"slug": "drawn"}, "files": {"file": ("drawn.zip", pack(files))}}
        http.post("/api/v1/problems", **sent, headers=cup.boss).raise_for_status()

    def codes():
        return [http.get(PICTURE, headers=each).status_code for each in ({}, cup.headers["a"], cup.boss)]

    publish(FOLDER)
    assert codes() == [404] * 3
    finish(store, PASSED)
    answer = http.get(PICTURE)
    assert (answer.content, answer.headers["Content-Type"]) == (DRAWING, "image/svg+xml")
    assert answer.headers["Content-Security-Policy"].startswith("sandbox;")
    assert [http.get(f"/problems/drawn/pictures/{name}").status_code for name in ("my solution.svg", "%00")] == [
        404
    ] * 2
    publish(FOLDER | {"图/a b.svg": b"<svg/>"}), finish(store, PASSED)
    assert http.get(PICTURE).content == b"<svg/>"
    http.post("/api/v1/problems/drawn/versions/1/restore", headers=cup.boss)
    assert http.get(PICTURE).content == DRAWING
    cup.change(problems=["drawn"], starts=1, by_invitation=True)
    cup.enter("a", code=cup.invitation)
    assert codes() == [404, 404, 200]
    cup.change(problems=["drawn"], by_invitation=True)
    assert codes() == [404, 200, 200]


@on_sqlite
def test_a_bundled_problem_has_its_pictures_and_a_restart_adds_no_version(http, store):
    for _ in range(2):
        server._publish_bundled(store.engine)
    picture = http.get("/problems/spmv/pictures/csr.svg")
    assert (len(store.do(problems.versions, "spmv")), picture.status_code) == (1, 200)


@on_sqlite
def test_an_edit_keeps_the_board_and_replaces_nothing_unseen(http, store):
    token = store.token("boss", "organizer")
    send_form(http, "/login", name="boss", password=token)
    store.judged("a", result(time_us=40))
    path = "/organize/problems/softmax/statement"

    def save(text, latest):
        return send_form(http, path, path, statement=text, latest=latest)

    def boss(method, route, **options):
        return http.request(method, f"/api/v1/{route}", headers={"Authorization": f"Bearer {token}"}, **options)

    assert save("First\r\n$\\oops$", 1).status_code == 303
    assert (http.get("/api/v1/problems/softmax").json()["statement"], times(http)) == ("First\n$\\oops$", [("a", 40)])
    assert store.claim() is None
    stale = save("Second", 1)
    assert (stale.status_code, "Second</textarea>" in stale.text, "<p>First" in stale.text) == (409, True, True)
    push(boss, statement="Pushed")
    assert "is being checked" in save("Second", 3).text
    finish(store, PASSED)
    assert [save("Second", 3).status_code for _ in range(2)] == [303, 303]
    assert [each["number"] for each in boss("GET", "problems/softmax/versions").json()] == [4, 3, 2, 1]
    assert boss("GET", "audit").json()[0]["action"] == "edit statement"


@on_sqlite
def test_announcements_do_not_push_a_statement_out_of_its_cache(http, store, monkeypatch):
    cup = Cup(http, store)
    http.get("/problems/softmax")
    store.do(lambda db: [contests.announce(db, contests.find_contest(db, "cup"), f"No. {n}") for n in range(600)])
    http.get("/contests/cup", headers=cup.boss)
    monkeypatch.setattr(statements, "render", None)
    assert "<math" in http.get("/problems/softmax").text


def test_an_organizer_previews_publishes_and_edits_a_statement_whose_picture_runs_no_script(tmp_path):
    with hosted(tmp_path) as (url, store), chromium() as browser:
        with visitor(browser, url, extra_http_headers=store.people("boss")[0]) as page:

            def drawn(page):
                width = page.locator(".prose img").evaluate("picture => picture.naturalWidth")
                side = page.locator(".prose td").evaluate("cell => getComputedStyle(cell).textAlign")
                return page.locator(".prose msub").count(), width, side

            page.goto("/publish")
            page.get_by_label("A zip").set_input_files({"name": "drawn.zip", "mimeType": "", "buffer": pack(FOLDER)})
            with page.expect_popup() as opened:
                page.get_by_role("button", name="Preview").click()
            opened.value.wait_for_load_state()
            assert (drawn(opened.value), opened.value.locator(".warn").count()) == ((1, 40, "right"), 2)
            assert store.claim() is None
            press(page, "Check and publish")
            finish(store, PASSED)
            page.goto("/problems/drawn")
            assert drawn(page) == (1, 40, "right")
            page.get_by_role("link", name="Edit the statement").click()
            fill(page, "Preview", Statement=r"$\frac{a}{b}$ and $\frac{a$")
            assert (page.locator(".prose mfrac").count(), "cannot be shown" in page.inner_text(".warn")) == (1, True)
            assert page.request.get(PICTURE).status == 200
            press(page, "Save")
            assert (page.url.endswith("/problems/drawn"), page.locator(".prose mfrac").count()) == (True, 1)
            assert page.request.get(PICTURE).status == 404
            page.goto("/problems/drawn/versions/1")
            press(page, "Restore this version")
        page, alerts = browser.new_page(), []
        page.on("dialog", lambda dialog: alerts.append(dialog.dismiss()))
        assert (page.goto(url + PICTURE).status, alerts) == (200, [])
