"""SCRAM-SHA-256, from real drivers and byte by byte."""

import struct
import subprocess
from pathlib import Path
from urllib.parse import quote_plus

import psycopg2
import pytest

from access_support import PASSWORD, Certificate, connect_as, log_in, notifyctl, user_table, verifier
from support import ServerError, program, wire

HUGE = b"p" + struct.pack("!i", 1 << 20)
PASSWORDS = {
    "app": PASSWORD,
    "accents": "p\u00e4ssw\u00f6rd \u5bc6\u7801",
    "normalised": "\u2168 a\u0308\u00ad",  # SASLprep changes all three of these characters.
}


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("tls"), "server")


@pytest.fixture(scope="module")
def daemon(start_module_notifyd, certificate):
    users = "".join(user_table(name, password) for name, password in PASSWORDS.items())
    return start_module_notifyd(config=users + certificate.table)


def user_seen_by_libpq(server, **options):
    connection = psycopg2.connect(host=server.host, port=server.port, dbname="app", **options)
    try:
        cursor = connection.cursor()
        cursor.execute("SELECT current_user")
        return cursor.fetchone()[0]
    finally:
        connection.close()


@pytest.mark.parametrize("user", PASSWORDS)
@pytest.mark.parametrize("options", [{"sslmode": "disable"}, {"channel_binding": "disable"},
                                     {"channel_binding": "require"}], ids=["plain", "tls", "bound"])
def test_libpq_logs_in(daemon, user, options):
    assert user_seen_by_libpq(daemon, user=user, password=PASSWORDS[user], **options) == user
    with pytest.raises(psycopg2.OperationalError, match="password authentication failed"):
        user_seen_by_libpq(daemon, user=user, password=PASSWORDS[user] + "!", **options)


def test_passwords_that_normalise_alike_are_one(daemon):
    assert user_seen_by_libpq(daemon, user="normalised", password="IX \u00e4") == "normalised"


def test_jdbc_logs_in_with_verify_full(daemon, certificate):
    url = f"jdbc:postgresql://{daemon.host}:{daemon.port}/app"
    url += f"?sslmode=verify-full&sslrootcert={certificate.path}"
    logins = [*PASSWORDS.items(), ("app", "wrong"), ("nobody", PASSWORD)]
    done = subprocess.run(
        ["java", "-XX:TieredStopAtLevel=1", "-cp", "/usr/share/java/postgresql.jar",
         Path(__file__).with_name("JdbcLogin.java"), url, *(quote_plus("=".join(login)) for login in logins)],
        capture_output=True, text=True)
    assert done.stdout.split() == [*PASSWORDS, "28P01", "28P01"], done.stderr


def test_a_verifier_copied_from_postgres_works(postgres, start_notifyd):
    with postgres.connect() as admin:
        admin.query(f"BEGIN; CREATE ROLE copied PASSWORD '{PASSWORD}'")
        stored = admin.value("SELECT rolpassword FROM pg_authid WHERE rolname = 'copied'")
    daemon = start_notifyd(config=f'[[user]]\nname = "copied"\npassword = "{stored}"')
    assert connect_as(daemon, "copied").value("SELECT current_user") == "copied"


def test_an_unknown_user_looks_like_a_wrong_password_on_every_worker(daemon):
    def attempt(user):
        client = daemon.connect(start=False)
        with pytest.raises(ServerError) as refusal:
            log_in(client, user, "wrong")
        client.close()
        fields = {key: text.replace(user, "NAME") for key, text in refusal.value.fields.items()}
        return client.challenge["s"], (
            client.offer, len(client.challenge["s"]), client.challenge["i"], fields)

    attempts = [attempt("nobody") for _ in range(20)]
    assert len({salt for salt, _ in attempts}) == 1
    assert attempts[0][1] == attempt("accents")[1]
    assert attempts[0][1][-1]["C"] == "28P01"


@pytest.mark.parametrize("instead", [
    wire.query("NOTIFY early"), wire.parse("NOTIFY early") + wire.bind() + wire.execute() + wire.SYNC,
    wire.message("p", wire.string(PASSWORD)), wire.message("p"), HUGE,
    wire.message("p", wire.string("SCRAM-SHA-256-PLUS") + struct.pack("!i", 0)),
], ids=["query", "extended", "cleartext", "empty", "huge", "binding without TLS"])
def test_nothing_but_scram_is_taken_before_the_login(daemon, instead):
    listener = connect_as(daemon)
    listener.query("LISTEN early")
    client = daemon.connect(start=False)
    client.send(wire.startup({"user": "app"}), instead)
    assert client.wait_closed().sqlstate == ("54000" if instead == HUGE else "08P01")
    assert listener.drain() == []


def test_a_refused_name_cannot_forge_a_log_line(daemon):
    with pytest.raises(ServerError):
        connect_as(daemon, "mallory\nFORGED\x1b[2J")
    connect_as(daemon)
    assert "mallory\\nFORGED\\x1b[2J" in daemon.log()
    assert "\nFORGED" not in daemon.log()


def test_check_names_the_user_with_a_bad_verifier_and_hides_it(tmp_path):
    (tmp_path / "bad.toml").write_text('[[user]]\nname = "app"\npassword = "hunter2"')
    done = subprocess.run([program("notifyd"), "--check", "--config", tmp_path / "bad.toml"],
                          capture_output=True, text=True)
    assert done.returncode != 0
    assert 'user "app"' in done.stderr and "hash-password" in done.stderr and "hunter2" not in done.stderr


@pytest.mark.parametrize("saved", [PASSWORD + "\n", "\ufeff" + PASSWORD + "\r\n"], ids=["unix", "windows"])
def test_hash_password_reads_a_line_as_files_have_it(start_notifyd, saved):
    assert connect_as(start_notifyd(config=user_table("app", saved))).value("SELECT 1") == "1"


def test_hash_password_salts_and_refuses_what_is_no_password():
    assert verifier("same") != verifier("same")
    for text in ("", "\n", "one\ntwo\n", "a\0b"):
        assert notifyctl("hash-password", input=text, status=1).stdout == ""
