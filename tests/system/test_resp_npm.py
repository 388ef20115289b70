"""The current ioredis, node-redis and Socket.IO, from npm, on their default settings."""

from collections.abc import Callable
from pathlib import Path

import pytest

from harness import Daemon
from harness.daemon import RESP_PORT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("script", ["ioredis.mjs", "node-redis.mjs", "socket-io.mjs"])
def test_an_npm_client_works(start_daemon: Callable[..., Daemon], scripts: Path,
                             script: str) -> None:
    daemon = start_daemon(workers=2)
    result = daemon.lab.client.run("node", scripts / script, RESP_PORT)
    assert (result.stdout, result.stderr) == ("done\n", "")
    assert daemon.stats()["messages_delivered"] > 0
