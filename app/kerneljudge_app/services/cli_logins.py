"""Logging the command line in through a browser.

The command line asks for a code and a secret. Its user types the code on the site, and the secret collects a token.
The code is in no link, so that one click cannot approve a stranger's request.
"""

import secrets
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.orm import Session

from kerneljudge.contract.logins import LoginRequest
from kerneljudge.contract.service import TokenInfo
from kerneljudge_app.services import auth, tokens
from kerneljudge_app.store import credentials, names, throttle, users
from kerneljudge_app.store.models import CliLogin, User, now
from kerneljudge_app.store.refusals import Forbidden, Invalid

PAGE = "/login/cli"
_LIFE = timedelta(minutes=10)
_LETTERS, _CODE_LENGTH = "BCDFGHJKLMNPQRSTVWXZ", 8  # With no vowels, a code spells no word.
_REQUESTS_FROM_AN_ADDRESS, _GUESSES = 500, 10  # These limits are per quarter of an hour.


def start(db: Session, address: str, label: str) -> LoginRequest:
    label = "".join(filter(str.isprintable, names.tidy(label)))[: tokens.MAX_LABEL_LENGTH]
    throttle.admit(db, {f"cli {address}": _REQUESTS_FROM_AN_ADDRESS})
    db.execute(delete(CliLogin).where(~_is_live()))
    secret = secrets.token_urlsafe(32)
    code = "".join(secrets.choice(_LETTERS) for _ in range(_CODE_LENGTH))
    db.add(CliLogin(digest=users.digest(secret), code=code, label=label))
    db.commit()
    return LoginRequest(secret=secret, code=f"{code[:4]}-{code[4:]}", page=PAGE, expires_at=now() + _LIFE)


def approve(db: Session, actor: User, typed: str) -> str:
    """Approves the request whose code the actor typed, and returns the label that its token will have."""
    attempts = throttle.admit(db, {f"cli code {actor.id}": _GUESSES})
    code = "".join(letter for letter in names.fold(typed).upper() if letter.isalnum())
    waiting = update(CliLogin).where(CliLogin.code == code, CliLogin.user_id.is_(None), _is_live())
    is_same_user = credentials.hold_password(db, actor)
    label = db.scalar(waiting.values(user_id=actor.id).returning(CliLogin.label)) if is_same_user else None
    if label is None:
        raise Invalid("No command line is waiting with that code. It may be mistyped, used or expired.")
    throttle.forgive(db, attempts)
    db.commit()
    return str(label)


def collect(db: Session, secret: str) -> TokenInfo | None:
    """Returns the token of an approved request, once only. Returns None while the request awaits approval."""
    is_its_own = (CliLogin.digest == users.digest(secret)) & _is_live()
    request = db.scalar(select(CliLogin).where(is_its_own))
    if request and request.user_id is None:
        return None
    user = db.get(User, request.user_id) if request else None
    is_held = user is not None and credentials.hold_password(db, user)
    if not (request and user and is_held and db.scalar(delete(CliLogin).where(is_its_own).returning(CliLogin.id))):
        raise Forbidden("That request to log in has expired, or has been used. Log in again.")
    auth.refuse_if_suspended(user)
    token = tokens.issue(db, user, request.label)
    db.commit()
    return token


def _is_live() -> ColumnElement[bool]:
    return CliLogin.created_at > now() - _LIFE
