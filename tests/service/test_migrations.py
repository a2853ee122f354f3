"""What the migrations work out from a first release's history. The expected figures are those that it showed."""

from fastapi.testclient import TestClient
from sqlalchemy import select

from kerneljudge_app.http.main import create_app
from kerneljudge_app.store import ranking
from kerneljudge_app.store.models import Best, ProblemVersion, SealedCount, StoredRecord, TeamBest
from tests.service import first_release
from tests.service.store import Store


def derived(db):
    """Returns the rows of the tables that are worked out from the results."""
    columns = (
        [each for each in table.__table__.c if each.name not in ("id", "created_at")]
        for table in (Best, StoredRecord, TeamBest, SealedCount)
    )
    rounded = lambda row: tuple(round(each, 6) if isinstance(each, float) else each for each in row)  # noqa: E731
    return [sorted(map(rounded, db.execute(select(*each)))) for each in columns]


def test_a_first_releases_history_opens_whole_and_ranks_as_it_did(settings):
    first_release.write(settings)
    with Store(settings) as store, TestClient(create_app(settings, store.engine)) as http:
        (boss,) = store.people("boss")

        def get(path):
            return http.get(f"/api/v1/{path}", headers=boss).raise_for_status().json()

        def standings(path):
            cells = ((row["team"], row["cells"][0]) for row in get(f"contests/{path}")["rows"])
            return [(team, cell["time_us"], cell["pending"]) for team, cell in cells]

        def board(slug):
            return [(each["submission_id"], each["time_us"]) for each in get(f"problems/{slug}/leaderboard")["entries"]]

        assert standings("cup/standings") == [("mended", 20, 0), ("unlucky", 32, 0), ("held", 40, 1), ("flaky", 50, 0)]
        assert standings("class/standings") == [("pupil", 3, 0)]
        assert board("matmul") == [("early1", 60), ("late1", 70)]
        # The first release had a private time and a failed file on this board too.
        public = [("held4", 10), ("mended1", 20), ("unlucky1", 30), ("flaky1", 50)]
        assert board("softmax") == public
        assert get("problems/softmax/leaderboard?language=pytorch")["total"] == len(public)
        assert [get(f"submissions/{id}")["unranked"] is None for id in ("mended1", "flaky2")] == [True, False]
        # It also showed `early1` by its result under the rules that had gone, and left it out of its contest.
        assert get("submissions/early1")["result"]["time_us"] == 60
        assert standings("frozen/standings") == [("early", 60, 1), ("late", 70, 2)]
        assert standings("frozen/standings?live=true") == [("late", 7, 0), ("early", 60, 1)]

        applied, opened = get("rejudges/2"), get("rejudges/3")
        assert [(each["old_time_us"], each["new_verdict"]) for each in applied["changes"]] == [(60, "wrong_answer")]
        assert [opened[name] for name in ("state", "total", "done", "changed", "faults")] == ["ready", 4, 4, 2, 1]
        assert [each["submission_id"] for each in opened["changes"]] == ["late3", "late2"]
        assert [each["time_us"] for each in opened["boards"][0]["entries"]] == [60, 70.5]

        with store.sessions() as db:
            migrated = derived(db)
            for version in db.scalars(select(ProblemVersion)).all():
                ranking.rebuild(db, version)
            assert derived(db) == migrated
        http.delete("/api/v1/contests/class/members", params={"user": "pupil"}, headers=boss).raise_for_status()
        assert board("softmax") == public
