"""The build under test, which BUILD and SANITIZE describe as they do for make."""

import os
import subprocess
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / os.environ.get("BUILD", "build")
SANITIZE = os.environ.get("SANITIZE", "")


def program(name: str) -> str:
    return str(BUILD / name)


@cache
def has_dpdk() -> bool:
    return subprocess.run(["pkg-config", "--exists", "libdpdk"]).returncode == 0
