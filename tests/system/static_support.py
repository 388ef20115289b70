"""What the tests of static files share."""

import ctypes
import os
import socket
from contextlib import suppress
from http.client import HTTPConnection, HTTPResponse, parse_headers
from io import BufferedReader
from pathlib import Path

from harness import Daemon, Unavailable
from harness.daemon import HTTP_PORT

libc = ctypes.CDLL(None, use_errno=True)


def checked(result: int, feature: str) -> int:
    if result < 0:
        raise Unavailable(f"needs {feature}: {os.strerror(ctypes.get_errno())}")
    return result


def connect(daemon: Daemon) -> socket.socket:
    return daemon.lab.client.connect((daemon.lab.ipv4, HTTP_PORT))


def request_for(path: str, *headers: str) -> bytes:
    return "\r\n".join([f"GET {path} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode()


def ask_for(daemon: Daemon, path: str, *headers: str) -> socket.socket:
    client = connect(daemon)
    client.sendall(request_for(path, *headers))
    return client


def read_response(reader: BufferedReader) -> tuple[int, bytes]:
    status = int(reader.readline().split()[1])
    return status, reader.read(int(parse_headers(reader)["Content-Length"]))


def fetch(daemon: Daemon, path: str, method: str = "GET",
          **headers: str) -> tuple[HTTPResponse, bytes]:
    connection = HTTPConnection("localhost")
    connection.sock = connect(daemon)
    connection.request(method, path, headers={k.replace("_", "-"): v for k, v in headers.items()})
    response = connection.getresponse()
    with connection.sock or response:
        return response, response.read()


def descriptors(daemon: Daemon, prefix: str | Path) -> int:
    """How many of the daemon's descriptors have a name that starts so."""
    count = 0
    for link in Path(f"/proc/{daemon.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            count += os.readlink(link).startswith(str(prefix))
    return count
