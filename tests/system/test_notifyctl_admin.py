"""notifyctl's commands for the control socket, top, and the manual pages."""

import fcntl
import json
import os
import pty
import re
import select
import struct
import subprocess
import termios

import pytest

from access_support import connect_as, notifyctl, user_table
from support import ROOT, free_port, program, wait_until
from support.environment import DEADLINE_S

MANUAL = ROOT / "config/packaging/man"


def ask(daemon, *arguments, **options):
    return notifyctl("-s", daemon.control_path, *arguments, **options)


class Terminal:
    """notifyctl on a pseudo-terminal of its own."""

    def __init__(self, *arguments, rows=30, columns=100):
        self.master, self.slave = pty.openpty()
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        self.modes = termios.tcgetattr(self.slave)
        self.seen = b""
        self.process = subprocess.Popen([program("notifyctl"), *map(str, arguments)], stdin=self.slave,
                                        stdout=self.slave, stderr=self.slave, start_new_session=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.master)
        os.close(self.slave)

    def expect(self, pattern):
        def found():
            while select.select([self.master], [], [], 0)[0]:
                self.seen += os.read(self.master, 1 << 16)
            return re.search(pattern.encode(), self.seen, re.DOTALL)

        return wait_until(found, repr(pattern))

    def type(self, text):
        os.write(self.master, text.encode())


def test_every_command_has_a_table_and_json(notifyd):
    listener = notifyd.connect()
    listener.query("LISTEN orders")
    expected = {
        "status": r"state +running", "stats": r"listeners +1\n", "reset-stats": "done", "workers": "worker 1",
        "clients": rf"{listener.pid} +app +app", "channels": r"app +orders", "queue": r"size_bytes +64\.0 M",
        "config": r"max_payload_bytes +1048576", "reload": "applied", "log-level": r"level +info",
        "help": "terminate",
    }
    known = {row["command"] for row in notifyd.control("help")["commands"]}
    assert known == {*expected, "terminate", "shutdown"}
    for command, pattern in expected.items():
        assert re.search(pattern, ask(notifyd, command).stdout), command
        assert json.loads(ask(notifyd, command, "--json").stdout).keys() == notifyd.control(command).keys()

    assert "debug" in ask(notifyd, "log-level", "debug").stdout
    ask(notifyd, "terminate", listener.pid)
    assert listener.wait_closed().sqlstate == "57P01"
    ask(notifyd, "shutdown")
    assert notifyd.process.wait(DEADLINE_S) == 0


def test_tables_line_up_and_names_stay_text(notifyd):
    client = notifyd.connect()
    for channel in ("a", "\u6ce8\u6587", "e\u0301", "x\n\x1b[2J"):
        client.query("SELECT notifyd_listen($1)", channel)
    heading, *rows = ask(notifyd, "channels").stdout.split("channels:\n")[1].splitlines()
    as_on_screen = [row.replace("\u6ce8\u6587", "wide").replace("\u0301", "") for row in rows]
    assert sorted(row.split()[1] for row in as_on_screen) == ["a", "e", "wide", "x\\n\\x1b[2J"]
    assert {row.index(" no ") + 1 for row in as_on_screen} == {heading.index("PREFIX")}


def test_filters_limits_and_the_unheard(notifyd):
    clients = [notifyd.connect(user=name) for name in ("ann", "bob")]
    clients[0].query("LISTEN Orders; SELECT pg_notify('Orders', '')")
    shown = ask(notifyd, "clients", "--user", "bob").stdout
    assert "bob" in shown and "ann" not in shown and "not all rows" not in shown
    assert "not all rows are shown" in ask(notifyd, "clients", "--limit", 1).stdout
    wait_until(
        lambda: re.search(r"app +Orders .*channel=orders", ask(notifyd, "channels").stdout), "the hint")


def test_exit_statuses(notifyd, tmp_path):
    assert "no client has the pid 99999" in ask(notifyd, "terminate", 99999, status=1).stderr
    assert "is notifyd running" in notifyctl("-s", tmp_path / "none", "status", status=3).stderr
    for misuse in ([], ["nonsense"], ["terminate"], ["terminate", "--pid=-1"], ["clients", "--limit", "many"],
                   ["top", "--json"], ["top", "-i", 0]):
        assert ask(notifyd, *misuse, status=2).stderr
    nowhere = {"PGPORT": str(free_port())}
    for misuse in (["listen"], ["notify"], ["listen", "a", "--after", ""], ["listen", "a", "--raw", "--json"],
                   ["notify", "a", "b", "c"], ["-s", notifyd.control_path, "listen", "a"],
                   ["listen", "a", "-s", notifyd.control_path]):
        assert notifyctl(*misuse, env=nowhere, status=2).stderr


def test_the_socket_comes_from_the_variable(notifyd):
    done = notifyctl("--json", "status", env={"NOTIFYD_CONTROL_SOCKET": str(notifyd.control_path)})
    assert json.loads(done.stdout)["pid"] == notifyd.pid


def test_config_hides_verifiers(start_notifyd):
    shown = ask(start_notifyd(config=user_table("app", listen=["orders*"])), "config").stdout
    assert "orders*" in shown and "SCRAM" not in shown


def test_top_shows_rates_and_who_is_behind_and_restores_the_terminal(notifyd):
    behind, publisher = notifyd.connect(application_name="laggard"), notifyd.connect()
    behind.query("LISTEN busy")
    behind.query("BEGIN")
    with Terminal("-s", notifyd.control_path, "top", "-i", 0.1, columns=90) as terminal:
        terminal.expect("No listener is behind")
        publisher.query("SELECT count(pg_notify('busy', n::text)) FROM generate_series(1, 5000) n")
        terminal.expect("published [^\n]*[1-9][^\n]*\u2588")
        terminal.expect(rf"{behind.pid} +\d+\.\d KiB[^\n]*laggard")
        terminal.type("q")
        terminal.expect(r"\x1b\[\?1049l")
        assert terminal.process.wait(DEADLINE_S) == 0
        assert termios.tcgetattr(terminal.slave) == terminal.modes
        assert max(map(len, re.split(r"\r\n|\x1b\[[?\d]*\w", terminal.seen.decode()))) < 90


def test_top_is_plain_text_in_a_pipe(notifyd):
    shown = ask(notifyd, "top", "-n", 2, "-i", 0.05).stdout
    assert shown.count("workers 2/2") == 2 and "\x1b" not in shown


@pytest.mark.parametrize("again, status", [("typed secret", 0), ("mistyped", 1)])
def test_hash_password_asks_twice_without_echo(start_notifyd, again, status):
    with Terminal("hash-password") as terminal:
        terminal.expect("Password: ")
        terminal.type("typed secret\n")
        terminal.expect("Again: ")
        terminal.type(again + "\n")
        answer = terminal.expect(r"(SCRAM\S+|differ)\r\n")[1].decode()
        assert terminal.process.wait(DEADLINE_S) == status
        assert b"typed" not in terminal.seen
    if status == 0:
        daemon = start_notifyd(config=f'[[user]]\nname = "app"\npassword = "{answer}"')
        connect_as(daemon, password="typed secret")


def manual(name):
    command = ["groff", "-man", "-ww", "-Tascii", "-rHY=0", "-rLL=999n", "-P-cbou", MANUAL / f"{name}.1"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    return done.stdout


def flags(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text))


@pytest.mark.parametrize("name", ["notifyd", "notifyctl", "notifybench"])
def test_manual_pages_and_programs_agree(name):
    def usage(*command):
        return subprocess.run([program(name), *command, "--help"], capture_output=True, text=True).stdout

    page = manual(name)
    commands = re.findall(r"^  ([a-z][a-z-]+)  ", usage().lower().partition("subcommands:")[2], re.MULTILINE)
    real = flags(usage() + "".join(map(usage, commands)))
    assert name == "notifyd" or commands
    assert [command for command in commands if command not in page] == []
    assert flags(page) <= real
    if name == "notifyctl":  # The other two leave their long lists to --help.
        assert real <= flags(page)
