"""A contest's roster: who is expected, under which id, and which account is theirs."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Select, delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from kerneljudge.contract.roster import Person, Roster
from kerneljudge_app.store import contests, entries, names, teams, users
from kerneljudge_app.store.models import Contest, Exclusion, Identity, Member, RosterEntry, Team, User, now
from kerneljudge_app.store.refusals import Conflict, Invalid, Refusal

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Listed:
    """One line of a roster's file. A cell that is missing is empty."""

    line: int
    roster_id: str
    user: str
    email: str
    full_name: str
    team: str


def describe(session: Session, contest: Contest) -> Roster:
    own_teams = select(Member.user_id, Team.name).join(Team).where(Member.contest_id == contest.id)
    team_of: dict[int | None, str] = {row.user_id: row.name for row in session.execute(own_teams)}
    listed = _entries(session, contest)
    people = [
        Person(
            id=each.roster_id,
            name=each.full_name,
            email=each.email,
            user=each.user.name if each.user else None,
            team=team_of.get(each.user_id),
        )
        for each in listed
    ]
    # The revision ignores which account has claimed a listed address, so that a first sign-in does not refuse an
    # organizer's edit.
    given = [(each.roster_id, each.full_name, each.email or each.user_id, each.team) for each in listed]
    return Roster(revision=hashlib.sha256(repr(given).encode()).hexdigest()[:16], people=people)


def ids_by_name(session: Session, contest: Contest) -> dict[str, str]:
    rows = select(User.name, RosterEntry.roster_id).join(User).where(RosterEntry.contest_id == contest.id)
    return {row.name: row.roster_id for row in session.execute(rows)}


def replace(session: Session, contest: Contest, people: Sequence[Listed], *, makes_accounts: bool) -> list[User]:
    """Replaces the roster, enters the people who have accounts, and returns the accounts that it created.

    The caller holds the contest's lock.

    Someone who is no longer listed stays in their team.
    """
    earlier = {each.roster_id: each for each in _entries(session, contest)}
    made: list[User] = []
    listed: dict[int, RosterEntry] = {}
    spellings: dict[str, str] = {}  # The first spelling of each team's name, by its folded form.
    lines: dict[User, int] = {}
    accounts = users.register(session, [each.user or each.full_name for each in people])
    verified = select(Identity.email, User).join(User).where(Identity.email.in_([each.email for each in people]))
    by_address = {row.email: row.User for row in session.execute(verified.order_by(Identity.id.desc()))}
    for person in people:
        try:
            user = _account_of(person, earlier.get(person.roster_id), accounts, by_address)
            if user is None and makes_accounts and (person.user or not person.email):
                made.append(user := users.new_user(accounts, person.user or person.full_name))
            _check(person, user, lines)
        except Refusal as refusal:
            raise _on_line(person.line, refusal) from refusal
        listed[person.line] = RosterEntry(
            contest_id=contest.id,
            roster_id=person.roster_id,
            full_name=person.full_name,
            email=person.email or None,
            team=spellings.setdefault(names.fold(person.team), person.team),
            user=user,
        )
    session.execute(delete(RosterEntry).filter_by(contest_id=contest.id))
    session.add_all([*made, *listed.values()])
    try:
        session.flush()
    except IntegrityError as error:
        raise Conflict("Someone has just signed up under one of these names. Send the file again.") from error
    if now() < contest.ends_at:
        _enter_all(session, contest, listed)
    return made


def expects(session: Session, emails: Collection[str]) -> bool:
    """Returns whether a contest that has not ended waits for someone with one of these addresses."""
    return session.scalar(_waiting(emails).where(Contest.ends_at > now()).limit(1)) is not None


def claim(session: Session, user: User, emails: Collection[str]) -> None:
    """Gives the user the places that wait for these verified addresses, and enters them in those contests."""
    for entry, contest in session.execute(_waiting(emails).order_by(Contest.id)).all():
        contests.lock(session, contest)
        others = select(RosterEntry).filter_by(contest_id=contest.id)
        is_free = session.scalar(others.filter_by(id=entry.id, email=entry.email, user_id=None))
        if not is_free or session.scalar(others.filter_by(user_id=user.id)):
            continue
        entry.user = user
        if now() >= contest.ends_at or user.id in _settled(session, contest):
            continue
        mates = others.with_only_columns(RosterEntry.user_id).filter_by(team=entry.team)
        try:
            may_join = set(session.scalars(mates)) if entry.team else set()
            name = entry.team or user.name
            team = teams.place(session, contest, teams.register(session, contest, [name]), user, name, may_join)
        except Refusal as refusal:  # The user is still signed in, and can enter from the contest's page.
            log.warning("User %d was not entered in %s from its roster: %s", user.id, contest.slug, refusal)
            continue
        entries.refresh(session, contest, team)
        contests.follow_membership(session, contest, [user.id])


def _entries(session: Session, contest: Contest) -> Sequence[RosterEntry]:
    return session.scalars(select(RosterEntry).filter_by(contest_id=contest.id).order_by(RosterEntry.id)).all()


def _waiting(emails: Collection[str]) -> Select[RosterEntry, Contest]:
    return (
        select(RosterEntry, Contest).join(Contest).where(RosterEntry.email.in_(emails), RosterEntry.user_id.is_(None))
    )


def _account_of(
    person: Listed, earlier: RosterEntry | None, accounts: names.Register[User], by_address: Mapping[str, User]
) -> User | None:
    """Returns a listed person's account, if any. A full name never matches one, since anyone may sign up under it."""
    if person.user:
        return accounts.find(person.user)
    if earlier and earlier.user and (earlier.email or earlier.full_name) == (person.email or person.full_name):
        return earlier.user
    return by_address.get(person.email)


def _check(person: Listed, user: User | None, lines: dict[User, int]) -> None:
    if user is None and not person.email:
        raise Invalid(
            "{name!r} has no account. Give a user's name or an email address, or have the missing accounts made.",
            name=person.user or person.full_name,
        )
    if user and (first := lines.setdefault(user, person.line)) != person.line:
        raise Invalid("The account {name!r} is on line {line} too.", name=user.name, line=first)


def _on_line(line: int, refusal: Refusal) -> Invalid:
    return Invalid("Line {line}: {reason}", line=line, reason=refusal.reason)


def _settled(session: Session, contest: Contest) -> set[int]:
    """Returns the users who are in the contest already, or are kept out of it."""
    rows = (select(table.user_id).filter_by(contest_id=contest.id) for table in (Member, Exclusion))
    return {user_id for each in rows for user_id in session.scalars(each)}


def _enter_all(session: Session, contest: Contest, listed: dict[int, RosterEntry]) -> None:
    """Puts each listed user who is not yet in the contest into their team.

    `listed` is keyed by the line of the file.
    """
    settled = _settled(session, contest)
    mates = defaultdict[str, list[int | None]](list)
    for line, entry in listed.items():
        if entry.team:
            mates[names.fold(entry.team)].append(entry.user_id)
            if len(mates[names.fold(entry.team)]) > contest.team_size:
                raise _on_line(line, Invalid("The team {name!r} is larger than the contest allows.", name=entry.team))
    new = [(line, each.user, each.team) for line, each in listed.items() if each.user and each.user_id not in settled]
    taken = teams.register(session, contest, [team or user.name for _, user, team in new])
    for line, user, team in new:
        try:
            teams.place(session, contest, taken, user, team or user.name, mates[names.fold(team)])
        except Refusal as refusal:
            raise _on_line(line, refusal) from refusal
    if new:
        entries.refresh(session, contest)
        contests.follow_membership(session, contest, [user.id for _, user, _ in new])
