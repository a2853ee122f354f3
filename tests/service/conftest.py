import secrets
import shutil

import pytest
from argon2 import PasswordHasher, profiles
from fastapi.testclient import TestClient
from sqlalchemy import text

from kerneljudge.contract import load_problem
from kerneljudge_app.http.main import create_app
from kerneljudge_app.settings import Settings
from kerneljudge_app.store import database, passwords, problems
from tests.processes import postgres_server
from tests.service.store import Store


@pytest.fixture(autouse=True)
def cheap_passwords(monkeypatch):
    """A real hash is slow by design. The tests that start `kerneljudge serve` still use it."""
    monkeypatch.setattr(passwords, "_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server.url


def new_database(postgres, template="template1"):
    name = f"test_{secrets.token_hex(4)}"
    engine = database.connect(Settings(database_url=f"{postgres}postgres").database)
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.execute(text(f"CREATE DATABASE {name} TEMPLATE {template}"))
    engine.dispose()
    return name


@pytest.fixture
def postgres_url(postgres):
    """Of an empty database."""
    return postgres + new_database(postgres)


@pytest.fixture(scope="session")
def migrated_postgres(postgres):
    with Store(Settings(database_url=postgres + (name := new_database(postgres)))):
        return name


@pytest.fixture(scope="session")
def migrated_data(tmp_path_factory):
    with Store(Settings(data=(folder := tmp_path_factory.mktemp("migrated") / "data"))):
        return folder


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path):
    """The database is empty, unless the test has a `store`. It is then a copy of a migrated one, which is quicker."""
    data, has_store = tmp_path / "data", "store" in request.fixturenames
    if request.param == "sqlite":
        if has_store:
            shutil.copytree(request.getfixturevalue("migrated_data"), data)
        return Settings(data=data)
    postgres = request.getfixturevalue("postgres")
    template = request.getfixturevalue("migrated_postgres") if has_store else "template1"
    return Settings(data=data, database_url=postgres + new_database(postgres, template))


@pytest.fixture
def store(settings):
    with Store(settings) as opened:
        with opened.sessions.begin() as session:
            problems.publish(session, load_problem("softmax"))
        yield opened


@pytest.fixture
def http(settings, store):
    with TestClient(create_app(settings, store.engine)) as client:
        yield client


@pytest.fixture
def boss(http, store):
    """Calls the API as an organizer."""
    (headers,) = store.people("boss")
    return lambda method, path, **options: http.request(method, f"/api/v1/{path}", headers=headers, **options)
