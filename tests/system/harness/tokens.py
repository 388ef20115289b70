"""Tokens made by PyJWT, which shares no code with the server's library.

    with Daemon(lab, options={"auth.key_file": key_file(tmp_path)}):
        client.ask(f"/auth {token('ann', join=['lobby'], publish=['lobby'], lasts_s=60)}")
"""

import time
from pathlib import Path
from typing import Any

import jwt

SECRET = "the secret that the tests share, long enough"
OTHER_SECRET = "a secret that no server has, just as long"


def key_file(folder: Path, *keys: str) -> str:
    """Writes the keys, or else SECRET, and gives the value for auth.key_file."""
    path = folder / "keys"
    path.write_text("".join(f"{key}\n" for key in keys or [SECRET]))
    return str(path)


def token(sub: str, lasts_s: int | None = None, key: str = SECRET, algorithm: str = "HS256",
          **claims: Any) -> str:
    """A negative `lasts_s` makes one that has expired, and OTHER_SECRET a forged one."""
    if lasts_s is not None:
        claims["exp"] = int(time.time()) + lasts_s
    return str(jwt.encode({"sub": sub, **claims}, key, algorithm))


def token_for_all(sub: str, **more: Any) -> str:
    return token(sub, join=["*"], publish=["*"], **more)
