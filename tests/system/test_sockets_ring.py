"""The faults that are particular to io_uring. Each is provoked, and a counter proves that.

A completion for a slot that has been reused needs exact timing: see ../unit/test_uring_engine.c.
"""

import errno
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import Daemon, Lab, LineClient, read_exactly, wait_until
from sockets_support import (Start, assert_echoes, assert_rests, assert_streams, await_count,
                             echo_client, frozen, noise, served_clients)

BLOCK_AND_EXECUTE = """
import os, seccomp, sys
profile = seccomp.SyscallFilter(seccomp.ALLOW)
_, call, cause, least, *command = sys.argv
profile.add_rule(seccomp.ERRNO(int(cause)), call, seccomp.Arg(0, seccomp.GE, int(least)))
profile.load()
os.execv(command[0], command)
"""


def blocking(call: str, cause: int, least: int = 0) -> list[str]:
    """A wrapper under which `call` fails whenever its first argument is at least `least`."""
    return ["/usr/bin/python3", "-c", BLOCK_AND_EXECUTE, call, str(cause), str(least)]


def assert_burst_is_echoed(daemon: Daemon, clients: list[socket.socket], size: int) -> None:
    with frozen(daemon):
        for seed, client in enumerate(clients):
            client.sendall(noise(size, seed))
    for seed, client in enumerate(clients):
        assert read_exactly(client, size) == noise(size, seed)


@pytest.mark.parametrize("sqpoll", ["no", "yes"])
def test_connections_outlive_an_empty_buffer_ring(start_daemon: Start, sqpoll: str) -> None:
    daemon = start_daemon(options={"uring.buffers": 8, "uring.buffer_size": "1K",
                                   "uring.sqpoll": sqpoll})
    clients = served_clients(daemon, 100)
    assert_burst_is_echoed(daemon, clients, 20_000)
    assert daemon.stats()["uring_buffers_empty"] > 0
    assert_rests(daemon)
    assert_burst_is_echoed(daemon, clients, 10)


def test_a_burst_overflows_the_completion_queue(start_daemon: Start) -> None:
    daemon = start_daemon(options={"uring.entries": 8, "uring.buffer_size": "1K"})
    with frozen(daemon):
        clients = [echo_client(daemon) for _ in range(200)]
    for _ in range(3):
        overflows = daemon.stats()["uring_overflows"]
        assert_burst_is_echoed(daemon, clients, 20_000)
        assert daemon.stats()["uring_overflows"] > overflows
    assert_echoes(echo_client(daemon))


def test_a_close_with_a_receive_pending_releases_the_socket(start_daemon: Start) -> None:
    """A client that ignores our end is closed for good, and its next byte draws a reset."""
    daemon = start_daemon()
    client = LineClient.connect(daemon.lab)
    client.send("/quit")
    with pytest.raises(EOFError):
        client.read_message()
    await_count(daemon, "sessions_closed")
    await_count(daemon, "uring_stale_completions")
    client.send("anybody?")
    wait_until(lambda: client.socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR), "a reset")


def test_flooders_are_throttled_and_others_served(start_daemon: Start) -> None:
    daemon = start_daemon(options={"uring.buffers": 32})
    quiet, *flooders = served_clients(daemon, 5)
    with ThreadPoolExecutor(len(flooders)) as pool:
        floods = [pool.submit(assert_streams, client, noise(16 << 20)) for client in flooders]
        for _ in range(100):
            assert_echoes(quiet)
        for flood in floods:
            flood.result()
    assert daemon.stats()["uring_throttles"] > 0


def test_sqpoll_starts_a_kernel_thread(start_daemon: Start) -> None:
    daemon = start_daemon(options={"uring.sqpoll": "yes"})
    assert_echoes(echo_client(daemon))
    names = [file.read_text() for file in Path(f"/proc/{daemon.pid}/task").glob("*/comm")]
    assert sum(name.startswith("iou-sqp") for name in names) == 1


@pytest.mark.parametrize("call, cause", [
    ("io_uring_setup", errno.EPERM),
    ("io_uring_setup", errno.ENOSYS),
    ("io_uring_enter", errno.EPERM),
    ("io_uring_register", errno.EPERM),
])
def test_epoll_serves_where_seccomp_blocks_io_uring(start_daemon: Start, call: str,
                                                    cause: int) -> None:
    daemon = start_daemon(options={"server.fallback": "yes"}, wrapper=blocking(call, cause))
    status = daemon.status()
    assert status["engine"] == "epoll"
    assert "seccomp" in status["fallback_reason"]
    assert "seccomp" in daemon.log()
    assert_echoes(echo_client(daemon))


def test_blocked_io_uring_is_fatal_without_a_fallback(loopback: Lab) -> None:
    result = Daemon(loopback, wrapper=blocking("io_uring_setup", errno.EPERM)).run_to_failure()
    assert result.returncode == 1
    assert "seccomp" in result.stderr and "server.mode = epoll" in result.stderr


def test_a_ring_that_the_kernel_refuses_is_halved(start_daemon: Start) -> None:
    """Not every kernel charges rings to locked memory, so seccomp gives the answer of one."""
    daemon = start_daemon(wrapper=blocking("io_uring_setup", errno.ENOMEM, least=300))
    assert "256 entries instead of 4096" in daemon.log()
    assert_echoes(echo_client(daemon))


@pytest.mark.root
def test_rings_shrink_where_little_memory_may_be_locked(start_daemon: Start) -> None:
    """It runs as a user of its own, since the limit is on all of a user's processes together."""
    as_a_stranger = ["setpriv", "--reuid=54321", "--inh-caps=+dac_override",
                     "--ambient-caps=+dac_override", "--pdeathsig=keep"]
    daemon = start_daemon(workers=2, wrapper=["prlimit", "--memlock=262144", *as_a_stranger])
    assert daemon.status()["engine"] == "uring"
    assert "512 entries instead of 4096" in daemon.log() and "ulimit -l" in daemon.log()
    served_clients(daemon, 20)


@pytest.mark.unsanitized
def test_too_much_buffer_memory_names_its_keys(loopback: Lab) -> None:
    daemon = Daemon(loopback, options={"uring.buffers": 32768, "uring.buffer_size": "1M"},
                    wrapper=["prlimit", f"--as={16 << 30}"])
    assert "lower uring.buffers or uring.buffer_size" in daemon.run_to_failure().stderr
