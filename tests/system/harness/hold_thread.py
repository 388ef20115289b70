"""Stops one thread of another process, as a hang would, and leaves the others running.

As a program, it holds the thread whose id it is given until either of them ends.
"""

import ctypes
import os
import sys

PTRACE_SEIZE, PTRACE_INTERRUPT = 0x4206, 0x4207
WAIT_FOR_THREADS = 0x40000000


def hold(thread: int) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    for request in (PTRACE_SEIZE, PTRACE_INTERRUPT):
        if libc.ptrace(request, thread, None, None):
            raise OSError(ctypes.get_errno(), f"cannot trace thread {thread}")
    os.waitpid(thread, WAIT_FOR_THREADS)
    print("held", flush=True)
    os.waitpid(thread, WAIT_FOR_THREADS)


def command(thread: str) -> list[str]:
    return [sys.executable, "-I", "-S", __file__, thread]


if __name__ == "__main__":
    hold(int(sys.argv[1]))
