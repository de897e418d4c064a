"""Random multi-session scripts must get the same answers from notifyd as from PostgreSQL."""

import random

import pytest

from conformance.replay import Run, brief, differences
from support import LONG

SEEDS = range(600 if LONG else 12)
STEPS = 120
CHANNELS = {"one": "one", "ONE": "one", '"One"': "One", '"two words"': "two words", "é": "é"}
PAYLOADS = ["", "x", "y", "it's", "ż", "a\\b"]


class Script:
    """Chooses each step in the light of PostgreSQL's answer to the last.

    PostgreSQL gives a LISTEN some notifications that were committed before it, and notifyd does not. So a
    session says LISTEN only if nothing can have been committed since it was last idle.
    """

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.open = set()  # Sessions inside a transaction.
        self.behind = set()  # Those that may have been passed by a commit since they were idle.
        self.joining = None  # One that must reach idle before another session acts.
        self.actor = None

    def string(self, text):
        doubled = text.replace("'", "''")
        return self.pick([f"'{doubled}'", f"$q${text}$q$", "E'" + doubled.replace("\\", "\\\\") + "'"])

    def integer(self, depth):
        if depth == 0:
            return self.pick(["0", "1", "7", "2147483647", "5000000000", "'3'::int2", "NULL::int4"])
        return f"({self.integer(depth - 1)} {self.pick('+-')} {self.integer(self.random.randrange(depth))})"

    def text(self, depth):
        if depth == 0:
            return self.string(self.pick(PAYLOADS))
        return self.pick([
            f"{self.text(depth - 1)} || {self.text(0)}", f"({self.integer(depth)})::text",
            f"repeat({self.text(depth - 1)}, {self.pick([0, 2, 3])})", "CAST(NULL AS text)",
            f"json_build_object('k', {self.text(depth - 1)}, 'n', {self.integer(0)})::text",
        ])

    def channel_text(self):
        return self.pick([*CHANNELS.values()] * 4 + [""])

    def listen(self):
        if self.actor in self.behind:
            return "SELECT count(*) FROM pg_listening_channels()"
        self.joining = self.actor
        return f"LISTEN {self.pick([*CHANNELS])}"

    def commit(self):
        self.behind.add(self.actor)
        return self.pick(["COMMIT", "COMMIT", "END", "COMMIT AND CHAIN"])

    def statement(self):
        pick = self.pick
        weights, makers = zip(
            (5, self.listen),
            (2, lambda: f"UNLISTEN {pick([*CHANNELS, '*'])}"),
            (9, lambda: f"NOTIFY {pick([*CHANNELS])}" + pick(["", f", {self.text(0)}", f", {self.text(0)}"])),
            (4, lambda: f"SELECT pg_notify('{self.channel_text()}', {self.text(pick([0, 1, 2]))})"),
            (1, lambda: "SELECT pg_notify('one', 'n' || n) FROM generate_series(1, 3) n"),
            (4, lambda: pick(["BEGIN", "START TRANSACTION"])),
            (5, self.commit),
            (2, lambda: pick(["ROLLBACK", "ABORT", "ROLLBACK AND CHAIN"])),
            (3 if self.actor in self.open else 0.3,
             lambda: pick(["SAVEPOINT", "SAVEPOINT", "RELEASE", "ROLLBACK TO"]) + pick([" s", " s", " t"])),
            (1, lambda: f"SELECT {self.integer(1)} {pick(['<', '=', '<>', '>='])} {self.integer(1)}"),
            (1, lambda: f"SET {pick(['', 'LOCAL '])}application_name = {pick(['p', 'q', 'DEFAULT'])}"),
            (1, lambda: pick(["SHOW application_name", "RESET ALL", "CLOSE ALL", "LISTEN", ""])),
            (1, lambda: pick(["PREPARE p AS SELECT pg_notify('one', $1)", "EXECUTE p('x')", "DEALLOCATE p"])),
        )
        return self.random.choices(makers, weights)[0]()

    def extended(self):
        if self.random.random() < 0.7:
            # PostgreSQL's versions disagree on whether SET LOCAL in a pipeline earns a warning.
            return {"sql": self.statement().replace("SET LOCAL", "SET"), "params": []}
        params = [self.channel_text(), self.pick([*PAYLOADS, None])]
        return {"sql": "SELECT pg_notify($1, $2)", "params": params, "binary": self.pick([False, True])}

    def step(self):
        self.actor = self.joining or self.pick("abcd")
        self.behind |= self.open - {self.actor}
        count = self.pick([1, 1, 1, 2, 4])
        weights, makers = zip(
            (60, lambda: {"sql": "; ".join(self.statement() for _ in range(count))}),
            (38, lambda: {"pipeline": [self.extended() for _ in range(count)]}),
            (1, lambda: {"sql": "DISCARD ALL"}),
            (1, lambda: {"close": True}),
        )
        return {"on": self.actor} | self.random.choices(makers, weights)[0]()

    def saw(self, answer):
        if answer.get("status", "I") == "I":
            self.open.discard(self.actor)
            self.behind.discard(self.actor)
            self.joining = None
        else:
            self.open.add(self.actor)


def record(postgres, seed):
    script, case = Script(seed), {"steps": []}
    with Run(postgres, case) as run:
        for _ in range(STEPS):
            step = script.step()
            step["expect"] = run.step(step)
            script.saw(step["expect"])
            case["steps"].append(step)
    return case


@pytest.mark.parametrize("seed", SEEDS)
def test_random_script_on_notifyd(postgres, strict_notifyd, seed):
    case = record(postgres, seed)
    assert any("notifications" in step["expect"] for step in case["steps"]), "the script delivers nothing"
    if found := differences(strict_notifyd, case):
        print(*(f"{number} {brief(step)}" for number, step in enumerate(case["steps"], 1)), sep="\n")
        pytest.fail(found[0], pytrace=False)
