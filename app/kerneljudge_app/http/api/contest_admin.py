"""Contests, as organizers run them."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from http import HTTPStatus
from typing import IO, Annotated

from fastapi import APIRouter, Body, Depends, Form, Query, Request, Response, UploadFile
from fastapi.responses import StreamingResponse

from kerneljudge.contract.base import Prose
from kerneljudge.contract.contest import Announcement, Closing, ContestInfo, Rules, TeamInfo
from kerneljudge.contract.problem import Slug
from kerneljudge.contract.roster import Roster
from kerneljudge_app.http.dependencies import Db, Organizer, require_organizer
from kerneljudge_app.http.lookup import Id, Limit, NamedContest, Offset
from kerneljudge_app.services import contest_admin, contest_sources, contests, rosters, users

router = APIRouter(prefix="/contests", tags=["running contests"], dependencies=[Depends(require_organizer)])


@router.post("", status_code=HTTPStatus.CREATED)
def create_contest(db: Db, organizer: Organizer, slug: Annotated[Slug, Body()], rules: Rules) -> ContestInfo:
    return contests.describe(db, organizer, contest_admin.create(db, organizer, slug, rules))


@router.put("/{slug}")
def change_contest(
    db: Db,
    organizer: Organizer,
    contest: NamedContest,
    rules: Rules,
    revision: Annotated[
        int | None, Query(description="Of the rules that you read. If they have changed since, you get 409")
    ] = None,
) -> ContestInfo:
    """The standings follow at once: a later deadline lets in the uploads that had missed the earlier one."""
    contest_admin.change(db, organizer, contest, rules, revision)
    return contests.describe(db, organizer, contest)


@router.delete("/{slug}", status_code=HTTPStatus.NO_CONTENT)
def delete_contest(db: Db, organizer: Organizer, contest: NamedContest) -> None:
    """Only one that has not started, or that nobody entered."""
    contest_admin.delete(db, organizer, contest)


@router.post("/{slug}/invitation")
def renew_invitation(db: Db, organizer: Organizer, contest: NamedContest) -> ContestInfo:
    """The old code stops working."""
    contest_admin.renew_invitation(db, organizer, contest)
    return contests.describe(db, organizer, contest)


@router.post("/{slug}/announcements", status_code=HTTPStatus.CREATED)
def announce(
    db: Db, organizer: Organizer, contest: NamedContest, text: Annotated[Prose, Body(embed=True)]
) -> Announcement:
    return contest_admin.announce(db, organizer, contest, text)


@router.delete("/{slug}/announcements/{id}", status_code=HTTPStatus.NO_CONTENT)
def retract(db: Db, organizer: Organizer, contest: NamedContest, id: Id) -> None:
    contest_admin.retract(db, organizer, contest, id)


@router.get("/{slug}/teams")
def list_teams(
    db: Db,
    organizer: Organizer,
    contest: NamedContest,
    search: str = "",
    limit: Limit | None = None,
    offset: Offset = 0,
) -> list[TeamInfo]:
    """Those whose name, or a member's, holds `search`. Without a `limit`, all of them."""
    return contest_admin.list_teams(db, organizer, contest, search, limit, offset)


@router.put("/{slug}/teams/{id}/disqualification")
def disqualify(
    db: Db,
    organizer: Organizer,
    contest: NamedContest,
    id: Id,
    reason: Annotated[Prose | None, Body(embed=True, description="Shown in the standings. Null takes it back")] = None,
) -> TeamInfo:
    return contest_admin.disqualify(db, organizer, contest, id, reason)


@router.delete("/{slug}/members", status_code=HTTPStatus.NO_CONTENT)
def remove_member(db: Db, organizer: Organizer, contest: NamedContest, user: str, keep_out: bool = False) -> None:
    """Their uploads stop counting. With `keep_out`, or if their team is disqualified, they cannot enter again."""
    contest_admin.remove_member(db, organizer, contest, users.find(db, user), keep_out=keep_out)


@router.get("/{slug}/kept-out")
def list_kept_out(db: Db, organizer: Organizer, contest: NamedContest) -> list[str]:
    """The names of the users who may not enter again."""
    return contest_admin.kept_out(db, organizer, contest)


@router.delete("/{slug}/kept-out", status_code=HTTPStatus.NO_CONTENT)
def let_back_in(db: Db, organizer: Organizer, contest: NamedContest, user: str) -> None:
    contest_admin.let_in(db, organizer, contest, users.find(db, user))


@router.get("/{slug}/roster")
def get_roster(db: Db, organizer: Organizer, contest: NamedContest) -> Roster:
    return rosters.describe(db, organizer, contest)


@router.put("/{slug}/roster")
def replace_roster(
    db: Db,
    organizer: Organizer,
    contest: NamedContest,
    file: UploadFile,
    encoding: Annotated[str, Form()] = "utf-8",
    make_accounts: Annotated[bool, Form(description="For those who have none. Each gets a `page`")] = False,
    revision: Annotated[
        str | None, Query(description="Of the roster that you read. If it has changed since, you get 409")
    ] = None,
) -> Roster:
    """From a CSV file with the column `id`, and any of `user`, `email`, `name` and `team`. It enters those listed."""
    return rosters.replace(
        db, organizer, contest, file.file.read(), encoding, makes_accounts=make_accounts, revision=revision
    )


@router.get("/{slug}/sources.zip", response_class=Response)
def download_sources(
    db: Db,
    organizer: Organizer,
    contest: NamedContest,
    best: Annotated[bool, Query(description="Only each team's best uploads")] = False,
) -> Response:
    """Every upload and contribution that counts, each in a folder, with an `index.csv`."""
    with ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile())  # So a slow download holds no connection.
        contest_sources.write(db, organizer, contest, file, only_bests=best)
        on_failure.pop_all()
    headers = {
        "Content-Disposition": f'attachment; filename="{contest.slug}-sources.zip"',
        "Content-Length": str(file.tell()),
    }
    return StreamingResponse(_chunks(file), media_type="application/zip", headers=headers)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(1 << 20):
            yield chunk


@router.post("/{slug}/reveal")
def reveal(db: Db, organizer: Organizer, contest: NamedContest) -> ContestInfo:
    """Shows everyone what the freeze has hidden."""
    contest_admin.reveal(db, organizer, contest)
    return contests.describe(db, organizer, contest)


@router.get("/{slug}/final")
def get_closing(db: Db, organizer: Organizer, contest: NamedContest) -> Closing:
    return contest_admin.closing(db, organizer, contest)


@router.post("/{slug}/final")
def finalize(request: Request, db: Db, organizer: Organizer, contest: NamedContest) -> Closing:
    """Has the leaders measured again or, once they are, makes the results final. Call it until `is_final`."""
    return contest_admin.finalize(db, organizer, contest, request.app.state.wake_workers)


@router.delete("/{slug}/final")
def reopen(db: Db, organizer: Organizer, contest: NamedContest) -> Closing:
    """So that the rules, the teams or the results can be changed."""
    return contest_admin.reopen(db, organizer, contest)
