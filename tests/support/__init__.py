"""What the end-to-end tests share. See tests/README.md."""

import pytest

pytest.register_assert_rewrite("support.daemon", "support.client")

from support.client import Client, Closed, Notification, Reply, ServerError  # noqa: E402
from support.daemon import ControlError, Notifyd  # noqa: E402
from support.environment import DEADLINE_S, LONG, ROOT, free_port, program, wait_until  # noqa: E402
from support.postgres import Postgres, postgres_program  # noqa: E402

__all__ = [
    "Client", "Closed", "ControlError", "DEADLINE_S", "LONG", "Notification", "Notifyd", "Postgres", "ROOT",
    "Reply", "ServerError", "free_port", "postgres_program", "program", "wait_until",
]
