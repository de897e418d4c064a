import functools

import pytest

from relay.relayed import Relayed


@pytest.fixture
def relay(start_notifyd, logical_postgres):
    """relay(mode, *flags, **settings) gives a Relayed."""
    return functools.partial(Relayed, start_notifyd, logical_postgres)
