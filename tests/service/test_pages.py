"""The site, in a real browser."""

import pytest

from app.settings import Settings
from app.store import problems, queue
from kerneljudge.authoring.scaffold import new_problem
from kerneljudge.contract import CaseResult, Check, CheckReport, Remark, Timing, load_problem
from tests.processes import program, serving
from tests.service.store import CPU, Store, result

MARKUP = "<img src=x onerror=alert(1)>"
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    data = tmp_path_factory.mktemp("site")
    with serving("--data", data, "--no-worker") as (_, url), Store(Settings(data=data)) as store:
        timing = Timing(burst_us=40, single_us=39, calls_per_burst=128, bursts=9, singles=41, blocking=False)
        checks = [Check(output="output", measure="diff2", value=1e-7, limit=3e-5)]
        times = {"time_us": 40, "baseline_us": 100, "speedup": 2.5}
        case = CaseResult(name="rows", passed=True, calls_checked=9, checks=checks, timing=timing, **times)
        store.judged("内核小队", result(time_us=40, cases=[case]))
        store.judged("w" * 64, result(time_us=12345.6))
        store.judged("on-a-cpu", result(time_us=900, environment=CPU))
        store.judged(MARKUP, result(time_us=50))
        failure = result("compile_error", message=MARKUP, log=MARKUP, warnings=[MARKUP], line=2)
        failed = store.judged(MARKUP, failure, source=f"first\n{MARKUP}\n", filename=MARKUP)
        store.do(problems.publish, load_problem("evonorm").model_copy(update={"statement": MARKUP}))
        waiting = store.submit()
        yield url, f"/submissions/{failed.public_id}?key={failed.view_key}", f"/submissions/{waiting.public_id}"


@pytest.fixture(scope="module")
def browser():
    sync_playwright = pytest.importorskip("playwright.sync_api").sync_playwright  # a GPU host may lack it
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program("chromium"), args=QUIET) as browser,
    ):
        yield browser


@pytest.fixture
def page(browser):
    """A new one each time: a page that reloads by itself would cut off the next test's first visit."""
    with browser.new_page(viewport={"width": 360, "height": 700}) as opened:
        yield opened


def test_a_visitor_gets_from_the_front_page_to_the_leaders_result(site, page):
    page.goto(site[0])
    page.get_by_role("link", name="Softmax", exact=True).click()
    assert "ROWS\xa0=\xa016384" in page.inner_text("main")
    page.get_by_role("link", name="The whole leaderboard").click()
    assert page.locator("tbody td:nth-child(2)").all_inner_texts() == ["内核小队", MARKUP, "w" * 64]
    page.get_by_role("link", name="40.0").click()
    assert page.inner_text(".verdict h2") == "Accepted"
    assert "2.50×" in page.inner_text(".facts")
    page.get_by_role("link", name="See the leaderboard").click()
    page.get_by_role("link", name=CPU.device_name).click()
    assert page.locator("tbody td:nth-child(2)").all_inner_texts() == ["on-a-cpu"]


def test_users_text_stays_text_and_the_faulty_line_is_marked(site, page):
    url, failed, _ = site
    for path, times in [(failed, 6), ("/problems/evonorm", 1), ("/problems/softmax/leaderboard", 1)]:
        page.goto(url + path)
        assert (page.inner_text("main").count(MARKUP), page.locator("main img").count()) == (times, 0)
    page.goto(url + failed)
    assert page.inner_text("#fault").strip() == MARKUP


def test_every_page_fits_a_phone(site, page):
    url, *submissions = site
    for path in [
        "/",
        "/problems/softmax",
        "/problems/softmax/leaderboard",
        "/problems/evonorm/leaderboard",
        "/problems/lu_pivoted",
        "/publish",
        "/workers",
        "/no",
        *submissions,
    ]:
        assert page.goto(url + path).status == (404 if path == "/no" else 200)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path


def test_an_organizer_publishes_a_folder_by_the_form_and_sees_its_check(page, tmp_path):
    folder = new_problem("unit_rows", tmp_path)
    with serving("--data", tmp_path, "--no-worker") as (_, url), Store(Settings(data=tmp_path)) as store:
        for token in (store.token("alpha"), store.token("boss", "organizer")):
            page.goto(url + "/publish")
            page.get_by_label("Or the folder itself").set_input_files(folder)
            page.get_by_label("token").fill(token)
            page.get_by_role("button", name="Check and publish").click()
            if page.url.endswith("/publish"):
                assert page.get_by_role("alert").inner_text() == "This is for organizers."
        assert page.inner_text(".verdict h2") == "Checking"
        report = CheckReport(problem="unit_rows", problem_version="v", flaws=[Remark(kind="crashes", message=MARKUP)])
        store.do(queue.finish, store.claim().lease, report, 1)
        page.get_by_role("heading", name="Refused").wait_for()
        assert (MARKUP in page.inner_text(".verdict"), page.locator("main img").count()) == (True, 0)
        assert page.goto(page.url.partition("?")[0]).status == 404
