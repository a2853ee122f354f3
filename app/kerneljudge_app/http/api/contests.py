"""Contests, as those who take part and those who watch use them."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Body, Query, Request, Response

from kerneljudge.contract.contest import ContestInfo, Standings, TeamInfo
from kerneljudge.contract.export import standings_csv
from kerneljudge.contract.service import PastSubmission
from kerneljudge_app.http.dependencies import Caller, Db, Viewer
from kerneljudge_app.http.lookup import Limit, NamedContest, Offset
from kerneljudge_app.services import contests

router = APIRouter(prefix="/contests", tags=["contests"])

Live = Annotated[bool, Query(description="For organizers: include the uploads that a freeze hides")]


@router.get("")
def list_contests(db: Db, viewer: Viewer, limit: Limit | None = None, offset: Offset = 0) -> list[ContestInfo]:
    """Lists the contests, the latest first."""
    return contests.listed(db, viewer, limit, offset)


@router.get("/{slug}")
def get_contest(db: Db, viewer: Viewer, contest: NamedContest) -> ContestInfo:
    """Returns a contest's `rules` and their `revision`, its `stage`, its announcements, and your `team`."""
    return contests.describe(db, viewer, contest)


@router.post("/{slug}/entry", status_code=HTTPStatus.CREATED)
def enter_contest(
    db: Db,
    caller: Caller,
    contest: NamedContest,
    team: Annotated[str | None, Body(description="A new team's name. By default your own")] = None,
    code: Annotated[str | None, Body(description="A team's code, or the contest's invitation code")] = None,
) -> TeamInfo:
    """Enters you in a contest, in a new team or in the one whose `code` you give."""
    return contests.enter(db, caller, contest, team, code)


@router.delete("/{slug}/entry", status_code=HTTPStatus.NO_CONTENT)
def leave_contest(db: Db, caller: Caller, contest: NamedContest) -> None:
    """Takes you out of a contest.

    After its start you can leave only if you are alone in your team and have sent nothing.
    """
    contests.leave(db, caller, contest)


@router.get("/{slug}/submissions")
def list_team_submissions(
    db: Db, caller: Caller, contest: NamedContest, limit: Limit = 100, offset: Offset = 0
) -> list[PastSubmission]:
    """Lists what your team has sent to the contest, newest first."""
    return contests.team_uploads(db, caller, contest, limit, offset)


@router.get("/{slug}/standings")
def get_standings(
    request: Request,
    db: Db,
    viewer: Viewer,
    contest: NamedContest,
    live: Live = False,
    limit: Limit | None = None,
    offset: Offset = 0,
) -> Standings:
    """Returns the contest's standings."""
    return contests.standings(
        db, viewer, contest, request.app.state.standings, is_live=live, limit=limit, offset=offset
    )


@router.get("/{slug}/standings.csv", response_class=Response)
def export_standings(request: Request, db: Db, viewer: Viewer, contest: NamedContest, live: Live = False) -> Response:
    """Returns the standings as CSV, for a spreadsheet."""
    headers = {"Content-Disposition": f'attachment; filename="{contest.slug}-standings.csv"'}
    found = get_standings(request, db, viewer, contest, live)
    return Response(standings_csv(found), media_type="text/csv", headers=headers)
