"""Yodel and its peers. Each starts in a new private network, with all its threads on one core."""

import io
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, redirect_stderr
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness import (CHAT_PORT, ECHO_TCP_PORT, ECHO_UDP_PORT, Daemon, Lab, loopback_lab, program,
                     wait_until)
from harness.certificates import Authority, Identity
from harness.daemon import Options

from .model import SERVER_CPU, RunFailed, Server, Starter

PINNED = ("taskset", "--cpu-list", str(SERVER_CPU))
YODEL_PORTS = {"tcp-echo": ECHO_TCP_PORT, "udp-echo": ECHO_UDP_PORT, "chat": CHAT_PORT,
               "resp": 6380, "http": 9080}
PEER_PORT = 7000
PEER_CONNECTIONS = 15_000


@dataclass(frozen=True)
class Yodel:
    """One worker, on default settings but for `poll`, `options` and what `prepare` asks for."""
    mode: str = "uring"
    network: Callable[[], AbstractContextManager[Lab]] = loopback_lab
    poll: str | None = None
    options: tuple[tuple[str, str | None], ...] = ()
    prepare: Callable[[Lab], Options] = lambda lab: {}  # changes the network, and gives options

    @contextmanager
    def __call__(self) -> Iterator[Server]:
        with self.network() as lab, ExitStack() as running:
            options: Options = {"server.poll": self.poll, **dict(self.options), **self.prepare(lab)}
            daemon = running.enter_context(Daemon(lab, self.mode, options=options, wrapper=PINNED))
            try:
                # A daemon that is stopped waits for its members to leave.
                with daemon.proving_mode(), ExitStack() as members:
                    yield Server(lab, daemon.pid, YODEL_PORTS, daemon, members)
            finally:
                with redirect_stderr(io.StringIO()):  # where it copies its log
                    running.close()


def _is_listening(lab: Lab) -> bool:
    with lab.client.socket() as probe:
        return probe.connect_ex((lab.ipv4, PEER_PORT)) == 0


@dataclass(frozen=True)
class Peer:
    """A program that serves `services` on PEER_PORT, run in a new folder that holds `files`."""
    command: tuple[str, ...]
    services: tuple[str, ...]
    files: Mapping[str, str] = field(default_factory=dict, compare=False)

    @contextmanager
    def __call__(self) -> Iterator[Server]:
        with tempfile.TemporaryDirectory(prefix="yodel-peer-") as folder, loopback_lab() as lab:
            for name, text in self.files.items():
                Path(folder, name).write_text(text)
            log = Path(folder, "log")
            with log.open("w") as output:
                process = lab.server.spawn(*PINNED, *self.command, cwd=folder, stdout=output,
                                           stderr=output)
            wait_until(lambda: process.poll() is not None or _is_listening(lab), "it to listen")
            if process.returncode is not None:
                raise RunFailed(f"{self.command[0]} did not start:\n{log.read_text()}")
            yield Server(lab, process.pid, dict.fromkeys(self.services, PEER_PORT))


ECHOES = ("tcp-echo", "udp-echo")
ASIO = Peer((program("peers/asio-echo"), str(PEER_PORT)), ECHOES)
EPOLL = Peer((program("peers/epoll-echo"), str(PEER_PORT)), ECHOES)
SPINNING_EPOLL = Peer((*EPOLL.command, "--spin"), ECHOES)


@contextmanager
def _new_identity() -> Iterator[Identity]:
    with tempfile.TemporaryDirectory(prefix="yodel-keys-") as folder:
        yield Authority(Path(folder)).issue()


@dataclass(frozen=True)
class WithTls:
    """The server that `around` makes for a new certificate."""
    around: Callable[[Identity], Starter]

    @contextmanager
    def __call__(self) -> Iterator[Server]:
        with _new_identity() as identity, self.around(identity)() as server:
            yield server


TLS_YODEL = WithTls(lambda identity: Yodel(options=(
    *identity.options().items(),
    ("listen.echo", f"tls://127.0.0.1:{YODEL_PORTS['tcp-echo']}"),
    ("listen.resp", f"tls://127.0.0.1:{YODEL_PORTS['resp']}"))))
TLS_ASIO = WithTls(lambda identity: Peer((*ASIO.command, str(identity.cert), str(identity.key)),
                                         ECHOES))

# A subscriber may fall as far behind as Yodel's limits.backlog lets a member.
REDIS = Peer(("redis-server", "./redis.conf"), ("resp",), {"redis.conf": f"""
    bind 127.0.0.1
    port {PEER_PORT}
    tcp-backlog 4096
    maxclients {PEER_CONNECTIONS}
    save ""
    appendonly no
    client-output-buffer-limit pubsub 8mb 0 0
"""})

TLS_REDIS = WithTls(lambda identity: replace(REDIS, command=(
    *REDIS.command, "--port", "0", "--tls-port", str(PEER_PORT), "--tls-auth-clients", "no",
    "--tls-cert-file", str(identity.cert), "--tls-key-file", str(identity.key))))

NATS = Peer(("nats-server", "--addr", "127.0.0.1", "--port", str(PEER_PORT)), ("nats",))

# With no master, the one process is the worker, and its CPU time is all there is.
NGINX = Peer(("nginx", "-p", ".", "-e", "stderr", "-c", "conf"), ("http",), {"conf": f"""
    daemon off;
    master_process off;
    pid nginx.pid;
    events {{
        worker_connections {PEER_CONNECTIONS};
        multi_accept on;
    }}
    http {{
        access_log off;
        server_tokens off;
        keepalive_requests 1000000000;
        server {{
            listen 127.0.0.1:{PEER_PORT} backlog=4096;
            location = /healthz {{ return 200 "ok\\n"; }}
        }}
    }}
"""})
