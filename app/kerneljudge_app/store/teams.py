"""Who takes part in a contest. Someone who enters alone is a team of one."""

import secrets
from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from kerneljudge_app.store import contests, users
from kerneljudge_app.store.models import Contest, Member, Part, Team, User, now
from kerneljudge_app.store.refusals import Conflict, Forbidden, Invalid


def team_of(session: Session, contest: Contest, user: User | None) -> Team | None:
    if user is None:
        return None
    return session.scalar(select(Team).join(Member).where(Member.contest_id == contest.id, Member.user_id == user.id))


def count(session: Session, contest: Contest) -> int:
    return session.scalar(select(func.count()).where(Team.contest_id == contest.id)) or 0


def entered_by(session: Session, user: User) -> Sequence[tuple[Contest, str]]:
    """Each with the team's name, the latest first."""
    rows = select(Contest, Team.name).join(Team).join(Member).where(Member.user_id == user.id)
    return [(contest, name) for contest, name in session.execute(rows.order_by(Contest.starts_at.desc()))]


def running_contests(session: Session, problem_id: int, user: User | None) -> list[tuple[Contest, Team | None]]:
    """Those that have the problem and are open to the user, each with the user's team."""
    running = select(Contest).join(Part).where(Contest.starts_at <= now(), Contest.ends_at > now())
    found = (
        (each, team_of(session, each, user)) for each in session.scalars(running.where(Part.problem_id == problem_id))
    )
    return [(contest, team) for contest, team in found if team or not contest.by_invitation]


def enter(session: Session, contest: Contest, user: User, name: str | None, code: str | None) -> Team:
    """Joins the team whose code this is, or else founds one. That needs the contest's code, if it is by invitation."""
    contests.lock(session, contest)
    if now() >= contest.ends_at:
        raise Conflict("The contest has ended. Its problems are open for practice.")
    if own := team_of(session, contest, user):
        raise Conflict(f"You are in this contest already, in the team {own.name!r}.")
    code = (code or "").strip().lower()
    team = session.scalar(select(Team).filter_by(contest_id=contest.id, code=code)) if code.isalnum() else None
    if team is None:
        if code and not secrets.compare_digest(code.encode(errors="replace"), contest.invitation.encode()):
            raise Forbidden("That is neither a team's code nor this contest's.")
        if contest.by_invitation and not code:
            raise Forbidden("This contest is by invitation. Give the code that an organizer or your team sent you.")
        team = _found(session, contest, (name or "").strip() or user.name)
    elif len(team.members) >= contest.team_size:
        raise Conflict(f"The team {team.name!r} is full: the limit is {contest.team_size}.")
    team.members.append(Member(contest_id=contest.id, user=user))
    session.flush()
    return team


def leave(session: Session, contest: Contest, user: User) -> None:
    """The user's uploads stop counting. A team with nobody left is removed."""
    contests.lock_unless_final(session, contest)
    if (team := team_of(session, contest, user)) is None:
        raise Conflict(f"{user.name!r} is not in this contest.")
    team.members = [member for member in team.members if member.user_id != user.id]
    team.code = contests.new_code()  # or whoever was removed could walk back in
    if not team.members:
        session.delete(team)


def disqualify(session: Session, contest: Contest, team: Team, reason: str | None) -> None:
    """With no reason, takes it back."""
    contests.lock_unless_final(session, contest)
    if reason is not None and not reason.strip():
        raise Invalid("A disqualification needs a reason.")
    team.disqualified = reason and reason.strip()


def _found(session: Session, contest: Contest, name: str) -> Team:
    users.check_name(name)
    if session.scalar(select(Team.id).filter_by(contest_id=contest.id, folded_name=users.fold(name))):
        raise Conflict(f"There is already a team named {name!r}. To join it, ask a member for its code.")
    session.add(team := Team(contest_id=contest.id, name=name, folded_name=users.fold(name), code=contests.new_code()))
    return team
