"""An operator, an account and its users, as nsc would make them."""

import base64
import binascii
import hashlib
import json
import time
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

OPERATOR, ACCOUNT, USER, SEED = 14 << 3, 0, 20 << 3, 18 << 3
UNLIMITED = {"subs": -1, "data": -1, "payload": -1}


def _spell(raw: bytes) -> str:
    checked = raw + binascii.crc_hqx(raw, 0).to_bytes(2, "little")
    return base64.b32encode(checked).decode().rstrip("=")


def _part(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


class Nkey:
    def __init__(self, kind: int, name: str) -> None:
        secret = hashlib.sha256(name.encode()).digest()
        self._key = Ed25519PrivateKey.from_private_bytes(secret)
        self.seed = _spell(bytes([SEED | kind >> 5, (kind & 31) << 3]) + secret)
        self.public = _spell(bytes([kind]) + self._key.public_key().public_bytes(
            serialization.Encoding.Raw, serialization.PublicFormat.Raw))

    def vouch(self, subject: "Nkey", kind: str, **claims: Any) -> str:
        parts = ({"typ": "JWT", "alg": "ed25519-nkey"},
                 {"iat": int(time.time()), "iss": self.public, "sub": subject.public,
                  "nats": {"type": kind, "version": 2, **claims}})
        signed = ".".join(_part(json.dumps(part).encode()) for part in parts)
        return f"{signed}.{_part(self._key.sign(signed.encode()))}"


def server_config(account: Nkey) -> str:
    """Lets in that account's users, with JetStream."""
    operator, system = Nkey(OPERATOR, "operator"), Nkey(ACCOUNT, "system")
    limits = {**UNLIMITED, "conn": -1, "wildcards": True, "disk_storage": -1, "streams": -1}
    accounts = {account.public: operator.vouch(account, "account", limits=limits),
                system.public: operator.vouch(system, "account")}
    return f"""operator: "{operator.vouch(operator, "operator")}"
               system_account: {system.public}
               resolver: MEMORY
               resolver_preload: {json.dumps(accounts)}"""


def write_credentials(path: Path, account: Nkey, user: Nkey) -> None:
    blocks = {"NATS USER JWT": account.vouch(user, "user", **UNLIMITED),
              "USER NKEY SEED": user.seed}
    path.write_text("".join(f"-----BEGIN {name}-----\n{text}\n------END {name}------\n\n"
                            for name, text in blocks.items()))
