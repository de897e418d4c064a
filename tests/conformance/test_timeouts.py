"""The settings that end a statement or a session after a time. PostgreSQL 15 has no transaction_timeout."""

import time

import pytest

from support import ServerError, wire
from support.client import Closed

ENDLESS = "SELECT count(*) FROM generate_series(1, 4000000000)"


def last_words(client):
    error = client.wait_closed()
    return error.severity, error.sqlstate, error.message.removeprefix("terminating connection due to ")


def let_pass(server, milliseconds):
    """Wait by the server's own clock."""
    assert server.connect(idle_session_timeout=str(milliseconds)).wait_closed().sqlstate == "57P05"


def test_an_idle_session_is_closed_even_if_it_listens(server):
    client = server.connect()
    started = time.monotonic()
    client.query("LISTEN ch; SET idle_session_timeout = 200")
    assert last_words(client) == ("FATAL", "57P05", "idle-session timeout")
    assert time.monotonic() - started > 0.15


@pytest.mark.parametrize("then", ["SELECT 1", "SELECT nonsense()"])
def test_a_session_idle_in_a_transaction_is_closed_and_publishes_nothing(server, then):
    listener, client = server.connect(), server.connect(idle_in_transaction_session_timeout="100")
    listener.query("LISTEN ch")
    client.exchange(wire.query(f"BEGIN; NOTIFY ch; {then}".encode()))
    assert last_words(client) == ("FATAL", "25P03", "idle-in-transaction timeout")
    assert listener.drain() == []


@pytest.mark.parametrize("sql", [
    "SET idle_in_transaction_session_timeout = 100",
    "SET idle_session_timeout = 100; BEGIN",
    "SET idle_session_timeout = 100; RESET ALL",
    "BEGIN; SET LOCAL idle_session_timeout = 100; COMMIT",
])
def test_a_timeout_that_does_not_apply_closes_nothing(server, sql):
    client = server.connect()
    client.query(sql)
    let_pass(server, 200)
    assert client.value("SELECT 1") == "1"


def test_a_request_puts_the_deadline_off(server):
    client = server.connect(idle_session_timeout="1500")
    for _ in range(8):
        let_pass(server, 200)
        assert client.value("SELECT 1") == "1"


def test_a_running_statement_is_not_idle(strict_notifyd):
    client = strict_notifyd.connect()
    with pytest.raises(ServerError, match="statement timeout"):
        client.query("BEGIN; SET idle_in_transaction_session_timeout = 50; SET statement_timeout = 200; "
                     + ENDLESS)


def test_statement_timeout_ends_a_stream_of_rows(strict_notifyd):
    client = strict_notifyd.connect(statement_timeout="50")
    with pytest.raises(ServerError, match="statement timeout"):
        client.query("SELECT * FROM generate_series(1, 3000000)")


@pytest.mark.parametrize("sql", ["BEGIN", ENDLESS])
def test_a_long_transaction_is_closed(strict_notifyd, sql):
    client = strict_notifyd.connect(transaction_timeout="100")
    client.send(wire.query(sql.encode()))
    assert last_words(client) == ("FATAL", "25P04", "transaction timeout")


def test_requests_do_not_prolong_a_transaction(strict_notifyd):
    client = strict_notifyd.connect(transaction_timeout="200")
    with pytest.raises(Closed) as closed:
        client.query("BEGIN")
        for _ in range(20):
            let_pass(strict_notifyd, 50)
            client.query("SELECT 1")
    assert closed.value.error.sqlstate == "25P04"


def test_each_transaction_has_its_own_time(strict_notifyd):
    client = strict_notifyd.connect(transaction_timeout="1500")
    client.query("BEGIN")
    for sql in ["COMMIT AND CHAIN", "COMMIT; BEGIN"] * 4:
        let_pass(strict_notifyd, 200)
        assert client.query(sql).status == "T"
