"""Signing up, logging in and changing a password, for the API and the site. Each leaves its caller to commit."""

from fastapi import Request
from sqlalchemy.orm import Session

from kerneljudge.contract.service import Role
from kerneljudge_app.store import audit, credentials, throttle, users
from kerneljudge_app.store.models import User
from kerneljudge_app.store.refusals import Forbidden

# In a quarter of an hour. A whole class can share one address, and a stranger must not easily lock a user out.
_GUESSES, _GUESSES_FOR_A_NAME, _GUESSES_FROM_AN_ADDRESS, _SIGN_UPS_FROM_AN_ADDRESS = 10, 100, 200, 200


def authenticate(request: Request, db: Session, name: str, password: str) -> User:
    name, address = name.strip()[:200], _address(request)
    subjects = {
        f"guess {address} {users.fold(name)}": _GUESSES,
        f"name {users.fold(name)}": _GUESSES_FOR_A_NAME,
        f"address {address}": _GUESSES_FROM_AN_ADDRESS,
    }
    attempts, user = throttle.admit(db, subjects), users.find_user(db, name)
    if not credentials.is_password_of(db, user, password) or user is None:
        raise Forbidden("The name or the password is wrong.")
    if user.is_suspended:
        raise Forbidden("This account is suspended. Ask an organizer.")
    throttle.forgive(db, attempts)
    return user


def sign_up(request: Request, db: Session, name: str, password: str, code: str) -> User:
    require_open(request, db, code)
    throttle.admit(db, {f"sign-up {_address(request)}": _SIGN_UPS_FROM_AN_ADDRESS})
    invitation = credentials.use_pass(db, code, is_invitation=True) if code else None
    user = users.add_user(db, name.strip(), (invitation and invitation.role) or Role.CONTESTANT)
    credentials.set_password(db, user, password)
    if invitation and user.organizes:
        audit.record(db, invitation.author, "add user", f"{user.name}, as {user.role}")
    return user


def require_open(request: Request, db: Session, code: str) -> Role:
    """The role that signing up with `code` gives. The first admin's link works even where sign-up is closed."""
    invitation = credentials.find_pass(db, code, is_invitation=True) if code else None
    policy = request.app.state.settings.signup
    if policy == "closed" and (invitation is None or invitation.author_id):
        raise Forbidden("Sign-up is closed. An organizer can make you an account.")
    if policy == "invitation" and invitation is None:
        raise Forbidden("Sign-up is by invitation. Ask an organizer for a link.")
    return (invitation and invitation.role) or Role.CONTESTANT


def change_password(request: Request, db: Session, user: User, old: str, new: str) -> None:
    if user.password_hash:
        authenticate(request, db, user.name, old)
    credentials.set_password(db, user, new)


def reset_password(db: Session, code: str, password: str) -> User:
    user = credentials.use_pass(db, code, is_invitation=False).user
    assert user is not None
    credentials.set_password(db, user, password)
    return user


def _address(request: Request) -> str:
    return request.client.host if request.client else ""
