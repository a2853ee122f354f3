"""Problems and their versions."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.store.models import ProblemVersion, StoredProblem
from kerneljudge.contract import Problem

_CURRENT = (
    select(ProblemVersion).join(StoredProblem).where(ProblemVersion.digest == StoredProblem.current_digest)
).order_by(StoredProblem.slug)


def publish(session: Session, problem: Problem) -> ProblemVersion:
    """Makes `problem` the current version of its slug. A change of wording alone keeps the version and its boards."""
    stored = session.scalar(select(StoredProblem).filter_by(slug=problem.slug)) or StoredProblem(slug=problem.slug)
    stored.current_digest = problem.version
    session.add(stored)
    session.flush()
    identity = {"problem_id": stored.id, "digest": problem.version}
    version = session.scalar(select(ProblemVersion).filter_by(**identity)) or ProblemVersion(**identity)
    version.definition = problem.model_dump(mode="json")
    session.add(version)
    session.flush()
    return version


def current_version(session: Session, slug: str) -> ProblemVersion | None:
    return session.scalar(_CURRENT.where(StoredProblem.slug == slug)) if slug.isprintable() else None


def current_versions(session: Session) -> Sequence[ProblemVersion]:
    return session.scalars(_CURRENT).all()
