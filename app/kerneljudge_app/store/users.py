"""Users and their API tokens."""

import hashlib
import secrets
import unicodedata
from collections.abc import Sequence

from sqlalchemy import bindparam, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from kerneljudge.contract.service import Role
from kerneljudge_app.store.models import Token, User
from kerneljudge_app.store.refusals import Invalid

_MAX_NAME_LENGTH = 64
_BY_TOKEN = select(User).join(Token).where(Token.digest == bindparam("digest"), ~User.is_suspended)


class BadName(Invalid):
    pass


def check_name(name: str) -> None:
    if not 0 < len(name) <= _MAX_NAME_LENGTH or not name.isprintable() or name != name.strip():
        raise BadName(f"A name has 1 to {_MAX_NAME_LENGTH} printable characters, and no space at either end.")
    if not name.strip("."):
        raise BadName("A name needs more than dots.")  # a browser would take its page's address for a folder's


def add_user(session: Session, name: str, role: Role = Role.CONTESTANT) -> User:
    check_name(name)
    user = User(name=name, folded_name=fold(name), role=role)
    session.add(user)
    try:
        session.flush()
    except IntegrityError as error:
        raise BadName(f"There is already a user named {name!r}.") from error
    return user


def find_user(session: Session, name: str) -> User | None:
    return session.scalar(select(User).where(User.folded_name == fold(name))) if name.isprintable() else None


def search(session: Session, part: str, limit: int, offset: int) -> Sequence[User]:
    """Those whose names hold `part`, in order."""
    found = select(User).where(User.folded_name.contains(fold(part), autoescape=True)).order_by(User.folded_name)
    return session.scalars(found.limit(limit).offset(offset)).all() if part.isprintable() else []


def has_admin(session: Session) -> bool:
    return session.scalar(select(User.id).filter_by(role=Role.ADMIN).limit(1)) is not None


def issue_token(session: Session, user: User) -> str:
    """The only time that the token is known: the database keeps its digest."""
    token = f"kj_{secrets.token_urlsafe(32)}"
    session.add(Token(user_id=user.id, digest=digest(token), ending=token[-4:]))
    return token


def tokens(session: Session, user: User) -> Sequence[Token]:
    return session.scalars(select(Token).filter_by(user_id=user.id).order_by(Token.id)).all()


def authenticate(session: Session, token: str) -> User | None:
    return session.scalar(_BY_TOKEN, {"digest": digest(token)})


def digest(token: str) -> str:
    """A token has 256 random bits, so unlike a password it needs no slow hash."""
    return hashlib.sha256(token.encode(errors="surrogatepass")).hexdigest()


def fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()
