"""A contest's pages in a real browser, left open while the contest changes."""

from types import SimpleNamespace

import httpx
import pytest

from tests.service.browsing import chromium, fill, press, visitor
from tests.service.hosting import hosted
from tests.service.store import hours, rules


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with hosted(tmp_path_factory.mktemp("contests")) as (url, store), chromium() as browser:
        store.publish("evonorm", "matmul")
        (boss,) = store.people("boss")
        with httpx.Client(base_url=f"{url}/api/v1", headers=boss) as api:
            yield SimpleNamespace(url=url, browser=browser, api=api, boss=boss)


@pytest.fixture
def contest(site, request):
    """A contest of the test's own, and a way to change it from elsewhere."""
    slug = request.node.name[5:45]
    site.api.post("contests", json={"slug": slug, "rules": rules(hides_problems=False)}).raise_for_status()

    def read():
        return site.api.get(f"contests/{slug}").json()["rules"]

    def change(**changes):
        site.api.put(f"contests/{slug}", json=read() | changes).raise_for_status()

    return SimpleNamespace(path=f"/contests/{slug}", read=read, change=change)


@pytest.fixture
def page(site):
    """It is an organizer's."""
    with visitor(site.browser, site.url, extra_http_headers=site.boss) as opened:
        yield opened


def test_no_button_moves_a_moment_that_passed_while_the_page_was_open(contest, page, caplog):
    contest.change(starts_at=hours(1).isoformat())
    for button, moment, passed, said in [
        ("Start now", "starts_at", -3, "It has already started"),
        ("Freeze now", "freezes_at", -2, "It has already frozen"),
        ("End now", "ends_at", -1, "It has already ended"),
    ]:
        page.goto(f"/organize{contest.path}")
        page.locator("[name=text]").fill("Soon.")  # A page that is being typed in does not replace itself.
        contest.change(**{moment: hours(passed).isoformat()})
        before = contest.read()
        press(page, button)
        assert (said in page.get_by_role("alert").inner_text(), contest.read()) == (True, before)
    assert "database is locked" not in caplog.text  # A refused form has let go of its locks before it is settled.


def test_a_stale_save_is_a_conflict_and_saving_again_keeps_both_changes(contest, page):
    contest.change(description="Two\nlines", problems=["softmax", "matmul"])
    page.goto(f"/organize{contest.path}")
    contest.change(freezes_at=hours(-1).isoformat(), problems=["softmax", "matmul", "evonorm"], description="New\n.")
    since = contest.read()
    fill(page, "Save", **{"Title": "Renamed", "The place of matmul": "0"})
    assert ("boss changed description" in page.get_by_role("alert").inner_text(), contest.read()) == (True, since)
    press(page, "Save")
    assert contest.read() == since | {"title": "Renamed", "problems": ["matmul", "softmax", "evonorm"]}


def test_an_open_page_counts_down_to_the_new_deadline(contest, page):
    page.clock.install()
    for days, path in enumerate((contest.path, f"{contest.path}/standings"), 2):
        page.goto(path)
        contest.change(ends_at=hours(24 * days + 1).isoformat())
        page.clock.fast_forward(20_000)
        page.get_by_text(f"Ends in {days} d").wait_for(timeout=20_000)


def test_entering_a_team_contest_with_blank_fields_founds_no_team(site, contest, page):
    contest.change(team_size=2)
    page.goto(contest.path)
    press(page, "Enter")
    assert "Give a name to found a team" in page.get_by_role("alert").inner_text()
    assert site.api.get(f"{contest.path}/teams").json() == []
    fill(page, "Enter", **{"Team name": "Ours"})
    page.goto(f"/organize{contest.path}")
    page.get_by_text("Ours").click()
    press(page, "Remove and keep out")
    assert site.api.post(f"{contest.path}/entry", json={}).status_code == 403
    press(page, "Let back in")
    assert site.api.post(f"{contest.path}/entry", json={}).status_code == 201
