"""What the API and the site both need of a request: its session, its caller, and the things that it names."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Annotated

from anyio import CancelScope
from fastapi import Depends, HTTPException, Path, Query, Request, status
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy.orm import Session

from app.store import devices, problems, queue, submissions, users
from app.store.models import ProblemVersion, Submission, User
from kerneljudge.contract import DeviceKind, Problem, Result
from kerneljudge.contract.service import Role, State, SubmissionStatus

bearer = HTTPBearer(auto_error=False, description="From `kerneljudge user add`")


@asynccontextmanager
async def open_session(request: Request) -> AsyncIterator[Session]:
    """Waits for a connection outside the thread pool, whose threads the holders of connections need in order to end."""
    async with request.app.state.connections:
        session: Session = request.app.state.sessions()
        try:
            yield session
        finally:
            if session.in_transaction():
                with CancelScope(shield=True):
                    await run_in_threadpool(session.close)


async def _session(request: Request) -> AsyncIterator[Session]:
    async with open_session(request) as session:
        yield session


Db = Annotated[Session, Depends(_session, scope="function")]
Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)]


def identify(db: Session, credentials: HTTPAuthorizationCredentials | None) -> User | None:
    if credentials is None:
        return None
    if user := users.authenticate(db, credentials.credentials):
        return user
    raise _unauthorized("The token is not valid.")


async def _viewer(request: Request, db: Db, credentials: Credentials) -> User | None:
    if admitted := getattr(request.state, "caller", None):
        return db.merge(admitted, load=False)  # type: ignore[no-any-return]
    return await run_in_threadpool(identify, db, credentials) if credentials else None


Viewer = Annotated[User | None, Depends(_viewer)]


def require_caller(viewer: User | None) -> User:
    if viewer is None:
        raise _unauthorized("This needs a token, in the header `Authorization: Bearer <token>`.")
    return viewer


async def _caller(viewer: Viewer) -> User:
    return require_caller(viewer)  # a plain function would cost a trip to the thread pool


Caller = Annotated[User, Depends(_caller)]


def require_organizer(caller: Caller) -> User:
    if not organizes(caller):
        raise HTTPException(status.HTTP_403_FORBIDDEN, "This is for organizers.")
    return caller


Organizer = Annotated[User, Depends(require_organizer)]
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


def may_see_private(submission: Submission, viewer: User | None, key: str = "") -> bool:
    """The source and the log are for the owner, organizers, and whoever the owner gave the link to."""
    if organizes(viewer) or (viewer and viewer.id == submission.user_id):
        return True
    return secrets.compare_digest(key.encode(), submission.view_key.encode())


def problem_for(version: ProblemVersion, viewer: User | None) -> Problem:
    return version.problem if organizes(viewer) else version.problem.without_hidden_cases()


def result_for(result: Result, viewer: User | None, *, is_private: bool) -> Result:
    unseen: dict[str, object] = {} if organizes(viewer) else {"withheld": None}
    if not is_private:  # the log and a profile say much of the source
        unseen |= {"log": "", "cases": [case.model_copy(update={"profile": None}) for case in result.cases]}
    return result.model_copy(update=unseen)


def status_of(
    submission: Submission, viewer: User | None, key: str = "", position: int | None = None
) -> SubmissionStatus:
    job, private = submission.job, may_see_private(submission, viewer, key)
    # By the state that was read first: a result may be committed between the two queries.
    stored = job.stored_result if job.state is State.DONE else None
    return SubmissionStatus(
        id=submission.public_id,
        state=job.state,
        phase=job.phase,
        position=position,
        result=result_for(stored.result, viewer, is_private=private) if stored else None,
        review=stored.review if stored else None,
        problem=job.version.definition["slug"],
        user=submission.user.name,
        mode=submission.mode,
        device=job.device,
        entry=submission.entry,
        submitted_at=submission.created_at,
        page=f"/submissions/{submission.public_id}" + (f"?key={submission.view_key}" if private else ""),
    )


def live_status(db: Session, submission: Submission, viewer: User | None, key: str = "") -> SubmissionStatus:
    """With its place in the queue."""
    job = submission.job
    return status_of(submission, viewer, key, queue.position(db, job) if job.state is State.QUEUED else None)


def organizes(viewer: User | None) -> bool:
    return viewer is not None and viewer.role is not Role.CONTESTANT


def _unauthorized(reason: str) -> HTTPException:
    return HTTPException(status.HTTP_401_UNAUTHORIZED, reason, {"WWW-Authenticate": "Bearer"})
