from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response, UploadFile

from app import publishing
from app.access import Db, Organizer, require_organizer
from app.admission import admitting, organizers_only
from app.lookup import NamedVersion
from app.store import problems
from kerneljudge.contract import Package
from kerneljudge.contract.service import VersionStatus

router = APIRouter(
    prefix="/problems",
    tags=["versions"],
    dependencies=[Depends(require_organizer)],
    route_class=admitting(organizers_only),
)


@router.post("", status_code=HTTPStatus.ACCEPTED)
def create_version(
    request: Request,
    response: Response,
    db: Db,
    organizer: Organizer,
    file: list[UploadFile],
    slug: Annotated[str | None, Form(description="By default, the name of the folder or of the archive")] = None,
    device: Annotated[str | None, Form(description="Where it is checked. By default a GPU, if any")] = None,
) -> VersionStatus:
    """Takes a zip archive, or a folder's files under their paths. The version opens once a worker has checked it."""
    status = publishing.push(db, organizer, file, slug, device)
    request.app.state.wake_workers()
    response.headers["Location"] = f"{request.url.path}/{status.problem}/versions/{status.number}"
    return status


@router.get("/{slug}/versions")
def list_versions(db: Db, slug: str) -> list[VersionStatus]:
    """Newest first."""
    if not (found := problems.versions(db, slug)):
        raise HTTPException(HTTPStatus.NOT_FOUND, f"There is no problem {slug[:100]!r}.")
    return [publishing.status_of_version(version) for version in found]


@router.get("/{slug}/versions/{number}")
def get_version(version: NamedVersion) -> VersionStatus:
    return publishing.status_of_version(version)


@router.get("/{slug}/versions/{number}/package")
def get_package(version: NamedVersion) -> Package:
    """As it was pushed."""
    return version.package
