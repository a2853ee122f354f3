from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Form, Request, Response, UploadFile

from kerneljudge.contract import Package
from kerneljudge.contract.service import VersionStatus
from kerneljudge_app.http.dependencies import Db, Organizer, require_organizer
from kerneljudge_app.http.lookup import NamedVersion, read_files
from kerneljudge_app.http.upload_limits import admitting, organizers_only
from kerneljudge_app.services import publishing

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
    slug: Annotated[str | None, Form(description="By default the upload's name, unless another problem has it")] = None,
    device: Annotated[str | None, Form(description="The device that checks it. By default a GPU, if any")] = None,
    hidden: Annotated[bool, Form(description="Hides the problem from all but organizers and its contests")] = False,
) -> VersionStatus:
    """For organizers. Pushes a problem, as a zip archive or as a folder's files under their paths.

    The answer has the new version's `number` and `state`. The version opens once a worker has checked it.
    """
    wake = request.app.state.wake_workers
    status = publishing.push(db, organizer, read_files(file), wake, slug=slug, device=device, hides=hidden)
    response.headers["Location"] = f"{request.url.path}/{status.problem}/versions/{status.number}"
    return status


@router.get("/{slug}/versions")
def list_versions(db: Db, organizer: Organizer, slug: str) -> list[VersionStatus]:
    """For organizers. Lists a problem's versions, newest first."""
    return publishing.versions(db, organizer, slug)


@router.put("/{slug}/visibility")
def put_visibility(db: Db, organizer: Organizer, slug: str, hidden: Annotated[bool, Body(embed=True)]) -> VersionStatus:
    """For organizers. Hides a problem or makes it public, and returns its latest version.

    A hidden problem can be seen only by organizers, and in contests that have not ended yet.
    """
    return publishing.set_hidden(db, organizer, slug, is_hidden=hidden)


@router.get("/{slug}/versions/{number}")
def get_version(db: Db, version: NamedVersion) -> VersionStatus:
    """For organizers. Returns a version, with its check's `report`.

    Its `state` is `checking`, `published` or `refused`.
    """
    return publishing.status_of(db, version)


@router.get("/{slug}/versions/{number}/package")
def get_package(version: NamedVersion) -> Package:
    """For organizers. Returns a version's contents, as they were pushed."""
    return version.package


@router.post("/{slug}/versions/{number}/restore")
def restore_version(db: Db, organizer: Organizer, version: NamedVersion) -> VersionStatus:
    """For organizers. Opens a copy of an old version as the newest one, with its boards."""
    return publishing.restore(db, organizer, version)


@router.post("/{slug}/versions/{number}/cancel")
def cancel_check(db: Db, organizer: Organizer, version: NamedVersion) -> VersionStatus:
    """For organizers. Stops a version's check, and refuses the version."""
    publishing.cancel_check(db, organizer, version)
    return publishing.status_of(db, version)
