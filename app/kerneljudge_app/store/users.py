"""Users and their API tokens."""

import hashlib
import logging
import secrets
from collections.abc import Iterable, Sequence
from datetime import timedelta

from sqlalchemy import bindparam, func, select, update
from sqlalchemy.exc import IntegrityError, OperationalError
from sqlalchemy.orm import Session

from kerneljudge.contract.service import Role
from kerneljudge_app.store import names
from kerneljudge_app.store.models import Token, User, now
from kerneljudge_app.store.names import BadName

_USE_NOTED_EVERY = timedelta(minutes=10)  # Noting each use would turn every read into a write.
_BY_TOKEN = (
    select(User, Token.id, Token.last_used_at)
    .join(Token)
    .where(Token.digest == bindparam("digest"), ~User.is_suspended)
)

log = logging.getLogger(__name__)


def register(session: Session, typed: Iterable[str]) -> names.Register[User]:
    return names.Register(session.scalars(select(User).where(names.is_like(User, typed))))


def check_new_name(session: Session, typed: str) -> None:
    name = names.clean(typed)
    new_user(register(session, [name]), name)


def new_user(taken: names.Register[User], typed: str, role: Role = Role.CONTESTANT) -> User:
    """Returns a new user for the caller to add to its session.

    Refuses a name that equals or resembles one in `taken`.
    """
    name = names.clean(typed)
    if taken.find(name):
        raise BadName("There is already a user named {name!r}.", name=name)
    if other := taken.look_alike(name):
        raise BadName("That name looks too much like that of the user {other!r}. Choose another.", other=other.name)
    taken.add(user := User(name=name, folded_name=names.fold(name), skeleton=names.skeleton(name), role=role))
    return user


def add_user(session: Session, typed: str, role: Role = Role.CONTESTANT) -> User:
    name = names.clean(typed)
    session.add(user := new_user(register(session, [name]), name, role))
    try:
        session.flush()
    except IntegrityError as error:
        raise BadName("There is already a user named {name!r}.", name=name) from error
    return user


def find_user(session: Session, name: str) -> User | None:
    """Finds a user by name. A stored name with the same run of spaces is preferred to one with single spaces."""
    spellings = [each for each in (names.fold(name.strip()), names.fold(names.tidy(name))) if each.isprintable()]
    found = select(User).where(User.folded_name.in_(spellings))
    return session.scalar(found.order_by(func.length(User.folded_name).desc()).limit(1))


def search(session: Session, part: str, limit: int, offset: int) -> Sequence[User]:
    """Returns the users whose names contain `part`, sorted by name."""
    part = names.fold(names.tidy(part))
    found = select(User).where(User.folded_name.contains(part, autoescape=True)).order_by(User.folded_name)
    return session.scalars(found.limit(limit).offset(offset)).all() if part.isprintable() else []


def has_admin(session: Session) -> bool:
    return session.scalar(select(User.id).filter_by(role=Role.ADMIN).limit(1)) is not None


def issue_token(
    session: Session,
    user: User,
    label: str = "Made on the host",
    *,
    by_password: bool = False,
    is_for_url: bool = False,
) -> str:
    """Makes a token and returns it. It cannot be read again, since the database keeps only its digest."""
    token = f"kj_{secrets.token_urlsafe(32)}"
    stored = digest(token, is_for_url=is_for_url)
    session.add(Token(user_id=user.id, digest=stored, ending=token[-4:], label=label, by_password=by_password))
    return token


def tokens(session: Session, user: User) -> Sequence[Token]:
    return session.scalars(select(Token).filter_by(user_id=user.id).order_by(Token.id)).all()


def authenticate(session: Session, token: str, *, is_for_url: bool = False) -> User | None:
    """Returns the token's user, or None. It may commit the session, to record when the token was last used."""
    if (found := session.execute(_BY_TOKEN, {"digest": digest(token, is_for_url=is_for_url)}).first()) is None:
        return None
    user: User = found.User
    if found.last_used_at is None or found.last_used_at < now() - _USE_NOTED_EVERY:
        try:
            session.execute(update(Token).filter_by(id=found.id).values(last_used_at=now()))
            session.commit()
        except OperationalError as error:  # Requests that only read must still work when the disk is full.
            session.rollback()
            log.warning("A token's use was not noted: %s", error)
    return user


def digest(token: str, *, is_for_url: bool = False) -> str:
    """Returns the digest under which a secret is stored. A secret is long and random, so it needs no slow hash.

    A token for a base URL gets another kind of digest, so that it is never found where an ordinary token is needed.
    """
    return (hashlib.blake2s if is_for_url else hashlib.sha256)(token.encode(errors="surrogatepass")).hexdigest()
