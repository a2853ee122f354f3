"""Pushing, hiding, rewording and restoring the versions of a problem. None of a problem's code runs here."""

from collections.abc import Callable, Sequence

from sqlalchemy.orm import Session

from kerneljudge.contract import CheckReport, Package, ProblemError, RemarkKind
from kerneljudge.contract.archives import read_archive, read_tree
from kerneljudge.contract.phrases import Phrase
from kerneljudge.contract.pictures import named_in
from kerneljudge.contract.service import VersionState, VersionStatus
from kerneljudge.statements import statement_remarks
from kerneljudge_app.services.rights import require_organizer
from kerneljudge_app.store import audit, devices, problems, queue, ranking
from kerneljudge_app.store.models import Job, ProblemVersion, User
from kerneljudge_app.store.refusals import Conflict, Invalid, NotFound


def push(
    db: Session,
    actor: User,
    files: Sequence[tuple[str, bytes]],
    wake: Callable[[], None],
    *,
    slug: str | None = None,
    device: str | None = None,
    hides: bool = False,
) -> VersionStatus:
    """Stores a new version of a problem and queues its check.

    `files` is one zip archive, or a folder's files under their paths. Without `slug`, the name of the archive or folder
    gives the slug.
    """
    require_organizer(actor)
    package = read_package(files, slug or None)
    latest = problems.lock_latest(db, package.problem.slug)
    if latest and not slug:
        _refuse_another_problem(actor, package, latest)
    version = problems.push(db, package, actor, devices.check_device(db, device), hides=hides)
    if version is not latest or hides:
        audit.record(db, actor, "push", _subject(version) + (", hidden" if hides else ""))
    db.commit()
    wake()
    return status_of(db, version)


def versions(db: Session, actor: User, slug: str) -> list[VersionStatus]:
    """Returns the problem's versions, newest first."""
    return [status_of(db, version) for version in _versions(db, actor, slug)]


def set_hidden(db: Session, actor: User, slug: str, *, is_hidden: bool) -> VersionStatus:
    """Hides or shows a problem, and returns the status of its latest version."""
    latest = _versions(db, actor, slug)[0]
    problems.lock(db, slug)
    problems.set_hidden(db, latest.owner, is_hidden=is_hidden)
    audit.commit(db, actor, "hide problem" if is_hidden else "show problem", slug)
    return status_of(db, latest)


def restore(db: Session, actor: User, old: ProblemVersion, *, seen_latest: int | None = None) -> VersionStatus:
    """Publishes a copy of an old version as the newest.

    If `seen_latest` is given, refuses when the newest version no longer has that number.
    """
    require_organizer(actor)
    latest = problems.lock_latest(db, old.owner.slug)
    assert latest is not None
    if latest.state is VersionState.PUBLISHED and latest.package == old.package:
        db.commit()
        return status_of(db, latest)
    if seen_latest not in (None, latest.number):
        raise Conflict(
            "Version {number} has been pushed since this page was opened. Look at it first.", number=latest.number
        )
    version = problems.restore(db, old, actor)
    audit.commit(db, actor, "restore version", f"{_subject(old)}, as version {version.number}")
    return status_of(db, version)


def reword(db: Session, actor: User, slug: str, statement: str, *, seen_latest: int, tag: str = "") -> VersionStatus:
    """Publishes a copy of the current version with a new statement, or a new translation into the language `tag`.

    Refuses when the newest version no longer has the number `seen_latest`.
    """
    require_organizer(actor)
    problems.lock(db, slug)
    latest = _versions(db, actor, slug)[0]
    if (current := problems.current_version(db, slug)) is None:
        raise Conflict("No version has passed its check.")
    old = current.package
    problem = old.problem.with_statement(tag, statement.replace("\r\n", "\n"))
    if problem == old.problem:
        db.commit()
        return status_of(db, current)
    if latest.state is VersionState.CHECKING:
        raise Conflict("Version {number} is being checked. Save again when that has ended.", number=latest.number)
    if seen_latest != latest.number:
        raise Conflict(
            "Version {number} was added after this page was opened. The current statement is shown below. "
            "To replace it with yours, save again.",
            number=latest.number,
        )
    pictures = {path: old.pictures[path] for path in named_in(problem.statements, old.pictures)}
    package = old.model_copy(update={"problem": problem, "pictures": pictures})
    version = problems.reword(db, current, package, _with_remarks_on(package, current), actor)
    audit.commit(db, actor, "edit statement", _subject(version))
    return status_of(db, version)


def cancel_check(db: Session, actor: User, version: ProblemVersion) -> None:
    """Cancels the check of a version or a proposal, which then counts as having failed it."""
    require_organizer(actor)
    if queue.cancel(db, (Job.version_id == version.id) & Job.submission_id.is_(None)):
        reason = "An organizer cancelled it."
        report = CheckReport(problem=version.definition["slug"], problem_version=version.digest, judge_error=reason)
        problems.conclude(db, version, report)
        audit.record(db, actor, "cancel check", _subject(version))
    db.commit()
    db.refresh(version)
    if version.state is VersionState.PUBLISHED:
        raise Conflict("The check has already passed, so it cannot be cancelled.")


def status_of(db: Session, version: ProblemVersion) -> VersionStatus:
    slug = version.owner.slug
    return VersionStatus(
        problem=slug,
        number=version.number,
        version=version.digest,
        state=version.state,
        is_current=version.owner.current_number == version.number,
        is_hidden=version.owner.is_hidden,
        author=version.author.name if version.author else None,
        pushed_at=version.created_at,
        report=CheckReport.model_validate(version.report) if version.report else None,
        ranked=ranking.count_places(db, version.rules),
        page=f"/problems/{slug}/versions/{version.number}?key={version.view_key}",
    )


def read_package(files: Sequence[tuple[str, bytes]], slug: str | None) -> Package:
    if not files:
        raise Invalid("Give a zip archive of the problem's folder, or the folder's files.")
    try:
        if len(files) == 1:
            name, content = files[0]
            return read_archive(content, name, slug)
        return read_tree(files, "problem", slug)
    except ProblemError as error:
        raise Invalid(str(error)) from error


def _refuse_another_problem(actor: User, package: Package, latest: ProblemVersion) -> None:
    """Refuses a push that seems to be a different problem. A file's name can match another problem's slug by chance."""
    slug = package.problem.slug
    old, new = latest.problem, package.problem
    is_related = latest.author_id == actor.id or old.reference == new.reference or "" != old.statement == new.statement
    if old.manifest.title != new.manifest.title or not is_related:
        origin = Phrase("by {user}", user=latest.author.name) if latest.author else Phrase("bundled")
        raise Conflict(
            "There is already a problem {slug!r} ({title}, {origin}), and this seems to be another. To replace "
            "it, give the slug {slug!r} explicitly. To keep both, give another slug.",
            slug=slug,
            title=old.manifest.title,
            origin=origin,
        )


def _with_remarks_on(package: Package, checked: ProblemVersion) -> CheckReport | None:
    """Returns the check report of `checked`, with its remarks on the statement replaced by those on `package`'s."""
    if not checked.report:
        return None
    report = CheckReport.model_validate(checked.report)
    kept = [remark for remark in report.warnings if remark.kind is not RemarkKind.STATEMENT]
    return report.model_copy(update={"warnings": (*kept, *statement_remarks(package))})


def _versions(db: Session, actor: User, slug: str) -> Sequence[ProblemVersion]:
    require_organizer(actor)
    if found := problems.versions(db, slug):
        return found
    raise NotFound("There is no problem {slug!r}.", slug=slug[:100])


def _subject(version: ProblemVersion) -> str:
    slug = version.definition["slug"]
    return f"the proposal {slug}" if version.is_inline else f"{slug}, version {version.number}"
