"""Makes a contest's results final, once everything is judged and its leaders have been measured again."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from kerneljudge.contract.contest import Closing
from kerneljudge_app.store import contests, devices, entries, problems, repeats, standings
from kerneljudge_app.store.models import Contest, Job, now
from kerneljudge_app.store.refusals import Conflict

LEADERS, REPEATS = 10, 3


def closing(session: Session, contest: Contest) -> Closing:
    if contest.is_final:
        return Closing(is_final=True, unjudged=0, held=0, measuring=0)
    unjudged, held = (
        sum(entries.count_uploads(session, contest, which).values())
        for which in (entries.IS_UNFINISHED, entries.IS_HELD)
    )
    return Closing(is_final=False, unjudged=unjudged, held=held, measuring=len(_unmeasured(session, contest)[1]))


def finalize(session: Session, contest: Contest) -> Closing:
    """Takes the next step, and is called until the results are final. New times can bring new leaders to measure."""
    contests.lock(session, contest)
    if now() < contest.ends_at:
        raise Conflict("The results can be made final once the contest has ended.")
    state = closing(session, contest)
    if state.is_final or state.unjudged or state.held:
        return state
    if state.measuring:
        _measure_again(session, contest)
        return state
    final = standings.standings(session, contest, is_live=True).model_copy(update={"is_final": True})
    contest.final_standings, contest.is_final = final.model_dump(mode="json"), True
    return state.model_copy(update={"is_final": True})


def reopen(session: Session, contest: Contest) -> None:
    """The repeated measurements are kept."""
    contests.lock(session, contest)
    contest.final_standings, contest.is_final = None, False
    contests.update_boards(session, contest)


def being_measured(session: Session, contest: Contest) -> set[int | None]:
    return set(session.scalars(select(Job.submission_id).where(Job.contest_id == contest.id, entries.IS_UNJUDGED)))


def _unmeasured(session: Session, contest: Contest) -> tuple[str | None, dict[int, int]]:
    """The device, and the leaders' submissions that are still to be measured there, each with its problem."""
    rows = standings.standings(session, contest, is_live=True).rows
    leading = {cell.submission_id for row in rows if row.rank and row.rank <= LEADERS for cell in row.cells}
    device, bests = entries.bests(session, contest, {})
    done = entries.measured_again(session, contest)
    return device, {
        best.submission_id: problem_id
        for (_, problem_id), best in bests.items()
        if best.public_id in leading and best.submission_id not in done
    }


def _measure_again(session: Session, contest: Contest) -> None:
    device, wanted = _unmeasured(session, contest)
    if device not in devices.known_devices(session):
        raise Conflict(f"The leaders must be measured again on {device}, and no worker has one. Start such a worker.")
    versions = {version.problem_id: version.id for version in problems.versions_in(session, contest)}
    new = sorted(wanted.keys() - being_measured(session, contest))
    # Round by round, so that a bad minute on the device cannot fall on all the repeats of one team.
    session.add_all(
        repeats.new_job(id, versions[wanted[id]], device, contest_id=contest.id) for _ in range(REPEATS) for id in new
    )
