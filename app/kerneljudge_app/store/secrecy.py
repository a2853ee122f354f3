"""What contests keep from view: problems until their start, and results from a freeze until its reveal."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import BindParameter, ColumnElement, bindparam, false, func, or_, select
from sqlalchemy.orm import Session, aliased

from kerneljudge_app.store.models import (
    Contest,
    Member,
    Part,
    ProblemVersion,
    StoredProblem,
    Submission,
    User,
    UtcDateTime,
    now,
)

# Parameters of the conditions here, so that a statement can be built once. `given` has their values.
VIEWER: BindParameter[int] = bindparam("viewer")
NOW = bindparam("now", type_=UtcDateTime)

_member = aliased(Member)
_IS_MEMBER = select(_member.id).where(_member.contest_id == Contest.id, _member.user_id == VIEWER).correlate(Contest)
_ADMITS = ~Contest.by_invitation | _IS_MEMBER.exists()
_ITS_CONTESTS = select(Contest.id).join(Part).where(Part.problem_id == StoredProblem.id).correlate(StoredProblem)
_ENTERED = _ITS_CONTESTS.where(Contest.starts_at <= NOW, _ADMITS)
_IS_KEPT = _ITS_CONTESTS.where(Contest.hides_problems, Contest.ends_at > NOW).exists()

# Whether a viewer who is no organizer may see a `StoredProblem`.
IS_OPEN = _ENTERED.where(Contest.ends_at > NOW).exists() | (~_IS_KEPT & (~StoredProblem.is_hidden | _ENTERED.exists()))

# The device that the viewer's running contest ranks a `StoredProblem` on, if it names one.
CONTEST_DEVICE = (
    _ITS_CONTESTS.with_only_columns(func.min(Contest.device))
    .where(Contest.starts_at <= NOW, Contest.ends_at > NOW, _IS_MEMBER.exists())
    .scalar_subquery()
)

_FREEZES = (
    select(Part.problem_id, func.min(Contest.freezes_at).label("at"))
    .join(Contest)
    .where(~Contest.is_revealed, Contest.freezes_at.is_not(None))
    .group_by(Part.problem_id)
)
_FREEZE = _FREEZES.where(Part.problem_id == bindparam("problem"))


def given(viewer: User | None) -> dict[str, object]:
    return {"viewer": viewer.id if viewer else 0, "now": now()}


def is_open(session: Session, problem_id: int, viewer: User | None) -> bool:
    return bool(session.scalar(select(IS_OPEN).where(StoredProblem.id == problem_id), given(viewer)))


def freeze_of(session: Session, problem_id: int) -> datetime | None:
    """From when the problem's uploads are sealed, which may lie ahead.

    That goes for everyone's, and for those after the deadline: else a team's practice would give its last times away.
    """
    row = session.execute(_FREEZE, {"problem": problem_id}).first()
    return row.at if row else None


def freezes(session: Session) -> dict[int, datetime]:
    """Those that have begun, by problem."""
    return {problem_id: at for problem_id, at in session.execute(_FREEZES) if at and at <= now()}


def sealed_by(freezes: Mapping[int, datetime]) -> ColumnElement[bool]:
    """Of a `Submission` and its `ProblemVersion`."""
    after = ((ProblemVersion.problem_id == id) & (Submission.created_at >= at) for id, at in freezes.items())
    return or_(false(), *after)


def is_sealed(session: Session, submission: Submission) -> bool:
    freeze = freeze_of(session, submission.job.version.problem_id)
    return freeze is not None and submission.created_at >= freeze


def is_shared(session: Session, submission: Submission, viewer: User | None) -> bool:
    """Whether a contest opens the submission's source: to its author's team, or to all once it has released them."""
    entered = (
        select(Contest.id)
        .join(Part)
        .join(Member, (Member.contest_id == Contest.id) & (Member.user_id == submission.user_id))
        .where(Part.problem_id == submission.job.version.problem_id)
        .where(Contest.starts_at <= submission.created_at, Contest.ends_at > submission.created_at)
    )
    mate = aliased(Member)
    is_mate = entered.join(mate, (mate.team_id == Member.team_id) & (mate.user_id == VIEWER)).exists()
    is_released = entered.where(Contest.releases_sources, Contest.ends_at <= NOW, _ADMITS).exists()
    by_team, by_release = session.execute(select(is_mate, is_released), given(viewer)).one()
    return bool(by_team or (by_release and not is_sealed(session, submission)))
