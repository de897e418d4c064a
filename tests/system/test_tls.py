"""TLS by SSLRequest and by direct negotiation."""

import hashlib
import shutil
import ssl
import subprocess

import psycopg2
import pytest

from access_support import PASSWORD, Certificate, clean_environment, log_in, start_tls, user_table
from support import ControlError, ServerError, program, wait_until, wire


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("tls"), "root")


@pytest.fixture(scope="module")
def certificate(root):
    """Issued by an intermediate, which its file also holds."""
    intermediate = Certificate(root.path.parent, "intermediate", root)
    leaf = Certificate(root.path.parent, "server", intermediate)
    leaf.path.write_text(leaf.path.read_text() + intermediate.path.read_text())
    return leaf


@pytest.fixture(scope="module")
def daemon(start_module_notifyd, certificate):
    return start_module_notifyd("--queue-bytes", "4MiB", config=certificate.table)


def secured(daemon, root, receive_buffer=None, **options):
    client = start_tls(daemon.connect(start=False, receive_buffer=receive_buffer), root, **options)
    client.start()
    return client


def verify_full(daemon, root, **options):
    return psycopg2.connect(daemon.url, sslmode="verify-full", sslrootcert=root.path, **options)


def test_libpq_verifies_the_chain(daemon, root, tmp_path):
    connection = verify_full(daemon, root)
    assert connection.info.ssl_attribute("cipher") == "TLS_AES_128_GCM_SHA256"
    assert daemon.control("clients", pid=connection.info.backend_pid)["clients"][0]["tls"] is True
    connection.close()
    with pytest.raises(psycopg2.OperationalError, match="certificate verify failed"):
        verify_full(daemon, Certificate(tmp_path, "stranger"))


@pytest.mark.parametrize("direct", [False, True], ids=["requested", "direct"])
@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=["1.2", "1.3"])
def test_large_and_pipelined_messages_cross(daemon, root, direct, version):
    listener, publisher = (secured(daemon, root, direct=direct, version=version) for _ in range(2))
    assert listener.socket.selected_alpn_protocol() == "postgresql"
    listener.query("LISTEN crossing")
    payloads = ["x" * 900_000, *map(str, range(3000))]
    publisher.send(*(wire.query(f"NOTIFY crossing, '{payload}'") for payload in payloads))
    assert [notification.payload for notification in listener.wait(len(payloads))] == payloads
    listener.close()


def test_direct_tls_needs_alpn(daemon, root):
    assert secured(daemon, root, alpn=None).value("SELECT 1") == "1"
    for options in ({"direct": True, "alpn": None}, {"direct": True, "alpn": ["h2"]}, {"alpn": ["h2"]}):
        with pytest.raises((ssl.SSLError, ConnectionError, ServerError)):
            secured(daemon, root, **options)


def test_bytes_sent_ahead_of_the_handshake_are_refused(daemon):
    listener = daemon.connect()
    listener.query("LISTEN smuggled")
    client = daemon.connect(start=False)
    client.send(
        wire.SSL_REQUEST, wire.startup({"user": "app", "database": "app"}), wire.query("NOTIFY smuggled"))
    with client.socket.makefile("rb") as stream:
        assert b"C08P01\0" in stream.read()
    assert listener.drain() == []


def test_plain_text_after_the_answer_is_refused(daemon):
    client = daemon.connect(start=False)
    client.send(wire.SSL_REQUEST)
    assert client.read(1) == b"S"
    with pytest.raises(ConnectionError):
        client.start()


def test_tls_is_not_started_twice(daemon, root):
    client = start_tls(daemon.connect(start=False), root)
    client.send(wire.SSL_REQUEST)
    assert client.read(1) in (b"E", b"N")


def test_without_a_certificate_tls_is_declined(notifyd, root):
    with pytest.raises(psycopg2.OperationalError, match="does not support SSL"):
        verify_full(notifyd, root)
    with pytest.raises((ssl.SSLError, ConnectionError)):
        secured(notifyd, root, direct=True)
    assert notifyd.connect().value("SELECT 1") == "1"


def test_a_stalled_handshake_holds_nobody_up_and_times_out(start_notifyd, certificate, root):
    daemon = start_notifyd("--startup-timeout", "2s", workers=1, config=certificate.table)
    stalled = daemon.connect(start=False)
    stalled.send(b"\x16\x03\x01\x02\x00\x01")
    assert secured(daemon, root).value("SELECT 1") == "1"
    assert stalled.wait_closed() is None


def test_a_stuck_listener_loses_nothing_and_stops_nobody(daemon, root):
    stuck, prompt = secured(daemon, root, receive_buffer=4096), secured(daemon, root)
    publisher = secured(daemon, root)
    for listener in (stuck, prompt):
        listener.query("LISTEN flood")
    payloads = [f"{number} " + "x" * (number * 7919 % 100_000) for number in range(400)]
    for payload in payloads:
        publisher.query("SELECT pg_notify('flood', $1)", payload)
        assert prompt.wait(1)[0].payload == payload
    assert daemon.control("stats")["bytes_spilled"] > 0
    assert [notification.payload for notification in stuck.wait(len(payloads))] == payloads
    assert stuck.drain() == []


def test_last_words_arrive_and_a_hang_up_is_noticed(daemon, root):
    ended, leaving = secured(daemon, root), secured(daemon, root)
    daemon.control("terminate", pid=ended.pid)
    assert ended.wait_closed().sqlstate == "57P01"
    leaving.send(wire.query("LISTEN gone"))
    leaving.close()
    wait_until(lambda: daemon.control("clients", pid=leaving.pid)["total"] == 0, "the session to end")


@pytest.mark.parametrize("key, digest, binding", [
    (["rsa:2048"], "sha384", "require"), (["rsa:2048"], "sha1", "require"), (["ed25519"], None, "prefer"),
], ids=["sha384", "sha1", "ed25519"])
def test_channel_binding_follows_the_certificates_hash(start_notifyd, tmp_path, key, digest, binding):
    certificate = Certificate(tmp_path, "server", key=key, digest=digest)
    daemon = start_notifyd(config=user_table("app") + certificate.table)
    connection = verify_full(daemon, certificate, password=PASSWORD, channel_binding=binding)
    assert connection.info.used_password and connection.info.ssl_in_use


def test_a_login_bound_to_another_certificate_is_refused(start_notifyd, certificate, root):
    daemon = start_notifyd(config=user_table("app") + certificate.table)
    honest, relayed = (start_tls(daemon.connect(start=False), root, direct=True) for _ in range(2))
    log_in(honest, binding=hashlib.sha256(honest.socket.getpeercert(binary_form=True)).digest())
    assert honest.offer == ["SCRAM-SHA-256-PLUS", "SCRAM-SHA-256"]
    with pytest.raises(ServerError, match="channel binding check failed"):
        log_in(relayed, binding=hashlib.sha256(b"another").digest())


def test_a_reload_changes_the_certificate_for_new_clients_only(start_notifyd, tmp_path):
    served, renewed = Certificate(tmp_path, "old"), Certificate(tmp_path, "new")
    daemon = start_notifyd(config=served.table)
    listener = secured(daemon, served)
    listener.query("LISTEN renewal")

    shutil.copy(renewed.key, served.key)
    with pytest.raises(ControlError, match="old.key.* does not belong"):
        daemon.control("reload")
    secured(daemon, served)

    shutil.copy(renewed.path, served.path)
    assert daemon.control("reload")["applied"] == ["tls"]
    for number in range(10):
        secured(daemon, renewed).query(f"NOTIFY renewal, '{number}'")
    assert len(listener.wait(10)) == 10


@pytest.mark.parametrize("setting, status", [("", 3), ("allow_remote_without_tls = true\n", 0)])
def test_off_loopback_a_client_must_use_tls(start_notifyd, certificate, setting, status):
    private_network = ["unshare", "--map-root-user", "--net"]
    if subprocess.run([*private_network, "true"]).returncode:
        pytest.skip("cannot make a network namespace")
    set_up = 'ip link set lo up && ip address add 192.0.2.1/32 dev lo && exec "$0" "$@"'
    daemon = start_notifyd(
        "--listen", "192.0.2.1:7432", config=setting + user_table("app") + certificate.table,
        prefix=[*private_network, "sh", "-c", set_up], listen=False, start=False).start(wait=False)
    wait_until(lambda: daemon.control("status")["state"] == "running", "notifyd to serve", ignoring=OSError)

    def notify(sslmode):
        return subprocess.run(
            ["nsenter", f"--target={daemon.pid}", "--user", "--net", "--preserve-credentials",
             program("notifyctl"), "notify", "-h", "192.0.2.1", "-U", "app", "remote", "x"],
            capture_output=True, text=True, env=clean_environment(PGPASSWORD=PASSWORD, PGSSLMODE=sslmode))

    assert notify("require").returncode == 0
    plain = notify("disable")
    assert (plain.returncode, "must use TLS" in plain.stderr) == (status, status != 0)
