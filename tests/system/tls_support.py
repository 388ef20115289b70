"""What the tests of TLS share."""

import ssl
from dataclasses import dataclass

from harness import Daemon, Lab
from harness.certificates import Authority, Identity
from harness.tls_client import TlsSocket

ECHO, CHAT, RESP, HTTP, PROXIED_ECHO = 9400, 9402, 9403, 9443, 9404
ENGINES = ("uring", "epoll")
TLS_1_2, TLS_1_3 = ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3

LISTENERS = {
    "listen.echo": f"tls://127.0.0.1:{ECHO} tls://127.0.0.1:{PROXIED_ECHO}?proxy=yes",
    "listen.chat": f"tls://127.0.0.1:{CHAT} tcp://127.0.0.1:9002",
    "listen.resp": f"tls://127.0.0.1:{RESP}",
    "listen.http": f"tls://127.0.0.1:{HTTP}",
}


@dataclass
class Server:
    """A daemon with LISTENERS, and the authority that its clients trust."""

    daemon: Daemon
    authority: Authority

    def __post_init__(self) -> None:
        self.lab: Lab = self.daemon.lab
        self.context = self.authority.client_context()
        self.mark()

    def dial(self, port: int = ECHO, context: ssl.SSLContext | None = None,
             session: ssl.SSLSession | None = None) -> TlsSocket:
        """Connected, but with nothing sent."""
        return TlsSocket(self.lab.client.connect(("127.0.0.1", port)), context or self.context,
                         session=session)

    def connect(self, port: int = ECHO, context: ssl.SSLContext | None = None,
                session: ssl.SSLSession | None = None) -> TlsSocket:
        return self.dial(port, context, session).shake_hands()

    def mark(self) -> None:
        self._marked = self.daemon.stats()

    def counted(self, name: str) -> int:
        """Since mark()."""
        return self.daemon.stats()[name] - self._marked[name]


def serving(identity: Identity, **options: str | int) -> dict[str, str | int]:
    """A Daemon's options. Write tls__min_version for tls.min_version."""
    return {**LISTENERS, **identity.options(),
            "tls.ktls": "off",  # so that the host's kernel does not decide what is tested
            **{name.replace("__", "."): value for name, value in options.items()}}


def assert_echoes(client: TlsSocket) -> None:
    client.sendall(b"ping")
    assert client.recv(100) == b"ping"
