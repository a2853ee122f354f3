"""Problems and their versions. Every change is a new version, which opens once it has passed its check."""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Select, bindparam, func, select, update
from sqlalchemy.orm import Session, aliased, contains_eager

from kerneljudge.contract import CheckReport, Package, Problem, bare_problem
from kerneljudge.contract.service import VersionState
from kerneljudge_app.store import secrecy
from kerneljudge_app.store.database import insert_if_absent
from kerneljudge_app.store.models import Contest, Job, Part, ProblemVersion, RuleSet, StoredProblem, User
from kerneljudge_app.store.refusals import Conflict

_VERSIONS = select(ProblemVersion).join(StoredProblem).where(ProblemVersion.number > 0)
_CURRENT = _VERSIONS.where(ProblemVersion.number == StoredProblem.current_number).order_by(StoredProblem.slug)
_CURRENT_OF_SLUG = _CURRENT.where(StoredProblem.slug == bindparam("slug"))
_OPEN, _OPEN_OF_SLUG = (each.where(secrecy.IS_OPEN) for each in (_CURRENT, _CURRENT_OF_SLUG))
_TARGET = _CURRENT_OF_SLUG.with_only_columns(
    ProblemVersion.id, ProblemVersion.problem_id, secrecy.CONTEST_DEVICE, secrecy.IS_OPEN
).order_by(None)


class Target(NamedTuple):
    """What an upload needs of a problem."""

    version_id: int
    problem_id: int
    device: str | None  # that its sender's running contest is ranked on


def push(session: Session, package: Package, author: User, device: str | None = None) -> ProblemVersion:
    """Queues the check of a new version. Pushing what was pushed last changes nothing, unless that was refused."""
    latest = _lock(session, package.problem.slug)
    if latest and latest.state is not VersionState.REFUSED and latest.package == package:
        return latest
    version = _add(session, package.problem.slug, package, latest.number + 1 if latest else 1, author)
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
    version = _add(session, problem.slug, Package(problem=problem), latest.number + 1 if latest else 1, None)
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


def set_aside(session: Session, package: Package) -> ProblemVersion:
    """A proposal's version, to be checked. Like an inline one it has no page, and takes up no slug."""
    session.add(StoredProblem(slug=(name := f"proposal:{secrets.token_hex()}")))
    return _add(session, name, package, 0, None)


def adopt(session: Session, checked: ProblemVersion, slug: str, author: User, *, is_hidden: bool) -> ProblemVersion:
    """Opens a version that was set aside as a new problem."""
    if checked.state is not VersionState.PUBLISHED:
        raise Conflict("Only a proposal that has passed its check can be accepted.")
    if _lock(session, slug):
        raise Conflict(f"There is already a problem {slug!r}. Choose another slug.")
    manifest = checked.problem.manifest.model_copy(update={"torch_compile": True})
    problem = checked.problem.model_copy(update={"slug": slug, "manifest": manifest})
    package = Package(problem=problem, solutions=checked.package.solutions)
    version = _add(session, slug, package, 1, author)
    version.report, version.owner.is_hidden = checked.report, is_hidden
    _open(session, version)
    return version


def conclude(session: Session, version: ProblemVersion, report: CheckReport) -> None:
    version.report, version.state = report.model_dump(mode="json"), VersionState.REFUSED
    if report.passed:
        _open(session, version)


def current_version(session: Session, slug: str) -> ProblemVersion | None:
    return session.scalar(_CURRENT_OF_SLUG, {"slug": slug}) if slug.isprintable() else None


def current_versions(session: Session) -> Sequence[ProblemVersion]:
    return session.scalars(_CURRENT).all()


def open_version(session: Session, slug: str, viewer: User | None) -> ProblemVersion | None:
    """The current one, if the viewer may see the problem."""
    if (viewer and viewer.organizes) or not slug.isprintable():
        return current_version(session, slug)
    return session.scalar(_OPEN_OF_SLUG, {"slug": slug, **secrecy.given(viewer)})


def target(session: Session, slug: str, sender: User) -> Target | None:
    """As `open_version`, without reading the problem itself."""
    given = {"slug": slug, **secrecy.given(sender)}
    row = session.connection().execute(_TARGET, given).first() if slug.isprintable() else None
    return Target(*row[:3]) if row and (row[3] or sender.organizes) else None


def open_versions(session: Session, viewer: User | None) -> Sequence[ProblemVersion]:
    if viewer and viewer.organizes:
        return current_versions(session)
    return session.scalars(_OPEN, secrecy.given(viewer)).all()


def versions_in(session: Session, contest: Contest) -> Sequence[ProblemVersion]:
    """The current ones of its problems, in its order."""
    listed = _CURRENT.join(Part, Part.problem_id == StoredProblem.id).where(Part.contest_id == contest.id)
    return session.scalars(listed.order_by(None).order_by(Part.position)).all()


def latest_versions(session: Session) -> Sequence[ProblemVersion]:
    """Each problem's last push, whatever came of it."""
    later = aliased(ProblemVersion)
    is_outdated = select(later.id).where(later.problem_id == StoredProblem.id, later.number > ProblemVersion.number)
    rows = _VERSIONS.where(~is_outdated.exists()).options(contains_eager(ProblemVersion.owner))
    return session.scalars(rows.order_by(StoredProblem.slug)).all()


def find_version(session: Session, slug: str, number: int) -> ProblemVersion | None:
    wanted = _VERSIONS.where(StoredProblem.slug == slug, ProblemVersion.number == number)
    return session.scalar(wanted) if slug.isprintable() else None


def versions(session: Session, slug: str) -> Sequence[ProblemVersion]:
    """Newest first."""
    return session.scalars(_newest_first(slug)).all() if slug.isprintable() else []


def with_same_rules(rules: RuleSet) -> Select[int]:
    """The ids of the versions that share these boards."""
    return select(ProblemVersion.id).filter_by(problem_id=rules.problem_id, digest=rules.digest)


def lock(session: Session, slug: str) -> None:
    """Until the transaction ends, no other can change the problem's versions or rejudges."""
    session.execute(update(StoredProblem).filter_by(slug=slug).values(current_number=StoredProblem.current_number))


def hold(session: Session, problem_id: int) -> None:
    """Keeps `lock` out until the transaction ends, and lets others hold it too."""
    session.execute(select(StoredProblem.id).filter_by(id=problem_id).with_for_update(read=True))


def _lock(session: Session, slug: str) -> ProblemVersion | None:
    """Returns the latest version."""
    insert_if_absent(session, StoredProblem, slug=slug)
    lock(session, slug)
    return session.scalar(_newest_first(slug).limit(1))


def _newest_first(slug: str) -> Select[ProblemVersion]:
    return _VERSIONS.where(StoredProblem.slug == slug).order_by(ProblemVersion.number.desc())


def _add(session: Session, slug: str, package: Package, number: int, author: User | None) -> ProblemVersion:
    stored = package.model_dump(mode="json")
    version = ProblemVersion(
        owner=session.scalars(select(StoredProblem).filter_by(slug=slug)).one(),
        number=number,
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
