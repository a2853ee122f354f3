import secrets

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import text

from app.main import create_app
from app.settings import Settings
from app.store import database, problems
from kerneljudge.contract import load_problem
from tests.processes import postgres_server
from tests.service.store import Store


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server.url


@pytest.fixture
def postgres_url(postgres):
    name = f"test_{secrets.token_hex(4)}"
    engine = database.connect(Settings(database_url=f"{postgres}postgres").database)
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.execute(text(f"CREATE DATABASE {name}"))
    engine.dispose()
    return postgres + name


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
    return Settings(data=tmp_path / "data", database_url=url)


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
