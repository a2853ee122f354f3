"""Makes a contest's results final, once everything is judged and its leaders have been measured again."""

from datetime import datetime

from sqlalchemy import bindparam, delete, select
from sqlalchemy.orm import Session

from kerneljudge.contract.contest import Closing, Standings
from kerneljudge_app.store import audit, contests, devices, entries, problems, proposals, repeats, standings
from kerneljudge_app.store.models import Contest, FinalRow, Job, Member, Part, Submission, User, now
from kerneljudge_app.store.refusals import Conflict

LEADERS, REPEATS = 10, 3

_ENDED_MEANWHILE = (
    select(Contest)
    .join(Part)
    .join(Member, Member.contest_id == Contest.id)
    .where(Part.problem_id == bindparam("problem"), Member.user_id == bindparam("user"))
    .where(Contest.ends_at > bindparam("at"), Contest.ends_at <= bindparam("now"))
    .order_by(Contest.id)
)


def closing(session: Session, contest: Contest) -> Closing:
    undecided = proposals.count_undecided(session, contest)
    if contest.is_final:
        return Closing(is_final=True, unjudged=0, held=0, measuring=0, proposals=undecided)
    unjudged, held = entries.unfinished_and_held(session, contest)
    measuring = len(_unmeasured(session, contest)[1])
    return Closing(is_final=False, unjudged=unjudged, held=held, measuring=measuring, proposals=undecided)


def measure_again(session: Session, contest: Contest) -> bool:
    """Queues the repeats of the leaders' solutions. Returns False if they were all queued already."""
    device, wanted = _unmeasured(session, contest)
    if device not in devices.known_devices(session):
        raise Conflict(
            "The leaders must be measured again on {device}, and no worker has one. Start such a worker.", device=device
        )
    new = sorted(wanted.keys() - being_measured(session, contest))
    # The repeats are queued round by round, so that a bad minute on the device cannot spoil all the repeats of one
    # team.
    session.add_all(
        repeats.new_job(id, wanted[id], device, contest_id=contest.id) for _ in range(REPEATS) for id in new
    )
    return bool(new)


def make_final(session: Session, contest: Contest) -> None:
    final = standings.standings(session, contest, is_live=True)
    contest.final_standings = final.model_dump(mode="json", exclude={"rows"}) | {"is_final": True}
    contest.is_final = True
    session.add_all(
        FinalRow(contest_id=contest.id, position=position, standing=row.model_dump(mode="json"))
        for position, row in enumerate(final.rows)
    )


def reopen(session: Session, contest: Contest) -> None:
    """Makes final results provisional again. The leaders' repeated measurements are kept."""
    contest.final_standings = None
    contest.is_final = False
    session.execute(delete(FinalRow).filter_by(contest_id=contest.id))
    contests.confirm_times(session, contest)


def reopen_for_upload(session: Session, user: User, problem_id: int, at: datetime | None) -> None:
    """Reopens each contest that was made final between an upload's arrival and its storing, so that the
    upload counts.
    """
    if at is None:
        return
    given = {"user": user.id, "problem": problem_id, "at": at, "now": now()}
    for contest in session.scalars(_ENDED_MEANWHILE, given).all():
        contests.lock(session, contest)
        if contest.is_final:
            reopen(session, contest)
            audit.record(session, None, "reopen", f"{contest.slug}, for an upload of {user.name} that was sent in time")


def being_measured(session: Session, contest: Contest) -> set[int | None]:
    return set(session.scalars(select(Job.submission_id).where(Job.contest_id == contest.id, entries.IS_UNJUDGED)))


def _unmeasured(session: Session, contest: Contest) -> tuple[str | None, dict[int, int]]:
    """Returns the contest's device, and the version id of each leader's submission that is still to be
    measured again.
    """
    top = _top(session, contest)
    versions = problems.versions_in(session, contest)
    version_ids = {version.definition["slug"]: version.id for version in versions}
    leading = {
        cell.submission_id: version_ids[cell.problem]
        for row in top.rows
        for cell in row.cells
        if cell.submission_id and row.rank and row.rank <= LEADERS
    }
    done = entries.measured_again(session, contest, versions)
    uploads = session.execute(select(Submission.id, Submission.public_id).where(Submission.public_id.in_(leading)))
    return top.device, {id: leading[public_id] for id, public_id in uploads if id not in done}


def _top(session: Session, contest: Contest) -> Standings:
    """Returns enough rows of the standings to hold every leader that has a solution. Ties can make those many."""
    limit = 2 * LEADERS
    while True:
        top = standings.standings(session, contest, is_live=True, limit=limit)
        last = top.rows[-1] if len(top.rows) == limit else None
        if not (last and last.solved and last.rank and last.rank <= LEADERS):
            return top
        limit *= 4
