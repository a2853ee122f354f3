"""Finds the times that would improve a user's place, on a board or in a contest, and so need to be confirmed."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, case, func, select
from sqlalchemy.orm import Session

from kerneljudge_app.store import problems, ranking, seals
from kerneljudge_app.store.models import Contest, ExcessUpload, Part, RuleSet, StoredResult, Submission, Team

Condition = ColumnElement[bool]  # A condition on a `StoredResult` and its `Submission`.

IS_UNCONFIRMED = StoredResult.ranked_us.is_(None) & StoredResult.confirmation_id.is_(None)


def periods(session: Session, problem_id: int) -> list[Condition]:
    """Returns a condition for each set of uploads in which a user's best time is shown somewhere.

    A contest counts only the uploads sent during it, and frozen standings only those before the freeze. So a time can
    be the best there although the user has a better one on the board. Membership is ignored, since anyone may enter a
    contest until its deadline.
    """
    found: list[Condition] = [~seals.is_private(problem_id)]
    its_contests = select(Contest, seals.DEADLINE).join(Part).where(Part.problem_id == problem_id, ~Contest.is_final)
    for contest, deadline in session.execute(its_contests):
        is_in_time = (Submission.created_at >= contest.starts_at) & (Submission.created_at < deadline)
        if not contest.by_invitation:
            is_in_time &= ~Submission.is_private
        if contest.max_ranked_uploads:
            excess = select(ExcessUpload.id).join(Team).where(Team.contest_id == contest.id)
            is_in_time &= ~excess.where(ExcessUpload.submission_id == Submission.id).correlate(Submission).exists()
        found.append(is_in_time)
        if contest.freezes_at and not contest.is_revealed:
            found.append(is_in_time & (Submission.created_at < contest.freezes_at))
    if freeze := seals.freeze_of(session, problem_id):
        found.append(found[0] & (Submission.created_at < freeze))
    return found


def next_to_confirm(session: Session, among: Condition) -> Sequence[StoredResult]:
    """Returns each user's fastest result on each device, if it is unconfirmed and none of theirs is being confirmed.

    Confirming one at a time spares the device: once the best of many uploads is confirmed, few of the others beat it.
    """
    nth = func.row_number().over(
        partition_by=(StoredResult.device_name, StoredResult.user_id),
        order_by=(
            case((ranking.IS_BEING_CONFIRMED, 0), else_=1),
            func.coalesce(StoredResult.ranked_us, StoredResult.time_us),
            case((IS_UNCONFIRMED, 1), else_=0),
            StoredResult.submission_id,
        ),
    )
    has_not_failed = IS_UNCONFIRMED | ranking.IS_BEING_CONFIRMED | ranking.IS_RANKED
    ordered = (
        select(StoredResult.id, nth.label("nth"))
        .join(Submission)
        .where(among, ranking.MAY_BE_RANKED, has_not_failed)
        .subquery()
    )
    firsts = select(StoredResult).join(ordered, ordered.c.id == StoredResult.id).where(ordered.c.nth == 1)
    return session.scalars(firsts.where(IS_UNCONFIRMED).order_by(StoredResult.id)).all()


def would_improve(session: Session, rules: RuleSet, result: StoredResult) -> bool:
    """Returns whether the result's time beats all of its user's ranked times in some period that it belongs to."""
    own = (
        select(StoredResult.id)
        .join(Submission)
        .where(StoredResult.version_id.in_(problems.with_same_rules(rules)), StoredResult.counts)
        .where(StoredResult.device_name == result.device_name, StoredResult.user_id == result.user_id)
    )
    itself = own.where(StoredResult.id == result.id)
    as_fast = own.where(ranking.IS_RANKED, StoredResult.ranked_us <= result.time_us)
    return any(
        session.scalar(select(itself.where(period).exists() & ~as_fast.where(period).exists()))
        for period in periods(session, rules.problem_id)
    )
