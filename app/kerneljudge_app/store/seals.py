"""Which uploads a contest keeps off the public boards: those since its freeze, and those of a restricted contest."""

from collections.abc import Collection, Mapping
from datetime import datetime

from sqlalchemy import ColumnElement, Select, SQLColumnExpression, bindparam, false, func, or_, select
from sqlalchemy.orm import Session

from kerneljudge.contract.contest import Audience
from kerneljudge_app.store.models import Contest, ExcessUpload, Member, Part, ProblemVersion, Submission, now

_FREEZES = (
    select(Part.problem_id, func.min(Contest.freezes_at).label("at"))
    .join(Contest)
    .where(~Contest.is_revealed, Contest.freezes_at.is_not(None))
    .group_by(Part.problem_id)
)
_FREEZE = _FREEZES.where(Part.problem_id == bindparam("problem"))

# Whether a `Submission` may count in a `Contest`. The standings of an open one would publish a private time.
MAY_COUNT = Contest.by_invitation | ~Submission.is_private
IS_RESTRICTED = Contest.by_invitation | (Contest.standings_for != Audience.EVERYONE)
DEADLINE = func.coalesce(Part.ends_at, Contest.ends_at)
_IS_EXCESS = select(ExcessUpload.id).filter_by(submission_id=Submission.id, team_id=Member.team_id)
IS_WITHIN_CAP = Contest.max_ranked_uploads.is_(None) | ~_IS_EXCESS.correlate_except(ExcessUpload).exists()


def freeze_of(session: Session, problem_id: int) -> datetime | None:
    """Returns the moment from which the problem's uploads are sealed, which may lie ahead, or None.

    A freeze seals everyone's uploads, even those after the deadline. Otherwise a team's practice would give its last
    times away.
    """
    row = session.execute(_FREEZE, {"problem": problem_id}).first()
    return row.at if row else None


def freezes(session: Session) -> dict[int, datetime]:
    """Returns the start of each freeze that has begun and is not yet lifted, by the problem's id."""
    return {problem_id: at for problem_id, at in session.execute(_FREEZES) if at and at <= now()}


def sealed_by(freezes: Mapping[int, datetime]) -> ColumnElement[bool]:
    """Selects each `Submission`, joined to its `ProblemVersion`, that one of these freezes seals."""
    after = ((ProblemVersion.problem_id == id) & (Submission.created_at >= at) for id, at in freezes.items())
    return or_(false(), *after)


def is_sealed(session: Session, submission: Submission) -> bool:
    freeze = freeze_of(session, submission.job.version.problem_id)
    return freeze is not None and submission.created_at >= freeze


def contests_entered(problem_id: int) -> Select[int]:
    """Selects the contests with this problem that a `Submission` was sent in: by a member, while they were running."""
    return (
        select(Contest.id)
        .join(Part, (Part.contest_id == Contest.id) & (Part.problem_id == problem_id))
        .join(Member, (Member.contest_id == Contest.id) & (Member.user_id == Submission.user_id))
        .where(Contest.starts_at <= Submission.created_at, Contest.ends_at > Submission.created_at, MAY_COUNT)
        .correlate(Submission)
    )


def is_sent_in_private(
    sender_id: SQLColumnExpression[int], problem_id: SQLColumnExpression[int], at: SQLColumnExpression[datetime]
) -> ColumnElement[bool]:
    """Selects whether the sender is in a running contest with this problem, and all such contests are by invitation."""
    entered = (
        select(Contest.by_invitation)
        .join(Member, Member.contest_id == Contest.id)
        .join(Part, Part.contest_id == Contest.id)
        .where(Member.user_id == sender_id, Part.problem_id == problem_id)
        .where(Contest.starts_at <= at, Contest.ends_at > at)
        .correlate_except(Contest, Member, Part)
    )
    return func.coalesce(entered.order_by(Contest.by_invitation).limit(1).scalar_subquery(), false())


def is_private(problem_id: int) -> ColumnElement[bool]:
    """Selects each `Submission` to this problem that was sent in private, or now counts only in restricted contests."""
    entered = contests_entered(problem_id)
    counts_in_private = entered.where(IS_RESTRICTED).exists() & ~entered.where(~IS_RESTRICTED).exists()
    return Submission.is_private | counts_in_private


def in_private_contests(session: Session, problem_ids: Collection[int]) -> set[int]:
    """Returns the ids of those of these problems that belong to a restricted contest."""
    parts = select(Part.problem_id).join(Contest).where(IS_RESTRICTED, Part.problem_id.in_(problem_ids))
    return set(session.scalars(parts))
