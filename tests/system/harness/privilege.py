"""The system calls behind namespaces, which Python 3.11 does not offer."""

import ctypes
import os
from pathlib import Path

CLONE_NEWNS = 0x00020000
CLONE_NEWUSER = 0x10000000
CLONE_NEWNET = 0x40000000

_libc = ctypes.CDLL(None, use_errno=True)


def unshare(flags: int) -> None:
    if _libc.unshare(flags) != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def is_real_root() -> bool:
    """Root of a user namespace may make networks, but not load BPF programs."""
    every_user = ["0", "0", "4294967295"]
    return os.geteuid() == 0 and Path("/proc/self/uid_map").read_text().split() == every_user


def enter_user_namespace() -> None:
    """Lets an ordinary user make networks, where the system allows. Call before any thread starts.

    Where it does not, the first Namespace says so.
    """
    user, group = os.geteuid(), os.getegid()
    if user == 0:
        return
    try:
        unshare(CLONE_NEWUSER)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"0 {user} 1")
        Path("/proc/self/gid_map").write_text(f"0 {group} 1")
    except OSError:
        return
    os.environ["PATH"] += ":/usr/sbin:/sbin"
