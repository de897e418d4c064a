"""Where notifyd departs from PostgreSQL on purpose. docs/compatibility.md lists each of these."""

import pytest

from support import wait_until, wire

OUT_OF_SCOPE = [
    "SELECT * FROM orders", "SELECT id FROM public.orders WHERE id = 1", "INSERT INTO orders VALUES (1)",
    "UPDATE orders SET id = 2", "DELETE FROM orders", "CREATE TABLE orders (id int)", "DROP TABLE orders",
    "TRUNCATE orders", "COPY orders FROM STDIN", "VACUUM", "EXPLAIN SELECT 1",
    "WITH x AS (SELECT 1) SELECT * FROM x",
    "SELECT relname FROM pg_catalog.pg_class", "SELECT * FROM pg_stat_activity", "SELECT 1 UNION SELECT 2",
    "SELECT pg_notify('ch', 'x') WHERE false", "SELECT pg_notify('ch', 'x') LIMIT 0",
    "DECLARE c CURSOR FOR SELECT 1", "DO $$BEGIN PERFORM pg_notify('ch', 'x'); END$$",
]


@pytest.mark.parametrize("sql", OUT_OF_SCOPE)
def test_sql_out_of_scope_is_refused_and_the_session_goes_on(strict_notifyd, sql):
    with strict_notifyd.connect() as client:
        client.query("LISTEN ch")
        for request in (wire.query(sql), wire.parse(sql) + wire.bind() + wire.execute() + wire.SYNC):
            reply = client.exchange(request)
            assert (reply.error.sqlstate, reply.tags, reply.status) == ("0A000", [], "I")
            assert "no tables" in reply.error.fields["H"]
        client.query("NOTIFY ch, 'alive'")
        assert [notification.payload for notification in client.drain()] == ["alive"]


def test_locks_are_not_pretended(strict_notifyd):
    with strict_notifyd.connect() as client:
        assert client.exchange(wire.query("SELECT pg_advisory_lock(1)")).error.sqlstate == "42883"


@pytest.mark.parametrize("sql, sqlstate", [
    ("SELECT 2 * 3", "0A000"), ("SELECT '{}'::jsonb", "0A000"), ("SELECT '{{a}}'::text[]", "0A000"),
    ("SELECT lower('A')", "42883"), ("SHOW ALL", "0A000"), ("SET standard_conforming_strings = off", "0A000"),
    ("SET enable_seqscan = off", "42704"), ("SET ROLE other", "42501"),
    ("SET client_encoding = JOHAB", "22023"),
])
def test_what_only_postgres_has_is_an_error(strict_notifyd, sql, sqlstate):
    with strict_notifyd.connect() as client:
        assert client.exchange(wire.query(sql)).error.sqlstate == sqlstate


def test_any_user_and_database_are_served(strict_notifyd):
    with strict_notifyd.connect(user="someone", database="anything") as client:
        assert client.query("SELECT current_user, current_database()").rows == [["someone", "anything"]]


def test_gss_encryption_is_declined(strict_notifyd):
    with strict_notifyd.connect(start=False) as client:
        for request in (wire.GSSENC_REQUEST, wire.SSL_REQUEST):
            client.send(request)
            assert client.read(1) == b"N"
        assert client.start().status == "I"


def test_second_listen_gets_nothing_from_before_it(strict_notifyd):
    with strict_notifyd.connect() as listener, strict_notifyd.connect() as publisher:
        listener.query("LISTEN first")
        listener.query("BEGIN; LISTEN second")
        publisher.query("NOTIFY first; NOTIFY second")
        listener.query("COMMIT")
        assert [notification.channel for notification in listener.drain()] == ["first"]


def test_payload_limit_is_a_mebibyte(notifyd):
    client = notifyd.connect()
    client.query("LISTEN ch; SELECT pg_notify('ch', repeat('x', 1048576))")
    assert len(client.wait()[0].payload) == 1 << 20
    error = client.exchange(wire.query("SELECT pg_notify('ch', repeat('x', 1048577))")).error
    assert (error.sqlstate, error.message) == ("22023", "payload string too long")


@pytest.mark.parametrize("worker", [0, 1])
def test_queue_usage_is_above_zero_only_while_something_waits(notifyd, worker):
    listener, publisher = notifyd.connect(worker=0), notifyd.connect(worker=worker)

    def usage():
        return float(publisher.value("SELECT pg_notification_queue_usage()"))

    listener.query("LISTEN ch")
    listener.query("BEGIN")
    assert usage() == 0
    publisher.query("NOTIFY ch")
    assert 0 < usage() < 1
    listener.query("COMMIT")
    wait_until(lambda: usage() == 0, "the queue to be empty")
