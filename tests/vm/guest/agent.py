"""Runs in the guest, and does what the host asks over a virtio serial port.

A request is (number, function, arguments) and its answer (number, errno, result), each marshalled
behind its length. Every request has a thread, so any may block. Imports are few because each costs
an emulated processor a good part of a second.
"""

import _socket
import _thread
import errno
import marshal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CHUNK = 1 << 16


def start(command: list[str], folder: str, streams: list[int]) -> int:
    actions = [(os.POSIX_SPAWN_DUP2, stream, number) for number, stream in enumerate(streams)]
    os.chdir(folder)
    sigpipe = 13  # which Python ignores, and would hand down ignored
    return os.posix_spawnp(command[0], command, os.environ, file_actions=actions, setsid=True,
                           setsigdef=[sigpipe])


def wait(pid: int) -> int:
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def run(command: list[str], folder: str, given: bytes) -> tuple[int, bytes, bytes]:
    streams = [os.memfd_create("stream") for _ in range(3)]
    try:
        os.pwrite(streams[0], given, 0)
        status = wait(start(command, folder, streams))
        output, errors = (os.pread(fd, os.fstat(fd).st_size, 0) for fd in streams[1:])
        return status, output, errors
    finally:
        for stream in streams:
            os.close(stream)


def spawn(command: list[str], folder: str) -> tuple[int, int, int]:
    """Returns the pid, and the descriptors of its output and of its errors."""
    (output, its_output), (errors, its_errors) = os.pipe(), os.pipe()
    streams = [os.open(os.devnull, os.O_RDONLY), its_output, its_errors]
    try:
        return start(command, folder, streams), output, errors
    finally:
        for stream in streams:
            os.close(stream)


def connect(family: int, address: str | tuple[str, int]) -> int:
    stream = _socket.socket(family)
    stream.connect(address)
    return stream.detach()


def shut_down(descriptor: int) -> None:
    _socket.socket(fileno=os.dup(descriptor)).shutdown(_socket.SHUT_WR)


def exchange(family: int, address: str | tuple[str, int], request: bytes) -> bytes:
    with open(connect(family, address), "rb") as stream:
        write(stream.fileno(), request)
        return stream.readline()


def read(descriptor: int) -> bytes:
    return os.read(descriptor, CHUNK)


def write(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest):]


def read_file(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def write_file(path: str, data: bytes) -> None:
    with open(path, "wb") as file:
        file.write(data)


class Port:
    def __init__(self) -> None:
        name, = (name for name in os.listdir("/dev") if name.startswith("vport"))
        self._descriptor = os.open(f"/dev/{name}", os.O_RDWR)
        self._sending = _thread.allocate_lock()

    def send(self, number: int, error: int, result: "Any") -> None:
        message = marshal.dumps((number, error, result))
        with self._sending:
            write(self._descriptor, len(message).to_bytes(4) + message)

    def answer(self, number: int, name: str, arguments: tuple[object, ...]) -> None:
        """`name` is a function of this file, or else of `os`."""
        try:
            self.send(number, 0, (globals().get(name) or getattr(os, name))(*arguments))
        except OSError as error:
            self.send(number, error.errno or errno.EIO, f"{name}{arguments!r:.200}: {error}")

    def serve(self) -> None:
        self.send(0, 0, None)
        with open(self._descriptor, "rb") as requests:
            while length := int.from_bytes(requests.read(4)):
                _thread.start_new_thread(self.answer, marshal.loads(requests.read(length)))


if __name__ == "__main__":
    Port().serve()
