"""What the pages tell organizers and contestants when something is refused, repeated or taken back, in a browser."""

import asyncio
from types import SimpleNamespace

import httpx
import pytest

from kerneljudge.contract.archives import pack
from kerneljudge_app.http.web.repeats import Sending
from kerneljudge_app.store.models import Proposal, Submission, Token
from tests.service.browsing import chromium, fill, press, visitor
from tests.service.cup import Cup
from tests.service.hosting import hosted
from tests.service.store import result
from tests.service.test_forms import count
from tests.service.test_proposals import checked
from tests.service.test_publishing import FLAWED, PASSED, finish
from tests.service.test_running_contests import push_refused


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def site(tmp_path, browser):
    """`see` opens a page as someone, and returns its text."""
    with (
        hosted(tmp_path, signup="open") as (url, store),
        visitor(browser, url) as page,
        httpx.Client(base_url=url) as http,
    ):

        def see(path, headers):
            page.set_extra_http_headers(headers)
            page.goto(path)
            return page.inner_text("main")

        yield SimpleNamespace(store=store, page=page, http=http, see=see)


def alert(page):
    return page.get_by_role("alert").inner_text()


def test_a_contests_pages_tell_teams_and_organizers_what_counts(site):
    page, store, see = site.page, site.store, site.see
    store.publish("evonorm")
    rules = {"problems": ["softmax", "evonorm"], "team_size": 2, "takes_proposals": True, "freezes": -4}
    cup = Cup(site.http, store, "a", "mate", "cheat", **rules)
    cup.enter("mate", code=cup.enter("a").json()["code"]), cup.enter("cheat")
    own, cheat, manage = cup.headers["a"], cup.headers["cheat"], "/organize/contests/cup"
    racy = cup.send("mate", 5, at=-5)
    cup.send("cheat", 240_000, at=-5)
    checked(site.http, store, own, contest="cup")
    push_refused(store, "flawed")()
    waiting = store.submit("a")
    assert ("1 pending" in (text := see("/contests/cup/standings", own)), "0.00042×" in text) == (True, True)
    see(f"/submissions/{waiting.public_id}", cup.boss)
    press(page, "Cancel")
    assert "pending" not in see("/contests/cup/standings", own)
    assert f"Cancel: {waiting.public_id}, by a, to softmax" in see("/organize/audit", cup.boss)

    assert ("flawed" in (text := see(manage, cup.boss)), "Softmax softmax" in text) == (False, True)
    page.locator("summary", has_text="cheat").click()
    page.get_by_label("Reason").last.fill("Copied.")
    press(page, "Disqualify")
    for path in ("/problems/softmax", "/contests/cup"):
        assert ("uploads do not count" in (text := see(path, cheat)), "Propose a problem" in text) == (True, False)

    cup.change(ends=-2, **rules | {"freezes": None})
    cup.send("a", 50, slug="evonorm")  # This is practice.
    see("/contests/cup", own)
    assert [" ".join(each.split()[-1:]) == "solved" for each in page.locator("ol li").all_inner_texts()] == [1, 0]
    page.get_by_role("link", name="Your team's uploads").click()
    assert page.locator("tbody tr", has_text="mate").get_by_text("5.0").count() == 1

    assert "are still undecided: 1" in see(manage, cup.boss)
    press(page, "Measure the leaders again")
    finish(store, result(time_us=8)), finish(store, result("wrong_answer", message="Row 3 is off."))
    text = see(f"/submissions/{racy.public_id}", own)
    assert all(each in text for each in ("Accepted, but not ranked", "8.0", "Row 3 is off."))
    assert "mate" not in see("/problems/softmax/leaderboard", {})


def test_an_organizer_withdraws_an_invitation_reloads_a_password_link_and_clears_a_queue(site):
    page, store = site.page, site.store
    root, boss = store.people("root", "boss")
    site.see("/organize/users", boss)
    press(page, "Make a link")
    site.see("/organize/user?name=boss", root)
    press(page, "Change the role")
    assert "As contestant, by boss" in site.see("/organize/users", root)
    press(page, "Withdraw")
    assert "Open invitations" not in page.inner_text("main")

    store.submit("a")
    site.see("/organize/user?name=a", boss)
    press(page, "Make a password link")
    link = page.inner_text(".secret")
    page.reload()
    press(page, "Clear their queue")
    assert (store.claim(), "waiting or running: 0" in page.inner_text("main")) == (None, True)
    assert page.goto(link).status == 200


def test_publishing_asks_before_it_replaces_and_says_in_words_what_is_wrong(site):
    page, store = site.page, site.store
    (boss,) = store.people("boss")

    def publish(name, manifest='title = "Mine"', slug="", is_hidden=False):
        site.see("/publish", boss)
        files = {"problem.toml": manifest.encode(), "reference.py": b"N = 1", "Statement.md": b"Read.", "Icon\r": b""}
        page.get_by_label("A zip archive").set_input_files({"name": name, "mimeType": "", "buffer": pack(files)})
        page.get_by_label("Keep it hidden").set_checked(is_hidden)
        fill(page, "Check and publish", Slug=slug)

    publish("softmax.zip")
    assert "To keep both, give another slug." in alert(page)
    for changes in ({"slug": "my problem"}, {"manifest": 'title = "T"\n[[cases]]\nname = "large size"'}):
        publish("p.zip", **changes)
        assert ("letters, digits" in alert(page), "[A-Z" in alert(page)) == (True, False)
    publish("p.zip", slug="softmax", is_hidden=True)
    finish(store, FLAWED)
    assert "Softmax" in site.see("/problems/softmax", {})
    publish("卷积.zip")
    finish(store, PASSED)
    site.see("/problems?search=mine", {})
    page.get_by_role("link", name="Mine").click()
    assert page.inner_text(".prose") == "Read."


def test_a_double_click_on_any_form_acts_once_and_an_outdated_form_keeps_its_code(site, monkeypatch):
    page, store, stock = site.page, site.store, Sending.settle
    page.goto("/signup")
    fill(page, "Sign up", Name="b\u200bob", Password="a long enough one")
    assert "cannot be seen (U+200B" in alert(page)
    fill(page, "Sign up", Name="山田\u3000太郎", Password="a long enough one")

    async def settle_late(*given):
        await asyncio.sleep(0.3)
        await stock(*given)

    monkeypatch.setattr(Sending, "settle", settle_late)
    draft = dict.fromkeys(("Title", "paste the reference", "paste the solution"), "x")
    for table, path, button, typed, answer in [
        (Submission, "/problems/softmax", "Submit", {"paste its source": "pass"}, ".verdict"),
        (Proposal, "/proposals/new", "Check and propose", draft, ".verdict"),
        (Token, "/account", "Make a token", {}, ".secret"),
    ]:
        page.goto(path)
        for label, text in typed.items():
            page.get_by_label(label).fill(text)
        page.get_by_role("button", name=button).evaluate("it => [0, 100].map(ms => setTimeout(() => it.click(), ms))")
        page.locator(answer).wait_for()
        assert (page.reload().status, count(store, table)) == (200, 1), path

    page.goto("/problems/softmax")
    page.locator("main [name=csrf]").evaluate("input => input.value = 'old'")
    fill(page, "Submit", **{"paste its source": "my work"})
    assert ("out of date" in alert(page), page.get_by_label("paste its source").input_value()) == (True, "my work")
    assert "山田 太郎" in page.inner_text("header")
    assert page.goto(page.url).url.endswith("/problems/softmax")
