"""The site in a real browser, and the CLI, on a service that is full of hostile text."""

import json
import re
import time
from datetime import datetime, timedelta
from types import SimpleNamespace
from urllib.parse import quote

import httpx
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from markupsafe import Markup

from kerneljudge.cli import main
from kerneljudge.contract import CheckReport, Package, Phase, load_package
from kerneljudge.contract.archives import pack
from kerneljudge.contract.files import package_files
from kerneljudge_app.http.web.highlighting import highlighted_lines
from kerneljudge_app.services import auth
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import devices, queue
from tests.processes import serving
from tests.service.browsing import PHONE, chromium, fill, press, serious_faults, visitor
from tests.service.cup import Cup
from tests.service.hosting import hosted
from tests.service.store import CPU, Store, result
from tests.service.test_access import RULES
from tests.service.world import ESCAPES, MARKUP, populate, timed

PAGES = {
    "/": "/",
    "/problems": "/problems?search=no+such",
    "/problems/{slug}": "/problems/small /problems/lu_pivoted",
    "/problems/{slug}/pictures/{name:path}": "",  # It is no page.
    "/organize/problems/{slug}/statement": "/organize/problems/small/statement",
    "/problems/{slug}/leaderboard": "/problems/softmax/leaderboard",
    "/problems/{slug}/versions/{number}": "/problems/small/versions/2",
    "/submissions": "/submissions?everyone=true",
    "/submissions/{id}": "{best} {held} {failed} {waiting}",
    "/submissions/{id}/compare": "{comparison}",
    "/users/{name:path}": f"/users/{quote(MARKUP, safe='')}",
    "/password": "{reset}",
    # These need a provider. test_contribution_contest.py visits them.
    **dict.fromkeys(("/login/with/{name}", "/login/with/{name}/callback", "/login/finish"), ""),
    "/organize/contests/{slug}/roster": "/organize/contests/cup/roster",
    "/organize/problems/{slug}/similar": "/organize/problems/softmax/similar {side_by_side}",
    "/contests/{slug}": "/contests/cup /contests/soon",
    "/contests/{slug}/lead": "/contests/cup/lead",
    "/contests/{slug}/standings": "/contests/cup/standings",
    "/contests/{slug}/submissions": "/contests/cup/submissions",
    "/proposals/{id}": "/proposals/1",
    "/organize/user": f"/organize/user?name={quote(MARKUP)}",
    "/organize/problems/{slug}": "/organize/problems/softmax",
    "/organize/rejudges/{id}": "/organize/rejudges/1",
    "/organize/contests/{slug}": "/organize/contests/cup /organize/contests/soon /organize/contests/past",
}


def all_pages(paths):
    routes = [path for method, path in map(str.split, RULES) if method == "GET"]
    pages = [path for path in routes if not path.startswith(("/api/", "/healthz", "/metrics", "/openapi"))]
    best, held = (re.search(r"submissions/(\w+)", paths[name])[1] for name in ("best", "held"))
    comparison = f"/submissions/{best}/compare?other={held}"
    failed = re.search(r"submissions/(\w+)", paths["failed"])[1]
    more = {
        "comparison": comparison,
        "side_by_side": f"/organize/problems/softmax/similar?first={best}&second={failed}",
    }
    return [*" ".join(PAGES.get(page, page) for page in pages).format(**more, **paths).split(), "/no"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    data = tmp_path_factory.mktemp("site")
    with serving("--data", data, "--no-worker", "--signup=open") as (_, url), Store(Settings(data=data)) as store:
        tokens, paths = populate(url, store)
        yield SimpleNamespace(url=url, store=store, tokens=tokens, paths=paths)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


def log_in(page, site, name):
    page.goto("/login")
    fill(page, "Log in", Name=name, Password=site.tokens[name])


def test_a_visitor_gets_from_a_search_to_the_leaders_result_with_no_script(site, browser):
    with visitor(browser, site.url, java_script_enabled=False) as page:
        page.goto("/")
        page.get_by_role("link", name="All problems").click()
        page.get_by_role("link", name="reduction", exact=True).click()
        fill(page, "Search", **{"Search the problems": "SOFT max"})
        assert page.locator("tbody a").all_inner_texts() == ["Softmax"]
        page.get_by_role("link", name="Softmax", exact=True).click()
        assert "ROWS\xa0=\xa016384" in page.inner_text("main")
        page.get_by_role("link", name="The whole leaderboard").click()
        assert page.locator("tbody tr:not(.mark) td:nth-child(-n+2)").all_inner_texts()[:6] == [
            "=1",
            "内核",
            "=1",
            MARKUP,
            "3",
            "on-time",
        ]
        assert page.locator(".chart circle").count() == 4
        page.get_by_role("link", name="40.0").click()
        assert (page.inner_text(".verdict h2"), "2.50×" in page.inner_text(".facts")) == ("Accepted", True)
        page.get_by_role("link", name="See the leaderboard").click()
        page.get_by_role("link", name=CPU.device_name).click()
        assert page.locator("tbody tr:not(.mark) td:nth-child(2)").all_inner_texts() == ["on-a-cpu"]


def test_every_page_fits_a_phone_keeps_text_as_text_and_has_no_serious_fault_of_access(site, browser):
    with visitor(browser, site.url, viewport=PHONE) as page:
        log_in(page, site, "root")
        with_markup = 0
        for at, path in enumerate(all_pages(site.paths)):
            page.emulate_media(color_scheme="dark" if at % 2 else "light")
            assert page.goto(path).status == (404 if path == "/no" else 200), path
            assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], path
            assert page.locator("main img, a[href^=javascript]").count() == 0, path
            assert serious_faults(page) == [], path
            text = page.inner_text("main")
            assert not set(text) & set("\x1b\x9b\u202e"), path
            with_markup += MARKUP in text
        assert with_markup >= 18


def test_a_compilers_error_stands_under_its_line_with_escapes_spelled_out(site, browser):
    with visitor(browser, site.url) as page:
        log_in(page, site, MARKUP)
        page.goto(site.paths["failed"])
        spelled = MARKUP + ascii(ESCAPES)[1:-1]
        assert [page.inner_text(part).strip() for part in ("#line-2", "#line-2 + .fault")] == [spelled, spelled]
        page.get_by_role("link", name="Edit and submit again").click()
        assert page.get_by_label("paste its source").input_value().startswith(f"first\n{MARKUP}")


def test_a_submissions_page_follows_it_without_reloading_and_can_be_sent_by_keyboard(tmp_path, browser):
    with hosted(tmp_path) as (url, store), visitor(browser, url) as page:
        page.goto("/account")
        for key in ("Tab", "Enter", "Tab", *"a", "Tab", *store.token("a")):  # past the header, by its first link
            page.keyboard.press(key)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        assert page.inner_text("h1") == "Your account"
        page.goto("/problems/softmax")
        press(page, "Submit")
        assert page.get_by_role("alert").inner_text() == "Choose a file, or paste its source."
        fill(page, "Submit", **{"paste its source": "# 注释\npass"})
        page.evaluate("window.isSamePage = true")
        claim = store.claim()
        store.do(queue.renew, claim.lease, 60, Phase.BUILDING)
        page.get_by_text("Building…").wait_for()
        store.do(queue.finish, claim.lease, timed(40), 1)
        page.get_by_role("heading", name="Accepted").wait_for()
        assert (claim.code.source, page.evaluate("window.isSamePage")) == ("# 注释\npass", True)
        press(page, "List its kernels")
        assert store.claim().mode == "profile"


def test_a_new_position_and_new_standings_are_shown_without_fetching_the_page(tmp_path, browser):
    with hosted(tmp_path) as (url, store), visitor(browser, url) as page, httpx.Client(base_url=url) as http:
        cup, fetched = Cup(http, store, "a", "b").enter_all(), []
        page.on("request", lambda request: request.resource_type == "fetch" and fetched.append(request.url))
        page.goto("/login")
        fill(page, "Log in", Name="a", Password=cup.headers["a"]["Authorization"].split()[1])
        store.submit("b")
        page.goto(f"/submissions/{store.submit('a').public_id}")
        ahead = store.claim()
        page.get_by_text("Number 1 in the queue").wait_for()
        page.goto("/contests/cup/standings")
        store.do(queue.finish, ahead.lease, timed(40), 1)
        page.get_by_text("40.0").wait_for()  # The first result names the device, which stands outside the table.
        fetched.clear()
        store.do(queue.finish, store.claim().lease, timed(20), 1)
        page.locator("tbody tr:first-child.own", has_text="20.0").wait_for()
        assert (fetched, page.locator("tr.own").count()) == ([], 1)
        cup.change(ends=50)
        page.get_by_text("Ends in 2 d").wait_for()


def test_a_double_click_or_a_reload_does_nothing_twice_and_a_large_file_loses_no_text(tmp_path, browser, monkeypatch):
    stock = auth.sign_up
    monkeypatch.setattr(auth, "sign_up", lambda *given: time.sleep(0.5) or stock(*given))
    with hosted(tmp_path, signup="open") as (url, store), visitor(browser, url) as page:
        posts = []
        page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
        page.goto("/signup?next=/account")
        page.get_by_label("Name").fill("a")
        page.get_by_label("Password").fill("correct battery")
        page.evaluate(
            "button => [0, 200].map(ms => setTimeout(() => button.click(), ms))", page.query_selector("main button")
        )
        page.get_by_role("heading", name="Your account").wait_for()
        assert len(posts) == 2
        fill(page, "Make a token", Label="The lab")
        assert page.inner_text(".secret").startswith("kj_")
        page.reload()
        assert (page.locator(".secret").count(), page.get_by_text("The lab").count()) == (0, 1)
        page.goto("/problems/softmax")
        page.get_by_label("paste its source").fill("my work")
        chooser = page.get_by_label("A file")
        chooser.set_input_files({"name": "k.py", "mimeType": "text/plain", "buffer": b"#" * (2 << 20)})
        page.get_by_role("button", name="Submit").click()
        assert "limit of 1 MiB" in chooser.evaluate("input => input.validationMessage")
        chooser.set_input_files([])
        press(page, "Submit")
        page.reload()
        assert [claim.code.source for claim in iter(store.claim, None)] == ["my work"]


def test_times_show_their_zone_and_the_chart_is_in_that_of_its_table(site, browser):
    with visitor(browser, site.url, timezone_id="Asia/Kathmandu", locale="en-US") as page:
        page.goto("/problems/softmax/leaderboard")
        assert all(text.endswith("GMT+5:45") for text in page.locator("td time").all_inner_texts() or [""])
        tick = page.locator("[data-at]").first
        local = datetime.fromisoformat(tick.get_attribute("data-at")) + timedelta(hours=5, minutes=45)
        assert tick.text_content() == f"{local:%b} {local.day}"
        assert "Times are in Asia/Kat" in page.inner_text("figcaption")


def test_an_organizer_manages_users_proposals_held_times_and_rejudges_from_pages(tmp_path, browser):
    with hosted(tmp_path) as (url, store), visitor(browser, url) as page, visitor(browser, url) as guest:
        log_in(page, SimpleNamespace(tokens={"root": store.token("root", "admin")}), "root")
        page.goto("/organize/users")
        press(page, "Make a link")
        guest.goto(page.inner_text(".secret"))
        fill(guest, "Sign up", Name="内核", Password="a long enough one")
        guest.goto("/proposals/new")
        guest.get_by_label("A file with the reference").set_input_files(
            {"name": "my_torch.py", "mimeType": "text/plain", "buffer": "# 参考".encode("utf-16")}
        )
        fill(guest, "Check and propose", Title="Mine", **{"paste the solution": "pass"})
        claim = store.claim()
        assert (claim.package.problem.reference, claim.package.problem.manifest.reference_modules) == (
            "# 参考",
            ("my_torch",),
        )
        store.do(queue.finish, claim.lease, CheckReport(problem="mine", problem_version="v"), 1)
        guest.get_by_role("heading", name="Waiting").wait_for()
        page.goto(guest.url)
        fill(page, "Accept", Comment="Thanks.", slug="softmax")
        assert ("already a problem" in page.inner_text("[role=alert]"), page.get_by_label("Comment").input_value()) == (
            True,
            "Thanks.",
        )
        fill(page, "Accept", slug="mine")
        store.do(queue.finish, store.claim().lease, timed(2, held="Too fast."), 1)
        page.goto("/organize/held")
        press(page, "Rank it")
        page.goto("/organize/problems/mine")
        press(page, "Rejudge")
        store.do(queue.finish, store.claim().lease, timed(20), 1)
        press(page, "Apply")
        guest.goto("/users/内核")
        assert "20.0" in guest.inner_text("table")
        page.goto("/organize/user?name=内核")
        press(page, "Suspend")
        assert guest.goto("/account").url.endswith("/login?next=%2Faccount")


def test_the_cli_prints_no_escape_from_any_text_and_writes_nothing_outside_a_fetched_folder(site, tmp_path):
    failed, best = (site.paths[name].rpartition("/")[2] for name in ("failed", "best"))
    commands = ["problem list", "leaderboard softmax", "submissions", f"show {failed}", f"show {best}", "proposal list"]
    commands += ["contest list", "contest show cup", "contest standings cup"]
    for command in commands:
        token = site.tokens["内核" if best in command else MARKUP]
        environment = {"KERNELJUDGE_URL": site.url, "KERNELJUDGE_TOKEN": token, "COLUMNS": "200"}
        words, data = (
            CliRunner().invoke(main, [*command.split(), *flag], env=environment, color=True)
            for flag in ([], ["--json"])
        )
        assert (MARKUP in words.output, MARKUP in str(json.loads(data.stdout))) == (True, True), command
        assert not re.search("[\x1b\x07\x9b\u202e]", words.output + data.output), command
    CliRunner().invoke(main, ["problem", "get", "small", "--out", str(tmp_path / "small")], env=environment)
    written = sorted(str(path.relative_to(tmp_path / "small")) for path in tmp_path.rglob("*.py"))
    assert written == ["reference.py", "solution.py", "starters/img_src_x_onerror_alert_1.py"]


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.sampled_from(['"""', "'", "f", "{", "}", "\n", "<b>", "&", "#include ", "/*", "\\", " ", "内", "x="]))
)
def test_highlighting_changes_no_character(parts):
    source = "".join(parts).rstrip("\n")
    shown = "\n".join(highlighted_lines(source))
    bare = re.sub(r'<span class="\w">|</span>', "", shown)
    assert ("<" in bare, Markup(bare).unescape()) == (False, source)


def test_highlighting_stops_at_a_line_that_would_stall_the_lexer_and_lists_only_so_many():
    stalling = "case" + " " * 60_000
    assert highlighted_lines(f"pass\n{stalling}\npass") == ['<span class="k">pass</span>', stalling, "pass"]
    assert len(highlighted_lines("\n" * 1_000_000 + "pass")) == 5000


def test_cuda_inside_a_string_is_highlighted_as_cuda():
    lines = highlighted_lines('CODE = """\n__global__ void f() { return; } // done\n"""')
    assert '<span class="k">return</span>' in lines[1] and '<span class="c">// done</span>' in lines[1]


def test_a_contestant_edits_a_submission_and_revokes_its_link_and_an_organizer_unranks_it(browser, tmp_path):
    with hosted(tmp_path) as (url, store), visitor(browser, url) as page:
        own = SimpleNamespace(tokens={"a": store.token("a"), "boss": store.token("boss", "organizer")})
        store.do(devices.announce, "worker", [CPU])
        ranked = store.judged("a", timed(40))
        checked = store.judged("a", result(), source="def f(x): ...", filename="mine.py", mode="test", entry="f")
        log_in(page, own, "a")
        page.goto(f"/submissions/{checked.public_id}")
        press(page, "Revoke that link")
        assert checked.view_key not in page.content()
        page.get_by_role("link", name="Edit and submit again").click()
        starters = [" ".join(text.split()) for text in page.locator("summary").all_inner_texts()]
        assert {"cuda_plain.py needs a GPU", "pytorch.py can be ranked here"} <= set(starters)
        press(page, "Submit")
        again = store.claim(CPU)
        assert (again.code.source, again.mode, again.code.entry) == ("def f(x): ...", "test", "f")
        assert page.get_by_role("heading", name="Source: mine.py").count() == 1

        folder = store.submit("a", "old", filename="k.zip", format="cuda", other_files={"a.h": "kept"}, device="cpu")
        store.claim(CPU)
        page.goto(f"/problems/softmax?again={folder.public_id}")
        fill(page, "Submit", **{"Or paste its source": "new"})
        assert store.claim(CPU).code.files == {"submission.cu": "new", "a.h": "kept"}

        page.context.clear_cookies()
        log_in(page, own, "boss")
        page.goto(f"/submissions/{ranked.public_id}")
        page.get_by_text("Take it off the leaderboard").click()
        fill(page, "Unrank it", Reason="It replays its first answer.")
        assert "It replays its first answer." in page.get_by_role("main").inner_text()
        assert page.request.get("/api/v1/problems/softmax/leaderboard").json()["total"] == 0
        press(page, "Restore it")
        assert page.request.get("/api/v1/problems/softmax/leaderboard").json()["total"] == 1


def test_an_organizer_sees_a_new_size_empty_the_board_reads_the_rejudge_and_restores_the_old_one(browser, tmp_path):
    package = load_package("softmax")
    resized = package.problem.model_copy(update={"reference": f"{package.problem.reference}ROWS = 1\n"})
    archive = {"name": "softmax.zip", "mimeType": "application/zip"}
    archive["buffer"] = pack(package_files(Package(problem=resized)))
    with hosted(tmp_path) as (url, store), visitor(browser, url) as page:
        log_in(page, SimpleNamespace(tokens={"boss": store.token("boss", "organizer")}), "boss")
        store.judged("a", timed(40))

        def publish():
            page.goto("/publish")
            page.get_by_label("A zip archive").set_input_files(archive)
            press(page, "Check and publish")

        publish()
        assert "its boards start empty. Entries on the old boards: 1." in page.get_by_role("main").inner_text()
        press(page, "Cancel the check")
        assert (store.claim(), "An organizer cancelled it." in page.content()) == (None, True)
        publish()
        store.do(queue.finish, store.claim().lease, CheckReport(problem="softmax", problem_version="v"), 1)
        page.goto("/organize/problems/softmax")
        page.get_by_role("link", name="the old boards").click()
        assert page.get_by_role("link", name="40.0").count() == 1
        page.go_back()
        press(page, "Rejudge")
        store.do(queue.finish, store.claim().lease, result("wrong_answer", message="Row 0 is off.", log="Its log."), 1)
        page.reload()
        page.get_by_role("link", name="wrong answer").click()
        assert all(text in page.content() for text in ("Row 0 is off.", "Its log.", "the one that counts"))
        page.goto("/problems/softmax/versions/1")
        press(page, "Restore this version")
        assert "Version 1 is open again, as version 4." in page.content()
        assert page.request.get("/api/v1/problems/softmax/leaderboard").json()["total"] == 1


def test_the_editor_colours_numbers_and_indents_moves_an_error_with_its_line_and_keeps_a_draft(tmp_path, browser):
    with hosted(tmp_path) as (url, store), visitor(browser, url) as page:
        log_in(page, SimpleNamespace(tokens={"a": store.token("a")}), "a")
        failed = result("runtime_error", line=2, message=f"Line 2: {MARKUP}")
        again = (
            f"/problems/softmax?again={store.judged('a', failed, source='import torch' + chr(10) + 'oops').public_id}"
        )
        page.goto(again)
        area = page.get_by_role("textbox", name="paste its source")
        assert page.inner_text(".editor .marked") == f"oops{MARKUP}"
        area.press("Control+Home")
        for key in (*"if 1:", "Enter", "Tab", "Shift+Tab"):
            area.press(key)
        typed = "if 1:\n    import torch\noops"
        assert (area.input_value(), page.inner_text(".editor .numbers")) == (typed, "1\n2\n3")
        assert page.locator(".editor .k").all_inner_texts() == ["if", "import"]
        assert page.inner_text(".faults") == f"Line 3: {MARKUP}"
        page.get_by_label("Language of the pasted text").select_option("cuda")
        for address in (again, "/problems/softmax"):
            page.goto(address)
            assert (area.input_value(), page.get_by_label("Language of the pasted text").input_value()) == (
                typed,
                "cuda",
            )
        page.goto("/problems/softmax?starter=pytorch.py")
        assert "ModelNew" in area.input_value()
        page.get_by_role("button", name="Restore your draft").click()
        with page.expect_navigation():
            area.press("Control+Enter")
        assert store.claim().code.source == typed
        with page.expect_navigation():
            page.get_by_role("button", name="Log out").click()
        assert page.evaluate("localStorage.length") == 0
