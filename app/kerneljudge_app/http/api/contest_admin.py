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
    """For organizers. Creates a contest."""
    return contests.describe(db, organizer, contest_admin.create(db, organizer, slug, rules))


@router.put("/{slug}")
def change_contest(
    db: Db,
    organizer: Organizer,
    contest: NamedContest,
    rules: Rules,
    revision: Annotated[
        int | None, Query(description="The revision that you read. If the rules have changed since, you get 409")
    ] = None,
) -> ContestInfo:
    """For organizers. Replaces all of a contest's rules.

    The standings follow at once: a later deadline lets in the uploads that had missed the earlier one.
    """
    contest_admin.change(db, organizer, contest, rules, revision)
    return contests.describe(db, organizer, contest)


@router.delete("/{slug}", status_code=HTTPStatus.NO_CONTENT)
def delete_contest(db: Db, organizer: Organizer, contest: NamedContest) -> None:
    """For organizers. Deletes a contest that has not started, or that nobody entered."""
    contest_admin.delete(db, organizer, contest)


@router.post("/{slug}/invitation")
def renew_invitation(db: Db, organizer: Organizer, contest: NamedContest) -> ContestInfo:
    """For organizers. Gives the contest a new invitation code. The old code stops working."""
    contest_admin.renew_invitation(db, organizer, contest)
    return contests.describe(db, organizer, contest)


@router.post("/{slug}/announcements", status_code=HTTPStatus.CREATED)
def announce(
    db: Db, organizer: Organizer, contest: NamedContest, text: Annotated[Prose, Body(embed=True)]
) -> Announcement:
    """For organizers. Posts an announcement."""
    return contest_admin.announce(db, organizer, contest, text)


@router.delete("/{slug}/announcements/{id}", status_code=HTTPStatus.NO_CONTENT)
def retract(db: Db, organizer: Organizer, contest: NamedContest, id: Id) -> None:
    """For organizers. Removes an announcement."""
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
    """For organizers. Lists the teams whose name, or a member's name, contains `search`."""
    return contest_admin.list_teams(db, organizer, contest, search, limit, offset)


@router.put("/{slug}/teams/{id}/disqualification")
def disqualify(
    db: Db,
    organizer: Organizer,
    contest: NamedContest,
    id: Id,
    reason: Annotated[
        Prose | None, Body(embed=True, description="Shown in the standings. Null reinstates the team")
    ] = None,
) -> TeamInfo:
    """For organizers. Disqualifies a team, or takes that back."""
    return contest_admin.disqualify(db, organizer, contest, id, reason)


@router.delete("/{slug}/members", status_code=HTTPStatus.NO_CONTENT)
def remove_member(db: Db, organizer: Organizer, contest: NamedContest, user: str, keep_out: bool = False) -> None:
    """For organizers. Removes a user from the contest, so that their uploads stop counting.

    With `keep_out`, or if their team is disqualified, they cannot enter again.
    """
    contest_admin.remove_member(db, organizer, contest, users.find(db, user), keep_out=keep_out)


@router.get("/{slug}/kept-out")
def list_kept_out(db: Db, organizer: Organizer, contest: NamedContest) -> list[str]:
    """For organizers. Lists the names of the users who may not enter the contest again."""
    return contest_admin.kept_out(db, organizer, contest)


@router.delete("/{slug}/kept-out", status_code=HTTPStatus.NO_CONTENT)
def let_back_in(db: Db, organizer: Organizer, contest: NamedContest, user: str) -> None:
    """For organizers. Lets a user who was kept out enter again."""
    contest_admin.let_in(db, organizer, contest, users.find(db, user))


@router.get("/{slug}/roster")
def get_roster(db: Db, organizer: Organizer, contest: NamedContest) -> Roster:
    """For organizers. Returns the contest's roster."""
    return rosters.describe(db, organizer, contest)


@router.put("/{slug}/roster")
def replace_roster(
    db: Db,
    organizer: Organizer,
    contest: NamedContest,
    file: UploadFile,
    encoding: Annotated[str, Form()] = "utf-8",
    make_accounts: Annotated[bool, Form(description="Make the missing accounts, each with a password `page`")] = False,
    revision: Annotated[
        str | None, Query(description="The revision that you read. If the roster has changed since, you get 409")
    ] = None,
) -> Roster:
    """For organizers. Replaces the roster from a CSV file, and enters the people whom it lists.

    The file has the column `id`, and any of `user`, `email`, `name` and `team`.
    """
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
    """For organizers. Returns a zip archive of every upload and contribution that counts.

    Each is in a folder of its own, and `index.csv` lists them.
    """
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
    """For organizers. Shows everyone the results that the freeze has hidden."""
    contest_admin.reveal(db, organizer, contest)
    return contests.describe(db, organizer, contest)


@router.get("/{slug}/final")
def get_closing(db: Db, organizer: Organizer, contest: NamedContest) -> Closing:
    """For organizers. Says what is still to be done before the results are final."""
    return contest_admin.closing(db, organizer, contest)


@router.post("/{slug}/final")
def finalize(request: Request, db: Db, organizer: Organizer, contest: NamedContest) -> Closing:
    """For organizers. Takes the next step towards final results. Call it until `is_final` is true.

    It first has the leaders' solutions measured again. Once they have been, it makes the results final.
    """
    return contest_admin.finalize(db, organizer, contest, request.app.state.wake_workers)


@router.delete("/{slug}/final")
def reopen(db: Db, organizer: Organizer, contest: NamedContest) -> Closing:
    """For organizers. Reopens final results, so that the rules, the teams or the results can be changed."""
    return contest_admin.reopen(db, organizer, contest)
