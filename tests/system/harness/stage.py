"""What the browser tests share: a daemon and Chromium in one private network."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Self
from urllib.parse import quote

from .browser import Browser, Tab
from .daemon import ADMIN_PORT, HTTP_PORT, Daemon, Options
from .lab import Lab, loopback_lab
from .line_client import LineClient
from .relay import Relay

SITE = f"http://127.0.0.1:{HTTP_PORT}/"
DASHBOARD = f"http://127.0.0.1:{ADMIN_PORT}/"
STORED = ".message:not([data-outcome]) .text"


@contextmanager
def lab_with_browser() -> Iterator[tuple[Lab, Browser]]:
    with loopback_lab() as lab, Browser(lab.client) as browser:
        yield lab, browser


class Stage:
    """Makes one test's daemon, tabs and clients, and ends them with its `with` block."""

    def __init__(self, lab: Lab, browser: Browser) -> None:
        self.lab = lab
        self._browser = browser
        self._made = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._made.close()

    def daemon(self, options: Options | None = None, workers: int = 1) -> Daemon:
        return self._made.enter_context(Daemon(self.lab, workers=workers, options=options))

    def relay(self) -> Relay:
        return self._made.enter_context(Relay(self.lab.client, HTTP_PORT))

    def line(self, name: str, room: str) -> LineClient:
        return self._made.enter_context(LineClient.connect(self.lab, name, room))

    def tab(self, url: str) -> Tab:
        tab = self._made.enter_context(Tab(self._browser))
        tab.open(url)
        return tab

    def person(self, name: str, site: str = SITE, room: str = "") -> Tab:
        """The chat page, once a name has been picked and the room has listed its members."""
        tab = self.tab(f"{site}#{quote(room)}" if room else site)
        tab.wait_for("document.activeElement.id === 'name'")
        tab.enter(name)
        tab.wait_for("document.querySelector('#members li') !== null")
        return tab

    def post(self, room: str, body: bytes, last: bool = False) -> None:
        method, path = ("PUT", "/last") if last else ("POST", "")
        head = (f"{method} /rooms/{quote(room, safe='')}{path} HTTP/1.1\r\n"
                f"Host: localhost\r\nContent-Length: {len(body)}\r\n\r\n")
        with self.lab.client.connect((self.lab.ipv4, HTTP_PORT)) as stream:
            stream.sendall(head.encode() + body)
            assert stream.recv(4096).startswith(b"HTTP/1.1 2")
