"""Fills in the expectations of case files from a real PostgreSQL.

In tests/, run: python3 -m conformance.record FILE...
"""

import json
import sys
import tempfile
from pathlib import Path

from conformance.replay import Run, load
from support import Postgres


def record(postgres, path):
    cases = load(path)
    for case in cases:
        with Run(postgres, case) as run:
            for step in case["steps"]:
                step.pop("expect", None)
                step["expect"] = run.step(step)
    path.write_text("".join(json.dumps(case) + "\n" for case in cases))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        server = Postgres(Path(directory)).start()
        try:
            for name in sys.argv[1:]:
                record(server, Path(name))
        finally:
            server.finish()
