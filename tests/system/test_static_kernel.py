"""What the kernel itself shows of how static files are sent."""

import fcntl
import os
import platform
import select
import socket
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from ctypes import c_uint64
from pathlib import Path

import pytest

from harness import PATIENCE_S, Daemon, read_to_end, wait_until
from marks import in_modes
from sockets_support import Start, assert_echoes, echo_client, noise
from static_support import ask_for, checked, descriptors, fetch, libc

PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
PERF_TYPE_TRACEPOINT, PERF_EVENT_IOC_SET_FILTER = 2, 0x40082406
IORING_OP_SPLICE = 30
FAN_CLASS_CONTENT, FAN_MARK_ADD = 4, 1
FAN_OPEN_PERM, FAN_ACCESS_PERM = 0x10000, 0x20000


@in_modes("uring", "epoll")
def test_a_socket_holds_the_files_own_pages(start_daemon: Start, mode: str, tmp_path: Path) -> None:
    """Bytes that have already arrived change with the file, so nothing on the way copied them."""
    before, after = noise(30_000, seed=1), noise(30_000, seed=2)
    (tmp_path / "file").write_bytes(before)
    daemon = start_daemon(mode, options={"http.root": str(tmp_path)})
    client = ask_for(daemon, "/file", "Connection: close")
    wait_until(lambda: client.recv(1 << 16, socket.MSG_PEEK).endswith(before), "the whole file")
    with (tmp_path / "file").open("r+b") as file:
        file.write(after)
    assert read_to_end(client).endswith(after)


@contextmanager
def counting_splices(daemon: Daemon) -> Iterator[Callable[[], int]]:
    """Counts the splices that its threads submit, at the kernel's tracepoint."""
    event = daemon.lab.server.run("sh", "-c", "mkdir /run/trace && mount -t tracefs none /run/trace"
                                  " && cat /run/trace/events/io_uring/io_uring_submit_*/id").stdout
    attributes = struct.pack("IIQ48x", PERF_TYPE_TRACEPOINT, 64, int(event))
    with ExitStack() as stack:
        counters = []
        for thread in os.listdir(f"/proc/{daemon.pid}/task"):
            counters.append(checked(libc.syscall(PERF_EVENT_OPEN[platform.machine()], attributes,
                                                 int(thread), -1, -1, 0), "perf events"))
            stack.callback(os.close, counters[-1])
            fcntl.ioctl(counters[-1], PERF_EVENT_IOC_SET_FILTER,
                        f"opcode == {IORING_OP_SPLICE}\0".encode())
        yield lambda: sum(int.from_bytes(os.read(fd, 8), sys.byteorder) for fd in counters)


@pytest.mark.root
def test_the_kernel_counts_the_splices(start_daemon: Start, tmp_path: Path) -> None:
    chunks = 8
    content = noise(chunks * 256 * 1024)
    (tmp_path / "file").write_bytes(content)
    daemon = start_daemon("uring", options={"http.root": str(tmp_path)})
    with counting_splices(daemon) as splices:
        assert fetch(daemon, "/file", "HEAD")[0].status == 200
        assert splices() == 0
        assert fetch(daemon, "/file")[1] == content
        assert splices() >= 2 * chunks
    assert daemon.stats()["file_bytes_out"] == len(content)


@contextmanager
def slow_disk(path: Path, event: int) -> Iterator[Callable[[], bool]]:
    """Whoever opens or reads the file waits until the block ends. Gives a wait for the first."""
    fd = checked(libc.fanotify_init(FAN_CLASS_CONTENT, os.O_RDONLY), "fanotify")
    try:
        checked(libc.fanotify_mark(fd, FAN_MARK_ADD, c_uint64(event), -1, bytes(path)),
                "fanotify's permission events")
        yield lambda: bool(select.select([fd], [], [], PATIENCE_S)[0])
    finally:
        os.close(fd)


@pytest.mark.root
@pytest.mark.parametrize("event", [FAN_OPEN_PERM, FAN_ACCESS_PERM], ids=["open", "read"])
def test_a_slow_disk_holds_up_only_its_own_clients(start_daemon: Start, tmp_path: Path,
                                                   event: int) -> None:
    (tmp_path / "slow").write_bytes(b"at last")
    daemon = start_daemon("uring", options={"http.root": str(tmp_path)})
    with slow_disk(tmp_path / "slow", event) as is_waited_for:
        patient = ask_for(daemon, "/slow", "Connection: close")
        assert is_waited_for()
        ask_for(daemon, "/slow").close()
        assert_echoes(echo_client(daemon))
        assert fetch(daemon, "/healthz")[1] == b"ok"
    assert read_to_end(patient).endswith(b"at last")
    wait_until(lambda: descriptors(daemon, tmp_path) == 0, "every file to be closed")
