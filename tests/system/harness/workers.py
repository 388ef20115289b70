"""Finding out, and choosing, which of a daemon's workers serves a connection."""

import socket

from .daemon import RESP_PORT, Daemon
from .waiting import wait_until


def worker_of(resp_client: socket.socket, workers: int = 2) -> int:
    """The workers take turns at numbering sessions, from 1."""
    resp_client.sendall(b"CLIENT ID\r\n")
    with resp_client.makefile("rb") as replies:
        return (int(replies.readline()[1:]) - 1) % workers


def sessions_of_workers(daemon: Daemon) -> list[int]:
    return [worker["sessions_opened"] - worker["sessions_closed"]
            for worker in daemon.worker_stats()]


def crowd_onto_worker(daemon: Daemon, worker: int, count: int) -> list[socket.socket]:
    """Leaves a daemon that had no sessions with `count` idle ones on that worker, and no others."""
    kept: list[socket.socket] = []
    others: list[socket.socket] = []
    while len(kept) < count:
        assert len(others) < 100 + 4 * count, f"worker {worker} gets no connections"
        client = daemon.lab.client.connect((daemon.lab.ipv4, RESP_PORT))
        (kept if worker_of(client, daemon.workers) == worker else others).append(client)
    for client in others:
        client.close()
    wait_until(lambda: sum(sessions_of_workers(daemon)) == count, "the others to be closed")
    return kept
