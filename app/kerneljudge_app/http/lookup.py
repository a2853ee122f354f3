"""The things that a request names, or its refusal. What the viewer may not know of seems not to exist."""

from collections.abc import Sequence
from typing import Annotated, TypeVar

from fastapi import Depends, Path, Query, UploadFile
from sqlalchemy.orm import Session

from kerneljudge.contract.phrases import Phrase
from kerneljudge_app.http.dependencies import Db, Viewer
from kerneljudge_app.services import visibility
from kerneljudge_app.services.visibility import VisibleSubmission
from kerneljudge_app.store import contests
from kerneljudge_app.store.models import Base, Contest, ProblemVersion
from kerneljudge_app.store.refusals import NotFound

BoardDevice = Annotated[str | None, Query(description="`cuda`, `cpu`, or a model from `devices`")]
Offset = Annotated[int, Query(ge=0, le=10**9)]
Limit = Annotated[int, Query(ge=1, le=1000)]
RejudgeId = Annotated[int | None, Query(ge=1, lt=2**31, description="For organizers: show this rejudge's result")]
Id = Annotated[int, Path(ge=1, lt=2**31)]

Row = TypeVar("Row", bound=Base)


def find_problem(db: Db, viewer: Viewer, slug: str) -> ProblemVersion:
    return visibility.find_problem(db, viewer, slug)


def find_version(db: Db, viewer: Viewer, slug: str, number: Id) -> ProblemVersion:
    return visibility.find_version(db, viewer, slug, number)


def find_board_version(
    db: Db,
    viewer: Viewer,
    slug: str,
    version: Annotated[int | None, Query(ge=1, lt=2**31, description="For organizers: an old version's number")] = None,
) -> ProblemVersion:
    return visibility.find_version(db, viewer, slug, version) if version else visibility.find_problem(db, viewer, slug)


def find_submission(
    db: Db, viewer: Viewer, id: str, key: Annotated[str, Query(description="The key in the owner's `page` link")] = ""
) -> VisibleSubmission:
    return visibility.find_submission(db, viewer, id, key)


def find_contest(db: Db, slug: str) -> Contest:
    if contest := contests.find_contest(db, slug):
        return contest
    raise NotFound("There is no contest {slug!r}.", slug=slug[:100])


def read_files(files: Sequence[UploadFile]) -> list[tuple[str, bytes]]:
    """A browser sends a file field that was left empty as a file with no name."""
    return [(file.filename, file.file.read()) for file in files if file.filename]


def find_row(db: Session, table: type[Row], id: int) -> Row:
    if row := db.get(table, id):
        return row
    raise NotFound("There is no {kind} {id}.", kind=Phrase(table.__name__.lower()), id=id)


NamedProblem = Annotated[ProblemVersion, Depends(find_problem)]
NamedVersion = Annotated[ProblemVersion, Depends(find_version)]
BoardVersion = Annotated[ProblemVersion, Depends(find_board_version)]
NamedSubmission = Annotated[VisibleSubmission, Depends(find_submission)]
NamedContest = Annotated[Contest, Depends(find_contest)]
