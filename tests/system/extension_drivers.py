"""psycopg 3, asyncpg and node-postgres behind one blocking interface, so that a test runs through each."""

import asyncio
import contextlib
import json
import os
import re
import subprocess

import asyncpg
import psycopg

from support import DEADLINE_S, ROOT


class Refused(Exception):
    """Its argument is the SQLSTATE."""


class Connection:
    def __init__(self):
        self.notifications = []

    def heard(self):
        """Takes, as (channel, payload), all that was committed before now."""
        self.run("SELECT notifyd_position()")
        taken, self.notifications[:] = list(self.notifications), []
        return taken

    def refusal(self, sql, *params):
        try:
            self.run(sql, *params)
        except Refused as refused:
            return refused.args[0]
        return None


class Psycopg(Connection):
    def __init__(self, url, channels):
        super().__init__()
        self.connection = psycopg.connect(url, autocommit=True)
        self.connection.add_notify_handler(lambda one: self.notifications.append((one.channel, one.payload)))
        self.close = self.connection.close

    def run(self, sql, *params):
        """The first column of each row."""
        named = {str(number): param for number, param in enumerate(params, 1)}
        try:
            cursor = self.connection.execute(re.sub(r"\$(\d)", r"%(\1)s", sql), named or None)
        except psycopg.Error as error:
            raise Refused(error.sqlstate) from error
        return [row[0] for row in cursor] if cursor.description else []


class Asyncpg(Connection):
    def __init__(self, url, channels):
        super().__init__()
        self.loop = asyncio.new_event_loop()
        self.connection = self.wait(asyncpg.connect(url))
        for channel in channels:  # It drops what has no callback. UNLISTEN leaves the callbacks in place.
            with contextlib.suppress(Refused):  # A channel that the user may not hear.
                self.wait(self.connection.add_listener(channel, self.note))
        self.run("UNLISTEN *")

    def note(self, connection, pid, channel, payload):
        self.notifications.append((channel, payload))

    def wait(self, call):
        try:
            return self.loop.run_until_complete(asyncio.wait_for(call, DEADLINE_S))
        except asyncpg.PostgresError as error:
            raise Refused(error.sqlstate) from error

    def run(self, sql, *params):
        return [row[0] for row in self.wait(self.connection.fetch(sql, *params))]

    def close(self):
        self.connection.terminate()
        self.wait(asyncio.sleep(0))
        self.loop.close()


NODE_BRIDGE = """
const { Client } = require('pg');
const clients = [];
require('readline').createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, url, text, values } = JSON.parse(line);
  const answer = (fields) => console.log(JSON.stringify(fields));
  try {
    if (url) {
      const client = Object.assign(new Client({ connectionString: url }), { heard: [] });
      client.on('notification', (one) => client.heard.push([one.channel, one.payload])).on('error', () => {});
      await client.connect();
      answer({ id: clients.push(client) - 1 });
    } else if (text) {
      const { rows } = await clients[id].query({ text, values, rowMode: 'array' });
      answer({ rows: rows.map((row) => row[0]), heard: clients[id].heard.splice(0) });
    } else {
      answer((await clients[id].end()) ?? {});
    }
  } catch (error) {
    answer({ error: error.code ?? error.message });
  }
}).on('close', () => process.exit());
"""


class NodePostgres(Connection):
    def __init__(self, process, url, channels):
        super().__init__()
        self.process = process
        self.id = self.ask(url=url)["id"]

    def ask(self, **request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        if "error" in answer:
            raise Refused(answer["error"])
        return answer

    def run(self, sql, *params):
        answer = self.ask(id=self.id, text=sql, values=params)
        self.notifications += map(tuple, answer["heard"])
        return answer["rows"]

    def close(self):
        self.ask(id=self.id)


@contextlib.contextmanager
def driver_named(name):
    """A function from a URL, and the channels that may be heard, to a Connection."""
    if name != "node-postgres":
        yield {"psycopg3": Psycopg, "asyncpg": Asyncpg}[name]
        return
    env = os.environ | {"NODE_PATH": str(ROOT / "tests/drivers/node/node_modules")}
    with subprocess.Popen(["node", "-e", NODE_BRIDGE], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          encoding="utf-8") as process:
        yield lambda *arguments: NodePostgres(process, *arguments)
