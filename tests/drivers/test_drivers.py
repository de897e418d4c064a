"""Every driver runs the same script, written as its own manual says, and is judged from the wire:

1. Publish on an empty channel name, then publish the SQLSTATE of that refusal on `pong`.
2. Publish in a transaction that rolls back.
3. Listen on `ping`, resuming after the position in AFTER if that is set. Publish `ready`.
4. Publish each payload from `ping` on `pong`, until one says `stop`. Close cleanly.
"""

import contextlib
from pathlib import Path
from typing import NamedTuple

import pytest

from drivers.toolchains import running
from support import DEADLINE_S, wait_until
from system.access_support import PASSWORD, Certificate, connect_as, user_table


class Driver(NamedTuple):
    name: str
    source: str
    arguments: tuple = ()
    resumes: bool = True  # False where the library keeps the listening connection to itself.
    refusal: str = "22023"  # From pg_notify; NOTIFY with an empty name is a syntax error.


DEFAULT = [
    Driver("libpq", "c/echo.c"),
    Driver("psycopg2", "python/echo_psycopg2.py"),
    Driver("psycopg3", "python/echo_psycopg.py"),
    Driver("asyncpg", "python/echo_asyncpg.py"),
    Driver("sqlalchemy", "python/echo_sqlalchemy.py", resumes=False),
    Driver("node-postgres", "node/pg.js"),
    Driver("postgres.js-3", "node/postgres.js", ("postgres3",), resumes=False),
    Driver("postgres.js-4", "node/postgres.js", ("postgres4",), resumes=False),
    Driver("pg-listen", "node/pg-listen.js", resumes=False, refusal="42601"),
    Driver("pg-promise", "node/pg-promise.js"),
    Driver("knex", "node/knex.js"),
    Driver("sequelize", "node/sequelize.js"),
    Driver("typeorm", "node/typeorm.js"),
]
OTHERS = [
    Driver("jdbc-hikaricp", "java/Echo.java"),
    Driver("lib-pq", "go/pq/main.go", resumes=False),
    Driver("pgx", "go/pgx/main.go"),
    Driver("tokio-postgres", "rust/Cargo.toml"),
    Driver("ruby-pg", "ruby/ruby_pg.rb"),
    Driver("action-cable", "ruby/action_cable.rb", resumes=False, refusal="42601"),
    Driver("pdo", "php/echo.php"),
    Driver("dbd-pg", "perl/echo.pl"),
]
SLOW = [pytest.mark.all_drivers, pytest.mark.timeout(1200)]  # The first run compiles the driver itself.
DRIVERS = [pytest.param(one, id=one.name, marks=SLOW if one in OTHERS else []) for one in DEFAULT + OTHERS]

# More than five, after which JDBC and psycopg switch to named statements.
PAYLOADS = ["plain", "it's \"quoted\" \\ $1 ? %s --", "żółć 世界 🐘", '{"id": 7}', "two\nlines"]
PAYLOADS += ["x" * 7999, *"abcd"]
MEBIBYTE = "0123456789abcde'" * (1 << 16)


@pytest.fixture(scope="module")
def daemon(start_module_notifyd):
    return start_module_notifyd(workers=3)


@pytest.fixture(scope="module")
def guarded_daemon(start_module_notifyd, tmp_path_factory):
    """It offers TLS, which the drivers that prefer it take, some with channel binding."""
    certificate = Certificate(tmp_path_factory.mktemp("tls"), "server")
    return start_module_notifyd(config=user_table("app", PASSWORD) + certificate.table)


@contextlib.contextmanager
def echoing(driver, server, password=None, **env):
    """Runs the script's start and end. In between, gives functions to send and receive a payload."""
    source = Path(__file__).parent / driver.source
    with connect_as(server) if password else server.connect() as judge:
        judge.query("LISTEN pong")
        with running(source, server, *driver.arguments, password=password, **env) as process:
            def send(payload):
                judge.query("SELECT pg_notify('ping', $1)", payload)

            def arrived():
                assert process.poll() is None, f"the driver exited with {process.returncode}"
                judge.query("")
                return judge.notifications

            def receive():
                wait_until(arrived, "the driver to publish", 2 * DEADLINE_S)
                return judge.wait()[0].payload

            assert [receive(), receive()] == [driver.refusal, "ready"]
            yield send, receive
            send("stop")
            assert process.wait(DEADLINE_S) == 0
        assert judge.drain() == []


def check_echo(driver, server, payloads, password=None):
    with echoing(driver, server, password) as (send, receive):
        for payload in payloads:
            send(payload)
            intact = receive() == payload  # Apart from the assertion, which would print a mebibyte.
            assert intact, f"{payload[:40]!r} came back changed"


@pytest.mark.parametrize("driver", DRIVERS)
def test_script_is_right_on_postgres(driver, postgres):
    check_echo(driver, postgres, PAYLOADS)


@pytest.mark.parametrize("driver", DRIVERS)
def test_driver_works_on_notifyd(driver, daemon):
    check_echo(driver, daemon, [*PAYLOADS, MEBIBYTE])


@pytest.mark.parametrize("driver", DRIVERS)
def test_driver_logs_in_on_notifyd(driver, guarded_daemon):
    check_echo(driver, guarded_daemon, ["secret", MEBIBYTE], PASSWORD)


@pytest.mark.parametrize("driver", [param for param in DRIVERS if param.values[0].resumes])
def test_driver_resumes_on_notifyd(driver, daemon):
    with daemon.connect() as publisher:
        publisher.query("NOTIFY ping, 'already seen'")
        position = publisher.value("SELECT notifyd_position()")
        publisher.query("NOTIFY ping, 'missed'")
        publisher.query("SELECT pg_notify('ping', $1)", MEBIBYTE)
    with echoing(driver, daemon, AFTER=position) as (send, receive):
        send("live")
        assert receive() == "missed"
        intact = receive() == MEBIBYTE
        assert intact
        assert receive() == "live"
