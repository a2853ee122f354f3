"""A contest from an empty service to its final results, in a browser and a terminal, with a real worker."""

import csv
import io
import json
import re
import subprocess

from click.testing import CliRunner

from kerneljudge.cli import main
from kerneljudge.contract import Package, save_package
from tests.processes import serving
from tests.samples import problem, submission
from tests.service.browsing import chromium, fill, press, table_rows, visitor
from tests.service.store import hours

PASSWORD = "a long enough one"


def taking(seconds):
    """The times are far enough apart that no busy host changes their order."""
    return {"forward": f"time.sleep({seconds})\nreturn x.tanh()", "header": "import time"}


def table(page):
    """Each row's rank, team and score."""
    page.goto("/contests/cup/standings")
    return [[cell.partition("\n")[0] for cell in row[:3]] for row in table_rows(page)]


def verdict_by_page(page, source):
    page.goto("/contests/cup")
    page.get_by_role("link", name="Small").click()
    page.get_by_label("A file").set_input_files(
        {"name": "核.py", "mimeType": "text/x-python", "buffer": source.encode()}
    )
    press(page, "Submit")
    page.locator(".verdict.good, .verdict.bad").wait_for()
    return page.inner_text(".verdict h2")


def test_two_teams_compete_through_a_freeze_and_the_export_matches_the_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small = problem(**taking(0.05)).model_copy(update={"starters": {"slow.py": submission(**taking(0.05))}})
    save_package(Package(problem=small), tmp_path / "small")

    def terminal(*arguments, typed=None, status=0):
        run = CliRunner().invoke(main, arguments, typed, env={"XDG_CONFIG_HOME": str(tmp_path / "config")})
        assert run.exit_code == status, run.output
        return run.output

    options = ["--data", tmp_path / "data", "--device", "cpu", "--signup", "open"]
    with (
        serving(*options, stderr=subprocess.PIPE, KERNELJUDGE_CONFIRMATIONS="0") as (server, url),
        chromium() as browser,
        visitor(browser, url, timezone_id="Asia/Shanghai") as organizer,
        visitor(browser, url) as team,
        visitor(browser, url) as public,
    ):
        organizer.goto(next(line for line in server.stderr if "no admin" in line).split()[-1])
        fill(organizer, "Sign up", Name="chair", Password=PASSWORD)
        organizer.goto("/publish")
        organizer.get_by_label("Or the folder itself").set_input_files(tmp_path / "small")
        organizer.get_by_label("Keep it hidden").check()
        press(organizer, "Check and publish")
        organizer.get_by_role("heading", name="Published").wait_for()
        organizer.goto("/organize/new-contest")
        organizer.get_by_label("Small small", exact=True).check()
        deadline = {"Deadline": f"{hours(8 + 30):%Y-%m-%dT%H:%M}", "Largest team": "2"}  # Shanghai is 8 hours ahead
        fill(organizer, "Make the contest", Slug="cup", Title="The Cup", **deadline)
        ends_at = organizer.request.get("/api/v1/contests/cup").json()["rules"]["ends_at"]
        assert ends_at[:16] in {f"{hours(30 - minutes / 60):%Y-%m-%dT%H:%M}" for minutes in range(3)}

        team.goto("/contests/cup")
        team.get_by_role("link", name="Sign up").click()
        fill(team, "Sign up", Name="by-page", Password=PASSWORD)
        fill(team, "Enter", **{"Team name": "内核小队"})
        terminal("signup", url, "--name", "by-cli", typed=f"{PASSWORD}\n{PASSWORD}\n")
        terminal("contest", "enter", "cup", "--team", "=1+1")
        assert "no problem 'small'" in terminal("problem", "get", "small", "--out", "work", status=2)
        assert "appear at the start" in team.inner_text("main")
        press(organizer, "Start now")
        team.get_by_role("link", name="Small").wait_for()  # by itself

        terminal("problem", "get", "small", "--out", "work")
        assert "accepted" in terminal("submit", "small", "work/solution.py")
        assert verdict_by_page(team, submission(**taking(0.15))) == "Accepted"
        assert [row[:2] for row in table(public)] == [["1", "=1+1"], ["2", "内核小队"]]

        press(organizer, "Freeze now")
        frozen = table(public)
        assert verdict_by_page(team, submission(**taking(0.005))) == "Accepted"
        assert public.goto(hidden := team.url).status == 404
        assert "no submission" in terminal("show", hidden.rpartition("/")[2], status=2)
        press(organizer, "End now")
        press(organizer, "Measure the leaders again")
        press(organizer, "Make the results final")
        assert (table(public), "1 pending" in public.inner_text("table")) == (frozen, True)
        assert re.search(r"1 +=1\+1(.|\n)*Frozen", terminal("contest", "standings", "cup"))

        press(organizer, "Reveal")
        assert public.goto(hidden).status == 200
        final = table(public)
        assert ([row[:2] for row in final], public.inner_text("h1")) == (
            [["1", "内核小队"], ["2", "=1+1"]],
            "The Cup final",
        )
        saved = {}
        for form in ("CSV", "JSON"):
            with public.expect_download() as download:
                public.get_by_role("link", name=f"Export {form}").click()
            saved[form] = download.value.path().read_text("utf-8-sig")
    rows = json.loads(saved["JSON"])["rows"]
    assert [[str(row["rank"]), row["team"], f"{row['score']:.2f}×"] for row in rows] == final
    assert all(row["cells"][0]["was_measured_again"] for row in rows)
    final[1][1] = "'=1+1"
    assert [
        [row["rank"], row["team"], f"{float(row['score']):.2f}×"] for row in csv.DictReader(io.StringIO(saved["CSV"]))
    ] == final
