"""Start-up, negotiation, cancelling, and frames that break the protocol."""

import select
import socket
import struct

import pytest

from support import ServerError, wait_until, wire

APP = {"user": "app", "database": "app"}
PARAMETERS = {
    "server_encoding": "UTF8", "client_encoding": "UTF8", "standard_conforming_strings": "on",
    "integer_datetimes": "on", "DateStyle": "ISO, MDY", "TimeZone": "UTC", "IntervalStyle": "postgres",
    "application_name": "", "session_authorization": "app", "in_hot_standby": "off",
    "default_transaction_read_only": "off",
}


def test_start_up_reports_the_parameters_that_drivers_read(server):
    client = server.connect()
    assert {name: client.parameters.get(name) for name in PARAMETERS} == PARAMETERS
    assert client.parameters["is_superuser"] in ("on", "off")
    version = client.parameters["server_version"].split()[0]
    assert client.value("SELECT version()").startswith(f"PostgreSQL {version} ")
    assert client.value("SELECT pg_backend_pid()") == str(client.pid)


def test_process_ids_are_positive_and_unique(server):
    clients = [server.connect() for _ in range(30)]
    assert len({client.pid for client in clients if client.pid > 0}) == len(clients)


def test_database_defaults_to_the_user(server):
    client = server.connect(start=False)
    client.exchange(wire.startup({"user": "app"})).check()
    assert client.value("SELECT current_database()") == "app"


def test_refused_encryption_falls_back_to_plain_text(server):
    client = server.connect(start=False)
    client.send(wire.SSL_REQUEST)
    assert client.read(1) == b"N"
    assert client.start().status == "I"


def test_query_may_follow_the_start_up_packet_at_once(server):
    client = server.connect(start=False)
    client.exchange(wire.startup(APP), wire.query("SELECT 7")).check()
    assert client.read_until().rows == [["7"]]


@pytest.mark.parametrize("version, options, unknown", [
    ((3, 99), {}, []),
    ((3, 0), {"_pq_.one": "1", "_pq_.two": "2"}, [b"_pq_.one", b"_pq_.two"]),
])
def test_newer_protocol_is_negotiated_down(server, version, options, unknown):
    client = server.connect(start=False)
    reply = client.exchange(wire.startup(APP | options, version)).check()
    offer = reply.messages[0]
    assert (offer.kind, offer.integer(2)) == ("v", 3)
    assert offer.integer(2) <= min(version[1], 2)
    assert [offer.string() for _ in range(offer.integer(4))] == unknown
    assert client.value("SELECT 1") == "1"


@pytest.mark.parametrize("options, sqlstate", [
    ({"no_such_setting": "1"}, "42704"),
    ({"client_encoding": "klingon"}, "22023"),
    ({"statement_timeout": "soon"}, "22023"),
    ({"options": "-c no_such_setting=1"}, "42704"),
    ({"user": ""}, "28000"),
], ids=str)
def test_bad_start_up_parameter_is_fatal(server, options, sqlstate):
    with pytest.raises(ServerError) as refusal:
        server.connect(**options)
    assert (refusal.value.severity, refusal.value.sqlstate) == ("FATAL", sqlstate)


@pytest.mark.parametrize("packet, sqlstate", [
    (wire.startup(APP, (4, 0)), "0A000"),
    (wire.startup({"database": "app"}), "28000"),
    (wire.message("", b"\0\3\0\0user\0app\0database"), "08P01"),
], ids=["version 4", "no user", "no terminator"])
def test_bad_start_up_packet_is_fatal(server, packet, sqlstate):
    client = server.connect(start=False)
    client.send(packet)
    assert client.wait_closed().sqlstate == sqlstate


@pytest.mark.parametrize("packet", [b"\0\0\0\3", b"\xff\xff\xff\xff", b"GET / HTTP/1.1\r\n\r\n"], ids=repr)
def test_start_up_with_an_impossible_length_is_dropped(server, packet):
    client = server.connect(start=False)
    client.send(packet + b"\0" * 4)
    client.wait_closed()
    assert server.connect().value("SELECT 1") == "1"


@pytest.mark.parametrize("frame", [
    wire.message("?"), wire.message("p", b"secret\0"),
    b"Q\0\0\0\3", b"Q\xff\xff\xff\xff", b"Q\x7f\xff\xff\xff",
], ids=["unknown type", "late password", "short length", "negative length", "huge length"])
def test_frame_that_cannot_be_trusted_ends_the_session_and_its_transaction(server, frame):
    listener, client = server.connect(), server.connect()
    listener.query("LISTEN ch")
    client.query("BEGIN; NOTIFY ch")
    client.send(frame)
    last_words = client.wait_closed()  # PostgreSQL has none for a bad length.
    assert last_words is None or last_words.severity == "FATAL"
    assert listener.drain() == []


@pytest.mark.parametrize("request_bytes", [
    wire.message("Q", b"SELECT 1"),
    wire.message("Q", b"SELECT 1\0more"),
    wire.message("P", b"\0SELECT 1\0") + wire.SYNC,
    wire.message("P", b"\0SELECT 1\0\0\1") + wire.SYNC,
    wire.parse("SELECT $1") + wire.message("B", b"\0\0\0\0\0\1" + struct.pack("!i", 99)) + wire.SYNC,
    wire.parse("SELECT $1") + wire.message("B", b"\0\0\0\0\0\1" + struct.pack("!ih", -2, 0)) + wire.SYNC,
    wire.describe("X") + wire.SYNC,
    wire.close("X") + wire.SYNC,
    wire.message("E", b"\0") + wire.SYNC,
], ids=["unterminated", "trailing bytes", "no type count", "missing type", "value past the end",
        "negative value length", "describe what", "close what", "no row limit"])
def test_bad_body_in_a_good_frame_is_only_an_error(server, request_bytes):
    client = server.connect()
    error = client.exchange(request_bytes).error
    assert (error.severity, error.sqlstate) == ("ERROR", "08P01")
    assert client.value("SELECT 1") == "1"


@pytest.mark.parametrize("ending", [wire.TERMINATE, b"S\0\0", b""], ids=["Terminate", "half a Sync", "EOF"])
def test_leaving_before_sync_publishes_nothing(server, ending):
    listener, client = server.connect(), server.connect()
    listener.query("LISTEN ch")
    client.send(wire.parse("NOTIFY ch"), wire.bind(), wire.execute(), wire.FLUSH)
    client.read_until("C")
    client.send(ending)
    client.socket.shutdown(socket.SHUT_WR)
    client.wait_closed()
    assert listener.drain() == []


def test_query_sent_together_with_terminate_is_committed(server):
    listener, client = server.connect(), server.connect()
    listener.query("LISTEN ch")
    client.send(wire.query("NOTIFY ch, 'bye'"), wire.TERMINATE)
    assert client.read_until().tags == ["NOTIFY"]
    assert listener.wait() == [(client.pid, "ch", "bye")]


@pytest.mark.parametrize("right_key", [True, False])
def test_cancel_is_unanswered_and_leaves_an_idle_session_alone(server, right_key):
    client, canceller = server.connect(), server.connect(start=False)
    client.query("LISTEN ch; BEGIN; NOTIFY ch, 'kept'")
    canceller.send(wire.cancel(client.pid, client.secret if right_key else bytes(len(client.secret))))
    assert canceller.socket.recv(1) == b""
    assert client.query("COMMIT").tags == ["COMMIT"]
    assert [notification.payload for notification in client.wait()] == ["kept"]


def cancel_until_it_ends(server, client, secret):
    """Starts a query of minutes, and keeps cancelling, since a request that comes too early is ignored."""
    def cancelled():
        with server.connect(start=False) as canceller:  # On any worker.
            canceller.send(wire.cancel(client.pid, secret))
            canceller.wait_closed()
        readable = select.select([client.socket], [], [], 0.05)[0]
        return readable and b"57014" in client.socket.recv(4096, socket.MSG_PEEK)

    client.send(wire.query("NOTIFY ch; SELECT count(*) FROM generate_series(1, 2000000000)"))
    wait_until(cancelled, "the query to end")
    return client.read_until().error


@pytest.mark.parametrize("worker", range(3))
def test_cancel_stops_a_running_query_and_undoes_it(server, worker):
    client = server.connect(worker=worker)
    client.query("LISTEN ch")
    error = cancel_until_it_ends(server, client, client.secret)
    assert (error.sqlstate, error.message) == ("57014", "canceling statement due to user request")
    assert client.drain() == []


def test_wrong_key_leaves_a_query_to_its_timeout(server):
    client = server.connect(statement_timeout="300")
    error = cancel_until_it_ends(server, client, bytes(byte ^ 1 for byte in client.secret))
    assert (error.sqlstate, error.message) == ("57014", "canceling statement due to statement timeout")


def test_notification_that_cannot_be_translated_ends_the_session(server):
    listener, publisher = server.connect(client_encoding="LATIN1"), server.connect()
    listener.query("LISTEN ch")
    publisher.query("NOTIFY ch, '世'; NOTIFY ch, 'later'")
    assert listener.wait_closed().sqlstate == "22P05"
    assert listener.notifications == []
