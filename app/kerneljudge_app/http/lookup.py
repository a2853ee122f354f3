"""The things that a request names, or its refusal. What the viewer may not know of seems not to exist."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated, TypeVar

from fastapi import Depends, HTTPException, Path, Query
from sqlalchemy.orm import Session

from kerneljudge_app.http.dependencies import Db, Viewer
from kerneljudge_app.services.visibility import Sight, sight_of
from kerneljudge_app.store import contests, problems, submissions, users
from kerneljudge_app.store.models import Base, Contest, ProblemVersion, Submission, User

BoardDevice = Annotated[str | None, Query(description="`cuda`, `cpu`, or a model from `devices`")]
Offset = Annotated[int, Query(ge=0, le=10**9)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Id = Annotated[int, Path(ge=1, lt=2**31)]

Row = TypeVar("Row", bound=Base)


@dataclass(frozen=True)
class Seen:
    submission: Submission
    sight: Sight


def absent(what: str, hint: str = "") -> HTTPException:
    return HTTPException(HTTPStatus.NOT_FOUND, f"There is no {what}.{hint}")


def find_problem(db: Db, viewer: Viewer, slug: str) -> ProblemVersion:
    if version := problems.open_version(db, slug, viewer):
        return version
    raise no_problem(db, viewer, slug)


def no_problem(db: Session, viewer: User | None, slug: str) -> HTTPException:
    known = ", ".join(version.definition["slug"] for version in problems.open_versions(db, viewer)[:20])
    return absent(f"problem {slug[:100]!r}", f" There are: {known}." if known else "")


def find_version(db: Db, slug: str, number: Id) -> ProblemVersion:
    if version := problems.find_version(db, slug, number):
        return version
    raise absent(f"version {number} of a problem {slug[:100]!r}")


def find_submission(
    db: Db, viewer: Viewer, id: str, key: Annotated[str, Query(description="From the owner's `page`")] = ""
) -> Seen:
    if (submission := submissions.find_submission(db, id)) and (sight := sight_of(db, submission, viewer, key)):
        return Seen(submission, sight)
    raise absent(f"submission {id[:100]!r}")


def find_contest(db: Db, slug: str) -> Contest:
    if contest := contests.find_contest(db, slug):
        return contest
    raise absent(f"contest {slug[:100]!r}")


def find_user(db: Db, name: str) -> User:
    if user := users.find_user(db, name):
        return user
    raise absent(f"user named {name[:100]!r}")


def find_row(db: Session, table: type[Row], id: int) -> Row:
    if row := db.get(table, id):
        return row
    raise absent(f"{table.__name__.lower()} {id}")


NamedProblem = Annotated[ProblemVersion, Depends(find_problem)]
NamedVersion = Annotated[ProblemVersion, Depends(find_version)]
NamedSubmission = Annotated[Seen, Depends(find_submission)]
NamedContest = Annotated[Contest, Depends(find_contest)]
