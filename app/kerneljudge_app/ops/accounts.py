"""What `kerneljudge user` does, on the service's host."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy.orm import Session

from kerneljudge.cli.terminal import bad_argument
from kerneljudge.contract.service import Link, Role
from kerneljudge_app.ops import startup
from kerneljudge_app.store import audit, credentials, database, erasure, users
from kerneljudge_app.store.models import User
from kerneljudge_app.store.names import BadName
from kerneljudge_app.store.refusals import Conflict


def add(data: Path | None, name: str, role: Role) -> str:
    with _transaction(data) as session:
        audit.record(session, None, "add user", f"{(user := users.add_user(session, name, role)).name}, as {role}")
        return users.issue_token(session, user)


def issue_token(data: Path | None, name: str) -> str:
    with _transaction(data) as session:
        audit.record(session, None, "issue token", (user := _find(session, name)).name)
        return users.issue_token(session, user)


def offer_reset(data: Path | None, name: str) -> Link:
    with _transaction(data) as session:
        audit.record(session, None, "reset password", (user := _find(session, name)).name)
        return credentials.offer_reset(session, None, user)


def remove(data: Path | None, name: str, *, erases: bool) -> str:
    """Returns the made-up name that is left."""
    with _transaction(data) as session:
        user = _find(session, name)
        if erases:
            erasure.erase(session, user)
            audit.record(session, None, "delete user", user.name)
        else:
            erasure.anonymise(session, user)
            audit.record(session, None, "anonymise user", user.name)
        return user.name


def _find(session: Session, name: str) -> User:
    if user := users.find_user(session, name):
        return user
    raise BadName("There is no user named {name!r}.", name=name)


@contextmanager
def _transaction(data: Path | None) -> Iterator[Session]:
    try:
        with startup.open_database(startup.read_settings(data)) as engine, database.sessions(engine).begin() as session:
            yield session
    except (BadName, Conflict) as error:
        raise bad_argument("NAME", error) from error
