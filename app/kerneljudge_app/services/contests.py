"""Contests, as those who take part and those who watch use them."""

from sqlalchemy.orm import Session

from kerneljudge.contract.contest import Announcement, ContestInfo, Stage, Standings, TeamInfo
from kerneljudge_app.services.rights import require_organizer
from kerneljudge_app.services.standings_cache import RecentStandings
from kerneljudge_app.store import contests, teams
from kerneljudge_app.store.models import Contest, Notice, Team, User
from kerneljudge_app.store.refusals import Conflict, Forbidden, Unauthenticated


def listed(db: Session, viewer: User | None) -> list[ContestInfo]:
    """The latest first."""
    return [describe(db, viewer, contest) for contest in contests.all_contests(db)]


def describe(db: Session, viewer: User | None, contest: Contest) -> ContestInfo:
    team = teams.team_of(db, contest, viewer)
    rules = contests.rules_of(contest)
    organizes = viewer is not None and viewer.organizes
    may_enter = admits(db, viewer, contest)
    shows_problems = organizes or (may_enter and contest.stage is not Stage.UPCOMING)
    return ContestInfo(
        slug=contest.slug,
        rules=rules if shows_problems else rules.model_copy(update={"problems": ()}),
        stage=contest.stage,
        is_sealed=contest.is_sealed,
        may_enter=may_enter,
        team=describe_team(team) if team else None,
        invitation=contest.invitation if organizes else None,
        announcements=[describe_notice(notice) for notice in contest.notices] if may_enter else [],
    )


def enter(db: Session, actor: User, contest: Contest, name: str | None, code: str | None) -> TeamInfo:
    entered = describe_team(teams.enter(db, contest, actor, name, code))
    db.commit()
    return entered


def leave(db: Session, actor: User, contest: Contest) -> None:
    if contest.stage is not Stage.UPCOMING or ((team := teams.team_of(db, contest, actor)) and team.disqualified):
        raise Conflict("Only an organizer can take you out of this contest now.")
    teams.leave(db, contest, actor)
    db.commit()


def standings(
    db: Session, viewer: User | None, contest: Contest, cache: RecentStandings, *, is_live: bool
) -> Standings:
    """`is_live` asks for what a freeze hides too."""
    if viewer is None and (is_live or contest.by_invitation):
        raise Unauthenticated
    if viewer and is_live:
        require_organizer(viewer)
    if not admits(db, viewer, contest):
        raise Forbidden("This contest is by invitation, and its standings are for those who are in it.")
    return cache.get(db, contest, is_live=is_live)


def admits(db: Session, viewer: User | None, contest: Contest) -> bool:
    """Returns whether the viewer may see the contest's problems, announcements and standings."""
    if not contest.by_invitation or (viewer and viewer.organizes):
        return True
    return teams.team_of(db, contest, viewer) is not None


def describe_team(team: Team) -> TeamInfo:
    members = [member.user.name for member in team.members]
    return TeamInfo(id=team.id, name=team.name, members=members, code=team.code, disqualified=team.disqualified)


def describe_notice(notice: Notice) -> Announcement:
    return Announcement(id=notice.id, text=notice.text, at=notice.created_at)
