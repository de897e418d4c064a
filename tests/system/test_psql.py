"""PostgreSQL's own programs against notifyd."""

import re
import subprocess

import pytest

from support import DEADLINE_S, postgres_program

SCRIPTS = {
    "notifications": """
        LISTEN orders;
        NOTIFY orders;
        NOTIFY orders, 'hi';
        SELECT pg_notify('orders', 'żółć');
        SELECT * FROM pg_listening_channels();
        BEGIN;
        NOTIFY orders, 'once';
        NOTIFY orders, 'once';
        COMMIT;
        UNLISTEN *;
        NOTIFY orders;
    """,
    "errors": f"""
        SELECT pg_notify('', 'x');
        SELECT pg_notify(repeat('c', 64), 'x');
        SELECT pg_notify('orders', repeat('x', 8000));
        LISTEN {"c" * 64};
        NOTIFY é, 42;
        LISTEN;
        COMMIT;
        BEGIN;
        SHOW nothing;
        NOTIFY orders;
        COMMIT;
    """,
    "features of psql": r"""
        SELECT 1 + 1 AS two, 'text' AS word, true AS flag, NULL AS nothing;
        SELECT 'orders' AS channel \gset
        LISTEN :"channel";
        SELECT 'NOTIFY orders, ''made''' \gexec
        \set ON_ERROR_ROLLBACK on
        BEGIN;
        NOTIFY orders, 'kept';
        SELECT pg_notify('', '');
        COMMIT;
        \encoding LATIN1
        \encoding
        \connect other
        SELECT current_database();
    """,
}


def run(name, *arguments, text=""):
    """Output and errors together, in the order in which a person would see them."""
    done = subprocess.run(
        [postgres_program(name), *arguments], input=text, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        encoding="utf-8", env={"LC_ALL": "C.UTF-8"}, timeout=2 * DEADLINE_S)
    assert done.returncode == 0, done.stdout
    return done.stdout


def psql(server, script):
    output = run("psql", "--no-psqlrc", server.url, text=script)
    return re.sub(r"PID \d+", "PID n", output)


@pytest.mark.parametrize("name", SCRIPTS)
def test_psql_prints_what_it_prints_for_postgres(postgres, strict_notifyd, name):
    assert psql(strict_notifyd, SCRIPTS[name]) == psql(postgres, SCRIPTS[name])


def test_one_psql_hears_another(server):
    script = f"""
        LISTEN orders;
        \\! {postgres_program("psql")} --no-psqlrc --quiet {server.url} -c "NOTIFY orders, 'hi'"
        ;
    """
    heard = 'Asynchronous notification "orders" with payload "hi" received from server process with PID n.'
    assert psql(server, script).splitlines() == ["LISTEN", heard]


def test_pg_isready(server):
    assert "accepting connections" in run("pg_isready", "--dbname", server.url, "--timeout", "30")


@pytest.mark.parametrize("mode, script", [
    ("simple", "NOTIFY bench, ':client_id';"),
    ("extended", "SELECT pg_notify('bench', :client_id);"),
    ("prepared", "SELECT pg_notify('bench', :client_id);"),
    ("prepared", "\\startpipeline\nNOTIFY elsewhere;\nSELECT pg_notify('bench', :client_id);\n\\endpipeline"),
], ids=["simple", "extended", "prepared", "pipeline"])
def test_pgbench_delivers_every_transaction(server, mode, script):
    listener = server.connect()
    listener.query("LISTEN bench")
    run("pgbench", "--no-vacuum", "--protocol", mode, "--client=4", "--transactions=50", "--file=-",
        server.url, text=script)
    assert sorted(notification.payload for notification in listener.drain()) == sorted("0123" * 50)
