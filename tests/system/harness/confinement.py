"""A daemon with server.user, and what the kernel says of its threads."""

import pwd
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .build import has_dpdk, program
from .daemon import Daemon
from .host import Host

USER = pwd.getpwnam("nobody")
AS_USER = ("setpriv", f"--reuid={USER.pw_uid}", f"--regid={USER.pw_gid}", "--clear-groups")
NUMBERS = {"cap_net_admin": 12, "cap_net_raw": 13, "cap_ipc_lock": 14, "cap_bpf": 39}
FOR_AF_XDP = list(NUMBERS)


@contextmanager
def public_copy(host: Host) -> Iterator[Path]:
    """A folder of root's with the programs, since the build may be where USER cannot go."""
    folder = Path(host.run("mktemp", "--directory").stdout.strip())
    names = ["yodeld", "yodelctl"] + ["yodel-dpdk.so"] * has_dpdk()
    try:
        host.run("install", "--mode=755", *map(program, names), folder)
        host.run("chmod", "755", folder)
        yield folder
    finally:
        host.run("rm", "-r", folder)


def run_from(folder: Path, daemon: Daemon) -> Daemon:
    daemon.command[daemon.command.index(program("yodeld"))] = folder / "yodeld"
    return daemon


def threads_of(host: Host, pid: int) -> list[dict[str, str]]:
    texts = (host.read_text(f"/proc/{pid}/task/{task}/status")
             for task in host.list_folder(f"/proc/{pid}/task"))
    return [{name: value.strip() for name, _, value in
             (line.partition(":") for line in text.splitlines())} for text in texts]


def assert_confined(daemon: Daemon, capabilities: list[str]) -> list[str]:
    """Only the workers, their rings' threads and the log's have less. Returns the names."""
    threads = threads_of(daemon.lab.server, daemon.pid)
    kept = sum(1 << NUMBERS[name] for name in capabilities)
    for thread in threads:
        expected = 0 if thread["Name"].startswith(("yodel-worker", "yodel-log", "iou-")) else kept
        sets = [int(thread[f"Cap{name}"], 16) for name in ("Prm", "Eff", "Inh", "Amb", "Bnd")]
        assert sets == [expected, expected, 0, 0, 0], thread
        assert thread["Uid"].split() == [str(USER.pw_uid)] * 4
        assert thread["Gid"].split() == [str(USER.pw_gid)] * 4
        assert (thread["Groups"], thread["NoNewPrivs"]) == (str(USER.pw_gid), "1")
    names = [thread["Name"] for thread in threads]
    assert sum(name.startswith("yodel-worker") for name in names) == daemon.workers
    status = daemon.status()
    assert (status["user"], status["uid"]) == (USER.pw_name, USER.pw_uid)
    assert status["capabilities"] == capabilities
    return names
