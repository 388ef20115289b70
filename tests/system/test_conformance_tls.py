"""The conformance suite's tests of streams, unchanged, with every TCP connection in TLS."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack

import pytest

import test_conformance_echo
import test_conformance_lines
import test_every_protocol
from harness import CHAT_PORT, ECHO_TCP_PORT, Daemon, loopback_lab
from harness.certificates import Authority
from harness.daemon import HTTP_PORT, RESP_PORT
from harness.host import Address
from harness.tls_client import TlsSocket
from marks import needs
from tls_support import TLS_1_2, TLS_1_3

PORTS = {"echo": ECHO_TCP_PORT, "chat": CHAT_PORT, "resp": RESP_PORT, "http": HTTP_PORT}

pair = test_conformance_lines.pair

# Those that take `daemon` bring listeners of their own.
for module, prefix in ((test_conformance_echo, "test_tcp_"), (test_conformance_lines, "test_"),
                       (test_every_protocol, "test_")):
    globals().update({name: test for name, test in vars(module).items() if name.startswith(prefix)
                      and "daemon" not in test.__code__.co_varnames[:test.__code__.co_argcount]})


def listeners() -> dict[str, str]:
    urls = {f"listen.{service}": f"tls://127.0.0.1:{port} tls://[::1]:{port}"
            for service, port in PORTS.items()}
    urls["listen.chat"] += f" udp://127.0.0.1:{CHAT_PORT} udp://[::1]:{CHAT_PORT}"
    return urls


@pytest.fixture(scope="module", params=[
    pytest.param(("uring", 2, TLS_1_3), id="uring-2w-1.3", marks=needs("uring", 2)),
    pytest.param(("epoll", 1, TLS_1_2), id="epoll-1w-1.2")])
def module_daemon(request: pytest.FixtureRequest,
                  tmp_path_factory: pytest.TempPathFactory) -> Iterator[Daemon]:
    mode, workers, version = request.param
    authority = Authority(tmp_path_factory.mktemp("tls"))
    context = authority.client_context(version=version)
    with (loopback_lab() as lab, pytest.MonkeyPatch.context() as patch, ExitStack() as clients,
          Daemon(lab, mode, workers, listeners() | authority.issue().options()) as daemon):
        connect_plainly = lab.client.connect

        def connect(address: Address, kind: int = socket.SOCK_STREAM) -> socket.socket:
            plain = connect_plainly(address, kind)
            if kind != socket.SOCK_STREAM:
                return plain
            return clients.enter_context(TlsSocket(plain, context).shake_hands())

        patch.setattr(lab.client, "connect", connect)
        yield daemon
        assert daemon.stats()["tls_errors"] == 0
        clients.close()
