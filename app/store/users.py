"""Users and their API tokens."""

import hashlib
import secrets
import unicodedata
from collections.abc import Sequence

from sqlalchemy import bindparam, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.store.models import Token, User
from kerneljudge.contract.service import Role

_MAX_NAME_LENGTH = 64
_BY_TOKEN = select(User).join(Token).where(Token.digest == bindparam("digest"))


class BadName(ValueError):
    pass


def add_user(session: Session, name: str, role: Role = Role.CONTESTANT) -> User:
    if not 0 < len(name) <= _MAX_NAME_LENGTH or not name.isprintable() or name != name.strip():
        raise BadName(f"A name has 1 to {_MAX_NAME_LENGTH} printable characters, and no space at either end.")
    user = User(name=name, folded_name=_fold(name), role=role)
    session.add(user)
    try:
        session.flush()
    except IntegrityError as error:
        raise BadName(f"There is already a user named {name!r}.") from error
    return user


def find_user(session: Session, name: str) -> User | None:
    return session.scalar(select(User).where(User.folded_name == _fold(name))) if name.isprintable() else None


def issue_token(session: Session, user: User) -> str:
    """The only time that the token is known: the database keeps its digest."""
    token = f"kj_{secrets.token_urlsafe(32)}"
    session.add(Token(user_id=user.id, digest=_digest(token), ending=token[-4:]))
    return token


def tokens(session: Session, user: User) -> Sequence[Token]:
    return session.scalars(select(Token).filter_by(user_id=user.id).order_by(Token.id)).all()


def authenticate(session: Session, token: str) -> User | None:
    return session.scalar(_BY_TOKEN, {"digest": _digest(token)})


def _digest(token: str) -> str:
    """A token has 256 random bits, so unlike a password it needs no slow hash."""
    return hashlib.sha256(token.encode()).hexdigest()


def _fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()
