"""notifyctl listen and notify."""

import json
import re
import signal
import subprocess

import pytest

from access_support import PASSWORD, Certificate, clean_environment, notifyctl, user_table
from support import LONG, free_port, program, wait_until
from support.environment import DEADLINE_S


class Listen:
    def __init__(self, directory, server, *arguments):
        self.out, self.err = directory / "out", directory / "err"
        with self.out.open("wb") as out, self.err.open("wb") as err:
            self.process = subprocess.Popen(
                [program("notifyctl"), "listen", "-d", server.url, *map(str, arguments)],
                stdin=subprocess.DEVNULL, stdout=out, stderr=err, env=clean_environment())

    def has_said(self, text, times=1):
        wait_until(lambda: self.err.read_text().count(text) >= times, f"{text!r} in {self.err}")
        return self

    def lines(self, at_least=0):
        wait_until(lambda: self.out.read_bytes().count(b"\n") >= at_least, f"{at_least} lines")
        return self.out.read_text().split("\n")[:-1]

    def finish(self, status=0):
        assert self.process.wait(4 * DEADLINE_S) == status, self.err.read_text()
        return self.lines()

    def last_position(self):
        return re.search(r"--after (\S+)", self.err.read_text())[1]


@pytest.fixture
def listen(tmp_path_factory):
    started = []

    def start(server, *arguments):
        started.append(Listen(tmp_path_factory.mktemp("listen"), server, *arguments))
        return started[-1].has_said(" in database ")

    yield start
    for listener in started:
        listener.process.kill()
        listener.process.wait()


def notify(server, *arguments, **options):
    return notifyctl("notify", "-d", server.url, *arguments, **options)


def cut_off(daemon):
    [client] = daemon.control("clients", application="notifyctl")["clients"]
    daemon.control("terminate", pid=client["pid"])


def test_names_are_exact_and_text_stays_text(server, listen):
    channel, payload = 'Or"ders; --', "a\tb\nc \x1b[2J \x9b \\ \u00e9 'q'"
    text, as_json, raw = (
        listen(server, channel, "plain", "-n", 2, *form) for form in ([], ["--json"], ["--raw"]))
    notify(server, channel.lower(), "unheard")
    notify(server, channel, payload)
    notify(server, "plain", "", input="not read")
    assert text.finish() == [f"{channel}\ta\\tb\\nc \\x1b[2J \\xc2\\x9b \\\\ \u00e9 'q'", "plain\t"]
    assert raw.finish() == [*payload.split("\n"), ""]
    assert all(line.isascii() and line.isprintable() for line in as_json.finish())
    assert [(row["channel"], row["payload"]) for row in map(json.loads, as_json.lines())] == [
        (channel, payload), ("plain", "")]


def test_every_line_is_published_in_order_even_if_repeated(server, listen):
    lines = ["same", "same", "", "", '{"a": "b\\"}', "NULL", *(str(n % 5000) for n in range(20_000)), "last"]
    listener = listen(server, "lines", "--raw", "-n", len(lines))
    notify(server, "lines", input=b"\xef\xbb\xbf" + "\r\n".join(lines).encode())
    assert listener.finish() == lines


def test_many_lines(notifyd, listen):
    lines = [f"line {number}" for number in range(1_000_000 if LONG else 100_000)] + ["same"] * 5000
    listener = listen(notifyd, "many", "--raw", "-n", len(lines))
    notify(notifyd, "many", input="\n".join(lines))
    assert listener.finish() == lines


def test_a_line_is_published_without_waiting_for_the_next(server):
    listener = server.connect()
    listener.query("LISTEN prompt")
    command = [program("notifyctl"), "notify", "-d", server.url, "prompt"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"one\ntw")
        assert listener.wait(1)[0].payload == "one"
        process.stdin.write(b"o\n")
        assert listener.wait(1)[0].payload == "two"
    assert process.returncode == 0


@pytest.mark.parametrize("bad", [b"x" * 8000, b"\xff", b"a\0b"], ids=["long", "not UTF-8", "NUL"])
def test_notify_stops_exactly_at_a_bad_line(server, bad):
    listener = server.connect()
    listener.query("LISTEN partial")
    good = [str(number % 300) for number in range(777)]
    done = notify(server, "partial", input=b"\n".join([*map(str.encode, good), bad, b"1", b"1"]), status=1)
    assert b"line 778: " in done.stderr and b"lines published: 777; the rest were not" in done.stderr
    notify(server, "partial", "end")
    assert [notification.payload for notification in listener.wait(778)] == [*good, "end"]


def test_notify_says_what_is_in_doubt_when_the_connection_is_lost(notifyd):
    command = [program("notifyctl"), "notify", "-d", notifyd.url, "doubt"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"one\n")
        wait_until(lambda: notifyd.control("stats")["commits"] == 1, "the first line")
        cut_off(notifyd)
        _, errors = process.communicate(b"two\n")
    assert process.returncode == 3
    assert b"lines published: 1; some later ones may have been too" in errors


def test_listen_resumes_with_no_gap_or_repeat(start_notifyd, listen):
    daemon = start_notifyd(workers=1)
    listener = listen(daemon, "exact", "--prefix", "under.")
    expected = []
    for round_, cut in enumerate([cut_off, lambda daemon: daemon.kill_worker(0), cut_off], 1):
        listener.process.send_signal(signal.SIGSTOP)
        cut(daemon)
        sent = [(channel, f"{round_}.{n}") for n in range(50) for channel in ("exact", "under.a")]
        daemon.connect().query(";".join(f"SELECT pg_notify('{name}', '{text}')" for name, text in sent))
        expected += map("\t".join, sent)
        listener.process.send_signal(signal.SIGCONT)
        listener.has_said("resumed", round_).lines(len(expected))
    listener.process.terminate()
    assert listener.finish() == expected


def test_after_goes_on_from_the_middle_of_a_commit(notifyd, listen):
    first = listen(notifyd, "steps", "--positions", "-n", 2)
    notify(notifyd, "steps", input="1\n2\n3\n4\n")
    rows = [line.split("\t") for line in first.finish()]
    assert [row[1:] for row in rows] == [["steps", "1"], ["steps", "2"]]
    assert first.last_position() == rows[-1][0]
    assert listen(notifyd, "steps", "--raw", "-n", 2, "--after", first.last_position()).finish() == ["3", "4"]


def test_a_quiet_listener_keeps_its_position_fresh(start_notifyd, listen):
    daemon = start_notifyd("--queue-bytes", "1MiB")
    listener = listen(daemon, "quiet", "--raw", "-n", 1)
    stale = daemon.connect().value("SELECT notifyd_position()")
    notify(daemon, "loud", input="".join(f"{number:01000}\n" for number in range(3000)))
    notifyctl("listen", "-d", daemon.url, "quiet", "--after", stale, status=4)

    def times_slept():
        with open(f"/proc/{listener.process.pid}/status") as status:
            return int(re.search(r"\bvoluntary_ctxt_switches:\s+(\d+)", status.read())[1])

    # Each idle period ends in a refresh, and the process sleeps at most twice for one.
    sleeps = times_slept()
    wait_until(lambda: times_slept() >= sleeps + 6, "the listener to have asked again")
    cut_off(daemon)
    notify(daemon, "quiet", "heard")
    assert listener.finish() == ["heard"]


def test_a_restart_is_a_gap(notifyd, listen):
    strict, lenient = listen(notifyd, "gap"), listen(notifyd, "gap", "--keep-going", "--json", "-n", 1)
    notifyd.restart()
    assert strict.has_said("gap: ").has_said("NF001").finish(status=4) == []
    lenient.has_said("listening", 2)
    notify(notifyd, "gap", "later")
    marker, notification = map(json.loads, lenient.finish())
    assert (marker, notification["payload"]) == ({"gap": True}, "later")


def test_listen_gives_up_in_the_end(notifyd, listen):
    listener = listen(notifyd, "gone", "--retry-for", 0)
    notifyd.stop()
    assert listener.finish(status=3) == []
    assert listener.last_position()


def test_with_postgres_a_lost_connection_is_a_gap(postgres, listen):
    assert "need notifyd" in notifyctl("listen", "-d", postgres.url, "--prefix", "a", status=1).stderr
    listener = listen(postgres, "gap")
    with postgres.connect() as admin:
        admin.query(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'notifyctl'")
    listener.has_said("no history").finish(status=4)


def test_output_that_cannot_be_written_is_an_error(notifyd):
    position = notifyd.connect().value("SELECT notifyd_position()")
    notify(notifyd, "full", "x")
    command = [program("notifyctl"), "listen", "-d", notifyd.url, "full", "--after", position]
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, timeout=DEADLINE_S)
    assert done.returncode == 1 and "No space left" in done.stderr


def test_libpqs_variables_and_password_file_work(start_notifyd, tmp_path):
    certificate = Certificate(tmp_path, "server")
    daemon = start_notifyd(config=user_table("app", notify=["yes"], listen=[]) + certificate.table)
    passwords = tmp_path / "pgpass"
    passwords.touch(0o600)
    env = {"PGPORT": str(daemon.port), "PGUSER": "app", "PGPASSFILE": str(passwords),
           "PGSSLMODE": "verify-full", "PGSSLROOTCERT": str(certificate.path)}
    assert "no password supplied" in notifyctl("notify", "yes", "x", env=env, status=3).stderr
    passwords.write_text(f"127.0.0.1:{daemon.port}:*:app:{PASSWORD}\n")
    notifyctl("notify", "yes", "x", env=env)
    assert "42501" in notifyctl("notify", "no", "x", env=env, status=1).stderr
    assert "42501" in notifyctl("listen", "yes", env=env, status=1).stderr
    notifyctl("notify", "-h", "127.0.0.1", "-p", free_port(), "yes", "x", env=env, status=3)
    assert daemon.control("stats")["notifications_published"] == 1
