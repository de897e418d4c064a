"""Statements, portals and pipelines, message by message."""

import re

import pytest

from support.wire import FLUSH, SYNC, bind, close, describe, execute, message, parse, query, startup

NOTIFY = "SELECT pg_notify($1, $2)"
SERIES = "SELECT generate_series FROM generate_series(1, 3)"
BEGIN = (query("BEGIN"), "C(BEGIN) Z(T)")
LISTEN = (query("LISTEN ch"), "C(LISTEN) Z(I)")


def show(client, reply):
    """One word a message: its type byte, and in brackets what matters of it."""
    def detail(message):
        match message.kind:
            case "t":
                return message.types()
            case "T":
                return [f"{oid}/{size}" + "b" * binary for _, oid, size, binary in message.columns()]
            case "D":
                return [value.decode() if value.decode().isprintable() else value.hex()
                        for value in message.values()]
            case "C" | "Z":
                return [message.body.rstrip(b"\0").decode()]
            case "E" | "N":
                return [message.fields()["C"]]
            case "A":
                return [client.wait()[0].payload]
        return []

    details = ((message.kind, ",".join(map(str, detail(message)))) for message in reply.messages)
    return " ".join(f"{kind}({text})" if text else kind for kind, text in details)


def run(sql, *params):
    return parse(sql) + bind(params) + execute()


# Each step is what to send and what must come back; a step that ends in Flush must be answered unprompted.
CONVERSATIONS = {
    "named statement is reused": [
        LISTEN,
        (parse(NOTIFY, "s") + describe("S", "s") + SYNC, "1 t(25,25) T(2278/4) Z(I)"),
        (bind(["ch", "1"], "s") + execute() + SYNC, "2 D C(SELECT 1) A(1) Z(I)"),
        (bind(["ch", "2"], "s") + execute() + SYNC, "2 D C(SELECT 1) A(2) Z(I)"),
        (close("S", "s") + bind(["ch", "3"], "s") + execute() + SYNC, "3 E(26000) Z(I)")],
    "statement name is taken": [(parse("", "s") + parse("", "s") + SYNC, "1 E(42P05) Z(I)")],
    "statement outlives a rollback": [
        BEGIN, (parse("SELECT 1", "s") + SYNC, "1 Z(T)"), (query("ROLLBACK"), "C(ROLLBACK) Z(I)"),
        (bind([], "s") + execute() + SYNC, "2 D(1) C(SELECT 1) Z(I)")],
    "unnamed statement outlives Sync": [
        (parse("SELECT 1") + SYNC, "1 Z(I)"), (bind() + execute() + SYNC, "2 D(1) C(SELECT 1) Z(I)")],
    "simple query drops the unnamed statement": [
        (parse("SELECT 1") + SYNC, "1 Z(I)"), LISTEN, (bind() + SYNC, "E(26000) Z(I)")],
    "failed Parse drops the unnamed statement": [
        (parse("SELECT 1") + parse("LISTEN") + SYNC, "1 E(42601) Z(I)"), (bind() + SYNC, "E(26000) Z(I)")],
    "closing what is not there is no error": [(close("S", "no") + close("P", "no") + SYNC, "3 3 Z(I)")],
    "missing statement and portal": [
        (describe("S", "no") + SYNC, "E(26000) Z(I)"), (describe("P", "no") + SYNC, "E(34000) Z(I)"),
        (execute("no") + SYNC, "E(34000) Z(I)"), (execute() + SYNC, "E(34000) Z(I)")],
    "commands describe as no data": [
        (parse("LISTEN ch") + describe("S") + bind() + describe("P") + execute() + SYNC,
         "1 t n 2 n C(LISTEN) Z(I)")],
    "SHOW describes as a row": [
        (parse("SHOW integer_datetimes") + describe("S") + bind() + describe("P") + execute() + SYNC,
         "1 t T(25/-1) 2 T(25/-1) D(on) C(SHOW) Z(I)")],
    "pings": [
        (SYNC, "Z(I)"), (query(""), "I Z(I)"), (query(";;"), "I Z(I)"), (query("-- ping"), "I Z(I)"),
        (parse("") + bind() + describe("P") + execute() + SYNC, "1 2 n I Z(I)"), (FLUSH + SYNC, "Z(I)")],
    "Parse takes one statement": [
        (parse("SELECT 1; SELECT 2") + SYNC, "E(42601) Z(I)"),
        (run(";SELECT 1;;") + SYNC, "1 2 D(1) C(SELECT 1) Z(I)")],
    "result formats go by column": [
        (parse("SELECT 1, 2::int8, true") + bind(result_formats=[1, 0, 1]) + describe("P") + execute() + SYNC,
         "1 2 T(23/4b,20/8,16/1b) D(00000001,2,01) C(SELECT 1) Z(I)")],
    "parameter formats go by parameter": [
        (parse("SELECT $1::int4 + $2::int4") + bind([b"\0\0\0\5", "6"], formats=[1, 0]) + execute() + SYNC,
         "1 2 D(11) C(SELECT 1) Z(I)")],
    "wrong counts in Bind": [
        (parse(NOTIFY, "s") + bind(["ch"], "s") + SYNC, "1 E(08P01) Z(I)"),
        (bind(["a", "b", "c"], "s") + SYNC, "E(08P01) Z(I)"),
        (bind(["a", "b"], "s", formats=[0, 0, 0]) + SYNC, "E(08P01) Z(I)"),
        (bind(["a", "b"], "s", result_formats=[0, 0]) + SYNC, "E(08P01) Z(I)"),
        (bind(["a", "b"], "s", formats=[2]) + SYNC, "E(22023) Z(I)")],
    "bad parameters fail at Bind": [
        (run("SELECT $1::int4", "x") + SYNC, "1 E(22P02) Z(I)"),
        (run(NOTIFY, "ch", b"\xff") + SYNC, "1 E(22021) Z(I)")],
    "declared parameters need not be used": [
        (parse("SELECT $1", types=[25, 23]) + describe("S") + bind(["a", "1"]) + execute() + SYNC,
         "1 t(25,23) T(25/-1) 2 D(a) C(SELECT 1) Z(I)")],
    "Flush answers without Sync": [
        (parse("LISTEN ch", "s") + describe("S", "s") + FLUSH, "1 t n"),
        (bind([], "s") + execute() + FLUSH, "2 C(LISTEN)"), (SYNC, "Z(I)")],
    "Flush does not commit": [
        LISTEN, (run(NOTIFY, "ch", "undone") + FLUSH, "1 2 D C(SELECT 1)"),
        (parse("LISTEN") + FLUSH, "E(42601)"), (SYNC, "Z(I)")],
    "an error skips to Sync": [
        (parse("LISTEN") + run("SELECT 1") + query("SELECT 2") + close("S") + FLUSH + SYNC, "E(42601) Z(I)")],
    "each Sync is a transaction": [
        LISTEN,
        (run("NOTIFY ch, '1'") * 2 + SYNC + run("NOTIFY ch, '2'") + execute("no") + SYNC
         + run("NOTIFY ch, '1'") + SYNC,
         "1 2 C(NOTIFY) 1 2 C(NOTIFY) A(1) Z(I) 1 2 C(NOTIFY) E(34000) Z(I) 1 2 C(NOTIFY) A(1) Z(I)")],
    "BEGIN under the next statement's Sync": [
        LISTEN, (run("BEGIN") + run("NOTIFY ch, 'x'") + SYNC, "1 2 C(BEGIN) 1 2 C(NOTIFY) Z(T)"),
        (run("COMMIT") + SYNC, "1 2 C(COMMIT) A(x) Z(I)")],
    "row limit suspends": [
        (parse(SERIES) + bind() + execute(limit=2) * 3 + SYNC,
         "1 2 D(1) D(2) s D(3) C(SELECT 1) C(SELECT 0) Z(I)")],
    "row limit that is met exactly still suspends": [
        (parse(SERIES) + bind() + execute(limit=3) * 2 + SYNC, "1 2 D(1) D(2) D(3) s C(SELECT 0) Z(I)")],
    "negative row limit means all": [
        (parse(SERIES) + bind() + execute(limit=-1) + SYNC, "1 2 D(1) D(2) D(3) C(SELECT 3) Z(I)")],
    "suspended portal commits what it has sent": [
        LISTEN, (parse(NOTIFY) + bind(["ch", "x"]) + execute(limit=1) + SYNC, "1 2 D s A(x) Z(I)")],
    "rows that are not fetched notify nobody": [
        LISTEN,
        (parse("SELECT pg_notify('ch', n::text) FROM generate_series(1, 5) n") + bind()
         + execute(limit=2) + SYNC, "1 2 D D s A(1) A(2) Z(I)")],
    "finished portal does not notify again": [
        LISTEN, (run(NOTIFY, "ch", "x") + execute() + SYNC, "1 2 D C(SELECT 1) C(SELECT 0) A(x) Z(I)"),
        (run("NOTIFY ch") + execute() + SYNC, "1 2 C(NOTIFY) E(55000) Z(I)")],
    "portal ends with its transaction": [
        (parse(SERIES) + bind(portal="p") + SYNC, "1 2 Z(I)"), (execute("p") + SYNC, "E(34000) Z(I)")],
    "portals interleave across Syncs in a transaction": [
        BEGIN, (parse(SERIES, "s") + bind([], "s", "p") + bind([], "s", "q") + SYNC, "1 2 2 Z(T)"),
        (execute("p", 1) + execute("q", 2) + SYNC, "D(1) s D(1) D(2) s Z(T)"),
        (execute("p", 1) + close("P", "q") + SYNC, "D(2) s 3 Z(T)"), (execute("q") + SYNC, "E(34000) Z(E)")],
    "portal outlives its statement and keeps its parameters": [
        (parse("SELECT $1::text") + bind(["kept"], portal="p") + FLUSH, "1 2"),
        (run("SELECT $1::text", "other") + execute("p") + SYNC,
         "1 2 D(other) C(SELECT 1) D(kept) C(SELECT 1) Z(I)")],
    "portal name is taken": [(parse("") + bind(portal="p") * 2 + SYNC, "1 2 E(42P03) Z(I)")],
    "CLOSE ALL drops portals": [
        BEGIN, (parse(SERIES) + bind(portal="p") + SYNC, "1 2 Z(T)"),
        (query("CLOSE ALL"), "C(CLOSE CURSOR ALL) Z(T)"), (execute("p") + SYNC, "E(34000) Z(E)")],
    "aborted transaction takes only its end": [
        BEGIN, (parse("SELECT 1", "s") + parse("NOTIFY ch", "n") + execute("no") + SYNC, "1 1 E(34000) Z(E)"),
        (parse("SELECT 1") + SYNC, "E(25P02) Z(E)"), (bind([], "s") + SYNC, "E(25P02) Z(E)"),
        (describe("S", "s") + SYNC, "E(25P02) Z(E)"),
        (describe("S", "n") + close("S", "s") + SYNC, "t n 3 Z(E)"),
        (run("COMMIT") + SYNC, "1 2 C(ROLLBACK) Z(I)")],
    "SQL and the protocol share statement names": [
        (query("PREPARE p(int4) AS SELECT $1 + 1"), "C(PREPARE) Z(I)"),
        (describe("S", "p") + bind(["1"], "p") + execute() + SYNC, "t(23) T(23/4) 2 D(2) C(SELECT 1) Z(I)"),
        (parse("", "p") + SYNC, "E(42P05) Z(I)"), (parse("SELECT $1::text", "q") + SYNC, "1 Z(I)"),
        (query("EXECUTE q('x')"), "T(25/-1) D(x) C(SELECT 1) Z(I)"),
        (query("DEALLOCATE q"), "C(DEALLOCATE) Z(I)"), (bind(["x"], "q") + SYNC, "E(26000) Z(I)"),
        (close("S", "p") + query("EXECUTE p(1)"), "3 E(26000) Z(I)")],
    "DEALLOCATE ALL spares the unnamed statement": [
        (parse("DEALLOCATE ALL", "d") + parse("SELECT 1") + bind([], "d") + execute()
         + bind() + execute() + SYNC, "1 1 2 C(DEALLOCATE ALL) 2 D(1) C(SELECT 1) Z(I)"),
        (bind([], "d") + SYNC, "E(26000) Z(I)")],
    "DISCARD ALL drops statements": [
        (parse("", "s") + SYNC, "1 Z(I)"), (run("DISCARD ALL") + SYNC, "1 2 C(DISCARD ALL) Z(I)"),
        (bind([], "s") + SYNC, "E(26000) Z(I)")],
    "stray COPY messages are ignored": [
        (message("d", b"x") + message("c") + message("f", b"\0") + SYNC, "Z(I)")],
}


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_conversation(server, name):
    client = server.connect(timeout=10)
    for request, expected in CONVERSATIONS[name]:
        client.send(request)
        if request.endswith(FLUSH):
            replies = [client.read_until(re.sub(r"\(.*?\)", "", expected)[-1] + "E")]
        else:
            replies = [client.read_until() for _ in range(expected.count("Z("))]
        assert " ".join(show(client, reply) for reply in replies) == expected, request
    assert client.drain() == []


def test_messages_split_at_every_byte(server):
    # A round trip on the same worker between the pieces makes sure that each is read alone.
    bystander = server.connect(worker=0)
    client = server.connect(worker=0)
    client.query("LISTEN ch")
    request = query("NOTIFY ch, 'é'") + parse(NOTIFY) + bind(["ch", "ü"]) + describe("P") + execute() + SYNC
    in_two = [(request[:cut], request[cut:]) for cut in range(1, len(request))]
    for pieces in [*in_two, [bytes([byte]) for byte in request]]:
        for piece in pieces:
            client.send(piece)
            bystander.drain()
        assert show(client, client.read_until()) == "C(NOTIFY) A(é) Z(I)"
        assert show(client, client.read_until()) == "1 2 T(2278/4) D C(SELECT 1) A(ü) Z(I)"


def test_start_up_packet_a_byte_at_a_time(server):
    bystander, client = server.connect(), server.connect(start=False)
    for byte in startup({"user": "app"}):
        client.send(bytes([byte]))
        bystander.drain()
    assert client.read_until().status == "I"


def test_long_pipeline_keeps_its_order(server):
    listener, publisher = server.connect(), server.connect()
    listener.query("LISTEN ch")
    payloads = [str(number) for number in range(1000)]
    publisher.send(parse(NOTIFY), *(bind(["ch", payload]) + execute() + SYNC for payload in payloads))
    assert [publisher.read_until().tags for _ in payloads] == [["SELECT 1"]] * len(payloads)
    assert [notification.payload for notification in listener.drain()] == payloads
