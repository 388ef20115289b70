"""`make cluster`, and the script that it runs."""

import os
import re
import signal
from pathlib import Path

from harness import PATIENCE_S, Lab, LineClient, build, wait_until
from harness.http_client import HttpClient
from harness.resp_client import RespClient


def environment(folder: Path) -> dict[str, str]:
    return build.fresh_environment() | {"TMPDIR": str(folder)}


def test_make_cluster_shares_a_room_until_interrupted(loopback: Lab, tmp_path: Path) -> None:
    said = tmp_path / "said"
    with said.open("w") as output:
        make = loopback.server.spawn("make", "-C", build.ROOT, "cluster", stdout=output,
                                     env=environment(tmp_path))
    try:
        wait_until(lambda: make.poll() is not None or "nats3 " in said.read_text(),
                   "the cluster to start", 3 * PATIENCE_S)
        assert all(port in said.read_text() for port in ("9102", "6382", "9380"))
        ann = LineClient(loopback.client.connect((loopback.ipv4, 9102)))
        ann.join("lobby")
        bob = RespClient.connect(loopback, port=6382)
        bob.subscribe("lobby")
        HttpClient(loopback, 9380).publish("/rooms/lobby", b"hi")
        assert ann.read_message().endswith(": hi") and bob.read_message() == b"hi"
        bob.close()
    finally:
        os.killpg(make.pid, signal.SIGINT)
    assert ann.read_message() == "! closing: the server is stopping"
    ann.close()
    make.wait(PATIENCE_S)
    pids = re.findall(r"(?:node|nats)\d (\d+)", said.read_text())
    assert len(pids) == 6 and not any(Path("/proc", pid).exists() for pid in pids)
    assert list(tmp_path.iterdir()) == [said]


def test_a_port_that_is_taken_is_named(loopback: Lab, tmp_path: Path) -> None:
    squatter = loopback.server.socket()
    squatter.bind((loopback.ipv4, 9280))
    squatter.listen()
    run = loopback.server.run(build.ROOT / "deploy/cluster/run.sh", build.BUILD, check=False,
                              env=environment(tmp_path))
    assert run.returncode == 1 and "node2 did not start" in run.stderr and "9280" in run.stderr
    assert not list(tmp_path.iterdir())
