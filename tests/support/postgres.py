"""A real PostgreSQL of the test's own."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

from support.client import ServerError
from support.environment import DEADLINE_S, wait_until
from support.server import Server

# PostgreSQL refuses to run as root.
OWNER = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.geteuid() == 0 else {}


def postgres_program(name):
    """From the folder in NOTIFYD_POSTGRES_BIN, or else from Debian's newest PostgreSQL."""
    if folder := os.environ.get("NOTIFYD_POSTGRES_BIN"):
        return str(Path(folder) / name)
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3]))
    if not found:
        raise FileNotFoundError(f"no {name}: install the package postgresql, or set NOTIFYD_POSTGRES_BIN")
    return str(found[-1])


class Postgres(Server):
    """Trusts the superuser `app`, and has the databases `app` and `other`. Keywords are settings."""

    def __init__(self, directory, **settings):
        super().__init__(directory)
        self.data = directory / "data"
        self.process = None
        self.settings = {
            "listen_addresses": self.host, "port": self.port, "unix_socket_directories": "", "fsync": "off",
            "shared_buffers": "16MB", "timezone": "UTC", "autovacuum": "off", "jit": "off",
        } | settings
        if OWNER:
            shutil.chown(directory, OWNER["user"], OWNER["group"])
        self._run("initdb", "--no-sync", "--auth=trust", "--username=app", "--encoding=UTF8", "--locale=C")
        databases = "CREATE DATABASE app\nCREATE DATABASE other\n"
        self._run("postgres", "--single", "-F", "postgres", text=databases)

    def _run(self, name, *arguments, text=""):
        done = subprocess.run(
            [postgres_program(name), *arguments], input=text, capture_output=True, text=True,
            cwd=self.directory, env=os.environ | {"PGDATA": str(self.data)}, **OWNER)
        if done.returncode:
            raise RuntimeError(f"{name} failed:\n{done.stderr}")

    def start(self):
        command = [postgres_program("postgres"), "-D", self.data]
        command += [f"--{name}={value}" for name, value in self.settings.items()]
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.directory, **OWNER)
        wait_until(self._serving, "PostgreSQL to serve", 2 * DEADLINE_S, ignoring=(OSError, ServerError))
        return self

    def _serving(self):
        assert self.process.poll() is None, f"PostgreSQL exited:\n{self.log()}"
        with self.connect():
            return True

    def stop(self, how=signal.SIGINT):
        """SIGINT is its fast shutdown; SIGQUIT is like a crash."""
        self.process.send_signal(how)
        return self.process.wait(2 * DEADLINE_S)

    def restart(self, **settings):
        self.stop()
        self.settings |= settings
        return self.start()

    def finish(self):
        self.close_clients()
        if self.process:
            self.stop(signal.SIGQUIT)
