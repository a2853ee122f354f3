"""From an upload to a version that waits for its check, for the API and the site. None of its code runs here."""

from collections.abc import Sequence
from http import HTTPStatus

from fastapi import HTTPException, UploadFile
from sqlalchemy.orm import Session

from kerneljudge.contract import CheckReport, ProblemError
from kerneljudge.contract.archives import read_archive, read_tree
from kerneljudge.contract.service import VersionStatus
from kerneljudge_app.store import audit, devices, problems
from kerneljudge_app.store.models import ProblemVersion, User


def push(
    db: Session, author: User, files: Sequence[UploadFile], slug: str | None, device: str | None, *, is_hidden: bool
) -> VersionStatus:
    """`files` is one zip archive, or a folder's files under their paths. Commits."""
    named = [(file.filename, file.file.read()) for file in files if file.filename]
    try:
        if not named:
            raise ProblemError("Give a zip archive of the problem's folder, or the folder's files.")
        if len(named) == 1:
            package = read_archive(named[0][1], named[0][0], slug or None)
        else:
            package = read_tree(named, "problem", slug or None)
    except ProblemError as error:
        raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)) from error
    version = problems.push(db, package, author, devices.check_device(db, device))
    version.owner.is_hidden |= is_hidden  # a later push must not uncover it by leaving the option out
    status = status_of_version(version)
    audit.commit(db, author, "push", f"{status.problem}, version {status.number}")
    return status


def status_of_version(version: ProblemVersion) -> VersionStatus:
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
        page=f"/problems/{slug}/versions/{version.number}?key={version.view_key}",
    )
