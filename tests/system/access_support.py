"""Passwords, certificates and notifyctl, for the tests of access."""

import base64
import hashlib
import hmac
import json
import os
import ssl
import struct
import subprocess

from support import program, wire
from support.environment import DEADLINE_S

PASSWORD = "correct horse"


def clean_environment(**variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PG", "NOTIFYD_"))}
    return inherited | variables


def notifyctl(*arguments, status=0, env=None, **options):
    """Runs it to its end. Bytes as `input` make the outputs bytes too."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(
        [program("notifyctl"), *map(str, arguments)], capture_output=True, timeout=4 * DEADLINE_S,
        text=not isinstance(options.get("input"), bytes), env=clean_environment(**env or {}), **options)
    assert done.returncode == status, done.stderr
    return done


def verifier(password):
    return notifyctl("hash-password", input=password).stdout.strip()


def user_table(name, password=PASSWORD, **rules):
    settings = {"name": name, "password": verifier(password)} | rules
    return "[[user]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())


class Certificate:
    """For 127.0.0.1. With no issuer it is its own."""

    def __init__(self, directory, name, issuer=None, key=("ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
                 digest="sha256"):
        self.path, self.key = directory / f"{name}.crt", directory / f"{name}.key"
        command = ["openssl", "req", "-x509", "-noenc", "-days", "2", "-subj", f"/CN={name}", "-newkey", *key,
                   "-addext", "subjectAltName=IP:127.0.0.1", "-out", self.path, "-keyout", self.key]
        command += [f"-{digest}"] if digest else []
        command += ["-CA", issuer.path, "-CAkey", issuer.key] if issuer else []
        subprocess.run(command, check=True, capture_output=True)
        self.table = f'[tls]\ncertificate = "{self.path}"\nkey = "{self.key}"\n'


def start_tls(client, root, direct=False, alpn=("postgresql",), version=ssl.TLSVersion.MAXIMUM_SUPPORTED):
    context = ssl.create_default_context(cafile=root.path)
    context.maximum_version = version
    if alpn:
        context.set_alpn_protocols(alpn)
    if not direct:
        client.send(wire.SSL_REQUEST)
        assert client.read(1) == b"S"
    client.socket = context.wrap_socket(client.socket, server_hostname="127.0.0.1")
    return client


def encode(data):
    return base64.b64encode(data).decode()


def log_in(client, user="app", password=PASSWORD, database="app", binding=b"", before_proof=lambda: None):
    """SCRAM-SHA-256 on a client that has not started. Leaves `offer` and `challenge` on it."""
    client.send(wire.startup({"user": user, "database": database}))
    client.offer = client.read_until("RE").check().messages[-1].body[4:].decode().strip("\0").split("\0")
    header = "p=tls-server-end-point,," if binding else "n,,"
    bare = f"n=,r={encode(os.urandom(18))}"
    first = (header + bare).encode()
    mechanism = wire.string("SCRAM-SHA-256-PLUS" if binding else "SCRAM-SHA-256")
    client.send(wire.message("p", mechanism + struct.pack("!i", len(first)) + first))

    challenge = client.read_until("RE").check().messages[-1].body[4:].decode()
    fields = client.challenge = dict(field.split("=", 1) for field in challenge.split(","))
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), base64.b64decode(fields["s"]), int(fields["i"]))
    key = hmac.digest(salted, b"Client Key", "sha256")
    final = f"c={encode(header.encode() + binding)},r={fields['r']}"
    signature = hmac.digest(hashlib.sha256(key).digest(), f"{bare},{challenge},{final}".encode(), "sha256")
    before_proof()
    client.send(
        wire.message("p", f"{final},p={encode(bytes(a ^ b for a, b in zip(key, signature)))}".encode()))
    client.read_until("ZE").check()
    return client


def connect_as(daemon, user="app", **options):
    return log_in(daemon.connect(start=False), user, **options)


def reload_with(daemon, settings):
    daemon.config_path.write_text(settings)
    return daemon.control("reload")
