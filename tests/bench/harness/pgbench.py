"""PostgreSQL's own benchmark program, beside a psql that listens and never reads."""

import re
import subprocess

from harness.servers import Server
from harness.system import Failure, output_of, running


def notifications_per_second(server: Server, clients: int, duration: int) -> float:
    script = server.folder / "notify.sql"
    script.write_text("NOTIFY mychannel;\n")
    psql = [server.programs.find("psql"), "-X", server.url]
    with running(psql, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as listener:
        assert listener.stdin and listener.stdout
        print("LISTEN mychannel;", file=listener.stdin, flush=True)
        if listener.stdout.readline() != "LISTEN\n":
            raise Failure(f"psql could not listen on {server.name}")
        report = output_of([server.programs.find("pgbench"), "-n", "-f", script, "-c", clients, "-j", clients,
                            "-T", duration, server.url])
    server.settle()
    return float(re.findall(r"^tps = ([\d.]+)", report, re.MULTILINE)[0])
