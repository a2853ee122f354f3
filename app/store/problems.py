"""Problems and their versions. Every change is a new version, which opens once it has passed its check."""

import secrets
from collections.abc import Sequence

from sqlalchemy import Select, bindparam, func, select, update
from sqlalchemy.orm import Session

from app.store.database import insert_if_absent
from app.store.models import Job, ProblemVersion, StoredProblem, User
from kerneljudge.contract import CheckReport, Package, Problem, bare_problem
from kerneljudge.contract.service import VersionState

_VERSIONS = select(ProblemVersion).join(StoredProblem).where(ProblemVersion.number > 0)
_CURRENT = _VERSIONS.where(ProblemVersion.number == StoredProblem.current_number).order_by(StoredProblem.slug)
_CURRENT_OF_SLUG = _CURRENT.where(StoredProblem.slug == bindparam("slug"))


def push(session: Session, package: Package, author: User, device: str | None = None) -> ProblemVersion:
    """Queues the check of a new version. Pushing what was pushed last changes nothing, unless that was refused."""
    latest = _lock(session, package.problem.slug)
    if latest and latest.state is not VersionState.REFUSED and latest.package == package:
        return latest
    version = _add(session, package, latest, author)
    session.add(Job(version=version, device=device))
    return version


def publish(session: Session, problem: Problem) -> ProblemVersion:
    """Opens a bundled problem with no check, unless an organizer has taken its slug over."""
    latest = _lock(session, problem.slug)
    current = current_version(session, problem.slug)
    if current and (current.author_id or current.problem == problem):
        return current
    if latest and latest.state is VersionState.CHECKING:
        return current or latest
    version = _add(session, Package(problem=problem), latest, None)
    _open(session, version)
    return version


def inline(session: Session, reference: str) -> ProblemVersion:
    """The version for a reference that came with a batch. It is stored once, under a name that no slug can be."""
    problem = bare_problem("inline", reference)
    insert_if_absent(session, StoredProblem, slug=(name := f"inline:{problem.version}"))
    owner_id = session.scalar(select(StoredProblem.id).filter_by(slug=name))
    fixed = {"number": 0, "solutions": [], "view_key": "", "state": VersionState.PUBLISHED}
    definition = problem.model_dump(mode="json")
    insert_if_absent(
        session, ProblemVersion, problem_id=owner_id, digest=problem.version, definition=definition, **fixed
    )
    return session.scalars(select(ProblemVersion).filter_by(problem_id=owner_id)).one()


def conclude(session: Session, version: ProblemVersion, report: CheckReport) -> None:
    version.report, version.state = report.model_dump(mode="json"), VersionState.REFUSED
    if report.passed:
        _open(session, version)


def current_version(session: Session, slug: str) -> ProblemVersion | None:
    return session.scalar(_CURRENT_OF_SLUG, {"slug": slug}) if slug.isprintable() else None


def current_versions(session: Session) -> Sequence[ProblemVersion]:
    return session.scalars(_CURRENT).all()


def find_version(session: Session, slug: str, number: int) -> ProblemVersion | None:
    wanted = _VERSIONS.where(StoredProblem.slug == slug, ProblemVersion.number == number)
    return session.scalar(wanted) if slug.isprintable() else None


def versions(session: Session, slug: str) -> Sequence[ProblemVersion]:
    """Newest first."""
    return session.scalars(_newest_first(slug)).all() if slug.isprintable() else []


def with_same_rules(version: ProblemVersion) -> Select[int]:
    """The ids of the versions that share its boards."""
    return select(ProblemVersion.id).filter_by(problem_id=version.problem_id, digest=version.digest)


def lock(session: Session, slug: str) -> None:
    """Until the transaction ends, no other can change the problem's versions or rejudges."""
    session.execute(update(StoredProblem).filter_by(slug=slug).values(current_number=StoredProblem.current_number))


def _lock(session: Session, slug: str) -> ProblemVersion | None:
    """Returns the latest version."""
    insert_if_absent(session, StoredProblem, slug=slug)
    lock(session, slug)
    return session.scalar(_newest_first(slug).limit(1))


def _newest_first(slug: str) -> Select[ProblemVersion]:
    return _VERSIONS.where(StoredProblem.slug == slug).order_by(ProblemVersion.number.desc())


def _add(session: Session, package: Package, latest: ProblemVersion | None, author: User | None) -> ProblemVersion:
    stored = package.model_dump(mode="json")
    version = ProblemVersion(
        owner=session.scalars(select(StoredProblem).filter_by(slug=package.problem.slug)).one(),
        number=latest.number + 1 if latest else 1,
        digest=package.problem.version,
        definition=stored["problem"],
        solutions=stored["solutions"],
        author=author,
        view_key=secrets.token_urlsafe(16),
        state=VersionState.CHECKING,
    )
    session.add(version)
    session.flush()
    return version


def _open(session: Session, version: ProblemVersion) -> None:
    """A later version whose check ended sooner stays the current one."""
    version.state = VersionState.PUBLISHED
    is_later = func.coalesce(StoredProblem.current_number, 0) < version.number
    session.execute(
        update(StoredProblem).filter_by(id=version.problem_id).where(is_later).values(current_number=version.number)
    )
