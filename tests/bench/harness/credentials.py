"""A throwaway certificate and password."""

import base64
import hashlib
import hmac
import secrets
from pathlib import Path

from harness.system import output_of


def tls_settings(folder: Path) -> str:
    certificate, key = folder / "server.crt", folder / "server.key"
    output_of(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
               "-subj", "/CN=localhost", "-days", 1, "-out", certificate, "-keyout", key])
    return f'[tls]\ncertificate = "{certificate}"\nkey = "{key}"\n'


def cheap_password() -> tuple[str, str]:
    """A password, and its SCRAM verifier with one iteration.

    Only the client iterates, so the usual 4,096 would measure libpq and not the server.
    """
    password, salt = secrets.token_hex(), secrets.token_bytes(16)
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, 1)
    stored_key = hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest()
    server_key = hmac.digest(salted, b"Server Key", "sha256")
    fields = (base64.b64encode(field).decode() for field in (salt, stored_key, server_key))
    return password, "SCRAM-SHA-256$1:{}${}:{}".format(*fields)
