"""What users install: the Debian package, `cmake --install`, and the service under a real systemd.

NOTIFYD_PACKAGE_PRESET=test packs the quick build instead of the release build.
"""

import json
import os
import re
import shutil
import subprocess

import pytest

from support import ROOT
from virtual_machine import Image, Machine

pytestmark = pytest.mark.timeout(3600)

PRESET = os.environ.get("NOTIFYD_PACKAGE_PRESET", "release")
SETTINGS = "/etc/notifyd/notifyd.toml"
INSTALL = "dpkg --force-depends --install /notifyd.deb"  # The image has the libraries, but not as packages.


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def deb():
    return run(ROOT / "config/packaging/build-deb", PRESET).strip()


@pytest.fixture(scope="module")
def unpacked(deb, tmp_path_factory):
    root = tmp_path_factory.mktemp("unpacked")
    run("dpkg-deb", "--extract", deb, root)
    return root


def check_main_job(prefix, sample, start_notifyd, monkeypatch):
    monkeypatch.setenv("NOTIFYD_BIN", str(prefix / "bin"))
    daemon = start_notifyd(config=sample.read_text(), cwd="/")
    listener = daemon.connect()
    listener.query("LISTEN orders")
    run("psql", "-X", daemon.url, "-c", "NOTIFY orders, 'from psql'")
    run(prefix / "bin/notifyctl", "notify", "-d", daemon.url, "orders", "from notifyctl")
    assert [notification.payload for notification in listener.wait(2)] == ["from psql", "from notifyctl"]
    run(prefix / "bin/notifybench", "throughput", daemon.url, "--count", "1000")
    assert os.readlink(f"/proc/{daemon.pid}/exe") == str(prefix / "bin/notifyd")


def test_the_package_runs_the_main_job(deb, unpacked, start_notifyd, monkeypatch):
    assert {"libssl3", "libpq5", "libsystemd0", "tzdata"} <= set(
        re.findall(r"[a-z]+\d?", run("dpkg-deb", "--field", deb, "Depends")))
    assert sorted(page.name for page in (unpacked / "usr/share/man/man1").iterdir()) == [
        f"{program.name}.1.gz" for program in sorted((unpacked / "usr/bin").iterdir())]
    assert (unpacked / "usr/share/doc/notifyd/operations.md").exists()
    check_main_job(unpacked / "usr", unpacked / SETTINGS[1:], start_notifyd, monkeypatch)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_an_installation_from_a_clone_stands_alone(tmp_path, start_notifyd, monkeypatch):
    clone, prefix = tmp_path / "clone", tmp_path / "a prefix"
    build = clone / "build" / PRESET
    run("git", "clone", "--quiet", ROOT.as_uri(), clone)
    kind = ["-DCMAKE_BUILD_TYPE=Release"] if PRESET == "release" else ["--preset", PRESET]
    run("cmake", "-S", clone, "-B", build, *kind, "-DBUILD_TESTING=OFF", cwd=clone)
    run("cmake", "--build", build, "--parallel", str(len(os.sched_getaffinity(0))))
    run("cmake", "--install", build, "--prefix", prefix.name, cwd=tmp_path)
    written = (build / "install_manifest.txt").read_text().splitlines()
    assert written and [path for path in written if not (tmp_path / path).is_relative_to(prefix)] == []
    shutil.rmtree(clone)

    units = prefix / "lib/systemd/system"
    run("systemd-analyze", "verify", "--recursive-errors=no", units / "notifyd.service",
        units / "notifyd.socket", env=os.environ | {"MANPATH": str(prefix / "share/man")})
    check_main_job(prefix, prefix / "share/notifyd/notifyd.toml", start_notifyd, monkeypatch)


def test_exposure_is_at_most_two(unpacked):
    unit = unpacked / "usr/lib/systemd/system/notifyd.service"
    report = run("systemd-analyze", "security", "--offline=yes", "--no-pager", unit)
    assert float(re.search(r"Overall exposure level for \S+ (\S+)", report)[1]) <= 2.0


@pytest.fixture(scope="module")
def booted(deb, unpacked, tmp_path_factory):
    image = Image(tmp_path_factory.mktemp("machine") / "root")
    image.add(deb, "/notifyd.deb")
    for program in (unpacked / "usr/bin").iterdir():
        image.add_libraries(program)
    with Machine(image) as machine:
        yield machine


@pytest.fixture
def machine(booted):
    """With the package freshly installed."""
    booted.run(INSTALL)
    yield booted
    booted.run("rm -rf /run/systemd/system/notifyd.*; dpkg --purge notifyd; rm -rf /etc/notifyd")
    booted.run("systemctl reset-failed")


def show(machine, name):
    return machine.run(f"systemctl show --value --property {name} notifyd.service")


def ask(machine, command):
    return json.loads(machine.run(f"notifyctl --json {command}"))


def check_delivery(machine):
    assert machine.run(""": >/tmp/said; notifyctl listen --raw --count 1 orders 2>/tmp/said &
        until grep -q listening /tmp/said; do kill -0 $!; sleep 0.1; done
        notifyctl notify orders hello; wait $!""") == "hello"


def test_installing_starts_a_confined_service_and_purging_removes_it(machine):
    assert [show(machine, name) for name in ("Type", "SubState", "UnitFileState")] == [
        "notify", "running", "enabled"]
    check_delivery(machine)
    worker = ask(machine, "workers")["workers"][0]["pid"]
    assert machine.run(f"stat -c %U /proc/{worker}; grep ^Seccomp: /proc/{worker}/status").split() == [
        "notifyd", "Seccomp:", "2"]
    assert machine.run("stat -c '%U:%G:%a' /etc/notifyd /run/notifyd/control.sock").split() == [
        "root:notifyd:750", "notifyd:notifyd:660"]
    assert ask(machine, "config")["state_directory"] == "/var/lib/notifyd"
    status, said = machine.attempt("su nobody -c '/usr/bin/notifyctl status'")
    assert status == 3 and "use sudo" in said

    machine.run(f"kill -KILL {worker}")
    machine.wait_for("journalctl --no-pager -u notifyd -p warning | grep 'killed by signal 9'")
    check_delivery(machine)
    assert show(machine, "NRestarts") == "0"

    machine.run("systemctl stop notifyd")
    assert show(machine, "Result") == "success"
    machine.run("dpkg --purge notifyd")
    assert machine.run("find /etc /run /var/lib /usr -name '*notifyd*'") == ""


def test_the_confined_service_can_spill_and_serve_metrics(machine):
    machine.run(f"""echo 'queue_bytes = "1MiB"' >{SETTINGS}
        echo 'metrics_listen = "127.0.0.1:9432"' >>{SETTINGS}
        systemctl restart notifyd; seq 10000 | awk '{{printf "%02000d\\n", $1}}' >/tmp/sent
        : >/tmp/said; notifyctl listen --raw --count 10000 flood >/tmp/heard 2>/tmp/said &
        until grep -q listening /tmp/said; do kill -0 $!; sleep 0.1; done
        kill -STOP $!; notifyctl notify flood </tmp/sent; kill -CONT $!; wait $!; cmp /tmp/sent /tmp/heard""")
    metrics = machine.run("wget -q -O - http://127.0.0.1:9432/metrics")
    assert re.search(r"^notifyd_bytes_spilled_total [1-9]", metrics, re.MULTILINE)


def test_reload_reports_its_outcome_and_an_upgrade_keeps_the_settings(machine):
    pid = show(machine, "MainPID")
    machine.run(f"echo 'max_payload_bytes = 123' >{SETTINGS}; systemctl reload notifyd")
    assert ask(machine, "config")["max_payload_bytes"] == 123
    machine.run(f"echo 'max_payload_byte = 456' >{SETTINGS}")
    assert machine.attempt("systemctl reload notifyd")[0] != 0
    assert (show(machine, "MainPID"), ask(machine, "config")["max_payload_bytes"]) == (pid, 123)

    machine.run(f"echo 'max_payload_bytes = 789' >{SETTINGS}; {INSTALL}")
    assert show(machine, "MainPID") != pid
    assert ask(machine, "config")["max_payload_bytes"] == 789


def test_a_start_with_bad_settings_fails_and_is_not_repeated(machine):
    machine.run(f"echo 'wokers = 2' >{SETTINGS}")
    assert machine.attempt("systemctl restart notifyd")[0] != 0
    assert show(machine, "ActiveState") == "failed"
    machine.wait_for("journalctl --no-pager -u notifyd | grep 'wokers.*workers'")


def test_the_watchdog_is_fed_and_replaces_a_hung_supervisor(machine):
    machine.run("""mkdir /run/systemd/system/notifyd.service.d; cd /run/systemd/system/notifyd.service.d
        printf '[Service]\\nWatchdogSec=8s\\nTimeoutAbortSec=1s' >quick.conf
        systemctl daemon-reload; systemctl restart notifyd""")
    pid = show(machine, "MainPID")
    machine.run("sleep 10")  # Longer than the watchdog's patience.
    assert (show(machine, "MainPID"), show(machine, "NRestarts")) == (pid, "0")
    machine.run(f"kill -STOP {pid}")
    machine.wait_for("systemctl show notifyd | grep -x NRestarts=1 && systemctl is-active notifyd")
    assert "Watchdog timeout" in machine.run("journalctl --no-pager -u notifyd")
    check_delivery(machine)


def test_the_socket_unit_starts_the_service_and_outlives_it(machine):
    machine.run(f"systemctl stop notifyd; echo 'workers = 2' >{SETTINGS}; systemctl start notifyd.socket")
    for _ in range(2):
        assert show(machine, "ActiveState") == "inactive"
        machine.run("PGCONNECT_TIMEOUT=100 notifyctl notify orders wake")
        machine.wait_for("systemctl is-active notifyd")
        check_delivery(machine)
        machine.run("systemctl stop notifyd.service")
