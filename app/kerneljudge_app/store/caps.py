"""A contest's cap on each team's ranked uploads to a problem.

An upload past the cap is refused. A team can still exceed the cap with uploads that were sent before their sender
entered, or before the cap was lowered. Those are marked as excess, and do not count.
"""

from datetime import datetime

from sqlalchemy import Select, bindparam, delete, func, insert, literal, select
from sqlalchemy.orm import Session

from kerneljudge_app.store import problems, team_bests
from kerneljudge_app.store.models import (
    Contest,
    ExcessUpload,
    Member,
    Part,
    ProblemVersion,
    Submission,
    Team,
    UtcDateTime,
    now,
)
from kerneljudge_app.store.refusals import Conflict

_CAPPED_PARTS = (
    select(Part.id)
    .join(Contest)
    .join(ProblemVersion, ProblemVersion.problem_id == Part.problem_id)
    .where(ProblemVersion.id == bindparam("version"), Contest.max_ranked_uploads.is_not(None))
    .where(Contest.ends_at > bindparam("sent_at", type_=UtcDateTime))
    .limit(1)
)


def check(session: Session, submission_id: int, version_id: int, sent_at: datetime) -> None:
    """Refuses an upload that has just been added, if it takes a team past its cap. The caller then rolls back."""
    if session.connection().scalar(_CAPPED_PARTS, {"version": version_id, "sent_at": sent_at}) is None:
        return
    problem = session.get_one(ProblemVersion, version_id).owner
    # The lock orders this upload with teammates' uploads, and with changes to the team.
    problems.lock(session, problem.slug)
    capped = team_bests.uploads(Contest.title, Contest.max_ranked_uploads, Member.team_id)
    capped = capped.where(Submission.id == submission_id, Contest.max_ranked_uploads.is_not(None))
    for title, cap, team_id in session.execute(capped).all():
        if _sent(session, team_id, problem.id) > cap:
            raise Conflict(
                "Your team has used its ranked uploads to this problem in {contest}, where the limit is {cap}. "
                "Uploads in the other modes are not limited.",
                contest=title,
                cap=cap,
            )


def uploads_left(session: Session, contest: Contest, team: Team, problem_id: int) -> int | None:
    """Returns how many more ranked uploads the team may send to the problem, or None if there is no cap."""
    cap = contest.max_ranked_uploads
    return cap and max(cap - _sent(session, team.id, problem_id), 0)


def mark_excess(session: Session, contest: Contest, team_ids: Select[int]) -> None:
    """Works out afresh which of these teams' uploads are excess.

    The caller holds the locks of the contest's problems.
    """
    session.execute(delete(ExcessUpload).where(ExcessUpload.team_id.in_(team_ids)))
    if contest.max_ranked_uploads is None:
        return
    nth = func.row_number().over(
        partition_by=(Member.team_id, ProblemVersion.problem_id), order_by=(Submission.created_at, Submission.id)
    )
    sent = team_bests.uploads(Member.team_id, Submission.id, nth.label("nth")).where(team_bests.sent_by(team_ids))
    rows = sent.subquery()
    excess = select(rows.c.team_id, rows.c.id, literal(now(), UtcDateTime))
    excess = excess.where(rows.c.nth > contest.max_ranked_uploads)
    session.execute(insert(ExcessUpload).from_select(["team_id", "submission_id", "created_at"], excess))


def _sent(session: Session, team_id: int, problem_id: int) -> int:
    sent = team_bests.uploads(func.count()).where(team_bests.sent_by([team_id]), Part.problem_id == problem_id)
    return session.scalar(sent) or 0
