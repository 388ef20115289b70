"""A real nats-server with JetStream, and enough of a client to look into it."""

import http.client
import json
import shutil
import signal
import socket
import sys
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from .closing import Closing
from .host import Argument
from .namespace import Namespace
from .waiting import PATIENCE_S, wait_until

NATS_SERVER = "/usr/sbin/nats-server"
NATS_PORT = 4222
# The other ports of a server are this far above its clients'.
ROUTE_OFFSET, MONITOR_OFFSET = 2000, 4000
# A server that has lost its leader does not answer at all.
_ANSWER_S = 1.0


class NatsMessage(NamedTuple):
    subject: str
    reply: str
    headers: bytes  # as on the wire, with the status line
    data: bytes


class NatsClient(Closing):
    """Takes over a connected socket. `login` has CONNECT's fields, such as user and pass."""

    def __init__(self, stream: socket.socket, login: dict[str, str] | None = None) -> None:
        self.socket = stream
        self._file = stream.makefile("rb")
        self._subscriptions = 0
        self._inbox = f"_INBOX.{uuid.uuid4().hex}"
        self.info = json.loads(self._file.readline().removeprefix(b"INFO"))
        hello: dict[str, object] = {
            "verbose": False, "headers": True, "no_responders": True, **(login or {})}
        self.socket.sendall(f"CONNECT {json.dumps(hello)}\r\n".encode())
        self.subscribe(self._inbox)

    def close(self) -> None:
        self._file.close()
        self.socket.close()

    def subscribe(self, subject: str) -> None:
        """Returns once the server has it. No message may be on its way."""
        self._subscriptions += 1
        self.socket.sendall(f"SUB {subject} {self._subscriptions}\r\nPING\r\n".encode())
        assert (answer := self._read_operation()) == [b"PONG"], answer

    def publish(self, subject: str, data: bytes = b"", reply: str = "",
                headers: dict[str, str] | None = None) -> None:
        lines = "".join(f"{name}: {value}\r\n" for name, value in (headers or {}).items())
        head = f"NATS/1.0\r\n{lines}\r\n".encode() if lines else b""
        verb, sizes = ("HPUB", f"{len(head)} {len(head + data)}") if head else ("PUB", len(data))
        self.socket.sendall(f"{verb} {subject} {reply} {sizes}\r\n".encode()
                            + head + data + b"\r\n")

    def read_message(self) -> NatsMessage:
        words = self._read_operation()
        assert words[0] in (b"MSG", b"HMSG"), words
        size = int(words.pop())
        head_size = int(words.pop()) if words[0] == b"HMSG" else 0
        body = self._file.read(size + 2)
        return NatsMessage(words[1].decode(), b"".join(words[3:]).decode(), body[:head_size],
                           body[head_size:size])

    def request(self, subject: str, data: bytes = b"",
                headers: dict[str, str] | None = None) -> NatsMessage:
        """Returns the very next message: use another client for subscriptions."""
        self.publish(subject, data, self._inbox, headers)
        return self.read_message()

    def _read_operation(self) -> list[bytes]:
        while line := self._file.readline():
            if line.startswith(b"PING"):
                self.socket.sendall(b"PONG\r\n")
            elif not line.startswith(b"INFO"):
                return line.split()
        raise EOFError("nats-server closed the connection")


class NatsServer:
    """Runs in `host`. `config` is more of its configuration, and may change between starts.

    A `with` block starts it, and in the end kills it and removes its store.
    """

    def __init__(self, host: Namespace, address: str = "127.0.0.1", port: int = NATS_PORT,
                 name: str = "nats", config: str = "", wrapper: Sequence[Argument] = ()) -> None:
        self.host, self.address, self.port, self.name = host, address, port, name
        self.config = config
        self._wrapper = wrapper
        self.login: dict[str, str] = {}  # for connect() and api(), if `config` asks for one
        self.url = f"nats://{address}:{port}"
        self.route = f"{address}:{port + ROUTE_OFFSET}"
        self._folder = tempfile.TemporaryDirectory(prefix="nats-")
        self.folder = Path(self._folder.name)
        self.store = self.folder / "store"

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()
        # pytest shows this when the test has failed.
        print(f"{self.name}:\n{self.log()}", end="", file=sys.stderr)
        self._folder.cleanup()

    def start(self) -> Self:
        """Returns once it takes clients. It can start again, on the same store."""
        (self.folder / "nats.conf").write_text(f"""
            server_name: {self.name}
            listen: "{self.address}:{self.port}"
            http: "{self.address}:{self.port + MONITOR_OFFSET}"
            max_payload: 8MB
            jetstream {{ store_dir: "{self.store}", max_mem: 64GB, max_file: 64GB }}
            {self.config}\n""")
        with (self.folder / "log").open("a") as log:
            self.process = self.host.spawn(*self._wrapper, NATS_SERVER, "--config",
                                           self.folder / "nats.conf", stdout=log, stderr=log)
        wait_until(self._is_listening, "nats-server to start")
        return self

    def _is_listening(self) -> bool:
        assert self.process.poll() is None, f"nats-server did not start:\n{self.log()}"
        with self.host.socket() as probe:
            return probe.connect_ex((self.address, self.port)) == 0

    def stop(self) -> None:
        self.process.send_signal(signal.SIGINT)
        self.process.wait(self.host.patience_s)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def pause(self) -> None:
        """Its connections stay open, and nothing is answered until resume()."""
        self.process.send_signal(signal.SIGSTOP)
        tasks = Path(f"/proc/{self.process.pid}/task")
        wait_until(lambda: all(") T " in stat.read_text() for stat in tasks.glob("*/stat")),
                   "nats-server to pause")

    def resume(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def is_running(self) -> bool:
        return self.process.poll() is None

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def monitor(self, path: str) -> Any:
        """The JSON of a monitoring page, such as "/varz" or "/connz?subs=1"."""
        connection = http.client.HTTPConnection(self.address)
        with self.host.connect((self.address, self.port + MONITOR_OFFSET)) as connection.sock:
            connection.request("GET", path)
            return json.load(connection.getresponse())

    def subscriptions(self, prefix: str = "") -> list[str]:
        """The subjects that its clients have subscribed to, once for each subscription."""
        clients = self.monitor("/connz?subs=1")["connections"]
        return sorted(subject for client in clients
                      for subject in client.get("subscriptions_list", [])
                      if subject.startswith(prefix))

    def connect(self) -> NatsClient:
        return NatsClient(self.host.connect((self.address, self.port)), self.login)

    def api(self, subject: str, request: Any = None, timeout_s: float = 0) -> dict[str, Any]:
        """JetStream's answer to $JS.API.`subject`, which is empty if nobody serves that."""
        with self.connect() as client:
            client.socket.settimeout(timeout_s or self.host.patience_s)
            data = b"" if request is None else json.dumps(request).encode()
            return dict(json.loads(client.request(f"$JS.API.{subject}", data).data or "{}"))

    def stream(self, name: str = "yodel") -> dict[str, Any]:
        """A stream's "config" and "state"."""
        info = self.api(f"STREAM.INFO.{name}")
        assert "state" in info, info
        return info


def _have_formed(servers: Sequence[NatsServer]) -> bool:
    views = (server.monitor("/jsz").get("meta_cluster", {}) for server in servers)
    return any(sum(peer["current"] for peer in view.get("replicas", [])) + 1 == len(servers)
               for view in views)


def _form_cluster(servers: Sequence[NatsServer]) -> None:
    """New servers now and then choose a leader that never counts one of them as current."""
    def await_forming(timeout_s: float) -> None:
        wait_until(lambda: _have_formed(servers), "the NATS servers to form a cluster", timeout_s)

    try:
        await_forming(PATIENCE_S / 2)
    except TimeoutError:
        for server in servers:
            server.kill()
            shutil.rmtree(server.store)
        for server in servers:
            server.start()
        await_forming(PATIENCE_S)


@contextmanager
def running_together(servers: Sequence[NatsServer]) -> Iterator[None]:
    """Starts them: as one cluster, if there are several."""
    with ExitStack() as running:
        for server in servers:
            if routes := [f"nats://{other.route}" for other in servers if other is not server]:
                server.config += (f'\ncluster {{ name: lab, listen: "{server.route}", '
                                  f"routes: {json.dumps(routes)} }}")
            running.enter_context(server)
        if len(servers) > 1:
            _form_cluster(servers)
        yield


def leader_of(servers: Sequence[NatsServer], stream: str = "yodel") -> NatsServer:
    """The running server that leads a stream. Waits for there to be one."""
    def ask_around() -> NatsServer | None:
        running = {server.name: server for server in servers if server.is_running()}
        for server in running.values():
            with suppress(TimeoutError):
                info = server.api(f"STREAM.INFO.{stream}", timeout_s=_ANSWER_S)
                if leader := running.get(info.get("cluster", {}).get("leader")):
                    return leader
        return None

    return servers[0] if len(servers) == 1 else wait_until(ask_around, f"a leader of {stream}")
