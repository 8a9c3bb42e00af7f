import gc
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from fastapi.testclient import TestClient
from hypothesis import settings
from sqlalchemy import text
from threadpoolctl import threadpool_limits

from app.services.backend import Backend
from app.store.schema import metadata
from tests.support.programs import create_database, create_sqlite, running_postgresql, shared_app, signed_in_client

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
threadpool_limits(1)


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks every imported module


class Clock:
    def __init__(self):
        self.now = datetime(2030, 1, 1, tzinfo=UTC)

    def advance(self, **length):
        self.now += timedelta(**length)


@pytest.fixture(scope="session")
def postgresql():
    with running_postgresql() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def migrated_postgresql(postgresql):
    with closing(Backend(create_database(postgresql))) as backend:
        yield backend


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """Empty and migrated."""
    if request.param == "sqlite":
        return create_sqlite(tmp_path / "test.db")
    shared = request.getfixturevalue("migrated_postgresql")
    with shared.database.write() as connection:
        connection.execute(text(f"TRUNCATE {', '.join(metadata.tables)} RESTART IDENTITY"))
    return shared.database_url


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def open_backend(database_url, clock):
    """Each call stands for another server process: it shares the database and nothing else."""
    opened = []

    def open_one():
        opened.append(Backend(database_url, lambda: clock.now))
        return opened[-1]

    yield open_one
    for backend in opened:
        backend.close()


@pytest.fixture
def backend(open_backend):
    return open_backend()


@pytest.fixture
def application(backend):
    return shared_app(backend)


@pytest.fixture
def client_for(backend, application):
    with TestClient(application, follow_redirects=False) as first:

        def client(name, role):
            api = signed_in_client(application, backend, name, role)
            api.http.portal = first.portal  # one event loop for all, and not a new one for each request
            return api

        yield client


@pytest.fixture
def stranger(application):
    with closing(TestClient(application, follow_redirects=False)) as http:
        yield http


@pytest.fixture
def manager(client_for):
    return client_for("manager", "manager")


@pytest.fixture
def admin(client_for):
    return client_for("admin", "admin")


@pytest.fixture
def specialist(client_for):
    return client_for("specialist", "specialist")


@pytest.fixture
def colleague(client_for):
    return client_for("colleague", "specialist")
