"""Fixtures for every end-to-end test. See README.md."""

import contextlib
import tempfile
from pathlib import Path

import pytest

from support import Notifyd, Postgres


@contextlib.contextmanager
def servers(kind):
    """A function that starts servers, all of which end with the block."""
    with contextlib.ExitStack() as stack:
        def start(*flags, start=True, **options):
            # Not pytest's folder: a socket's path must be short, and another user may need to enter it.
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="notifyd-test-")))
            server = kind(directory, *flags, **options)
            stack.callback(server.finish)
            return server.start() if start else server

        yield start


@pytest.fixture
def start_notifyd():
    with servers(Notifyd) as start:
        yield start


@pytest.fixture(scope="module")
def start_module_notifyd():
    with servers(Notifyd) as start:
        yield start


@pytest.fixture
def notifyd(start_notifyd):
    return start_notifyd()


@pytest.fixture
def start_postgres():
    with servers(Postgres) as start:
        yield start


@pytest.fixture(scope="session")
def postgres():
    with servers(Postgres) as start:
        yield start()


@pytest.fixture(scope="session")
def logical_postgres():
    """For the relay. Tests may restart it, and make databases in it."""
    with servers(Postgres) as start:
        yield start(wal_level="logical")


@pytest.fixture(scope="module")
def strict_notifyd(start_module_notifyd):
    """With PostgreSQL's payload limit, so that the two can be compared."""
    return start_module_notifyd("--max-payload-bytes", 7999, workers=3)


@pytest.fixture(params=["postgres", "strict_notifyd"], ids=["on_postgres", "on_notifyd"])
def server(request):
    """Each server in turn: the run on PostgreSQL proves what the test expects."""
    server = request.getfixturevalue(request.param)
    yield server
    server.close_clients()
