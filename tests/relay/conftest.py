import functools

import pytest

from relay.relayed import Relayed
from support import Postgres, servers


@pytest.fixture(scope="session")
def logical_postgres():
    """Shared, so leave it running and with its settings."""
    with servers(Postgres) as start:
        yield start(wal_level="logical", max_connections=30)


@pytest.fixture
def relay(start_notifyd, logical_postgres):
    """relay(mode, *flags, **settings) gives a Relayed."""
    return functools.partial(Relayed, start_notifyd, logical_postgres)
