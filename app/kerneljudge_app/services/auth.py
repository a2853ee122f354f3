"""Signing up, logging in and out, and setting a password.

Each use case ends its transaction before it hashes a password, so that it holds no database connection meanwhile.
"""

from collections.abc import Callable
from typing import TypeVar

from sqlalchemy.orm import Session

from kerneljudge.contract.phrases import Phrase
from kerneljudge.contract.service import Role
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import audit, credentials, names, passwords, throttle, users
from kerneljudge_app.store.models import User
from kerneljudge_app.store.refusals import Forbidden, Invalid

T = TypeVar("T")
Grant = Callable[[Session, User], T]  # A grant makes what a user gets for logging in: a token, or a browser's session.

# These limits are per quarter of an hour. They are loose because a whole class can share one address, and because a
# stranger must not easily lock a user out.
_GUESSES, _GUESSES_FOR_A_NAME, _GUESSES_FROM_AN_ADDRESS, _SIGN_UPS_FROM_AN_ADDRESS = 10, 100, 200, 200
_WRONG = Phrase("The name or the password is wrong.")


def log_in(db: Session, address: str, name: str, password: str, grant: Grant[T]) -> T:
    user, attempts = _check_password(db, address, name, password)
    _hold_password(db, user)
    throttle.forgive(db, attempts)
    return commit_with(db, user, grant)


def log_out(db: Session, secret: str) -> None:
    credentials.log_out(db, secret)
    db.commit()


def sign_up(db: Session, settings: Settings, address: str, name: str, password: str, code: str, grant: Grant[T]) -> T:
    role = role_offered(db, settings, code)
    admit_sign_up(db, address)
    users.check_new_name(db, name)
    password_hash = _hash(db, password)
    user = add_invited(db, name, role, code)
    credentials.set_password(db, user, password_hash)
    return commit_with(db, user, grant)


def admit_sign_up(db: Session, address: str) -> None:
    throttle.admit(db, {f"sign-up {address}": _SIGN_UPS_FROM_AN_ADDRESS})


def add_invited(db: Session, name: str, role: Role, code: str) -> User:
    """Adds a user, and spends one use of the invitation `code` if there is one. The caller commits."""
    invitation = credentials.use_link(db, code, is_invitation=True) if code else None
    user = users.add_user(db, name, role)
    if invitation and user.organizes:
        audit.record(db, invitation.author, "add user", f"{user.name}, as {user.role}")
    return user


def role_offered(db: Session, settings: Settings, code: str) -> Role:
    """Returns the role that signing up with `code` gives. The first admin's link works even where sign-up is closed."""
    invitation = credentials.find_link(db, code, is_invitation=True) if code else None
    if settings.signup == "closed" and (invitation is None or invitation.author_id):
        raise Forbidden("Sign-up is closed. An organizer can make you an account.")
    if settings.signup in ("provider", "invitation") and invitation is None:
        raise Forbidden("Sign-up is by invitation. Ask an organizer for a link.")
    return invitation.role if invitation and invitation.role else Role.CONTESTANT


def change_password(db: Session, actor: User, address: str, old: str, new: str, grant: Grant[T]) -> T:
    if old and old == new:
        raise Invalid("The new password is the same as the old one.")
    passwords.check(new)
    user = db.get_one(User, actor.id)
    attempts = _check_password(db, address, user.name, old)[1] if user.password_hash else []
    password_hash = _hash(db, new)
    _hold_password(db, user)
    throttle.forgive(db, attempts)
    credentials.set_password(db, user, password_hash)
    return commit_with(db, user, grant)


def confirm_password(db: Session, user: User, address: str, password: str) -> None:
    """Checks the password of a user who has one, and keeps it from changing until the transaction ends."""
    attempts = _check_password(db, address, user.name, password)[1] if user.password_hash else []
    _hold_password(db, user)
    throttle.forgive(db, attempts)


def refuse_if_suspended(user: User) -> None:
    if user.is_suspended:
        raise Forbidden("This account is suspended. Ask an organizer.")


def reset_password(db: Session, code: str, password: str, grant: Grant[T]) -> T:
    user = user_to_reset(db, code)
    password_hash = _hash(db, password)
    credentials.use_link(db, code, is_invitation=False)
    credentials.set_password(db, user, password_hash)
    return commit_with(db, user, grant)


def user_to_reset(db: Session, code: str) -> User:
    user = credentials.find_link(db, code, is_invitation=False).user
    assert user is not None
    return user


def new_session(replaced: str) -> Grant[str]:
    """Returns a grant that issues a new cookie secret, since someone else may know the one that is `replaced`."""

    def grant(db: Session, user: User) -> str:
        credentials.log_out(db, replaced)
        return credentials.log_in(db, user)

    return grant


def _check_password(db: Session, address: str, name: str, password: str) -> tuple[User, list[int]]:
    """Returns the user, and the ids of the counted attempts, which the caller forgives on success.

    A user who has no password gives an API token in its place.
    """
    folded = names.fold(names.tidy(name[:200]))
    subjects = {
        f"guess {address} {folded}": _GUESSES,
        f"name {folded}": _GUESSES_FOR_A_NAME,
        f"address {address}": _GUESSES_FROM_AN_ADDRESS,
    }
    attempts = throttle.admit(db, subjects)
    user = users.find_user(db, name)
    if user and not user.password_hash and users.authenticate(db, password.strip()) is user:
        return user, attempts
    db.commit()
    if not passwords.matches(user.password_hash if user else None, password) or user is None:
        raise Forbidden(_WRONG)
    refuse_if_suspended(user)
    return user, attempts


def _hold_password(db: Session, user: User) -> None:
    if not credentials.hold_password(db, user):
        raise Forbidden(_WRONG)


def _hash(db: Session, password: str) -> str:
    db.commit()
    return passwords.hash_of(password)


def commit_with(db: Session, user: User, grant: Grant[T]) -> T:
    granted = grant(db, user)
    db.commit()
    return granted
