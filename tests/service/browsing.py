"""Chromium, and what is asked of every page in it."""

import shutil
from contextlib import contextmanager

import pytest

from tests.processes import program

PHONE = {"width": 320, "height": 740}
_QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def chromium():
    """The headless shell is preferred, as the whole browser spends as long again on windows that nobody sees."""
    executable = program("chromium-headless-shell" if shutil.which("chromium-headless-shell") else "chromium")
    sync_playwright = pytest.importorskip("playwright.sync_api").sync_playwright  # a GPU host may lack it
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=executable, args=_QUIET) as browser,
    ):
        yield browser


@contextmanager
def visitor(browser, url, provider_url=None, **options):
    """A page that says yes when asked, and fails if a script breaks, the policy is breached, or it leaves the site."""
    faults = []
    with browser.new_context(base_url=url, **options) as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog.message))
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        page.on(
            "request", lambda request: request.url.startswith((url, provider_url or url)) or faults.append(request.url)
        )
        yield page
    assert faults == []


def fill(page, button, **fields):
    """By label. Returns once the next page is there."""
    for label, value in fields.items():
        page.get_by_label(label).last.fill(value)
    press(page, button)


def press(page, button):
    with page.expect_navigation():
        page.get_by_role("main").get_by_role("button", name=button, exact=True).click()


def table_rows(page):
    """The text of each cell, read in one step, because a live page may replace its table between two."""
    return page.evaluate("[...document.querySelectorAll('tbody tr')].map(r => [...r.cells].map(c => c.innerText))")


def serious_faults(page):
    """By axe-core."""
    from axe_playwright_python.sync_playwright import Axe

    found = Axe().run(page).response["violations"]
    return [
        (each["id"], each["nodes"][0]["html"], each["nodes"][0]["failureSummary"])
        for each in found
        if each["impact"] in ("serious", "critical")
    ]
