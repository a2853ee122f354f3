from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, Table, text
from sqlalchemy.exc import DBAPIError

from kerneljudge.contract import load_problem
from kerneljudge_app.ops import startup
from kerneljudge_app.store import database, devices, problems, queue, ranking, usage
from kerneljudge_app.store.models import Base
from kerneljudge_worker import health, loop
from tests.processes import eventually
from tests.service.store import CPU, GPU, Store, result


def test_the_migrated_schema_is_the_models(store):
    with store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_database_from_a_newer_release_is_refused(store):
    with store.engine.begin() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(database.SchemaTooNew, match="9999"):
        database.migrate(store.engine)


def test_jobs_are_claimed_in_order(store):
    ids = [store.submit(source=f"# {number}").public_id for number in range(3)]
    claims = [store.claim() for _ in range(4)]
    assert [claim.submission_id for claim in claims[:3]] == ids
    assert (claims[0].code.source, claims[0].problem.slug, claims[0].device, claims[3]) == (
        "# 0",
        "softmax",
        "cuda",
        None,
    )


def test_workers_that_race_claim_each_job_once(store):
    ids = [store.submit().public_id for _ in range(40)]
    with ThreadPoolExecutor(4) as pool:
        hauls = pool.map(lambda _: [claim.submission_id for claim in iter(store.claim, None)], range(4))
        assert sorted(claimed for haul in hauls for claimed in haul) == sorted(ids)


def test_a_job_goes_only_to_a_device_that_it_asked_for(store):
    store.submit(device="NVIDIA B200")
    on_cpu, on_h100 = store.submit(device="cpu"), store.submit(device=GPU.device_name)
    assert (store.claim(GPU).submission_id, store.claim(GPU)) == (on_h100.public_id, None)
    assert (store.claim(CPU).submission_id, store.claim(CPU)) == (on_cpu.public_id, None)


def test_a_cpu_worker_leaves_jobs_without_a_device_to_a_gpu_worker(store):
    store.submit()
    assert store.claim(CPU).device == "cpu"
    store.do(devices.announce, "gpu-worker", [GPU])
    store.submit()
    assert store.claim(CPU) is None
    assert store.claim(GPU).device == "cuda"


@pytest.mark.timeout(60)
@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
def test_a_worker_that_vanishes_inside_a_transaction_does_not_hold_up_the_others(settings, store, monkeypatch):
    monkeypatch.setattr(database, "WORKER_PAUSE_S", 0.3)
    store.submit()
    lease = store.claim(lease_s=-1).lease
    with startup.open_database(settings, for_worker=True) as engine, database.sessions(engine)() as vanished:
        assert queue.finish(vanished, lease, result(time_us=1), 3)
        assert store.do(queue.sweep, 3) == 1
        with pytest.raises(DBAPIError, match="idle-in-transaction"):
            vanished.commit()
    assert store.claim().lease.attempt == 2


def test_only_the_current_attempt_may_write_and_only_once(store):
    submission = store.submit()
    late = store.claim(lease_s=-1).lease
    assert store.do(queue.sweep, 3) == 1
    current = store.claim().lease
    assert (late.attempt, current.attempt) == (1, 2)
    assert not store.do(queue.renew, late, 60)
    assert not store.do(queue.finish, late, result(time_us=1), 3)
    assert store.do(queue.finish, current, result(time_us=50), 3)
    assert not store.do(queue.finish, current, result(time_us=2), 3)
    job, stored = store.job(submission.public_id)
    assert (job.state, stored) == ("done", result(time_us=50))


def test_a_renewed_lease_is_not_swept(store):
    submission = store.submit()
    assert store.do(queue.renew, store.claim(lease_s=-1).lease, 60, "timing")
    assert store.do(queue.sweep, 3) == 0
    job, _ = store.job(submission.public_id)
    assert (job.state, job.phase) == ("running", "timing")


def test_faults_of_the_judge_are_retried_a_bounded_number_of_times(store):
    submission = store.submit()
    store.do(queue.finish, store.claim().lease, result("judge_error"), 3)
    assert store.job(submission.public_id)[1] is None
    for _ in range(2):
        store.claim(lease_s=-1)
        store.do(queue.sweep, 3)
    job, stored = store.job(submission.public_id)
    assert (job.state, job.attempt, stored.verdict) == ("done", 3, "judge_error")
    assert "The worker stopped answering" in stored.message


def test_an_unsound_problem_is_not_tried_again_and_costs_the_contestant_nothing(store, monkeypatch):
    charges = []
    monkeypatch.setattr(usage, "charge", lambda _session, _user, seconds: charges.append(seconds))
    submission = store.submit()
    unsound = result("judge_error", unsound=True, phases_s={"preparing": 10})
    assert store.do(queue.finish, store.claim().lease, unsound, 3)
    job, stored = store.job(submission.public_id)
    assert (job.state, job.attempt, job.failures, stored, charges) == ("done", 1, 0, unsound, [])


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
@pytest.mark.parametrize(("is_unsound", "attempts", "suspicions"), [(True, 1, 0), (False, 3, 3)])
def test_a_worker_suspects_its_device_after_a_judge_error_unless_the_problem_is_unsound(
    settings, store, monkeypatch, is_unsound, attempts, suspicions
):
    suspected = []
    monkeypatch.setattr(loop, "judge", lambda *_, **__: result("judge_error", unsound=is_unsound))
    monkeypatch.setattr(health, "check_device", lambda *_: None)
    monkeypatch.setattr(health.Health, "suspect", lambda self: suspected.append(self))
    id = store.submit().public_id
    with loop.Worker(settings, store.sessions, [GPU], 1):
        assert eventually(lambda: store.job(id)[1]).unsound == is_unsound
    assert (store.job(id)[0].attempt, len(suspected)) == (attempts, suspicions)


def test_a_worker_goes_on_after_its_poll_has_failed(settings, store, monkeypatch, caplog):
    failures = [RuntimeError("can't start new thread")]

    def check_disks(_):
        if failures:
            raise failures.pop()

    monkeypatch.setattr(loop, "judge", lambda *_, **__: result())
    monkeypatch.setattr(health, "check_device", lambda *_: None)
    monkeypatch.setattr(health, "check_disks", check_disks)
    id = store.submit().public_id
    with loop.Worker(settings, store.sessions, [GPU], 1):
        assert eventually(lambda: store.job(id)[1]).verdict == "accepted"
    assert "can't start new thread" in caplog.text


def test_a_job_handed_back_at_shutdown_loses_no_attempt(store):
    submission = store.submit()
    for _ in range(5):
        store.do(queue.release, store.claim().lease)
    job, _ = store.job(submission.public_id)
    assert (job.state, job.failures) == ("queued", 0)


def test_an_older_database_keeps_its_results_through_the_migrations(settings):
    engine, softmax = database.connect(settings.database), load_problem("softmax")
    database.migrate(engine, "0002")
    older = {"definition": softmax.model_dump(mode="json"), "problem_id": 1}
    rows = [
        ("users", {"name": "alpha", "folded_name": "alpha", "role": "contestant"}),
        ("problems", {"slug": "softmax", "current_digest": softmax.version}),
        ("problem_versions", {"digest": "other", **older}),
        ("problem_versions", {"digest": softmax.version, **older}),
        (
            "submissions",
            {"public_id": "a", "view_key": "k", "user_id": 1, "filename": "", "source": "", "mode": "ranked"},
        ),
        ("jobs", {"submission_id": 1, "version_id": 2, "state": "done", "attempt": 1, "failures": 0}),
        (
            "results",
            {"job_id": 1, "submission_id": 1, "version_id": 2, "user_id": 1, "verdict": "accepted", "speedup": 2.5}
            | {
                "device_kind": "cuda",
                "device_name": "G",
                "time_us": 40,
                "body": result(time_us=40).model_dump(mode="json"),
            },
        ),
    ]
    with engine.begin() as connection:
        for table, values in rows:
            connection.execute(
                Table(table, MetaData(), autoload_with=connection)
                .insert()
                .values(created_at=datetime.now(UTC), **values)
            )
    engine.dispose()
    with Store(settings) as store, store.sessions() as session:
        version = problems.current_version(session, "softmax")
        assert (version.number, version.problem, store.job("a")[1].time_us) == (2, softmax, 40)
        board = ranking.leaderboard(session, version)
        assert [(entry.user, entry.time_us, entry.speedup) for entry in board.entries] == [("alpha", 40, 2.5)]
        assert (board.baseline_us, board.clock_versions) == (100, [1])
        ranking.rebuild(session, version)
        assert ranking.leaderboard(session, version) == board


def test_a_full_worker_still_takes_the_upload_of_a_user_who_has_nothing_running(store):
    for _ in range(3):
        store.submit("alpha")
    first = store.claim()

    def beside():
        return store.do(lambda db: queue.claim(db, "worker", [GPU], 60, for_newcomer=True))

    assert beside() is None
    upload = store.submit("beta")
    claim = beside()
    assert claim.submission_id == upload.public_id
    assert claim.owner != first.owner == store.claim().owner
