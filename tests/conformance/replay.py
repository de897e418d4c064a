"""Plays small multi-session cases against a server, and compares its answers with PostgreSQL's.

A file in cases/ holds one JSON case a line. Each step names its session ("on") and has
  "sql"             a simple query, or with "params" an extended one
                    (optional "types": parameter OIDs, "binary": true);
  "pipeline"        a list of extended queries followed by one Sync; or
  "close": true     to disconnect.
Any text may be {"hex": "..."} for exact bytes. In "expect", empty fields are left out and
"notifications" lists what arrived during that step only. A case may give start-up parameters in
"sessions", and with "wording": true the text of errors and notices must match too.
"""

import json

from support import wire

REPORTED = ("application_name", "client_encoding")  # The others vary by version.


def encode(client, text):
    return bytes.fromhex(text["hex"]) if isinstance(text, dict) else client.encode(text)


def as_json(value):
    return {"hex": value.hex()} if isinstance(value, bytes) else value


def extended(client, query):
    formats = [int(query.get("binary", False))]
    params = [encode(client, param) for param in query.get("params", [])]
    return (wire.parse(encode(client, query["sql"]), types=query.get("types", [])) + wire.describe("S")
            + wire.bind(params, formats=formats, result_formats=formats) + wire.execute())


def request(client, step):
    if "pipeline" in step or "params" in step:
        return b"".join(extended(client, query) for query in step.get("pipeline", [step])) + wire.SYNC
    return wire.query(encode(client, step["sql"]))


def summarize(client, reply, wording):
    def text(data):
        return as_json(client.decode(data))

    def complaint(fields):
        return f"{fields['S']} {fields['C']}: {fields['M']}" if wording else fields["C"]

    answer = {}
    result = {}  # Dropped if an error cuts it short, as drivers do.
    for message in reply.messages:
        match message.kind:
            case "t" if message.types():
                result["param_types"] = message.types()
            case "T":
                result["columns"] = [[text(name), oid] for name, oid, *_ in message.columns()]
            case "D":
                result.setdefault("rows", []).append([text(value) for value in message.values()])
            case "C" | "I":
                answer.setdefault("results", []).append(result | {"tag": text(message.body[:-1]) or None})
                result = {}
            case "E" if "error" not in answer:
                answer["error"] = complaint(message.fields())
            case "N":
                answer.setdefault("notices", []).append(complaint(message.fields()))
            case "S":
                name, value, _ = map(text, message.body.split(b"\0"))
                if name in REPORTED:
                    answer.setdefault("reported", {})[name] = value
            case kind:
                assert kind in "12AntZ", f"unexpected {message!r}"
    return answer | {"status": reply.status}


class Run:
    """The sessions of one case. On notifyd they go to the workers in turn."""

    def __init__(self, server, case):
        self.server = server
        self.case = case
        self.sessions = {}
        self.senders = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for client in self.sessions.values():
            client.close()

    def session(self, name):
        if name not in self.sessions:
            options = {"client_encoding": "UTF8"} | self.case.get("sessions", {}).get(name, {})
            self.sessions[name] = self.server.connect(worker=len(self.senders), timeout=10, **options)
            self.senders[self.sessions[name].pid] = name
        return self.sessions[name]

    def step(self, step):
        """What the server does. Notifications that the step expects must come unprompted."""
        actor, expected, seen = self.session(step["on"]), step.get("expect", {}), {}
        if step.get("close"):
            with self.sessions.pop(step["on"]):
                actor.send(wire.TERMINATE)
        else:
            seen = summarize(actor, actor.exchange(request(actor, step)), self.case.get("wording"))
            if actor.notifications:
                seen["notified_before_ready"] = len(actor.notifications)
        # After a wrong error, report that, and not a wait in vain.
        due = expected.get("notifications", {}) if "error" not in seen or "error" in expected else {}
        for name, client in sorted(self.sessions.items()):
            if arrived := client.wait(len(due.get(name, []))) + client.drain():
                seen.setdefault("notifications", {})[name] = [
                    [self.senders.get(pid, "?"), *map(as_json, rest)] for pid, *rest in arrived]
        return seen


def brief(value):
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 260 else f"{text[:200]}...{text[-57:]}"


def differences(server, case):
    """One line for each way in which the server departs from the case."""
    found = []
    with Run(server, case) as run:
        for number, step in enumerate(case["steps"], 1):
            expected = step["expect"]
            where = f"step {number} {brief({key: step[key] for key in step if key != 'expect'})}"
            try:
                seen = run.step(step)
            except OSError as error:
                return [*found, f"{where}: {error!r}; want {brief(expected)}"]
            keys = sorted(key for key in seen | expected if seen.get(key) != expected.get(key))
            if keys:
                want, got = ({key: side[key] for key in keys if key in side} for side in (expected, seen))
                found.append(f"{where}: want {brief(want)}, got {brief(got)}")
    return found


def load(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]
