"""Who may see what. Every page, route, stream and export gets its problems, submissions and results through here.

`access_to` decides how much of a submission a viewer is shown, and `result_for` cuts a result down to that.
"""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum

from sqlalchemy import BindParameter, ColumnElement, bindparam, func, select
from sqlalchemy.orm import Session, aliased

from kerneljudge.contract import Mode, Problem, Result
from kerneljudge.contract.contest import Audience
from kerneljudge.contract.messages import Message
from kerneljudge.contract.phrases import Joined, Phrase
from kerneljudge.contract.service import ProblemSummary, State
from kerneljudge.contract.wording import time_words
from kerneljudge_app.store import problems, seals, submissions
from kerneljudge_app.store.models import (
    Contest,
    Member,
    Part,
    ProblemVersion,
    Proposal,
    StoredProblem,
    Submission,
    Team,
    User,
    UtcDateTime,
    now,
)
from kerneljudge_app.store.refusals import Forbidden, NotFound, Unauthenticated


class Access(IntEnum):
    """How much of one submission a viewer may see. Each level includes those before it."""

    NONE = 0  # The submission seems not to exist.
    VERDICT = 1  # Shows what the judge measured, and no text that the submission or its author could write.
    SOURCE = 2  # Adds the source, its file names, its log and its messages.
    OWNER = 3  # Adds the key of its link, and the right to cancel it.
    ORGANIZER = 4  # Adds the details of the hidden cases.


@dataclass(frozen=True)
class VisibleSubmission:
    submission: Submission
    access: Access


# The fields of a result that `Access.VERDICT` shows. A new field is private until it is listed here.
_PUBLIC_FIELDS = {
    *("verdict", "time_us", "margin_us", "baseline_us", "speedup", "clock_version"),
    *("disturbance", "unsound", "environment", "problem", "problem_version", "mode"),
}
_PUBLIC_CASE_FIELDS = {
    *("name", "hidden", "passed", "families"),
    *("time_us", "baseline_us", "speedup", "timing", "baseline_timing", "rates"),
}
_PUBLIC_METRICS = {"rates", "roofline", "compiled_us", "speedup_over_compiled"}
_NO_DURATIONS = {"build_s": 0, "run_s": 0}

# The viewer and the time are bound parameters, so that each statement is built once. `_given` supplies their values.
_VIEWER: BindParameter[int] = bindparam("viewer")
_NOW = bindparam("now", type_=UtcDateTime)

_own = aliased(Member)
_IS_MEMBER = select(_own.id).where(_own.contest_id == Contest.id, _own.user_id == _VIEWER).correlate(Contest).exists()
_ADMITS = ~Contest.by_invitation | _IS_MEMBER
_SHOWS_STANDINGS = ~seals.IS_RESTRICTED | (_IS_MEMBER & (Contest.standings_for != Audience.ORGANIZERS))
_COUNTS = (Submission.created_at < seals.DEADLINE) & seals.IS_WITHIN_CAP
_IS_REVEALED = Contest.is_revealed | Contest.freezes_at.is_(None)
_IS_PAST_FREEZE = ~_IS_REVEALED & (Contest.freezes_at <= Submission.created_at)
_ITS_CONTESTS = select(Contest.id).join(Part).where(Part.problem_id == StoredProblem.id).correlate(StoredProblem)
_OPENS_IT = (Contest.starts_at <= _NOW) & ((Contest.ends_at > _NOW) | Part.allows_practice)
_IS_KEPT_FOR_A_CONTEST = _ITS_CONTESTS.where(Contest.hides_problems, Contest.ends_at > _NOW).exists()
# Whether a viewer who is no organizer may see a `StoredProblem`.
_IS_OPEN = _ITS_CONTESTS.where(_OPENS_IT, _ADMITS).exists() | ~(StoredProblem.is_hidden | _IS_KEPT_FOR_A_CONTEST)
_OPEN = problems.CURRENT.where(_IS_OPEN)
_OPEN_OF_SLUG = problems.CURRENT_OF_SLUG.where(_IS_OPEN)
_CONTEST_DEVICE = (
    _ITS_CONTESTS.with_only_columns(func.min(Contest.device))
    .where(Contest.starts_at <= _NOW, Contest.ends_at > _NOW, _IS_MEMBER)
    .scalar_subquery()
)
_IS_SENT_IN_PRIVATE = seals.is_sent_in_private(_VIEWER, StoredProblem.id, _NOW)
_TARGET = problems.CURRENT_OF_SLUG.with_only_columns(
    ProblemVersion.id, ProblemVersion.problem_id, _CONTEST_DEVICE, _IS_SENT_IN_PRIVATE, _IS_OPEN.label("is_open")
).order_by(None)


def access_to(db: Session, viewer: User | None, submission: Submission, key: str = "") -> Access:
    """Decides how much of a submission the viewer may see. `key` is the secret in the link that its owner can share."""
    if viewer and (viewer.organizes or viewer.id == submission.user_id):
        return own_access(viewer)
    if is_key(key, submission.view_key):
        return Access.SOURCE
    problem_id = submission.job.version.problem_id
    entered = seals.contests_entered(problem_id)
    mate = aliased(Member)
    facts = select(
        entered.join(mate, (mate.team_id == Member.team_id) & (mate.user_id == _VIEWER)).exists(),
        select(StoredProblem.id).where(StoredProblem.id == problem_id, _IS_OPEN).exists(),
        seals.is_private(problem_id) & ~entered.where(_IS_MEMBER, _SHOWS_STANDINGS).exists(),
        _is_released(problem_id),
        entered.where(_COUNTS, ~_IS_PAST_FREEZE, _SHOWS_STANDINGS).exists(),
    ).where(Submission.id == submission.id)
    is_teammate, is_shown, is_kept_from_viewer, is_released, is_in_standings = db.execute(facts, _given(viewer)).one()
    if is_teammate:
        return Access.SOURCE
    # An upload that one contest's standings link to stays visible, even if another contest has frozen its problem.
    if not is_shown or is_kept_from_viewer or (not is_in_standings and seals.is_sealed(db, submission)):
        return Access.NONE
    return Access.SOURCE if is_released and _may_be_released(submission) else Access.VERDICT


def released_among(db: Session, viewer: User | None, problem_id: int, ids: Sequence[str]) -> set[str]:
    """Returns those of the submission `ids` whose sources a contest has released.

    The caller must pass only submissions from a board that the viewer may see.
    """
    released = select(Submission.public_id).where(Submission.public_id.in_(ids), _is_released(problem_id))
    return set(db.scalars(released, _given(viewer)))


def own_access(user: User) -> Access:
    """Returns what a user is shown of their own submissions."""
    return Access.ORGANIZER if user.organizes else Access.OWNER


def find_submission(db: Session, viewer: User | None, id: str, key: str = "") -> VisibleSubmission:
    if (submission := submissions.find_submission(db, id)) and (access := access_to(db, viewer, submission, key)):
        return VisibleSubmission(submission, access)
    raise NotFound("There is no submission {id!r}.", id=id[:100])


def require(viewer: User | None, visible: VisibleSubmission, access: Access) -> Submission:
    if visible.access >= access:
        return visible.submission
    raise Forbidden("This is for the submission's owner, and for organizers.") if viewer else Unauthenticated()


def result_for(result: Result, version: ProblemVersion, access: Access) -> Result:
    """Returns the part of a result that `access` allows.

    `version` is the problem version that it was judged against.
    """
    if access is Access.ORGANIZER:
        return result
    hidden: dict[str, object] = {"withheld": None}
    if version.public_digest != version.digest:
        hidden["problem_version"] = version.public_digest
    if result.withheld:  # A submission that has seen a hidden case could encode the case's sizes in how long it takes.
        hidden["phases_s"] = {}
        # Under later clocks, the durations already leave out the hidden cases.
        if result.metrics and result.clock_version == 1:
            hidden["metrics"] = result.metrics.model_copy(update=_NO_DURATIONS)
    result = result.model_copy(update=hidden)
    return result if access >= Access.SOURCE else _verdict_alone(result)


def open_problems(db: Session, viewer: User | None) -> Sequence[ProblemVersion]:
    """Returns the current version of each problem that the viewer may see."""
    if viewer and viewer.organizes:
        return problems.current_versions(db)
    return db.scalars(_OPEN, _given(viewer)).all()


def find_problem(db: Session, viewer: User | None, slug: str) -> ProblemVersion:
    """Returns the problem's current version. Raises `NotFound` if it does not exist, or the viewer may not see it."""
    if (viewer and viewer.organizes) or not slug.isprintable():
        version = problems.current_version(db, slug)
    else:
        version = db.scalar(_OPEN_OF_SLUG, {"slug": slug, **_given(viewer)})
    if version is None:
        raise _no_problem(db, viewer, slug)
    return version


def is_open(db: Session, viewer: User, slug: str) -> bool:
    return viewer.organizes or db.scalar(_OPEN_OF_SLUG, {"slug": slug, **_given(viewer)}) is not None


def find_target(db: Session, sender: User, slug: str, at: datetime | None = None) -> problems.Target:
    """Finds what an upload needs of a problem. It checks access as `find_problem` does, without loading the problem."""
    given = {"slug": slug, **_given(sender, at)}
    row = db.connection().execute(_TARGET, given).first() if slug.isprintable() else None
    if row and (row.is_open or sender.organizes):
        return problems.Target(*row[:-1])
    raise _no_problem(db, sender, slug)


def find_version(db: Session, viewer: User | None, slug: str, number: int, key: str = "") -> ProblemVersion:
    """Returns one version of a problem, for an organizer or for whoever has the link that its push returned."""
    version = problems.find_version(db, slug, number)
    if version and ((viewer and viewer.organizes) or is_key(key, version.view_key)):
        return version
    absent = Phrase("There is no version {number} of a problem {slug!r}.", number=number, slug=slug[:100])
    hint = Phrase("A version is for organizers, and for the link that its push gave.")
    raise NotFound(Joined([absent, None if viewer and viewer.organizes else hint]))


def digest_for(version: ProblemVersion, viewer: User | None) -> str:
    return version.digest if viewer and viewer.organizes else version.public_digest


def summary_of(version: ProblemVersion, viewer: User | None) -> ProblemSummary:
    manifest = version.definition["manifest"]
    shown = {name: manifest.get(name) for name in ("tags", "difficulty")} | {"title": version.title}
    return ProblemSummary(slug=version.definition["slug"], version=digest_for(version, viewer), **shown)


def problem_for(version: ProblemVersion, viewer: User | None) -> Problem:
    return version.problem if viewer and viewer.organizes else version.problem.without_hidden_cases()


def contests_opening(db: Session, problem_id: int) -> Sequence[Contest]:
    """Returns the contests through which entrants may see the problem now, even if it is hidden from others."""
    opening = select(Contest).join(Part).where(Part.problem_id == problem_id, _OPENS_IT)
    return db.scalars(opening.order_by(Contest.starts_at), {"now": now()}).all()


def shows_standings(viewer: User | None, contest: Contest, team: Team | None) -> bool:
    """Returns whether the viewer, who is in `team`, may see the standings.

    `_SHOWS_STANDINGS` is the same rule in SQL.
    """
    if not contest.is_restricted or (viewer and viewer.organizes):
        return True
    return team is not None and contest.standings_for is not Audience.ORGANIZERS


def shows_roster(viewer: User | None) -> bool:
    """Returns whether the viewer may see rosters, whose ids, names and addresses are personal data."""
    return viewer is not None and viewer.organizes


def shows_device_seconds(db: Session, viewer: User | None) -> bool:
    """Returns whether the viewer may see the day's total of GPU seconds.

    The total rises by each upload's own seconds, so during a freeze it would give those away.
    """
    return (viewer is not None and viewer.organizes) or not seals.freezes(db)


def shows_repeats(db: Session, visible: VisibleSubmission) -> bool:
    """Returns whether the viewer may see a submission's final re-measurements.

    Only leaders are measured again, so before the reveal those would show who leads behind the freeze.
    """
    return visible.access is Access.ORGANIZER or visible.submission.job.version.problem_id not in seals.freezes(db)


def is_key(given: str, key: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), key.encode())


def _given(viewer: User | None, at: datetime | None = None) -> dict[str, object]:
    return {"viewer": viewer.id if viewer else 0, "now": at or now()}


def _is_released(problem_id: int) -> ColumnElement[bool]:
    """Selects each `Submission` whose source is public because it counted in a contest that releases its sources.

    The solution of a proposal counts in the contest too, but its author was promised that it stays private.
    """
    entered = seals.contests_entered(problem_id)
    has_released = Contest.releases_sources & (Contest.ends_at <= _NOW) & _IS_REVEALED
    releasing = entered.join(Team, Team.id == Member.team_id).where(_COUNTS, has_released, _ADMITS)
    its_proposal = select(Proposal.id).filter_by(
        problem_id=problem_id, user_id=Submission.user_id, created_at=Submission.created_at
    )
    return (
        releasing.where(Team.disqualified.is_(None)).exists()
        & ~entered.where(_IS_PAST_FREEZE).exists()
        & ~its_proposal.correlate(Submission).exists()
    )


def _may_be_released(submission: Submission) -> bool:
    """Returns whether the submission is of a kind that a contest releases. Every submission on a board is."""
    return submission.mode is Mode.RANKED and submission.job.state is not State.CANCELLED and not submission.unranking


def _verdict_alone(result: Result) -> Result:
    if result.sizes:  # The cases' times and rates would reveal the sizes that the author chose.
        result = result.model_copy(update={"cases": [], "metrics": None})
    shown = result.model_dump(include=_PUBLIC_FIELDS)
    shown["cases"] = [case.model_dump(include=_PUBLIC_CASE_FIELDS) | {"calls_checked": 0} for case in result.cases]
    if result.metrics:
        measured = result.metrics.model_dump(include=_PUBLIC_METRICS)
        shown["metrics"] = measured | _NO_DURATIONS | {"peak_memory_bytes": None}
    if result.time_us and result.baseline_us:
        shown["message"] = time_words(result.time_us, result.baseline_us)
    else:
        shown["message"] = Message("private")
    return Result.model_validate(shown)


def _no_problem(db: Session, viewer: User | None, slug: str) -> NotFound:
    known = ", ".join(version.definition["slug"] for version in open_problems(db, viewer)[:20])
    absent = Phrase("There is no problem {slug!r}.", slug=slug[:100])
    return NotFound(Joined([absent, known and Phrase("There are: {known}.", known=known)]))
