"""Passwords, browsers' sessions, and the links by which a user signs up or sets a password."""

import functools
import secrets
import threading
import unicodedata
from datetime import timedelta

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from kerneljudge.contract.service import Link, Role
from kerneljudge_app.store import users
from kerneljudge_app.store.models import Login, Pass, User, now
from kerneljudge_app.store.refusals import Forbidden, Invalid

MIN_PASSWORD_LENGTH, _MAX_PASSWORD_LENGTH = 8, 1000
LOGIN_LIFE, _INVITATION_LIFE, _RESET_LIFE = timedelta(days=30), timedelta(days=14), timedelta(days=1)

_hasher = PasswordHasher()
_hashing = threading.BoundedSemaphore(2)  # each takes 64 MiB


def set_password(session: Session, user: User, password: str) -> None:
    """Ends the user's sessions, and voids the links that would set another."""
    if not MIN_PASSWORD_LENGTH <= len(password) <= _MAX_PASSWORD_LENGTH:
        raise Invalid(f"A password has {MIN_PASSWORD_LENGTH} to {_MAX_PASSWORD_LENGTH:,} characters.")
    with _hashing:
        user.password_hash = _hasher.hash(_normal(password))
    for table in (Login, Pass):
        session.execute(delete(table).filter_by(user_id=user.id))


def is_password_of(session: Session, user: User | None, password: str) -> bool:
    """A user who has no password gives a token in its place. The answer takes as long whether or not they exist."""
    if user and not user.password_hash and users.authenticate(session, password.strip()) is user:
        return True
    try:
        with _hashing:
            return _hasher.verify((user and user.password_hash) or _decoy(), _normal(password))
    except VerificationError:
        return False


def log_in(session: Session, user: User) -> str:
    """Returns the secret for the browser's cookie."""
    session.execute(delete(Login).where(Login.user_id == user.id, Login.created_at < now() - LOGIN_LIFE))
    session.add(Login(user_id=user.id, digest=users.digest(secret := secrets.token_urlsafe(32))))
    return secret


def log_out(session: Session, secret: str) -> None:
    session.execute(delete(Login).filter_by(digest=users.digest(secret)))


def logged_in(session: Session, secret: str) -> User | None:
    is_live = (Login.digest == users.digest(secret)) & (Login.created_at > now() - LOGIN_LIFE)
    return session.scalar(select(User).join(Login).where(is_live, ~User.is_suspended))


def invite(session: Session, author: User | None, role: Role, uses: int) -> Link:
    """One with no author is for making the first admin, and works only while there is none."""
    life = _INVITATION_LIFE if author else _RESET_LIFE
    return _issue(session, "/signup", Pass(author=author, role=role, uses_left=uses, expires_at=now() + life))


def offer_reset(session: Session, author: User | None, user: User) -> Link:
    session.execute(delete(Pass).filter_by(user_id=user.id))
    return _issue(session, "/password", Pass(author=author, user=user, uses_left=1, expires_at=now() + _RESET_LIFE))


def withdraw_links(session: Session, user: User) -> None:
    """Those that the user made, and those for their password. Each was issued for the roles as they then were."""
    session.execute(delete(Pass).where((Pass.author_id == user.id) | (Pass.user_id == user.id)))


def find_pass(session: Session, code: str, *, is_invitation: bool) -> Pass:
    usable = select(Pass).where(Pass.digest == users.digest(code), Pass.uses_left > 0, Pass.expires_at > now())
    found = session.scalar(usable.where(Pass.user_id.is_(None) if is_invitation else Pass.user_id.is_not(None)))
    if found is None or (is_invitation and found.author_id is None and users.has_admin(session)):
        raise _spent()
    return found


def use_pass(session: Session, code: str, *, is_invitation: bool) -> Pass:
    found = find_pass(session, code, is_invitation=is_invitation)
    used = update(Pass).where(Pass.id == found.id, Pass.uses_left > 0).values(uses_left=Pass.uses_left - 1)
    if session.scalar(used.returning(Pass.id)) is None:
        raise _spent()
    return found


def _issue(session: Session, path: str, new: Pass) -> Link:
    session.execute(delete(Pass).where(Pass.expires_at < now()))
    new.digest = users.digest(code := secrets.token_urlsafe(24))
    session.add(new)
    return Link(page=f"{path}?code={code}", expires_at=new.expires_at)


def _spent() -> Forbidden:
    return Forbidden("This link is not valid, has been used, or has expired. Ask an organizer for another.")


def _normal(password: str) -> bytes:
    """Keyboards differ in how they compose one character."""
    return unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")


@functools.cache
def _decoy() -> str:
    return _hasher.hash(secrets.token_bytes())
