from collections.abc import Sequence
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Form, Request, Response, UploadFile
from sqlalchemy.orm import Session

from kerneljudge.contract import Package
from kerneljudge.contract.service import VersionStatus
from kerneljudge_app.http.dependencies import Db, Organizer, require_organizer
from kerneljudge_app.http.lookup import NamedVersion, absent
from kerneljudge_app.http.upload_limits import admitting, organizers_only
from kerneljudge_app.services import publishing
from kerneljudge_app.store import audit, problems
from kerneljudge_app.store.models import ProblemVersion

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
    hidden: Annotated[bool, Form(description="Hides the problem from all but organizers and its contests")] = False,
) -> VersionStatus:
    """Takes a zip archive, or a folder's files under their paths. The version opens once a worker has checked it."""
    status = publishing.push(db, organizer, file, slug, device, is_hidden=hidden)
    request.app.state.wake_workers()
    response.headers["Location"] = f"{request.url.path}/{status.problem}/versions/{status.number}"
    return status


@router.get("/{slug}/versions")
def list_versions(db: Db, slug: str) -> list[VersionStatus]:
    """Newest first."""
    return [publishing.status_of_version(version) for version in _versions(db, slug)]


@router.put("/{slug}/visibility")
def put_visibility(db: Db, organizer: Organizer, slug: str, hidden: Annotated[bool, Body(embed=True)]) -> VersionStatus:
    """A hidden problem is for organizers, and for its contests from their start. Returns its latest version."""
    (latest := _versions(db, slug)[0]).owner.is_hidden = hidden
    audit.commit(db, organizer, "hide problem" if hidden else "show problem", slug)
    return publishing.status_of_version(latest)


@router.get("/{slug}/versions/{number}")
def get_version(version: NamedVersion) -> VersionStatus:
    return publishing.status_of_version(version)


@router.get("/{slug}/versions/{number}/package")
def get_package(version: NamedVersion) -> Package:
    """As it was pushed."""
    return version.package


def _versions(db: Session, slug: str) -> Sequence[ProblemVersion]:
    if found := problems.versions(db, slug):
        return found
    raise absent(f"problem {slug[:100]!r}")
