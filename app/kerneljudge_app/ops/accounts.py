"""What `kerneljudge user` does, on the service's host."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy.orm import Session

from kerneljudge.cli.terminal import bad_argument
from kerneljudge.contract.service import Link, Role
from kerneljudge_app.ops import startup
from kerneljudge_app.store import audit, credentials, database, users
from kerneljudge_app.store.models import User
from kerneljudge_app.store.names import BadName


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


def _find(session: Session, name: str) -> User:
    if user := users.find_user(session, name):
        return user
    raise BadName("There is no user named {name!r}.", name=name)


@contextmanager
def _transaction(data: Path | None) -> Iterator[Session]:
    try:
        with startup.open_database(startup.read_settings(data)) as engine, database.sessions(engine).begin() as session:
            yield session
    except BadName as error:
        raise bad_argument("NAME", error) from error
