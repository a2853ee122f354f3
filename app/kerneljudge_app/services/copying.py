"""The report of similar solutions, for organizers."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Row, Select, func, select
from sqlalchemy.orm import Session

from kerneljudge.contract import Mode, Verdict
from kerneljudge.contract.similarity import ComparedUpload, SimilarityReport, SimilarPair
from kerneljudge_app import similarity
from kerneljudge_app.services import visibility
from kerneljudge_app.services.rights import require_organizer
from kerneljudge_app.store import problems, team_bests
from kerneljudge_app.store.models import Contest, Job, Member, ProblemVersion, StoredResult, Submission, Team, User
from kerneljudge_app.store.refusals import Invalid

MAX_SOLUTIONS = 1000
_MAX_PAIRS, _LEAST_SHARE = 100, 0.3


class Side(NamedTuple):
    """One of the two solutions on the side-by-side page."""

    submission: Submission
    files: dict[str, str]
    shared_lines: dict[str, set[int]]


def report(db: Session, actor: User, version: ProblemVersion, contest: Contest | None) -> SimilarityReport:
    """Finds similar solutions among a contest's teams or, without a contest, among all users who solved the problem."""
    require_organizer(actor)
    slug = version.owner.slug
    if contest and all(part.problem_id != version.problem_id for part in contest.parts):
        raise Invalid("The contest does not have the problem {slug}.", slug=slug)
    found = _solutions(db, version, contest)
    rows = sorted(found[:MAX_SOLUTIONS], key=lambda row: (row.created_at, row.id))
    given = _given(db, version)
    features = [_features(db, row.id, row.public_id) - given for row in rows]
    closest = similarity.matches(features, [row.owner for row in rows])[:_MAX_PAIRS]
    return SimilarityReport(
        problem=slug,
        contest=contest.slug if contest else None,
        compared=len(rows),
        left_out=len(found) - len(rows),
        pairs=[
            SimilarPair(share=each.share, earlier=_describe(rows[each.first]), later=_describe(rows[each.second]))
            for each in closest
            if each.share >= _LEAST_SHARE
        ],
    )


def side_by_side(db: Session, actor: User, first: str, second: str) -> list[Side]:
    require_organizer(actor)
    both = [visibility.find_submission(db, actor, id).submission for id in (first, second)]
    given = _given(db, both[0].job.version)
    statements = [similarity.statements_of(each.code.files) for each in both]
    features = [{feature for statement in each for feature in statement.features} for each in statements]
    return [
        Side(submission, submission.code.files, similarity.shared_lines(own, other, given))
        for submission, own, other in zip(both, statements, reversed(features), strict=True)
    ]


def _solutions(db: Session, version: ProblemVersion, contest: Contest | None) -> Sequence[Row[*tuple[Any, ...]]]:
    """Returns the fastest and the latest accepted upload of each team or user, fastest first."""
    sent: Select[*tuple[Any, ...]]
    if contest:
        its_teams = select(Team.id).filter_by(contest_id=contest.id).correlate(None)
        owner = Team.name
        sent = team_bests.uploads(owner.label("owner")).join(Team, Team.id == Member.team_id)
        sent = sent.join(StoredResult, StoredResult.job_id == Job.id).where(team_bests.sent_by(its_teams))
    else:
        owner = User.name
        sent = (
            select(owner.label("owner"))
            .join_from(StoredResult, User)
            .join(Submission, Submission.id == StoredResult.submission_id)
        )
        sent = sent.join(ProblemVersion, ProblemVersion.id == StoredResult.version_id)
        sent = sent.join(Job, (Job.id == StoredResult.job_id) & Job.is_current).where(Submission.mode == Mode.RANKED)
    time_us = func.coalesce(StoredResult.ranked_us, StoredResult.time_us)
    numbered = (
        sent.add_columns(Submission.id, Submission.public_id, Submission.created_at, time_us.label("time_us"))
        .add_columns(
            func.row_number().over(partition_by=owner, order_by=(time_us.nulls_last(), Submission.id)).label("by_time")
        )
        .add_columns(func.row_number().over(partition_by=owner, order_by=Submission.id.desc()).label("by_age"))
        .where(ProblemVersion.problem_id == version.problem_id, StoredResult.verdict == Verdict.ACCEPTED)
        .subquery()
    )
    chosen = select(numbered).where((numbered.c.by_time == 1) | (numbered.c.by_age == 1))
    return db.execute(chosen.order_by(numbered.c.time_us.nulls_last(), numbered.c.id)).all()


def _features(db: Session, id: int, public_id: str) -> frozenset[int]:
    kept = _slot(public_id)
    if not kept:
        kept.append(similarity.features_of(db.get_one(Submission, id).code.files))
    return kept[0]


@lru_cache(maxsize=2 * MAX_SOLUTIONS)
def _slot(public_id: str) -> list[frozenset[int]]:
    """Returns the list that caches a submission's features, empty until they are known.

    Lexing is a report's main cost.
    """
    return []


def _given(db: Session, version: ProblemVersion) -> frozenset[int]:
    """Returns the features of what everyone was given: the reference and the starters of each version."""
    files = set()
    for each in (version, *problems.versions(db, version.owner.slug)):
        problem = each.problem
        files |= {("reference.py", problem.reference), *problem.starters.items()}
        files |= set(problems.signature_of(each).starters.items())
    return frozenset(feature for path, source in files for feature in similarity.features_of({path: source}))


def _describe(row: Row[*tuple[Any, ...]]) -> ComparedUpload:
    return ComparedUpload(submission_id=row.public_id, owner=row.owner, submitted_at=row.created_at)
