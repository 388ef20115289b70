"""The current ioredis, node-redis and Socket.IO, from npm, on their default settings."""

import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

from harness import Daemon
from harness.build import BUILD
from harness.daemon import RESP_PORT

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def scripts() -> Path:
    """Each pytest process has a folder of its own, as several may install at once."""
    folder = BUILD / "npm" / os.environ.get("PYTEST_XDIST_WORKER", "main")
    shutil.copytree(Path(__file__).parent / "npm", folder, dirs_exist_ok=True)
    subprocess.run(["npm", "update", "--no-package-lock", "--no-audit", "--no-fund",
                    "--ignore-scripts"], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("script", ["ioredis.mjs", "node-redis.mjs", "socket-io.mjs"])
def test_an_npm_client_works(start_daemon: Callable[..., Daemon], scripts: Path,
                             script: str) -> None:
    daemon = start_daemon(workers=2)
    result = daemon.lab.client.run("node", scripts / script, RESP_PORT)
    assert (result.stdout, result.stderr) == ("done\n", "")
    assert daemon.stats()["messages_delivered"] > 0
