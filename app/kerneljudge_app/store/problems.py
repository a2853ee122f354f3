"""Problems and their versions. Every change is a new version, which opens once it has passed its check."""

import hashlib
import secrets
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Select, bindparam, func, select, true, update
from sqlalchemy.orm import Session, aliased, contains_eager

from kerneljudge.contract import CheckReport, Package, Problem, bare_problem
from kerneljudge.contract.folders import known_signature
from kerneljudge.contract.phrases import Phrase
from kerneljudge.contract.service import VersionState
from kerneljudge.contract.signature import Signature
from kerneljudge_app.store.database import expect_many_rows, insert_if_absent
from kerneljudge_app.store.models import (
    Contest,
    Job,
    Part,
    Picture,
    ProblemVersion,
    RuleSet,
    StoredProblem,
    StoredResult,
    User,
    now,
)
from kerneljudge_app.store.refusals import Conflict

_VERSIONS = select(ProblemVersion).join(StoredProblem).where(ProblemVersion.number > 0)
CURRENT = _VERSIONS.where(ProblemVersion.number == StoredProblem.current_number).order_by(StoredProblem.slug)
CURRENT_OF_SLUG = CURRENT.where(StoredProblem.slug == bindparam("slug"))


class Target(NamedTuple):
    """What an upload needs to know about its problem."""

    version_id: int
    problem_id: int
    device: str | None  # The device that the sender's running contest is ranked on, if any.
    is_private: bool = False  # Whether all the contests that the upload is sent in are by invitation.


_SIGNATURE_UNKNOWN = Phrase(
    "This version was checked before signatures were recorded. Send a function with no parameters, and the verdict "
    "will give the signature."
)


def push(
    session: Session, package: Package, author: User, device: str | None = None, *, hides: bool = False
) -> ProblemVersion:
    """Adds a version and queues its check. Pushing the latest version again adds none, unless that failed its check.

    With `hides`, the problem is hidden when the version opens. So a push that fails its check leaves an open problem as
    it is.
    """
    latest = lock_latest(session, package.problem.slug)
    if latest and latest.state is not VersionState.REFUSED and latest.package == package:
        version = latest
    else:
        version = _add(session, package.problem.slug, package, latest.number + 1 if latest else 1, author)
        version.hides = latest is not None and latest.state is VersionState.CHECKING and latest.hides
        session.add(Job(version=version, device=device))
    version.hides |= hides
    if hides and (version.state is VersionState.PUBLISHED or version.owner.current_number is None):
        set_hidden(session, version.owner, is_hidden=True)
    return version


def restore(session: Session, old: ProblemVersion, author: User) -> ProblemVersion:
    """Opens a copy of a version as the newest. It needs no check, since it has passed one."""
    if old.state is not VersionState.PUBLISHED:
        raise Conflict("Only a version that has passed its check can be restored.")
    latest = lock_latest(session, old.owner.slug) or old
    version = _add(session, old.owner.slug, old.package, latest.number + 1, author)
    version.report = old.report
    _open(session, version)
    return version


def reword(
    session: Session, current: ProblemVersion, package: Package, report: CheckReport | None, author: User
) -> ProblemVersion:
    """Opens a version that differs from the current one in its statement alone, and so needs no check."""
    latest = lock_latest(session, current.owner.slug) or current
    version = _add(session, current.owner.slug, package, latest.number + 1, author)
    version.report = report.model_dump(mode="json") if report else None
    _open(session, version)
    return version


def set_hidden(session: Session, problem: StoredProblem, *, is_hidden: bool) -> None:
    """Hides or shows a problem. Hiding also ends the practice that past contests allow, but not a running contest."""
    problem.is_hidden = is_hidden
    has_ended = Part.contest_id.in_(select(Contest.id).where(Contest.ends_at <= now()))
    parts = update(Part).where(Part.problem_id == problem.id, has_ended if is_hidden else true())
    session.execute(parts.values(allows_practice=not is_hidden))


def publish(session: Session, problem: Problem, pictures: Mapping[str, str] | None = None) -> ProblemVersion:
    """Opens a bundled problem without a check, unless an organizer has pushed a problem under its slug."""
    latest = lock_latest(session, problem.slug)
    current = current_version(session, problem.slug)
    package = Package(problem=problem, pictures=dict(pictures or {}))
    if current and (current.author_id or current.package == package):
        return current
    if latest and latest.state is VersionState.CHECKING:
        return current or latest
    version = _add(session, problem.slug, package, latest.number + 1 if latest else 1, None)
    _open(session, version)
    return version


def inline(session: Session, problem: Problem) -> ProblemVersion:
    """Returns the version for a reference that came with a batch.

    It is stored once, under a name that is no valid slug.
    """
    name = f"inline:{problem.version}"
    # The digest in `problem.version` leaves out parts of the manifest.
    if problem != bare_problem(problem.slug, problem.reference):
        name += f":{hashlib.sha256(problem.manifest.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:16]}"
    insert_if_absent(session, StoredProblem, slug=name)
    owner_id = session.scalar(select(StoredProblem.id).filter_by(slug=name))
    fixed = {
        "number": 0,
        "solutions": [],
        "view_key": "",
        "public_digest": problem.version,
        "state": VersionState.PUBLISHED,
    }
    definition = problem.model_dump(mode="json")
    insert_if_absent(
        session, ProblemVersion, problem_id=owner_id, digest=problem.version, definition=definition, **fixed
    )
    return session.scalars(select(ProblemVersion).filter_by(problem_id=owner_id)).one()


def set_aside(session: Session, package: Package) -> ProblemVersion:
    """Stores a proposal's files as a version to be checked.

    Like an inline version, it has no page and takes no slug.
    """
    session.add(StoredProblem(slug=(name := f"proposal:{secrets.token_hex()}")))
    return _add(session, name, package, 0, None)


def adopt(session: Session, checked: ProblemVersion, slug: str, author: User, *, is_hidden: bool) -> ProblemVersion:
    """Opens a proposal's checked version as a new problem."""
    if checked.state is not VersionState.PUBLISHED:
        raise Conflict("Only a proposal that has passed its check can be accepted.")
    if lock_latest(session, slug):
        raise Conflict("There is already a problem {slug!r}. Choose another slug.", slug=slug)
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


def signature_of(version: ProblemVersion) -> Signature:
    """Returns the signature that the version's check found.

    A bundled problem is not checked, and ships with its own.
    """
    if found := (version.report or {}).get("signature"):
        return Signature.model_validate(found)
    return known_signature(version.digest) or Signature(why_none=_SIGNATURE_UNKNOWN)


def picture_paths(session: Session, version: ProblemVersion) -> Sequence[str]:
    return session.scalars(select(Picture.path).filter_by(version_id=version.id).order_by(Picture.path)).all()


def find_picture(session: Session, version: ProblemVersion, path: str) -> Picture | None:
    return session.scalar(select(Picture).filter_by(version_id=version.id, path=path)) if path.isprintable() else None


def current_version(session: Session, slug: str) -> ProblemVersion | None:
    return session.scalar(CURRENT_OF_SLUG, {"slug": slug}) if slug.isprintable() else None


def current_versions(session: Session) -> Sequence[ProblemVersion]:
    return session.scalars(CURRENT).all()


def versions_in(session: Session, contest: Contest) -> Sequence[ProblemVersion]:
    """Returns the current version of each of the contest's problems, in the contest's order."""
    listed = CURRENT.join(Part, Part.problem_id == StoredProblem.id).where(Part.contest_id == contest.id)
    return session.scalars(listed.order_by(None).order_by(Part.position)).all()


def title_in(session: Session, contest: Contest, version: ProblemVersion) -> str:
    """Returns the title under which a contest shows a problem.

    If the problem was hidden and pushed again after the contest ended, its new title is secret, so the old one is used.
    """
    is_withdrawn = any(part.problem_id == version.problem_id and not part.allows_practice for part in contest.parts)
    if not is_withdrawn or version.created_at < contest.ends_at:
        return version.title
    slug = version.owner.slug
    earlier = _newest_first(slug).where(ProblemVersion.state == VersionState.PUBLISHED)
    last = session.scalar(earlier.where(ProblemVersion.created_at < contest.ends_at).limit(1))
    return last.title if last else slug


def latest_versions(session: Session) -> Sequence[ProblemVersion]:
    """Returns each problem's latest version, whether or not it passed its check."""
    later = aliased(ProblemVersion)
    is_outdated = select(later.id).where(later.problem_id == StoredProblem.id, later.number > ProblemVersion.number)
    rows = _VERSIONS.where(~is_outdated.exists()).options(contains_eager(ProblemVersion.owner))
    return session.scalars(rows.order_by(StoredProblem.slug)).all()


def find_version(session: Session, slug: str, number: int) -> ProblemVersion | None:
    wanted = _VERSIONS.where(StoredProblem.slug == slug, ProblemVersion.number == number)
    return session.scalar(wanted) if slug.isprintable() else None


def versions(session: Session, slug: str) -> Sequence[ProblemVersion]:
    """Returns the problem's versions, newest first."""
    return session.scalars(_newest_first(slug)).all() if slug.isprintable() else []


def with_same_rules(rules: RuleSet) -> Select[int]:
    """Selects the ids of the versions that have these rules, and so share their boards."""
    return select(ProblemVersion.id).filter_by(problem_id=rules.problem_id, digest=rules.digest)


def lock(session: Session, slug: str) -> None:
    """Locks the problem's versions, boards and rejudges against other writers until the transaction ends."""
    session.execute(update(StoredProblem).filter_by(slug=slug).values(current_number=StoredProblem.current_number))


def hold(session: Session, problem_id: int) -> None:
    """Takes the problem's lock in shared mode: `lock` waits until the transaction ends, and other holders do not."""
    session.execute(select(StoredProblem.id).filter_by(id=problem_id).with_for_update(read=True))


def lock_latest(session: Session, slug: str) -> ProblemVersion | None:
    """Locks a problem as `lock` does, creating it if the slug is new. Returns its latest version, if it has one."""
    insert_if_absent(session, StoredProblem, slug=slug)
    lock(session, slug)
    return session.scalar(_newest_first(slug).limit(1))


def _newest_first(slug: str) -> Select[ProblemVersion]:
    return _VERSIONS.where(StoredProblem.slug == slug).order_by(ProblemVersion.number.desc())


def _add(session: Session, slug: str, package: Package, number: int, author: User | None) -> ProblemVersion:
    stored = package.model_dump(mode="json")
    owner = session.scalars(select(StoredProblem).filter_by(slug=slug)).one()
    version = ProblemVersion(
        owner=owner,
        number=number,
        digest=package.problem.version,
        public_digest=_public_digest(session, owner, package.problem),
        definition=stored["problem"],
        solutions=stored["solutions"],
        pictures=[Picture(path=path, content=content) for path, content in package.pictures.items()],
        author=author,
        view_key=secrets.token_urlsafe(16),
        state=VersionState.CHECKING,
    )
    session.add(version)
    session.flush()
    return version


def _public_digest(session: Session, owner: StoredProblem, problem: Problem) -> str:
    if not any(case.hidden for case in problem.manifest.cases):
        return problem.version
    earlier = select(ProblemVersion.public_digest).filter_by(problem_id=owner.id, digest=problem.version)
    return session.scalar(earlier.limit(1)) or secrets.token_hex(8)


def _open(session: Session, version: ProblemVersion) -> None:
    """Publishes a version, and makes it the current one unless a later version has already passed its check."""
    version.state = VersionState.PUBLISHED
    is_later = func.coalesce(StoredProblem.current_number, 0) < version.number
    lock(session, version.owner.slug)
    before = session.scalar(
        CURRENT.with_only_columns(ProblemVersion.digest).where(StoredProblem.id == version.problem_id)
    )
    opening = update(StoredProblem).filter_by(id=version.problem_id).where(is_later)
    has_opened = session.scalar(opening.values(current_number=version.number).returning(StoredProblem.id))
    if has_opened and before != version.digest:
        _bring_back_results(session, version.rules)
    if version.hides:
        set_hidden(session, version.owner, is_hidden=True)


def _bring_back_results(session: Session, rules: RuleSet) -> None:
    """Makes each submission's current job the one that ranks by these rules, since old rules bring back their
    boards.
    """
    ranking = select(StoredResult.job_id).where(
        StoredResult.version_id.in_(with_same_rules(rules)), StoredResult.counts
    )
    replaced = select(Job.submission_id).where(Job.id.in_(ranking), ~Job.is_current).correlate(None)
    choosing = update(Job).where(Job.submission_id.in_(replaced)).values(is_current=Job.id.in_(ranking))
    expect_many_rows(session)
    session.execute(choosing.execution_options(synchronize_session="fetch"))
