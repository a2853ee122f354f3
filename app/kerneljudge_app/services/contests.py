"""The use cases of a contest's entrants and spectators."""

from sqlalchemy.orm import Session

from kerneljudge.contract.contest import Announcement, Audience, ContestInfo, Stage, Standings, TeamInfo
from kerneljudge.contract.service import PastSubmission
from kerneljudge_app.services import visibility
from kerneljudge_app.services.rights import require_organizer
from kerneljudge_app.services.standings_cache import RecentStandings
from kerneljudge_app.store import contests, entries, rosters, submissions, teams
from kerneljudge_app.store.lead import Climb, climbs
from kerneljudge_app.store.models import Contest, Notice, Submission, Team, User
from kerneljudge_app.store.refusals import Conflict, Forbidden, Unauthenticated

_CHARTED_TEAMS = 5


def listed(db: Session, viewer: User | None, limit: int | None = None, offset: int = 0) -> list[ContestInfo]:
    """Returns the contests, with the latest start first."""
    own = teams.by_contest(db, viewer) if viewer else {}
    return [_describe(viewer, each, own.get(each.id)) for each in contests.all_contests(db, limit, offset)]


def unfinished(db: Session, viewer: User | None, limit: int) -> list[ContestInfo]:
    return [describe(db, viewer, each) for each in contests.unfinished(db, limit)]


def describe(db: Session, viewer: User | None, contest: Contest) -> ContestInfo:
    return _describe(viewer, contest, teams.team_of(db, contest, viewer))


def enter(db: Session, actor: User, contest: Contest, name: str | None, code: str | None) -> TeamInfo:
    entered = describe_team(teams.enter(db, contest, actor, name, code))
    db.commit()
    return entered


def leave(db: Session, actor: User, contest: Contest) -> None:
    contests.lock(db, contest)
    if (team := teams.team_of(db, contest, actor)) and not teams.may_leave(db, contest, team):
        raise Conflict("Only an organizer can take you out of this contest now.")
    teams.leave(db, contest, actor)
    db.commit()


def team_uploads(db: Session, actor: User, contest: Contest, limit: int, offset: int) -> list[PastSubmission]:
    """Returns the uploads that the actor's team has sent to the contest, newest first."""
    if (team := teams.team_of(db, contest, actor)) is None:
        raise Forbidden("You are not in this contest.")
    ids = entries.of_team(db, team, limit, offset)
    return submissions.past(db, None, None, limit, among=Submission.id.in_(ids))


def standings(
    db: Session,
    viewer: User | None,
    contest: Contest,
    cache: RecentStandings,
    *,
    is_live: bool,
    limit: int | None = None,
    offset: int = 0,
) -> Standings:
    """Returns a page of the standings. `is_live` includes the uploads that a freeze hides, and needs an organizer."""
    require_standings(db, viewer, contest, is_live=is_live)
    found = cache.get(db, contest, is_live=is_live, limit=limit, offset=offset)
    if not (visibility.shows_roster(viewer) and (ids := rosters.ids_by_name(db, contest))):
        return found
    rows = [row.model_copy(update={"roster_ids": [ids.get(name, "") for name in row.members]}) for row in found.rows]
    return found.model_copy(update={"rows": rows})


def lead(db: Session, viewer: User | None, contest: Contest, cache: RecentStandings) -> tuple[Standings, list[Climb]]:
    """Returns the top of the standings, and how those teams got there."""
    top = standings(db, viewer, contest, cache, is_live=False, limit=_CHARTED_TEAMS)
    return top, climbs(db, contest, top)


def require_standings(db: Session, viewer: User | None, contest: Contest, *, is_live: bool) -> None:
    if viewer is None and (is_live or contest.is_restricted):
        raise Unauthenticated
    if viewer and is_live:
        require_organizer(viewer)
    if visibility.shows_standings(viewer, contest, teams.team_of(db, contest, viewer)):
        return
    if contest.standings_for is Audience.ORGANIZERS:
        raise Forbidden("This contest's standings are for organizers.")
    if contest.by_invitation:
        raise Forbidden("This contest is by invitation, and its standings are for those who are in it.")
    raise Forbidden("This contest's standings are for those who are in it.")


def describe_team(team: Team) -> TeamInfo:
    members = [member.user.name for member in team.members]
    return TeamInfo(id=team.id, name=team.name, members=members, code=team.code, disqualified=team.disqualified)


def describe_notice(notice: Notice) -> Announcement:
    return Announcement(id=notice.id, text=notice.text, at=notice.created_at)


def _describe(viewer: User | None, contest: Contest, team: Team | None) -> ContestInfo:
    rules = contests.rules_of(contest)
    organizes = viewer is not None and viewer.organizes
    may_enter = _admits(viewer, contest, team)
    shows_problems = organizes or (may_enter and contest.stage is not Stage.UPCOMING)
    return ContestInfo(
        slug=contest.slug,
        rules=rules if shows_problems else rules.model_copy(update={"problems": (), "terms": {}}),
        revision=contest.revision,
        stage=contest.stage,
        is_sealed=contest.is_sealed,
        may_enter=may_enter,
        may_see_standings=visibility.shows_standings(viewer, contest, team),
        team=describe_team(team) if team else None,
        invitation=contest.invitation if organizes else None,
        announcements=[describe_notice(notice) for notice in contest.notices] if may_enter else [],
    )


def _admits(viewer: User | None, contest: Contest, team: Team | None) -> bool:
    """Returns whether the viewer, who is in `team`, may see the contest's problems and announcements."""
    return not contest.by_invitation or team is not None or (viewer is not None and viewer.organizes)
