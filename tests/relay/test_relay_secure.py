"""An upstream that demands TLS and a password."""

import shutil
import subprocess

from relay.relayed import Relayed, heard


def test_both_modes_log_in_over_tls(start_notifyd, start_postgres):
    postgres = start_postgres(start=False, ssl="on", wal_level="logical")
    key, certificate = postgres.data / "server.key", postgres.data / "server.crt"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes",
                    "-subj", f"/CN={postgres.host}", "-keyout", key, "-out", certificate],
                   check=True, capture_output=True)
    shutil.chown(key, postgres.data.stat().st_uid)
    (postgres.data / "pg_hba.conf").write_text(
        "host all app 127.0.0.1/32 trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n")
    admin = postgres.start().connect()
    admin.query("CREATE ROLE relay LOGIN REPLICATION")
    options = {"user": "relay", "url_options": f"&sslmode=verify-full&sslrootcert={certificate}"}

    for mode, payload in ("listen", "x" * 7999), ("wal", "x" * 300_000):
        admin.query("ALTER ROLE relay PASSWORD 'another'")
        relayed = Relayed(start_notifyd, postgres, mode, **options)
        detail = relayed.wait_for(lambda detail: detail["error"], "the refusal")
        assert "password authentication failed" in detail["error"]
        assert "hush" not in str(detail) + relayed.daemon.log()
        admin.query("ALTER ROLE relay PASSWORD 'hush-hush'")
        listener = relayed.wait_relaying().listener("a")
        relayed.notify("a", payload)
        assert heard(listener) == [("a", payload)]
