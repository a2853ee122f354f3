"""What was written against a release, or stored by one, keeps working. Nothing in formats/ is ever changed."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import create_engine

from kerneljudge import Result, judge
from kerneljudge.contract import load_package
from kerneljudge_app.http.main import create_app
from kerneljudge_app.ops import backups
from kerneljudge_app.settings import Settings
from tests.release.surface import PINNED, http_facts, surface
from tests.service.store import Store

RELEASES = sorted(Path(__file__).with_name("formats").iterdir())
each_release = pytest.mark.parametrize("release", RELEASES, ids=[path.name for path in RELEASES])


def holds(new, old):
    """Whether `new` has all that `old` had. It may have more fields."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return isinstance(new, list) and len(new) == len(old) and all(map(holds, new, old))
    return new == (pytest.approx(old) if isinstance(old, float) else old)


def test_no_route_flag_or_signature_is_taken_away_and_each_new_one_is_pinned():
    pinned, present = set(PINNED.read_text().splitlines()), surface()
    assert sorted(pinned - present) == [], "This breaks programs that were written against a release."
    assert sorted(present - pinned) == [], "Pin these, with: python -m tests.release.surface"


def test_a_field_that_becomes_needed_or_goes_counts_as_a_break():
    openapi = create_app(Settings(), create_engine("sqlite://")).openapi()
    before, schemas = set(http_facts(openapi)), openapi["components"]["schemas"]
    schemas["Rules"]["required"].append("device")
    del schemas["Entry"]["properties"]["rank"]
    assert sorted(fact.split()[1] for fact in before - set(http_facts(openapi))) == ["Entry.rank", "Rules"]


@each_release
def test_a_releases_result_opens_whole(release):
    stored = (release / "result.json").read_text()
    assert holds(Result.model_validate_json(stored).model_dump(mode="json"), json.loads(stored))


@each_release
def test_a_releases_problem_keeps_its_version_and_its_solution_passes(release):
    package = load_package(release / "unit_rows")
    assert package.problem.version == json.loads((release / "result.json").read_text())["problem_version"]
    assert judge(package.problem, package.solutions[0].source, device="cpu", mode="test").verdict == "accepted"


@each_release
@pytest.mark.parametrize("is_moved", [False, True], ids=["in place", "to postgresql"])
def test_a_releases_database_gives_the_answers_that_it_gave(release, is_moved, tmp_path, request):
    with closing(sqlite3.connect(tmp_path / "kerneljudge.db")) as database:
        database.executescript((release / "database.sql").read_text())
    settings = Settings(data=tmp_path, database_url=request.getfixturevalue("postgres_url") if is_moved else None)
    if is_moved:
        backups.restore(settings, tmp_path / "kerneljudge.db")
    with Store(settings) as store, TestClient(create_app(settings, store.engine)) as http:
        answers = json.loads((release / "answers.json").read_text())
        token = http.post("/api/v1/login", json={"name": "chair", "password": "the chair's password"}).json()["token"]
        for path, answer in answers.items():
            assert holds(http.get(path, headers={"Authorization": f"Bearer {token}"}).json(), answer), path


@pytest.mark.parametrize(
    ("change", "status", "ranked"),
    [
        ("UPDATE contests SET by_invitation = 1", 200, 0),
        ("UPDATE contests SET by_invitation = 1; DELETE FROM members", 200, 1),
        ("UPDATE problems SET is_hidden = 1", 200, 1),
        (
            "UPDATE problems SET is_hidden = 1; UPDATE audit SET action = 'hide problem', subject = 'unit_rows'",
            404,
            None,
        ),
    ],
    ids=["by invitation", "an outsider's time", "hidden for its contest", "hidden after it"],
)
def test_an_upgrade_closes_what_the_first_release_left_open(change, status, ranked, tmp_path):
    with closing(sqlite3.connect(tmp_path / "kerneljudge.db")) as database:
        database.executescript((RELEASES[0] / "database.sql").read_text() + change)
    settings = Settings(data=tmp_path)
    with Store(settings) as store, TestClient(create_app(settings, store.engine)) as http:
        board = http.get("/api/v1/problems/unit_rows/leaderboard")
        assert (board.status_code, board.json().get("total")) == (status, ranked)
        assert "25ca845be9a223db" not in board.text  # The real digest would give the hidden case away.
        assert status == 404 or len(http.get("/api/v1/problems/unit_rows/records").json()) == ranked


@each_release
def test_a_releases_contest_has_the_same_times_once_it_is_reopened(release, tmp_path):
    """Final standings are stored whole. Others come from tables that a migration has to fill."""
    with closing(sqlite3.connect(tmp_path / "kerneljudge.db")) as database:
        database.executescript((release / "database.sql").read_text())
    settings = Settings(data=tmp_path)
    with Store(settings) as store, TestClient(create_app(settings, store.engine)) as http:
        final = http.get("/api/v1/contests/cup/standings").json()
        http.delete("/api/v1/contests/cup/final", headers=store.people("boss")[0]).raise_for_status()
        reopened = http.get("/api/v1/contests/cup/standings").json()
    assert (final["is_final"], reopened["is_final"], final["rows"][0]["solved"]) == (True, False, 1)
    assert [row["score"] for row in reopened["rows"]] == pytest.approx([row["score"] for row in final["rows"]])
