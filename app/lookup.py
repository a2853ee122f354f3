"""The things that a request names, or its refusal."""

from http import HTTPStatus
from typing import Annotated

from fastapi import Depends, HTTPException, Path, Query, status
from sqlalchemy.orm import Session

from app.access import Db
from app.store import devices, problems, submissions
from app.store.models import ProblemVersion, Submission
from kerneljudge.contract import DeviceKind

BoardDevice = Annotated[str | None, Query(description="`cuda`, `cpu`, or a model from `devices`")]
Offset = Annotated[int, Query(ge=0, le=10**9)]


def find_problem(db: Db, slug: str) -> ProblemVersion:
    if version := problems.current_version(db, slug):
        return version
    known = ", ".join(version.problem.slug for version in problems.current_versions(db)[:20])
    raise HTTPException(status.HTTP_404_NOT_FOUND, f"There is no problem {slug[:100]!r}. There are: {known}.")


def find_version(db: Db, slug: str, number: Annotated[int, Path(ge=1, le=10**9)]) -> ProblemVersion:
    if version := problems.find_version(db, slug, number):
        return version
    raise HTTPException(status.HTTP_404_NOT_FOUND, f"There is no version {number} of a problem {slug[:100]!r}.")


def check_device(db: Session, device: str | None) -> str | None:
    # Until the first worker starts, a job for either kind of device is kept for it.
    if device and device not in (known := devices.known_devices(db) or list(DeviceKind)):
        reason = f"No worker has the device {device[:100]!r}. Leave it out, or choose one of: {', '.join(known)}."
        raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, reason)
    return device or None


def find_submission(db: Db, id: str) -> Submission:
    if submission := submissions.find_submission(db, id):
        return submission
    raise HTTPException(status.HTTP_404_NOT_FOUND, f"There is no submission {id[:100]!r}.")


NamedProblem = Annotated[ProblemVersion, Depends(find_problem)]
NamedVersion = Annotated[ProblemVersion, Depends(find_version)]
NamedSubmission = Annotated[Submission, Depends(find_submission)]
