"""Contests, as those who take part and those who watch use them."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Body, Query, Request, Response
from sqlalchemy.orm import Session

from kerneljudge.contract.contest import Announcement, ContestInfo, Stage, Standings, TeamInfo
from kerneljudge.contract.export import standings_csv
from kerneljudge_app.http.dependencies import Caller, Db, Viewer, organizes, require_caller, require_organizer
from kerneljudge_app.http.lookup import NamedContest
from kerneljudge_app.services.standings_cache import RecentStandings
from kerneljudge_app.store import contests, teams
from kerneljudge_app.store.models import Contest, Notice, Team, User
from kerneljudge_app.store.refusals import Conflict, Forbidden

router = APIRouter(prefix="/contests", tags=["contests"])

Live = Annotated[bool, Query(description="For organizers: with the uploads that a freeze hides")]


@router.get("")
def list_contests(db: Db, viewer: Viewer) -> list[ContestInfo]:
    """The latest first."""
    return [get_contest(db, viewer, contest) for contest in contests.all_contests(db)]


@router.get("/{slug}")
def get_contest(db: Db, viewer: Viewer, contest: NamedContest) -> ContestInfo:
    team, rules, may_enter = (
        teams.team_of(db, contest, viewer),
        contests.rules_of(contest),
        _admits(db, contest, viewer),
    )
    shows_problems = organizes(viewer) or (may_enter and contest.stage is not Stage.UPCOMING)
    return ContestInfo(
        slug=contest.slug,
        rules=rules if shows_problems else rules.model_copy(update={"problems": ()}),
        stage=contest.stage,
        is_sealed=contest.is_sealed,
        may_enter=may_enter,
        team=describe_team(team) if team else None,
        invitation=contest.invitation if organizes(viewer) else None,
        announcements=[describe_notice(notice) for notice in contest.notices] if may_enter else [],
    )


@router.post("/{slug}/entry", status_code=HTTPStatus.CREATED)
def enter_contest(
    db: Db,
    caller: Caller,
    contest: NamedContest,
    team: Annotated[str | None, Body(description="A new team's name. By default your own")] = None,
    code: Annotated[str | None, Body(description="A team's, to join it; or the contest's invitation")] = None,
) -> TeamInfo:
    entered = describe_team(teams.enter(db, contest, caller, team, code))
    db.commit()
    return entered


@router.delete("/{slug}/entry", status_code=HTTPStatus.NO_CONTENT)
def leave_contest(db: Db, caller: Caller, contest: NamedContest) -> None:
    """Only before the start."""
    if contest.stage is not Stage.UPCOMING or ((team := teams.team_of(db, contest, caller)) and team.disqualified):
        raise Conflict("Only an organizer can take you out of this contest now.")
    teams.leave(db, contest, caller)
    db.commit()


@router.get("/{slug}/standings")
def get_standings(request: Request, db: Db, viewer: Viewer, contest: NamedContest, live: Live = False) -> Standings:
    if live:
        require_organizer(require_caller(viewer))
    if not _admits(db, contest, viewer):
        require_caller(viewer)
        raise Forbidden("This contest is by invitation, and its standings are for those who are in it.")
    recent: RecentStandings = request.app.state.standings
    return recent.get(db, contest, is_live=live)


@router.get("/{slug}/standings.csv", response_class=Response)
def export_standings(request: Request, db: Db, viewer: Viewer, contest: NamedContest, live: Live = False) -> Response:
    """For a spreadsheet."""
    headers = {"Content-Disposition": f'attachment; filename="{contest.slug}-standings.csv"'}
    found = get_standings(request, db, viewer, contest, live)
    return Response(standings_csv(found), media_type="text/csv", headers=headers)


def describe_team(team: Team) -> TeamInfo:
    members = [member.user.name for member in team.members]
    return TeamInfo(id=team.id, name=team.name, members=members, code=team.code, disqualified=team.disqualified)


def describe_notice(notice: Notice) -> Announcement:
    return Announcement(id=notice.id, text=notice.text, at=notice.created_at)


def _admits(db: Session, contest: Contest, viewer: User | None) -> bool:
    return not contest.by_invitation or organizes(viewer) or teams.team_of(db, contest, viewer) is not None
