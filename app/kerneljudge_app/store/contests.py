"""Makes and changes contests."""

import secrets
from collections.abc import Collection, Sequence

from sqlalchemy import delete, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from kerneljudge.contract.contest import Rules, Stage
from kerneljudge_app.store import confirmations, ranking
from kerneljudge_app.store.models import Contest, Job, Notice, Part, ProblemVersion, Proposal, StoredProblem, now
from kerneljudge_app.store.refusals import Conflict, Invalid


def find_contest(session: Session, slug: str) -> Contest | None:
    return session.scalar(select(Contest).filter_by(slug=slug)) if slug.isprintable() else None


def all_contests(session: Session) -> Sequence[Contest]:
    """The latest first."""
    return session.scalars(select(Contest).order_by(Contest.starts_at.desc(), Contest.id.desc())).all()


def rules_of(contest: Contest) -> Rules:
    settings = {name: getattr(contest, name) for name in Rules.model_fields.keys() - {"problems"}}
    return Rules(**settings, problems=tuple(part.problem.slug for part in contest.parts))


def create(session: Session, slug: str, rules: Rules) -> Contest:
    contest = Contest(slug=slug, invitation=new_code(), **rules.model_dump(exclude={"problems"}))
    session.add(contest)
    try:
        session.flush()
    except IntegrityError as error:
        raise Conflict(f"There is already a contest {slug!r}.") from error
    _set_problems(session, contest, rules.problems)
    update_boards(session, contest, [problem_id for problem_id, _ in _seals(contest)])
    return contest


def change(session: Session, contest: Contest, rules: Rules) -> None:
    lock_unless_final(session, contest)
    if (largest := max((len(team.members) for team in contest.teams), default=0)) > rules.team_size:
        raise Conflict(f"A team has {largest} members already, which is more than {rules.team_size}.")
    before, old_rules = _seals(contest), rules_of(contest)
    for name, value in rules.model_dump(exclude={"problems"}).items():
        setattr(contest, name, value)
    contest.is_revealed &= rules.ends_at <= now()
    _set_problems(session, contest, rules.problems)
    resealed = {problem_id for problem_id, _ in before ^ _seals(contest)}
    if resealed or any(
        getattr(rules, name) != getattr(old_rules, name) for name in ("starts_at", "ends_at", "problems")
    ):
        update_boards(session, contest, resealed)


def reveal(session: Session, contest: Contest) -> None:
    lock(session, contest)
    if now() < contest.ends_at:
        raise Conflict("The contest can be revealed once it has ended.")
    sealed, contest.is_revealed = _seals(contest), True
    update_boards(session, contest, [problem_id for problem_id, _ in sealed])


def remove(session: Session, contest: Contest) -> None:
    lock(session, contest)
    has_history = any(session.scalar(select(each.id).filter_by(contest_id=contest.id)) for each in (Job, Proposal))
    if has_history or (contest.teams and contest.stage is not Stage.UPCOMING):
        raise Conflict("A contest that teams have taken part in is kept.")
    sealed = _seals(contest)
    session.delete(contest)
    update_boards(session, contest, [problem_id for problem_id, _ in sealed])


def announce(session: Session, contest: Contest, text: str) -> Notice:
    if not text.strip():
        raise Invalid("The announcement is empty.")
    contest.notices.insert(0, notice := Notice(text=text))
    session.flush()
    return notice


def retract(session: Session, contest: Contest, notice_id: int) -> bool:
    which = delete(Notice).filter_by(contest_id=contest.id, id=notice_id)
    return session.scalar(which.returning(Notice.id)) is not None


def lock(session: Session, contest: Contest) -> None:
    """Until the transaction ends, no other can change it or its teams."""
    session.execute(update(Contest).filter_by(id=contest.id).values(slug=Contest.slug))
    session.expire(contest)


def lock_unless_final(session: Session, contest: Contest) -> None:
    lock(session, contest)
    if contest.is_final:
        raise Conflict("The contest's results are final. An organizer must reopen them first.")


def new_code() -> str:
    return secrets.token_hex(8)


def _set_problems(session: Session, contest: Contest, slugs: Sequence[str]) -> None:
    """A problem that is still being checked may be listed, so that it is never public."""
    stored = {each.slug: each for each in session.scalars(select(StoredProblem).where(StoredProblem.slug.in_(slugs)))}
    if missing := [slug for slug in slugs if slug not in stored]:
        raise Invalid(f"There is no problem {missing[0]!r}.")
    kept = {part.problem.slug: part for part in contest.parts}
    contest.parts = [kept.get(slug) or Part(problem=stored[slug]) for slug in slugs]
    for position, part in enumerate(contest.parts):
        part.position = position
    session.flush()


def _seals(contest: Contest) -> set[tuple[int, object]]:
    is_sealing = contest.freezes_at and not contest.is_revealed
    return {(part.problem_id, contest.freezes_at) for part in contest.parts if is_sealing}


def update_boards(session: Session, contest: Contest, resealed: Collection[int] = ()) -> None:
    """Confirms the times that have come to count in the contest, and rebuilds the boards whose freeze has changed.

    Those of earlier rules are included, since such rules can be pushed again.
    """
    problem_ids = {*resealed, *(part.problem_id for part in contest.parts)}
    session.flush()
    versions = select(ProblemVersion).where(ProblemVersion.problem_id.in_(problem_ids))
    boards = {(each.problem_id, each.digest): each for each in session.scalars(versions)}
    for _, version in sorted(boards.items()):  # in one order, so that two changes cannot wait for each other's locks
        if version.problem_id in resealed:
            ranking.rebuild(session, version)
        confirmations.after_change(session, version)
