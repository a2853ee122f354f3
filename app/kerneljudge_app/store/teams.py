"""Who takes part in a contest. Someone who enters alone is a team of one."""

import secrets
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from kerneljudge_app.store import caps, contests, entries, names, seals
from kerneljudge_app.store.database import insert_if_absent
from kerneljudge_app.store.models import Contest, Exclusion, Member, Part, RosterEntry, Team, User, now
from kerneljudge_app.store.refusals import Conflict, Forbidden, NotFound

AT_ONCE = 500  # The database limits how many parameters a statement has.


class Lineup(NamedTuple):
    name: str
    disqualified: str | None
    members: list[str]


class Running(NamedTuple):
    """A running contest, as the page of one of its problems shows it to a user."""

    contest: Contest
    team: Team | None
    deadline: datetime | None
    uploads_left: int | None


def team_of(session: Session, contest: Contest, user: User | None) -> Team | None:
    if user is None:
        return None
    return session.scalar(select(Team).join(Member).where(Member.contest_id == contest.id, Member.user_id == user.id))


def count(session: Session, contest: Contest) -> int:
    return session.scalar(select(func.count()).where(Team.contest_id == contest.id)) or 0


def listed(session: Session, contest: Contest, search: str, limit: int | None, offset: int) -> Sequence[Team]:
    """Returns the teams whose name, or a member's name, contains `search`, in the order in which they entered."""
    rows = select(Team).filter_by(contest_id=contest.id).order_by(Team.id)
    if part := names.fold("".join(filter(str.isprintable, search)).strip()):
        named = select(Member.id).join(User).where(Member.team_id == Team.id)
        has_member = named.where(User.folded_name.contains(part, autoescape=True)).exists()
        rows = rows.where(Team.folded_name.contains(part, autoescape=True) | has_member)
    return session.scalars(rows.limit(limit).offset(offset)).all()


def lineups(session: Session, team_ids: Collection[int]) -> dict[int, Lineup]:
    """Returns the name and members of up to `AT_ONCE` teams. A team that has just been dissolved is left out."""
    people = select(Team.id, Team.name, Team.disqualified, User.name).join_from(Team, Member).join(User)
    found: dict[int, Lineup] = {}
    for id, name, disqualified, member in session.execute(people.where(Team.id.in_(team_ids)).order_by(Member.id)):
        found.setdefault(id, Lineup(name, disqualified, [])).members.append(member)
    return found


def by_contest(session: Session, user: User) -> dict[int, Team]:
    """Returns the user's teams, by the ids of their contests."""
    return {team.contest_id: team for team in session.scalars(select(Team).join(Member).filter_by(user_id=user.id))}


def entered_by(session: Session, user: User) -> Sequence[tuple[Contest, str]]:
    """Returns each contest that the user has entered, with their team's name, latest first."""
    rows = select(Contest, Team.name).join(Team).join(Member).where(Member.user_id == user.id)
    return [(contest, name) for contest, name in session.execute(rows.order_by(Contest.starts_at.desc()))]


def running_contests(session: Session, problem_id: int, user: User | None) -> list[Running]:
    """Returns the running contests that are open to the user, and in which this problem's deadline has not passed."""
    running = select(Contest, Part.ends_at).join(Part).where(Contest.starts_at <= now(), now() < seals.DEADLINE)
    found = []
    for contest, ends_at in session.execute(running.where(Part.problem_id == problem_id)).all():
        team = team_of(session, contest, user)
        if team or not contest.by_invitation:
            left = caps.uploads_left(session, contest, team, problem_id) if team else None
            found.append(Running(contest, team, ends_at or contest.deadline, left))
    return found


def enter(session: Session, contest: Contest, user: User, name: str | None, code: str | None) -> Team:
    """Joins the team whose code this is, or else founds one.

    In a contest by invitation, founding one needs the contest's code or a place on its roster.
    """
    contests.lock(session, contest)
    if now() >= contest.ends_at:
        raise Conflict("The contest has ended. Its problems are open for practice.")
    if own := team_of(session, contest, user):
        raise Conflict("You are in this contest already, in the team {own!r}.", own=own.name)
    if session.scalar(select(Exclusion.id).filter_by(contest_id=contest.id, user_id=user.id)):
        raise Forbidden("An organizer has removed you from this contest, and only an organizer can let you back in.")
    code = (code or "").strip().lower()
    team = session.scalar(select(Team).filter_by(contest_id=contest.id, code=code)) if code.isalnum() else None
    if team is None:
        if code and not secrets.compare_digest(code.encode(errors="replace"), contest.invitation.encode()):
            raise Forbidden("That is neither a team's code nor this contest's.")
        listed = select(RosterEntry.id).filter_by(contest_id=contest.id, user_id=user.id)
        if contest.by_invitation and not code and not session.scalar(listed):
            raise Forbidden("This contest is by invitation. Give the code that an organizer or your team sent you.")
        name = names.clean((name or "").strip() or user.name)
        team = _found(session, contest, register(session, contest, [name]), name)
    _add_member(contest, team, user)
    entries.refresh(session, contest, team)
    contests.follow_membership(session, contest, [user.id])
    return team


def register(session: Session, contest: Contest, typed: Iterable[str]) -> names.Register[Team]:
    return names.Register(
        session.scalars(select(Team).where(Team.contest_id == contest.id, names.is_like(Team, typed)))
    )


def place(
    session: Session,
    contest: Contest,
    taken: names.Register[Team],
    user: User,
    name: str,
    may_join: Collection[int | None],
) -> Team:
    """Puts a user in the team of that name, founding it if need be. An existing team needs a member in `may_join`.

    The caller holds the contest's lock, and refreshes its standings and boards afterwards.
    """
    team = taken.find(name)
    if team is None or not any(member.user.id in may_join for member in team.members):
        team = _found(session, contest, taken, name)
    _add_member(contest, team, user)
    return team


def _add_member(contest: Contest, team: Team, user: User) -> None:
    if team.disqualified:
        raise Conflict("The team {team!r} is disqualified.", team=team.name)
    if len(team.members) >= contest.team_size:
        raise Conflict(
            "The team {team!r} is full: the limit is {team_size}.", team=team.name, team_size=contest.team_size
        )
    team.members.append(Member(contest_id=contest.id, user=user))


def may_leave(session: Session, contest: Contest, team: Team) -> bool:
    """Returns whether a member may leave the contest without an organizer.

    After the start, only someone who is alone and has sent nothing may leave, which lets them undo a mistaken entry.
    """
    if team.disqualified or now() >= contest.ends_at:
        return False
    return now() < contest.starts_at or (len(team.members) == 1 and not entries.has_uploads(session, team))


def leave(session: Session, contest: Contest, user: User) -> None:
    """Takes a user out of the contest, so that their uploads stop counting. A team with nobody left is deleted."""
    contests.lock_unless_final(session, contest)
    if (team := team_of(session, contest, user)) is None:
        raise Conflict("{user!r} is not in this contest.", user=user.name)
    entries.lock_problems(session, [part.problem_id for part in contest.parts])
    team.members = [member for member in team.members if member.user_id != user.id]
    team.code = contests.new_code()  # With the old code, whoever was removed could join again.
    if team.members:
        entries.refresh(session, contest, team)
    else:
        session.delete(team)
    contests.follow_membership(session, contest, [user.id])


def keep_out(session: Session, contest: Contest, user: User) -> None:
    insert_if_absent(session, Exclusion, contest_id=contest.id, user_id=user.id)


def let_in(session: Session, contest: Contest, user: User) -> None:
    exclusion = delete(Exclusion).filter_by(contest_id=contest.id, user_id=user.id)
    if session.scalar(exclusion.returning(Exclusion.id)) is None:
        raise Conflict("{user!r} is not kept out of this contest.", user=user.name)


def kept_out(session: Session, contest: Contest) -> Sequence[str]:
    found = select(User.name).join(Exclusion).where(Exclusion.contest_id == contest.id)
    return session.scalars(found.order_by(User.folded_name)).all()


def lock(session: Session, contest: Contest, team_id: int) -> Team:
    contests.lock_unless_final(session, contest)
    team = select(Team).filter_by(contest_id=contest.id, id=team_id).execution_options(populate_existing=True)
    if found := session.scalar(team):
        return found
    raise NotFound("There is no team {team_id} in this contest.", team_id=team_id)


def _found(session: Session, contest: Contest, taken: names.Register[Team], name: str) -> Team:
    name = names.clean(name)
    if taken.find(name):
        raise Conflict("There is already a team named {name!r}. To join it, ask a member for its code.", name=name)
    skeleton = names.skeleton(name)
    if other := taken.look_alike(name):
        raise Conflict("That name looks too much like that of the team {other!r}. Choose another.", other=other.name)
    team = Team(
        contest_id=contest.id, name=name, folded_name=names.fold(name), skeleton=skeleton, code=contests.new_code()
    )
    session.add(team)
    taken.add(team)
    return team
