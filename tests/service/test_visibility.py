"""Reads every page, route, stream and export as each kind of viewer, in each stage of a contest and of a problem.

Each secret has a marker, and a table says who must find it somewhere. All others must find it nowhere.
"""

import re

import pytest
from sqlalchemy import select, update

from kerneljudge.contract import Case, CaseResult, Package, Result
from kerneljudge.contract.counters import pack_report
from kerneljudge_app.services import visibility
from kerneljudge_app.store import problems, queue, teams, users
from kerneljudge_app.store.models import Contest, StoredResult
from tests.samples import problem
from tests.service.cup import CUP, Cup
from tests.service.store import hours, result, rules
from tests.service.test_access import RULES
from tests.service.test_publishing import PASSED

RIDDLE = problem(
    header="# ENIGMA",
    manifest={
        "title": "ENIGMA",
        "tags": ["ENIGMA"],
        "cases": (Case(name="shown"), Case(name="UNSEEN", hidden=True, cpu={"ROWS": 918273})),
    },
).model_copy(update={"slug": "riddle"})

MARKERS = {
    "problem": "ENIGMA",
    "time": r"7\.31|7\.3\xa0|13\.6[78]",
    "writing": r"WRITTEN|4242|424\.2",
    "hidden case": rf"UNSEEN|918273|5353|535\.3|{RIDDLE.version}",
}
# Times of day, figures that come from the clock, ids and keys, any of which could spell a marker.
BY_CHANCE = re.compile(
    rf':\d\d\.\d+|"[\d.]+%"|(seconds |silent_s":)[\d.e-]+|\b(?!{RIDDLE.version})[0-9a-f]{{16,}}|key=[\w-]+'
)
QUERY = "everyone=true&again={id}&other={other}&problem=riddle&name=owner&key={key}"
PRIVILEGED_QUERIES = {"standings": "live=true", "leaderboard": "version=1", "/submissions/{id}": "rejudge=1"}

OWNERS = {"owner", "mate", "key holder"}
MEMBERS = {"owner", "mate", "rival"}
EVERYONE = {"visitor", "stranger", "key holder", *MEMBERS}


def written(seconds, **fields):
    """A result with a marker in every field that a submission can write. `seconds` is that of its durations."""
    case = {
        "name": "shown",
        "passed": True,
        "calls_checked": 4242,
        "checks": [{"output": "WRITTEN", "measure": "diff2", "value": 4242, "limit": 9999}],
        "peak_memory_bytes": 4242,
        "profile": [{"name": "WRITTEN", "launches": 4242, "time_us": 4242}],
    }
    kernel = {"registers": 4242, "local_bytes": 4242, "shared_bytes": 4242, "occupancy": {4242: 1}}
    return result(
        message="WRITTEN",
        file="WRITTEN",
        line=4242,
        diagnostics=[{"file": "WRITTEN", "line": 4242, "message": "WRITTEN"}],
        warnings=["WRITTEN"],
        log="WRITTEN",
        cases=[case],
        custom_kernels={"ran": True, "share": 0.4242},
        builds=[
            {
                "method": "stock",
                "cached": False,
                "seconds": 4242,
                **dict.fromkeys(("name", "why_stock", "log"), "WRITTEN"),
            }
        ],
        metrics={"rates": None, "roofline": None, "peak_memory_bytes": 4242, "build_s": seconds, "run_s": seconds},
        compiled_kernels=[kernel | dict.fromkeys(("name", "origin", "architecture", "ptx", "sass"), "WRITTEN")],
        counters=[{"name": "WRITTEN", "time_us": 4242}],
        profile_report=pack_report(b"WRITTEN"),
        phases_s={"checking": seconds},
        **fields,
    ).model_copy(update={"problem": "riddle", "problem_version": RIDDLE.version})


def test_every_field_of_a_result_is_known_to_be_the_judges_or_is_marked():
    judges = {"format", "time_us", "margin_us", "baseline_us", "speedup", "clock_version", "held", "disturbance"}
    assert Result.model_fields.keys() - written(1).model_fields_set == judges | {"unsound", "withheld", "sizes"}
    of_case = {"hidden", "weights", "families", "time_us", "baseline_us", "speedup", "timing", "baseline_timing"}
    assert CaseResult.model_fields.keys() - written(1).cases[0].model_fields_set == of_case | {"rates"}


class Site:
    """A contest whose entrant `owner` has sent a ranked file, and one that failed when it was judged again."""

    def __init__(self, http, store, **changes):
        self.http, self.store = http, store
        store.do(problems.publish, RIDDLE)
        self.cup = cup = Cup(http, store, *sorted(MEMBERS), problems=["riddle"], team_size=2, **changes)
        cup.enter("mate", code=cup.enter("owner", code=cup.invitation).json()["code"])
        cup.enter("rival", code=cup.invitation)
        (stranger,) = store.people("stranger")
        self.viewers = {"visitor": {}, "key holder": {}, "stranger": stranger, "organizer": cup.boss, **cup.headers}
        upload = {"slug": "riddle", "at": hours(-4), "filename": "WRITTEN.py", "entry": "WRITTEN"}
        upload["other_files"] = {"WRITTEN.h": "WRITTEN"}
        flaky = store.submit("owner", "WRITTEN = 1", **upload)
        for outcome in (written(424.2, time_us=7.31), written(424.2, verdict="runtime_error")):
            assert store.do(queue.finish, store.claim().lease, outcome, 1, 1)
        hidden = {"message": "UNSEEN", "warnings": ["UNSEEN"], "log": "UNSEEN"}
        hidden["cases"] = [{"name": "UNSEEN", "hidden": True, "passed": True, "calls_checked": 918273}]
        ranked = store.judged("owner", written(535.3, time_us=7.31, withheld=hidden), source="WRITTEN", **upload)
        http.post("/api/v1/problems/riddle/rejudges", headers=cup.boss)
        for _ in range(2):
            assert store.do(queue.finish, store.claim().lease, written(535.3, verdict="wrong_answer"), 1)
        self.sent = [ranked, flaky]

    def change(self, **changes):
        self.cup.change(**{"problems": ["riddle"], "team_size": 2, **changes})

    def hide(self, is_hidden):
        self.http.put("/api/v1/problems/riddle/visibility", json={"hidden": is_hidden}, headers=self.cup.boss)

    def addresses(self, viewer):
        for method, path in map(str.split, RULES):
            if method != "GET" or path == "/openapi.json":
                continue
            for sent in self.sent if "submissions/" in path else self.sent[:1]:
                names = {"slug": "cup" if "/contests" in path else "riddle", "number": 1, "name": "owner"}
                address = path.replace(":path", "").format(id=sent.public_id if "submissions" in path else 1, **names)
                query = QUERY.format(
                    id=sent.public_id, other=self.sent[0].public_id, key=sent.view_key if viewer == "key holder" else ""
                )
                yield f"{address}?{query}"
                if path in ("/problems/{slug}", "/submissions", "/api/v1/submissions"):  # The query may be refused.
                    yield address
                yield from (f"{address}?{more}" for end, more in PRIVILEGED_QUERIES.items() if path.endswith(end))

    def finds(self, viewer):
        """Returns where the viewer finds each marker."""
        found = {name: [] for name in MARKERS}
        for address in self.addresses(viewer):
            answer = self.http.get(address, headers=self.viewers[viewer], follow_redirects=False)
            assert answer.status_code < 500, address
            text = BY_CHANCE.sub("", answer.text)
            for name, marker in MARKERS.items():
                found[name] += [address] if re.search(marker, text) else []
        return found

    def expect(self, *, problem, time, writing=OWNERS):
        """Those who see the source also see the time, and the problem's title on the submission's page."""
        allowed = {"problem": problem | writing, "time": time | writing, "writing": writing, "hidden case": set()}
        for viewer in sorted(EVERYONE):
            for name, addresses in self.finds(viewer).items():
                assert bool(addresses) == (viewer in allowed[name]), (viewer, name, addresses)


def test_why_a_running_job_needs_the_stock_build_is_shown_only_with_the_source(http, store):
    sent = store.submit()
    assert store.do(queue.renew, store.claim().lease, 60, "building", "It does not cover <WRITTEN>.")
    for address in (f"/api/v1/submissions/{sent.public_id}", f"/submissions/{sent.public_id}"):
        assert "WRITTEN" not in http.get(address).text
        assert "WRITTEN" in (shown := http.get(address, params={"key": sent.view_key}).text)
    assert "Building with the stock build, which takes up to a minute. It does not cover &lt;WRITTEN&gt;…" in shown


def running(site):
    assert all(site.finds("organizer").values())
    site.expect(problem=EVERYONE, time=EVERYONE)


def upcoming(site):
    site.change(starts=1)
    site.expect(problem=set(), time=set(), writing={"owner", "key holder"})  # The uploads count for no team.


def frozen(site):
    site.change(freezes=-5, releases_sources=True)
    site.expect(problem=EVERYONE, time=set())
    assert [
        "device_seconds" in site.http.get("/metrics", headers=site.viewers[name]).text
        for name in ("rival", "organizer")
    ] == [False, True]


def ended_and_not_revealed(site):
    site.change(freezes=-3, ends=-2, releases_sources=True)
    site.expect(problem=EVERYONE, time=EVERYONE)  # The uploads came before the freeze.


def revealed_with_sources(site):
    site.change(freezes=-5, ends=-2, releases_sources=True)
    site.cup.post("reveal")
    site.expect(problem=EVERYONE, time=EVERYONE, writing=EVERYONE)


def running_by_invitation_on_a_hidden_problem(site):
    site.hide(True)
    site.change(by_invitation=True, hides_problems=False)
    site.expect(problem=MEMBERS, time=MEMBERS)


def final_by_invitation_on_a_public_problem(site):
    site.change(by_invitation=True, ends=-2, releases_sources=True)
    site.cup.post("final")
    while claim := site.store.claim():
        assert site.store.do(queue.finish, claim.lease, written(424.2, time_us=7.31), 1)
    assert site.cup.post("final").json()["is_final"]
    site.expect(problem=EVERYONE, time=MEMBERS, writing=MEMBERS | OWNERS)


def failed_in_its_final_repeats(site):
    site.change(ends=-2)
    site.cup.post("final")
    while claim := site.store.claim():
        assert site.store.do(queue.finish, claim.lease, written(424.2, verdict="runtime_error"), 1)
    assert site.http.get(f"/api/v1/submissions/{site.sent[0].public_id}").json()["unranked"]
    assert site.http.get("/api/v1/problems/riddle/records").json() == []
    assert [bool(site.finds(viewer)["writing"]) for viewer in ("rival", "owner")] == [False, True]


def hidden_after_its_contest(site):
    """The standings go on showing the teams' times, but the problem and its submissions are closed."""
    site.change(ends=-2, by_invitation=True, releases_sources=True)
    site.hide(True)
    site.expect(problem=set(), time=MEMBERS)


def practised_after_its_contest_though_hidden_and_in_a_later_one(site):
    site.hide(True)
    site.change(ends=-2, by_invitation=True)
    later = {"slug": "later", "rules": rules(starts=1, problems=["riddle"])}
    site.http.post("/api/v1/contests", json=later, headers=site.cup.boss).raise_for_status()
    answers = {name: site.http.get("/problems/riddle", headers=site.viewers[name]) for name in EVERYONE}
    assert {name for name, answer in answers.items() if answer.status_code == 200} == MEMBERS


def pushed_hidden_after_its_contest(site):
    site.change(ends=-2)
    manifest = RIDDLE.manifest.model_copy(update={"title": "NEXT TERM"})
    package = Package(problem=RIDDLE.model_copy(update={"statement": "NEXT TERM", "manifest": manifest}))
    site.store.do(lambda db: problems.push(db, package, users.find_user(db, "boss"), hides=True))
    assert site.store.do(queue.finish, site.store.claim().lease, PASSED, 1)
    for viewer in ("visitor", "owner", "organizer"):
        texts = {each: site.http.get(each, headers=site.viewers[viewer]).text for each in site.addresses(viewer)}
        telling = [address for address, text in texts.items() if "NEXT TERM" in text]
        assert bool(telling) == (viewer == "organizer"), telling


STAGES = [
    *(upcoming, running, frozen, ended_and_not_revealed, revealed_with_sources),
    *(running_by_invitation_on_a_hidden_problem, final_by_invitation_on_a_public_problem),
    *(failed_in_its_final_repeats, hidden_after_its_contest, pushed_hidden_after_its_contest),
    practised_after_its_contest_though_hidden_and_in_a_later_one,
]


@pytest.mark.parametrize(
    ("settings", "stage"),
    [("postgresql" if stage is revealed_with_sources else "sqlite", stage) for stage in STAGES],
    indirect=["settings"],
)
def test_each_viewer_finds_what_is_theirs_and_nothing_else(http, store, stage):
    stage(Site(http, store))


def test_a_link_shows_the_source_until_it_is_revoked(http, store):
    (owner,) = store.people("owner")
    sent = store.judged("owner", result(), source="WRITTEN")
    path = f"/api/v1/submissions/{sent.public_id}"
    assert http.get(f"{path}/source?key={sent.view_key}").text == "WRITTEN"
    new_key = http.delete(f"{path}/key", headers=owner).json()["page"].partition("key=")[2]
    assert [http.get(f"{path}/source?key={key}").status_code for key in (sent.view_key, new_key)] == [401, 200]


PRIVATE = {"by_invitation": True, "hides_problems": False}


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_nobody_finds_the_time_of_a_member_who_was_removed_from_a_contest_by_invitation(http, store):
    site = Site(http, store, **PRIVATE)
    http.delete(f"{CUP}/members", params={"user": "owner"}, headers=site.cup.boss).raise_for_status()
    site.change(ends=-2, releases_sources=True)
    site.expect(problem=EVERYONE, time=set(), writing={"owner", "key holder"})


def public_times(http):
    entries, records = (http.get(f"/api/v1/problems/softmax/{part}").json() for part in ("leaderboard", "records"))
    return [each["time_us"] for each in entries["entries"]], [each["time_us"] for each in records]


def test_what_was_sent_in_private_stays_so_whatever_becomes_of_the_member_or_the_contest(http, store):
    store.publish("matmul")
    cup = Cup(http, store, "a", **PRIVATE).enter_all()
    cup.send("a", 50, at=-11)
    secret = f"/api/v1/submissions/{cup.send('a', 10, at=-5).public_id}"
    refusal = http.put(CUP, json=rules(), headers=cup.boss)
    assert (refusal.status_code, "must stay by invitation" in refusal.text) == (409, True)
    assert cup.table() == [(1, "a", 10)]

    def enter_an_open_contest():
        http.post("/api/v1/contests", json={"slug": "open", "rules": rules(-12)}, headers=cup.boss)
        http.post("/api/v1/contests/open/entry", json={}, headers=cup.headers["a"]).raise_for_status()
        assert http.get("/api/v1/contests/open/standings").json()["rows"][0]["cells"][0]["time_us"] == 50

    for step in [
        lambda: cup.change(starts=-2, **PRIVATE),
        lambda: cup.change(ends=-6, **PRIVATE),
        lambda: cup.change(problems=["matmul"], **PRIVATE),
        lambda: cup.change(**PRIVATE),
        enter_an_open_contest,
        lambda: http.delete(f"{CUP}/members", params={"user": "a"}, headers=cup.boss).raise_for_status(),
        cup.change,
        cup.enter_all,
        lambda: cup.change(starts=1, hides_problems=False),
        lambda: http.delete(CUP, headers=cup.boss).raise_for_status(),
    ]:
        step()
        assert (public_times(http), http.get(secret).status_code) == (([50], [50]), 404)


@pytest.mark.parametrize("in_batch", [False, True])
def test_an_upload_stays_private_if_its_sender_is_removed_before_it_is_stored(http, store, monkeypatch, in_batch):
    cup = Cup(http, store, "a", **PRIVATE).enter_all()
    find_target = visibility.find_target

    def admit_and_remove(db, sender, *more):
        target = find_target(db, sender, *more)
        if contest := db.scalar(select(Contest).where(Contest.id.in_(teams.by_contest(db, sender)))):
            teams.leave(db, contest, sender)
            db.flush()
        return target

    def send(name):
        headers = cup.headers["a"]
        if in_batch:
            batch = http.post("/api/v1/batches", json={"key": name}, headers=headers).json()["id"]
            items = [{"name": name, "source": name, "problem": "softmax"}]
            return http.post(f"/api/v1/batches/{batch}/items", json=items, headers=headers).json()[name]
        form = {"data": {"problem": "softmax"}, "files": {"file": ("a.py", name)}}
        return http.post("/api/v1/submissions", **form, headers=headers).json()["id"]

    monkeypatch.setattr(visibility, "find_target", admit_and_remove)
    sent = [send("as_a_member"), send("afterwards")]
    assert [http.get(f"/api/v1/submissions/{id}").status_code for id in sent] == [404, 200]


def test_what_was_sent_in_public_is_off_the_board_only_while_it_counts_in_a_private_contest(http, store):
    cup = Cup(http, store, "a", **PRIVATE)
    cup.send("a", 50, at=-11), cup.send("a", 10, at=-5), cup.send("outsider", 30, at=-4)
    shown, kept = ([10, 30], [50, 10]), ([30, 50], [50, 30])
    assert public_times(http) == shown
    cup.enter_all()
    assert (public_times(http), cup.table()) == (kept, [(1, "a", 10)])
    for changes, expected in [({}, shown), (PRIVATE, kept), ({"starts": -2, **PRIVATE}, shown), (PRIVATE, kept)]:
        cup.change(**changes)
        assert public_times(http) == expected
    http.delete(f"{CUP}/members", params={"user": "a"}, headers=cup.boss).raise_for_status()
    assert public_times(http) == shown


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_a_contest_releases_no_source_that_did_not_count_nor_a_proposers_solution(http, store):
    cup = Cup(http, store, "a", "cheat", takes_proposals=True).enter_all()
    sent = {"counted": cup.send("a", 9), "unranked": cup.send("a", 1), "disqualified": cup.send("cheat", 9)}
    sent["checked"] = store.judged("a", result(), mode="test", at=hours(-1))
    sent["cancelled"] = store.submit("a", at=hours(-1))
    ids = {name: each.public_id for name, each in sent.items()}
    http.post(f"/api/v1/submissions/{ids['cancelled']}/cancel", headers=cup.boss)
    http.put(f"/api/v1/submissions/{ids['unranked']}/unranking", json={"reason": "Copied."}, headers=cup.boss)
    http.put(f"{CUP}/teams/2/disqualification", json={"reason": "Copied."}, headers=cup.boss).raise_for_status()
    draft = {"title": "Mine", "reference": "r", "solution": "s", "contest": "cup"}
    http.post("/api/v1/proposals", json=draft, headers=cup.headers["a"]).raise_for_status()
    assert store.do(queue.finish, store.claim().lease, PASSED, 1)
    http.put("/api/v1/proposals/1/decision", json={"accept": True, "counts": True}, headers=cup.boss).raise_for_status()
    ids["proposed"] = store.claim().submission_id
    cup.change(ends=0, releases_sources=True, problems=["softmax", "mine"])
    codes = {name: http.get(f"/api/v1/submissions/{id}/source").status_code for name, id in ids.items()}
    assert codes == dict.fromkeys(ids, 401) | {"counted": 200}


def test_the_metrics_count_each_result_once_as_it_ages_and_leave_out_what_a_freeze_seals(http, store):
    cup = Cup(http, store)

    def counted():
        found = re.findall(r'"(done|accepted|wrong_answer)"} (\d+)', http.get("/metrics", headers=cup.boss).text)
        return tuple(int(count) for _, count in found)

    cup.send("a", 9, at=-6), cup.send("a", 9, at=-4)
    assert counted() == (2, 2, 0)
    store.do(lambda db: db.execute(update(StoredResult).values(created_at=hours(-1))))
    cup.send("a", None, at=-3)
    assert [counted(), counted()] == [(3, 2, 1)] * 2
    cup.change(freezes=-5)
    assert counted() == (3, 1, 0)
    cup.change()
    assert counted() == (3, 2, 1)
