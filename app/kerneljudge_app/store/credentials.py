"""Stored passwords, browsers' sessions, and the links by which a user signs up or sets a password."""

import secrets
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.orm import Session, joinedload

from kerneljudge.contract.service import Link, Role
from kerneljudge_app.store import users
from kerneljudge_app.store.models import CliLogin, Identity, Login, OneTimeLink, Token, User, now
from kerneljudge_app.store.refusals import Forbidden

LOGIN_LIFE, _INVITATION_LIFE, _RESET_LIFE = timedelta(days=30), timedelta(days=14), timedelta(days=1)

_IS_INVITATION = OneTimeLink.user_id.is_(None)


def set_password(session: Session, user: User, password_hash: str) -> None:
    """Sets a password, and revokes the user's sessions, reset links, and the tokens and identities of the old
    password.
    """
    user.password_hash = password_hash
    # The flush waits for any log-in that holds the old password, so that log-in's token is revoked below too.
    session.flush()
    for table in (Login, OneTimeLink, CliLogin):
        session.execute(delete(table).filter_by(user_id=user.id))
    for given in (Token, Identity):
        session.execute(delete(given).filter_by(user_id=user.id, by_password=True))


def hold_password(session: Session, user: User) -> bool:
    """Keeps the password from changing until the transaction ends.

    Returns False if it changed after `user` was read.
    """
    is_same = (User.id == user.id) & User.password_hash.is_not_distinct_from(user.password_hash)
    held = update(User).where(is_same).values(password_hash=user.password_hash)
    return session.scalar(held.returning(User.id)) is not None


def log_in(session: Session, user: User) -> str:
    """Starts a browser's session, and returns the secret for its cookie."""
    session.execute(delete(Login).where(Login.user_id == user.id, Login.created_at < now() - LOGIN_LIFE))
    session.add(Login(user_id=user.id, digest=users.digest(secret := secrets.token_urlsafe(32))))
    return secret


def log_out(session: Session, secret: str) -> None:
    session.execute(delete(Login).filter_by(digest=users.digest(secret)))


def logged_in(session: Session, secret: str) -> User | None:
    is_live = (Login.digest == users.digest(secret)) & (Login.created_at > now() - LOGIN_LIFE)
    return session.scalar(select(User).join(Login).where(is_live, ~User.is_suspended))


def invite(session: Session, author: User | None, role: Role, uses: int) -> Link:
    """Makes a link to sign up with. A link without an author is for the first admin, and works until there is one."""
    life = _INVITATION_LIFE if author else _RESET_LIFE
    return _issue(session, "/signup", [OneTimeLink(author=author, role=role, uses_left=uses, expires_at=now() + life)])[
        0
    ]


def offer_reset(session: Session, author: User | None, user: User) -> Link:
    return offer_resets(session, author, [user])[0]


def offer_resets(session: Session, author: User | None, owners: Sequence[User]) -> list[Link]:
    session.execute(delete(OneTimeLink).where(OneTimeLink.user_id.in_([each.id for each in owners])))
    new = [OneTimeLink(author=author, user=each, uses_left=1, expires_at=now() + _RESET_LIFE) for each in owners]
    return _issue(session, "/password", new)


def invitations(session: Session) -> Sequence[OneTimeLink]:
    """Returns the invitations that organizers have made and that still work, newest first."""
    found = select(OneTimeLink).where(_is_usable(), _IS_INVITATION, OneTimeLink.author_id.is_not(None))
    return session.scalars(found.options(joinedload(OneTimeLink.author)).order_by(OneTimeLink.id.desc())).all()


def links_of(session: Session, user: User) -> Sequence[OneTimeLink]:
    """Returns the working links that the user has made, and those that would set the user's password."""
    is_theirs = (OneTimeLink.author_id == user.id) | (OneTimeLink.user_id == user.id)
    return session.scalars(select(OneTimeLink).where(_is_usable(), is_theirs)).all()


def find_link(session: Session, code: str, *, is_invitation: bool) -> OneTimeLink:
    usable = select(OneTimeLink).where(OneTimeLink.digest == users.digest(code), _is_usable())
    found = session.scalar(usable.where(_IS_INVITATION if is_invitation else ~_IS_INVITATION))
    if found is None or (is_invitation and found.author_id is None and users.has_admin(session)):
        raise _spent()
    return found


def use_link(session: Session, code: str, *, is_invitation: bool) -> OneTimeLink:
    found = find_link(session, code, is_invitation=is_invitation)
    used = update(OneTimeLink).where(OneTimeLink.id == found.id, OneTimeLink.uses_left > 0)
    if session.scalar(used.values(uses_left=OneTimeLink.uses_left - 1).returning(OneTimeLink.id)) is None:
        raise _spent()
    return found


def _is_usable() -> ColumnElement[bool]:
    return (OneTimeLink.uses_left > 0) & (OneTimeLink.expires_at > now())


def _issue(session: Session, path: str, new: Sequence[OneTimeLink]) -> list[Link]:
    session.execute(delete(OneTimeLink).where(OneTimeLink.expires_at < now()))
    by_code = {secrets.token_urlsafe(24): link for link in new}
    for code, link in by_code.items():
        link.digest = users.digest(code)
    session.add_all(new)
    session.flush()
    return [Link(id=link.id, page=f"{path}?code={code}", expires_at=link.expires_at) for code, link in by_code.items()]


def _spent() -> Forbidden:
    return Forbidden("This link is not valid, or is used up, withdrawn or expired. Ask an organizer for another.")
