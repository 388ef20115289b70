"""The daemon under the soak, its configuration, and the ways to reach it."""

import random
import socket
from pathlib import Path

from harness import CHAT_PORT, ECHO_TCP_PORT, ECHO_UDP_PORT, Daemon, RoutedLab
from harness.certificates import Authority
from harness.daemon import HTTP_PORT, RESP_PORT
from harness.tls_client import TlsSocket

ROOM = "soak"
SECURE = 400  # what a service's TLS or DTLS port is above its plain one
SPARE_PORT = 9100  # every other reload listens here


class Site:
    def __init__(self, lab: RoutedLab, folder: Path) -> None:
        self.lab = lab
        self.authority = Authority(folder)
        self._identities = [self.authority.issue(name, [lab.ipv4]) for name in ("even", "odd")]
        self._context = self.authority.client_context()
        self._file = folder / "yodel.ini"
        self.configure(0)
        from_file = {f"listen.{service}": None for service in ("echo", "chat", "resp", "http")}
        self.daemon = Daemon(lab, workers=2, options=from_file, arguments=["-c", self._file])

    def _urls(self, scheme: str, port: int) -> str:
        secure_scheme = {"tcp": "tls", "udp": "dtls"}[scheme]
        return " ".join(f"{scheme}://{host}:{port} {secure_scheme}://{host}:{port + SECURE}"
                        for host in (self.lab.ipv4, f"[{self.lab.ipv6}]"))

    def configure(self, edition: int) -> None:
        """Each edition differs from the last in listeners, certificate, filter and a limit.

        Whatever fills up with use is small, so that it is full by the end of the warm-up.
        """
        identity = self._identities[edition % 2]
        spare = " ".join(f"{scheme}://{self.lab.ipv4}:{SPARE_PORT}" for scheme in ("tcp", "udp"))
        self._file.write_text(f"""
            [listen]
            echo = {self._urls("tcp", ECHO_TCP_PORT)} {self._urls("udp", ECHO_UDP_PORT)} \
                   {spare * (edition % 2)}
            chat = {self._urls("tcp", CHAT_PORT)} {self._urls("udp", CHAT_PORT)}
            resp = {self._urls("tcp", RESP_PORT)}
            http = {self._urls("tcp", HTTP_PORT)}
            [tls]
            cert = {identity.cert}
            key = {identity.key}
            [filter]
            deny = 203.0.113.{edition % 256}
            [limits]
            rooms = {10_000 + edition}
            message = 64K
            backlog = 256K
            idle = 20s
            [history]
            messages = 200
            age = 10s
            [datagram]
            timeout = 15s
            [log]
            level = warning
            [uring]
            buffers = 32
            """)

    def _any_host(self) -> str:
        return random.choice((self.lab.ipv4, self.lab.ipv6))

    def stream(self, port: int, is_secure: bool) -> socket.socket:
        plain = self.lab.client.connect((self._any_host(), port + SECURE * is_secure))
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return TlsSocket(plain, self._context, self.lab.ipv4).shake_hands() if is_secure else plain

    def flow(self, port: int) -> socket.socket:
        return self.lab.client.connect((self._any_host(), port), socket.SOCK_DGRAM)

    def dtls_target(self, port: int) -> list[str | Path]:
        """Arguments of the yodel command."""
        return [f"dtls://{self.lab.ipv4}:{port + SECURE}", "--ca", self.authority.root]
