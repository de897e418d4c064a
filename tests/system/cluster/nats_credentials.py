"""An operator, an account and a user, as NATS's own tools would make them."""

import base64
import binascii
import json
import os
import subprocess

OPERATOR, ACCOUNT, USER, SEED = 14 << 3, 0, 20 << 3, 18 << 3
ED25519_PRIVATE_DER = bytes.fromhex("302e020100300506032b657004220420")


def _nkey(*parts):
    raw = b"".join(parts)
    return base64.b32encode(raw + binascii.crc_hqx(raw, 0).to_bytes(2, "little")).decode().rstrip("=")


def _base64(raw):
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


class Key:
    def __init__(self, directory, kind):
        secret = os.urandom(32)
        self.path = directory / f"{os.urandom(4).hex()}.der"
        self.path.write_bytes(ED25519_PRIVATE_DER + secret)
        public = subprocess.check_output(["openssl", "pkey", "-in", self.path, "-pubout", "-outform", "DER"])
        self.public = _nkey(bytes([kind]), public[-32:])
        self.seed = _nkey(bytes([SEED | kind >> 5, (kind & 31) << 3]), secret)

    def certify(self, subject, **claims):
        parts = [{"typ": "JWT", "alg": "ed25519-nkey"},
                 {"iat": 1, "iss": self.public, "sub": subject.public, "nats": claims | {"version": 2}}]
        text = self.path.with_suffix(".txt")
        text.write_text(".".join(_base64(json.dumps(part).encode()) for part in parts))
        signature = subprocess.check_output(
            ["openssl", "pkeyutl", "-sign", "-rawin", "-inkey", self.path, "-in", text])
        return f"{text.read_text()}.{_base64(signature)}"


def operator_mode(directory, publish, subscribe):
    """A server's config, and the credentials file of a user who may use only these subjects."""
    operator, system, account, user = (Key(directory, kind) for kind in (OPERATOR, ACCOUNT, ACCOUNT, USER))
    unlimited = {"subs": -1, "data": -1, "payload": -1}
    limits = unlimited | {"conn": -1, "disk_storage": -1, "mem_storage": -1, "streams": -1, "consumer": -1}
    (directory / "operator.jwt").write_text(operator.certify(operator, type="operator"))
    config = f"""
        operator: "{directory}/operator.jwt"
        system_account: {system.public}
        resolver: MEMORY
        resolver_preload {{
            {system.public}: "{operator.certify(system, type="account")}"
            {account.public}: "{operator.certify(account, type="account", limits=limits)}"
        }}"""
    token = account.certify(user, type="user", pub={"allow": publish}, sub={"allow": subscribe}, **unlimited)
    credentials = directory / "user.creds"
    blocks = {"NATS USER JWT": token, "USER NKEY SEED": user.seed}
    credentials.write_text("".join(f"-----BEGIN {title}-----\n{text}\n------END {title}------\n\n"
                                   for title, text in blocks.items()))
    return config, credentials
