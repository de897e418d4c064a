"""A notifyd that relays one emptied database of a real PostgreSQL."""

import itertools
import json

import pytest

from support import ROOT, ServerError, wait_until

_numbers = itertools.count()
both_modes = pytest.mark.parametrize("mode", ["listen", "wal"])


def heard(listener, count=1):
    return [(each.channel, each.payload) for each in listener.wait(count)]


def refusal(client, sql, *params):
    with pytest.raises(ServerError) as raised:
        client.query(sql, *params)
    return raised.value


def relay_config(upstream, database="app", **settings):
    settings = {"database": database, "upstream": upstream} | settings
    return "[[relay]]\n" + "".join(
        f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items())


class Relayed:
    """Clients of `daemon` use the database app. Keywords are the relay's settings."""

    def __init__(self, start_notifyd, postgres, mode, *flags, encoding="UTF8", prepared=True, user="app",
                 url_options="", **settings):
        self.postgres, self.name = postgres, f"relay{next(_numbers)}"
        self.database = f"relayed_{encoding.lower()}"  # Tests share them, since each is hundreds of files.
        with postgres.connect() as admin:
            if not admin.query("SELECT 1 FROM pg_database WHERE datname = $1", self.database).rows:
                admin.query(f"CREATE DATABASE {self.database} TEMPLATE template0 ENCODING '{encoding}'")
            admin.query(f"ALTER DATABASE {self.database} ALLOW_CONNECTIONS true")
        self.upstream = self.connect_upstream()
        self.upstream.query("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        if prepared:
            self.upstream.query((ROOT / "daemon/relay/relay.sql").read_text())
        self.function = "notifyd_notify" if mode == "wal" else "pg_notify"
        url = f"postgresql://{user}:hush-hush@{postgres.host}:{postgres.port}/{self.database}"
        url += f"?application_name={self.name}{url_options}"
        self.daemon = start_notifyd(*flags, config=relay_config(url, mode=mode, **settings))

    def connect_upstream(self):
        return self.postgres.connect(database=self.database, client_encoding="UTF8")

    def notify(self, channel, payload=""):
        self.upstream.query(f"SELECT {self.function}($1, $2)", channel, payload)

    def listener(self, *channels, worker=None):
        client = self.daemon.connect(worker=worker)
        client.query(";".join('LISTEN "{}"'.format(channel.replace('"', '""')) for channel in channels))
        return client

    @property
    def helper(self):
        return next(each for each in self.daemon.control("status")["helpers"] if each["kind"] == "relay")

    def wait_for(self, condition, what):
        """Waits for a condition on the detail of the relay's status, and returns that."""
        return wait_until(lambda: (detail := self.helper["detail"]) and condition(detail) and detail, what)

    def wait_relaying(self):
        self.wait_for(lambda detail: detail["state"] == "relaying", "the relay to be up")
        return self

    def backend_pid(self):
        return int(self.upstream.value("SELECT pid FROM pg_stat_activity WHERE application_name = $1"
                                       " ORDER BY backend_start DESC LIMIT 1", self.name))
