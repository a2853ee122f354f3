"""Keeps the tables that standings read in step with the results. Callers hold the locks of the problems concerned."""

from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Insert, Select, bindparam, delete, func, literal, select, tuple_
from sqlalchemy.orm import Session

from kerneljudge.contract import Mode
from kerneljudge.contract.service import State
from kerneljudge_app.store import seals
from kerneljudge_app.store.database import Unindexed, dialect_of, upsert
from kerneljudge_app.store.models import (
    Contest,
    Job,
    Member,
    Part,
    ProblemVersion,
    RuleSet,
    SealedCount,
    StoredResult,
    Submission,
    Team,
    TeamBest,
    UtcDateTime,
    now,
)

_NOW = bindparam("now", type_=UtcDateTime)
_KEY = ("team_id", "is_frozen", "problem_id", "digest", "device_name")
# These are the columns that a team's best, and an entry of a public board, copy from a result.
FIGURES = {
    "submission_id": StoredResult.submission_id,
    "time_us": StoredResult.ranked_us,
    "margin_us": StoredResult.ranked_margin_us,
    "baseline_us": StoredResult.ranked_baseline_us,
    "clock_version": StoredResult.clock_version,
}

_SENT_AT = Unindexed(Submission.created_at)
IS_BEFORE_FREEZE = func.coalesce(Contest.freezes_at, Contest.ends_at) > _SENT_AT


def in_contests(rows: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
    """Joins each `Submission` and its `ProblemVersion` to every `Contest` and `Member` that the upload counts for.

    An upload counts if it is ranked, is within the cap, and a member sent it between the start and its problem's
    deadline, whenever it is judged.
    The join starts from the uploads, so the caller should choose those by an index, as `sent_by` does.
    """
    return (
        rows.join(Part, Part.problem_id == Unindexed(ProblemVersion.problem_id))
        .join(Contest, Contest.id == Part.contest_id)
        .join(Member, (Member.contest_id == Contest.id) & (Member.user_id == Unindexed(Submission.user_id)))
        .where(Submission.mode == Mode.RANKED, seals.MAY_COUNT, seals.IS_WITHIN_CAP)
        .where(Contest.starts_at <= _SENT_AT, seals.DEADLINE > _SENT_AT)
    )


def uploads(*columns: Any) -> Select[*tuple[Any, ...]]:
    """Selects `columns` from the uploads that count in contests, each joined to its current `Job`."""
    return in_contests(
        select(*columns)
        .select_from(Submission)
        .join(Job, (Job.submission_id == Submission.id) & Job.is_current)
        .join(ProblemVersion, ProblemVersion.id == Unindexed(Job.version_id))
    )


def sent_by(team_ids: Select[int] | list[int]) -> ColumnElement[bool]:
    """Selects the uploads that count for these teams."""
    members = select(Member.user_id).where(Member.team_id.in_(team_ids)).correlate(None)
    return Submission.user_id.in_(members) & Unindexed(Member.team_id).in_(team_ids)


def offering(dialect: str, ranked: ColumnElement[bool]) -> list[Insert]:
    """Returns the statements that store those of the `ranked` results that are a team's best. They take a `now`."""
    return [_offering(dialect, ranked, is_frozen=False), _offering(dialect, ranked & IS_BEFORE_FREEZE, is_frozen=True)]


def reset(session: Session, rules: RuleSet) -> None:
    """Deletes the teams' bests by these rules, which the caller then rebuilds, and recounts the sealed uploads."""
    session.execute(delete(TeamBest).filter_by(problem_id=rules.problem_id, digest=rules.digest))
    session.execute(delete(SealedCount).filter_by(problem_id=rules.problem_id))
    freezing = select(Part.contest_id).join(Contest).where(Contest.freezes_at.is_not(None))
    freezing = freezing.where(Part.problem_id == rules.problem_id).correlate(None)
    which = sent_by(select(Team.id).where(Team.contest_id.in_(freezing))) & (Part.problem_id == rules.problem_id)
    add_sealed(session, which)


def forget_submission(session: Session, rules: RuleSet, submission: Submission) -> set[int]:
    """Deletes the teams' bests that are this submission. Returns the users whose bests the caller must rebuild."""
    teams = select(Member.team_id).filter_by(user_id=submission.user_id)
    its_own = delete(TeamBest).filter_by(problem_id=rules.problem_id, digest=rules.digest, submission_id=submission.id)
    team_ids = session.scalars(its_own.where(TeamBest.team_id.in_(teams)).returning(TeamBest.team_id)).all()
    return set(session.scalars(select(Member.user_id).where(Member.team_id.in_(team_ids))))


def count_sealed(session: Session, job: Job) -> None:
    """Adds a job that was just judged to its team's `SealedCount`, if a contest's freeze seals its upload."""
    session.connection().execute(_counting_one(dialect_of(session)), {"job": job.id, "now": now()})


def add_sealed(session: Session, which: ColumnElement[bool]) -> None:
    """Adds each of these uploads to its team's `SealedCount`, if it has been judged and a contest's freeze seals it."""
    session.connection().execute(_counting(dialect_of(session), which), {"now": now()})


def _offering(dialect: str, ranked: ColumnElement[bool], *, is_frozen: bool) -> Insert:
    board = (ProblemVersion.problem_id, ProblemVersion.digest, StoredResult.device_name)
    nth = func.row_number().over(
        partition_by=(Member.team_id, *board), order_by=(StoredResult.ranked_us, StoredResult.submission_id)
    )
    figures = (column.label(name) for name, column in FIGURES.items())
    results = (
        select(Member.contest_id, Member.team_id, *board, StoredResult.device_kind, *figures, nth.label("nth"))
        .select_from(StoredResult)
        .join(Submission, Submission.id == StoredResult.submission_id)
        .join(ProblemVersion, ProblemVersion.id == Unindexed(StoredResult.version_id))
    )
    found = in_contests(results).where(ranked).subquery()
    names = [name for name in found.c.keys() if name != "nth"]  # noqa: SIM118 (iterating gives the columns)
    # The rows are written in a fixed order, so that the results of two teammates cannot deadlock.
    rows = select(*found.c[*names], literal(is_frozen), _NOW).where(found.c.nth == 1).order_by(found.c.team_id)
    bests = upsert(dialect, TeamBest).from_select([*names, "is_frozen", "created_at"], rows)
    new = bests.excluded
    return bests.on_conflict_do_update(
        index_elements=_KEY,
        set_={name: new[name] for name in FIGURES},
        where=tuple_(new.time_us, new.submission_id) < tuple_(TeamBest.time_us, TeamBest.submission_id),
    )


@cache  # Building the statement takes longer than running it.
def _counting_one(dialect: str) -> Insert:
    return _counting(dialect, Job.id == bindparam("job"))


def _counting(dialect: str, which: ColumnElement[bool]) -> Insert:
    place = (Member.team_id, ProblemVersion.problem_id)
    rows = uploads(*place, func.count(), _NOW).where(which, Unindexed(Job.state) == State.DONE, ~IS_BEFORE_FREEZE)
    counts = upsert(dialect, SealedCount).from_select(
        ["team_id", "problem_id", "uploads", "created_at"], rows.group_by(*place).order_by(*place)
    )
    return counts.on_conflict_do_update(
        index_elements=["team_id", "problem_id"], set_={"uploads": SealedCount.uploads + counts.excluded.uploads}
    )
