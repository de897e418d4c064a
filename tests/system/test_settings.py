"""Settings as the running daemon takes them, at the start and on reload."""

import signal
import subprocess

import pytest

from support import ROOT, ControlError, ServerError, program, wait_until


def run(*flags):
    return subprocess.run([program("notifyd"), *map(str, flags)], capture_output=True, text=True, timeout=60)


def test_a_flag_beats_a_variable_which_beats_the_file(start_notifyd):
    daemon = start_notifyd(
        "--max-connections", 1, "--max-connections", 11,
        env={"NOTIFYD_MAX_CONNECTIONS": "22", "NOTIFYD_MAX_PAYLOAD_BYTES": "2kB",
             "NOTIFYD_STARTUP_TIMEOUT": ""},
        config='max_connections = 33\nmax_payload_bytes = "3kB"\nstartup_timeout = "33s"')
    config = daemon.control("config")
    assert config["max_connections"] == 11
    assert config["max_payload_bytes"] == 2048
    assert config["startup_timeout"] == "33s"


def test_version_help_and_check(notifyd):
    assert run("--version").stdout == f"notifyd {notifyd.control('status')['version']}\n"
    assert "--max-payload-bytes SIZE" in run("--help").stdout
    busy = f"{notifyd.host}:{notifyd.port}"
    assert run("--check", "--config", ROOT / "config/notifyd.toml", "--listen", busy).returncode == 0


@pytest.mark.parametrize("text, message", [
    ("\nworkrs = 2", 'bad.toml:2: unknown key "workrs"; the nearest valid key is "workers"'),
    ('[[user]]\nname = "app"\npassword = "plain"', "notifyctl hash-password"),
    ('[tls]\ncertificate = "missing.crt"\nkey = "missing.key"', "/missing.crt: No such file"),
    ('[tls]\ncertificate = "bad.toml"\nkey = "bad.toml"', "TLS certificate"),
    ('state_directory = "bad.toml"', "Not a directory"),
    ('listen = "0.0.0.0:0"', "allow_remote_without_password"),
    ('listen = ["127.0.0.1:0", "[::]:0"]\nallow_remote_without_password = true', "allow_remote_without_tls"),
])
@pytest.mark.parametrize("flags", [[], ["--check"]], ids=["start", "check"])
def test_bad_settings_get_one_line(tmp_path, flags, text, message):
    (tmp_path / "bad.toml").write_text(text)
    result = run("--config", tmp_path / "bad.toml", *flags)
    [line] = result.stderr.splitlines()
    assert result.returncode == 2 and message in line


def test_a_reload_reaches_every_worker_and_drops_nobody(start_notifyd):
    daemon = start_notifyd(config="")
    clients = [daemon.connect(worker=index) for index in range(2)]
    daemon.config_path.write_text('max_payload_bytes = 3\nqueue_bytes = "8MB"')
    assert daemon.control("reload") == {"applied": ["max_payload_bytes"], "needs_restart": ["queue_bytes"]}
    assert daemon.control("config")["queue_bytes"] == 64 << 20
    assert daemon.control("status")["needs_restart"] == ["queue_bytes"]
    daemon.kill_worker(0)
    for client in [daemon.connect(worker=0), clients[1]]:
        client.query("NOTIFY orders, '123'")
        with pytest.raises(ServerError, match="too long"):
            client.query("NOTIFY orders, '1234'")


def test_a_bad_file_keeps_the_old_settings(start_notifyd):
    daemon = start_notifyd(config="max_connections = 50")
    daemon.config_path.write_text("max_connections = 60\nlog_level = 'loud'")
    with pytest.raises(ControlError, match="bad_settings: .*notifyd.toml:2: log_level"):
        daemon.control("reload")
    assert daemon.control("config")["max_connections"] == 50
    assert "log_level" in daemon.control("status")["reload_error"]

    daemon.config_path.write_text("max_connections = 60")
    daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: daemon.control("config")["max_connections"] == 60, "the reload")
    assert daemon.control("status")["reload_error"] is None


def test_a_reload_cannot_leave_a_remote_address_open(start_notifyd):
    private_network = ["unshare", "--map-root-user", "--net"]
    if subprocess.run([*private_network, "true"]).returncode != 0:
        pytest.skip("cannot make a network namespace")
    allowed = "allow_remote_without_tls = true\nallow_remote_without_password = true\n"
    daemon = start_notifyd(config=allowed + 'listen = "0.0.0.0:7432"', listen=False, prefix=private_network,
                           start=False).start(wait=False)
    wait_until(lambda: daemon.control("status"), "the start", ignoring=OSError)
    daemon.config_path.write_text("")  # Loopback in the file, but the old socket is still open.
    with pytest.raises(ControlError, match="refusing to serve 0.0.0.0:7432"):
        daemon.control("reload")
