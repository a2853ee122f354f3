"""Pushing versions of a problem, and rejudging."""

import json
from unittest import mock

import pytest
from markdown_it import MarkdownIt

from kerneljudge.authoring.scaffold import new_problem
from kerneljudge.client import Client
from kerneljudge.contract import CheckReport, Remark, load_package, load_problem
from kerneljudge.contract.archives import pack
from kerneljudge.contract.files import package_files
from kerneljudge_app.store import devices, problems, queue
from tests.processes import cli, serving
from tests.samples import submission
from tests.service.store import CPU, GPU, result
from tests.service.test_api import bearer, board
from tests.service.test_end_to_end import add_user

PASSED = CheckReport(problem="p", problem_version="v")
FLAWED = PASSED.model_copy(update={"flaws": (Remark(kind="zero", message="Zeros."),)})


def push(boss, slug="softmax", **changes):
    package = load_package("softmax")
    package = package.model_copy(update={"problem": package.problem.model_copy(update=changes)})
    return boss("POST", "problems", data={"slug": slug}, files={"file": (f"{slug}.zip", pack(package_files(package)))})


def finish(store, outcome, device=GPU, attempts=1):
    assert store.do(queue.finish, store.claim(device).lease, outcome, attempts)


def change_rules(boss, store):
    push(boss, reference=load_problem("softmax").reference + "ROWS = 1\n")
    finish(store, PASSED)


def times(http, **query):
    return [(entry["user"], entry["time_us"]) for entry in board(http, **query)["entries"]]


def test_a_problem_opens_only_once_a_worker_has_passed_it(http, store, boss, tmp_path):
    pushed = push(boss, "new", reference=f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert (pushed.status_code, pushed.json()["state"]) == (202, "checking")
    assert push(boss, "new", reference=f"open({str(tmp_path / 'ran')!r}, 'w')").json()["number"] == 1
    finish(store, FLAWED)
    assert (http.get("/api/v1/problems/new").status_code, (tmp_path / "ran").exists()) == (404, False)
    push(boss, "new")
    claim = store.claim()
    assert claim.package.solutions == load_package("softmax").solutions
    store.do(queue.finish, claim.lease, PASSED, 1)
    assert "submissions/" not in http.get("/api/v1/problems/new").raise_for_status().text
    listed = boss("GET", "problems/new/versions").json()
    assert [(each["number"], each["state"], each["is_current"]) for each in listed] == [
        (2, "published", True),
        (1, "refused", False),
    ]
    assert listed[1]["report"]["flaws"][0]["message"] == "Zeros."


def test_rewording_is_a_new_version_on_the_same_board_and_the_old_one_is_as_it_was(http, store, boss):
    store.judged("alpha", result(time_us=40))
    push(boss, statement="Second.")
    push(boss, statement="Third.")
    second, third = store.claim(), store.claim()
    for claim in (third, second):
        store.do(queue.finish, claim.lease, PASSED, 1)
    store.do(problems.publish, load_problem("softmax"))  # as a restart does
    assert (http.get("/api/v1/problems/softmax").json()["statement"], times(http)) == ("Third.", [("alpha", 40)])
    statements = [boss("GET", f"problems/softmax/versions/{n}/package").json()["problem"]["statement"] for n in (1, 2)]
    assert statements == [load_problem("softmax").statement, "Second."]


def upload(boss, name, title, slug=None, **form):
    files = {"problem.toml": f'title = "{title}"'.encode(), "reference.py": f"# {title}".encode()}
    return boss("POST", "problems", data=form | ({"slug": slug} if slug else {}), files={"file": (name, pack(files))})


def test_a_name_alone_replaces_no_other_problem(http, store, boss):
    assert [upload(boss, "Archive.zip", title).status_code for title in ("One", "One", "Two")] == [202, 202, 409]
    refused = upload(boss, "softmax.zip", "Softmax")
    assert (refused.status_code, "(Softmax, bundled)" in refused.json()["detail"]) == (409, True)
    assert upload(boss, "Archive.zip", "Two", "two").json()["number"] == 1
    assert upload(boss, "softmax.zip", "Softmax", "softmax").json()["number"] == 2
    assert len({upload(boss, f"{name}.zip", "Same").json()["problem"] for name in ("卷积", "矩阵乘法")}) == 2


def test_a_hidden_push_hides_an_open_problem_only_once_it_has_passed(http, store, boss):
    def statement():
        answer = http.get("/api/v1/problems/softmax")
        return answer.json()["statement"] if answer.status_code == 200 else None

    upload(boss, "p.zip", "Flawed", "softmax", hidden=True)
    assert statement() == load_problem("softmax").statement
    finish(store, FLAWED)
    assert statement() == load_problem("softmax").statement
    upload(boss, "p.zip", "Next term", "softmax", hidden=True)
    push(boss, statement="Next term, with a typing mistake mended.")
    store.claim()
    finish(store, PASSED)  # The later one, which was pushed without the option, is checked first.
    assert statement() is None


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_a_statement_is_rendered_once_and_not_for_each_view(http, store):
    store.do(problems.publish, load_problem("softmax").model_copy(update={"statement": "A *long* statement."}))
    with mock.patch.object(MarkdownIt, "parse", autospec=True, side_effect=MarkdownIt.parse) as parse:
        assert all("<em>long</em>" in http.get("/problems/softmax").text for _ in range(3))
    assert parse.call_count == 1


def test_a_check_can_be_cancelled_while_it_runs_and_not_once_it_has_passed(store, boss):
    push(boss, "new")
    running = store.claim()
    cancelled = boss("POST", "problems/new/versions/1/cancel").json()
    assert (cancelled["state"], cancelled["report"]["judge_error"]) == ("refused", "An organizer cancelled it.")
    assert not store.do(queue.finish, running.lease, PASSED, 1)
    assert boss("POST", "problems/new/versions/1/restore").status_code == 409
    push(boss, "new")
    finish(store, PASSED)
    assert boss("POST", "problems/new/versions/2/cancel").status_code == 409


def test_a_check_whose_worker_dies_is_tried_again_and_then_given_up(store, boss):
    push(boss, "new")
    for _ in range(2):
        store.claim(lease_s=-1)
        store.do(queue.sweep, 2)
    status = boss("GET", "problems/new/versions/1").json()
    assert (status["state"], status["report"]["judge_error"]) == ("refused", "The worker stopped answering.")


def test_bad_uploads_are_refused_and_only_organizers_may_come(http, store, boss):
    for content, code, reason in [
        (b"not a zip", 422, "cannot be read as a zip archive"),
        (pack({"../problem.toml": b""}), 422, "is not safe"),
        (pack({"problem.toml": b"titel = 1"}), 422, "reference.py is missing"),
        (bytes(9 << 20), 413, "larger than the limit of 8 MiB"),
    ]:
        answer = boss("POST", "problems", files={"file": ("p.zip", content)})
        assert (answer.status_code, reason in answer.json()["detail"]) == (code, True), answer.text
    assert store.claim() is None
    headers = bearer(store.token("alpha"))
    for route in (
        "POST problems",
        "GET problems/softmax/versions",
        "GET problems/softmax/versions/1/package",
        "POST problems/softmax/rejudges",
        "GET rejudges/1",
        "POST rejudges/1/apply",
    ):
        method, path = route.split()
        assert [http.request(method, f"/api/v1/{path}", headers=each).status_code for each in (None, headers)] == [
            401,
            403,
        ]


def test_a_rejudge_shows_what_would_change_and_changes_nothing_until_it_is_applied(http, store, boss):
    ids = [
        store.judged(name, result(time_us=us)).public_id for name, us in [("a", 10), ("b", 20), ("c", 30), ("d", 40)]
    ]
    store.judged("e", result(), mode="test")
    started = boss("POST", "problems/softmax/rejudges").json()
    assert (started["total"], boss("POST", "problems/softmax/rejudges").json()["id"]) == (4, started["id"])
    assert boss("POST", "rejudges/1/apply").status_code == 409
    newcomer = store.submit("f")
    assert store.claim().submission_id == newcomer.public_id
    for outcome in (result("wrong_answer"), result(time_us=50), result(time_us=30.1), result("judge_error")):
        finish(store, outcome)
    ready = boss("GET", "rejudges/1").json()
    changes = [
        (each["user"], each["new_verdict"], each["old_time_us"], each["new_time_us"]) for each in ready["changes"]
    ]
    assert changes == [("a", "wrong_answer", 10, None), ("b", "accepted", 20, 50)]
    assert (ready["state"], ready["faults"], times(http)[0]) == ("ready", 1, ("a", 10))
    assert http.get(f"/api/v1/submissions/{ids[0]}").json()["result"]["verdict"] == "accepted"
    applied = boss("POST", "rejudges/1/apply").json()
    assert (applied["state"], applied["changes"]) == ("applied", ready["changes"])
    assert times(http) == [("c", 30.1), ("d", 40), ("b", 50)]
    assert board(http)["entries"] == ready["boards"][0]["entries"]
    assert http.get(f"/api/v1/submissions/{ids[0]}").json()["result"]["verdict"] == "wrong_answer"
    kept = [[each["time_us"] for each in http.get(f"/api/v1/submissions/{id}/results").json()] for id in ids]
    assert kept == [[10, None], [20, 50], [30, 30.1], [40]]
    assert [
        boss(method, path).status_code for method, path in [("POST", "rejudges/1/apply"), ("DELETE", "rejudges/1")]
    ] == [409, 409]


def test_old_rules_keep_their_board_and_a_stale_rejudge_cannot_be_applied(http, store, boss):
    store.judged("alpha", result(time_us=40))
    change_rules(boss, store)
    for number in (1, 2):
        boss("POST", "problems/softmax/rejudges")
        finish(store, result(time_us=5))
        if number == 1:
            boss("POST", "rejudges/1/apply")
    assert times(http) == [("alpha", 5)]
    push(boss)
    finish(store, PASSED)
    assert "rules have changed" in boss("POST", "rejudges/2/apply").json()["detail"]
    assert times(http) == [("alpha", 40)]


def test_a_rejudge_keeps_to_each_device_and_review_and_can_be_discarded(http, store, boss):
    store.do(devices.announce, "w", [CPU, GPU])
    refused = store.judged("alpha", result(time_us=1, environment=CPU, held="Too fast."))
    store.judged("beta", result(time_us=40))
    boss("PUT", f"submissions/{refused.public_id}/review", json={"review": "refused"})
    boss("POST", "problems/softmax/rejudges")
    running = store.claim(GPU)
    assert store.claim(GPU) is None
    assert boss("DELETE", "rejudges/1").json()["state"] == "discarded"
    assert (store.claim(CPU), store.do(queue.finish, running.lease, result(time_us=9), 1)) == (None, False)
    boss("POST", "problems/softmax/rejudges")
    finish(store, result(time_us=2, environment=CPU), CPU)
    finish(store, result(time_us=41))
    boss("POST", "rejudges/2/apply")
    assert (times(http, device="cpu"), times(http, device="cuda")) == ([], [("beta", 41)])


def test_a_problem_is_published_changed_and_rejudged_with_a_real_worker(tmp_path):
    folder = tmp_path / "rows"
    new_problem("rows", tmp_path)
    (folder / "problem.toml").write_text(
        'title = "Rows"\ntorch_compile = false\n[[cases]]\nname = "a"\ncpu = { ROWS = 64 }\n'
    )
    only_short = submission("return torch.nn.functional.normalize(x) * (len(x) < 100)")
    with serving("--data", tmp_path / "data", "--device", "cpu", KERNELJUDGE_CONFIRMATIONS="0") as (_, url):
        token = add_user("boss", "--role", "organizer", "--data", tmp_path / "data")
        service = {"KERNELJUDGE_URL": url, "KERNELJUDGE_TOKEN": token}
        assert cli("problem", "push", folder, **service).returncode == 0
        with Client(url, token) as client:
            first = client.wait(client.submit("rows", only_short).id)
            assert client.leaderboard("rows").total == 1
            (folder / "problem.toml").write_text((folder / "problem.toml").read_text().replace("64", "128"))
            pushed = cli("problem", "push", folder, **service)
            assert (pushed.returncode, "problem rejudge rows" in pushed.stderr) == (0, True), pushed
            shown = json.loads(cli("problem", "rejudge", "rows", "--json", **service).stdout)
            assert (shown["state"], shown["changes"][0]["new_verdict"]) == ("ready", "wrong_answer")
            assert client.submission(first.id).result == first.result
            assert cli("problem", "rejudge", "rows", "--apply", **service).stdout.endswith("It is applied.\n")
            old, new = client.results(first.id)
            assert (old, new.verdict, client.submission(first.id).result) == (first.result, "wrong_answer", new)
            assert old.problem_version != new.problem_version
