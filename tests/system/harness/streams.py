"""Reading from a connected stream socket."""

import socket

_CHUNK = 1 << 18


def read_exactly(stream: socket.socket, count: int) -> bytes:
    received = bytearray()
    while len(received) < count:
        chunk = stream.recv(min(count - len(received), _CHUNK))
        if not chunk:
            raise EOFError(f"the connection ended after {len(received)} of {count} bytes")
        received += chunk
    return bytes(received)


def read_to_end(stream: socket.socket) -> bytes:
    return b"".join(iter(lambda: stream.recv(_CHUNK), b""))
