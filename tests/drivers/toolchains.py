"""Turns a source file in any of the drivers' languages into a running process."""

import contextlib
import fcntl
import functools
import os
import shutil
import subprocess
import sys
import uuid
from pathlib import Path
from urllib.parse import quote

from support import ROOT

BUILD = ROOT / "build" / "drivers"
JARS = [f"/usr/share/java/{name}.jar" for name in ("postgresql", "HikariCP", "slf4j-api", "slf4j-nop")]
INTERPRETERS = {".py": sys.executable, ".js": "node", ".rb": "ruby", ".php": "php", ".pl": "perl"}


def build(*command, **env):
    done = subprocess.run(["nice", *command], env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def build_c(source, output):
    compiler = "gcc" if source.suffix == ".c" else "g++"
    build(compiler, "-Wall", "-Wextra", "-Werror", "-I/usr/include/postgresql", source, "-lpq", "-o", output)
    return [output]


def build_java(source, output):
    class_path = ":".join([*JARS, str(output)])
    build("javac", "-cp", class_path, "-d", output, source)
    return ["java", "-XX:TieredStopAtLevel=1", "-cp", class_path, source.stem]


def build_go(source, output):
    build("go", "build", "-o", output, source,
          GO111MODULE="off", GOPATH="/usr/share/gocode", GOCACHE=str(BUILD / "go-cache"), CGO_ENABLED="0")
    return [output]


def build_rust(manifest, output):
    shutil.copytree(manifest.parent, output, dirs_exist_ok=True)  # Cargo writes beside the manifest.
    build("cargo", "build", "--offline", "--manifest-path", output / manifest.name,
          "--config", 'source.crates-io.replace-with="debian"',
          "--config", 'source.debian.directory="/usr/share/cargo/registry"')
    return [output / "target/debug/echo"]


BUILDERS = {".c": build_c, ".cpp": build_c, ".java": build_java, ".go": build_go, ".toml": build_rust}


@functools.cache
def command_for(source):
    if source.suffix in INTERPRETERS:
        return [INTERPRETERS[source.suffix], source]
    BUILD.mkdir(parents=True, exist_ok=True)
    output = BUILD / "-".join(source.relative_to(ROOT).with_suffix("").parts)
    # Built once for all the pytest processes of a run: a second build would rewrite a program in use.
    this_run = os.environ.get("PYTEST_XDIST_TESTRUNUID", uuid.uuid4().hex)
    with open(f"{output}.lock", "a+") as record:
        fcntl.flock(record, fcntl.LOCK_EX)
        record.seek(0)
        built_in, *command = record.read().split("\n")
        if built_in != this_run:
            command = [str(word) for word in BUILDERS[source.suffix](source, output)]
            record.truncate(0)
            record.write("\n".join([this_run, *command]))
        return command


@contextlib.contextmanager
def running(source, server, *arguments, password=None, **env):
    """The program, pointed at the server. Its output is a pipe; its errors go to the test's report."""
    address = {
        "DATABASE_URL": server.url, "JDBC_URL": f"jdbc:postgresql://{server.host}:{server.port}/app?user=app",
        "PGHOST": server.host, "PGPORT": str(server.port), "PGUSER": "app", "PGDATABASE": "app",
        "NODE_PATH": str(Path(__file__).parent / "node/node_modules"), "LC_ALL": "C.UTF-8",
    }
    if password:
        address["DATABASE_URL"] = server.url.replace("@", f":{quote(password, safe='')}@")
        address["JDBC_URL"] += f"&password={quote(password, safe='')}"
        address["PGPASSWORD"] = password
    command = [*command_for(source), *arguments]
    env = os.environ | address | env
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, bufsize=0) as process:
        try:
            yield process
        finally:
            process.kill()
