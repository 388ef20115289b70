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


def fresh_environment() -> dict[str, str]:
    """For a make that is to know nothing of the one that runs the tests."""
    return {name: value for name, value in os.environ.items() if "MAKE" not in name}


@cache
def has_dpdk() -> bool:
    return subprocess.run(["pkg-config", "--exists", "libdpdk"]).returncode == 0
