"""Listeners that a reload adds, removes and changes."""

import grp
import socket
import stat
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE

import pytest

from harness import (Daemon, DatagramClient, Lab, LineClient, program, read_exactly, read_to_end,
                     wait_until)
from harness.certificates import Authority
from harness.confinement import USER
from harness.daemon import Options
from harness.traffic import Conversation, echo_flows, echo_round, repeating
from marks import in_modes
from test_memif import Memif, is_answered

pytestmark = pytest.mark.threads

HERE = "127.0.0.1"
ECHO = f"tcp://{HERE}:9000 udp://{HERE}:9001 udp://[::1]:9001"
CHAT = f"tcp://{HERE}:9002 udp://{HERE}:9002"
SLOTS = 64
on_both_engines = in_modes("uring", "epoll")


class Served:
    """A daemon whose listeners all come from a file, which anyone may read."""

    def __init__(self, daemon: Daemon, file: Path) -> None:
        self.daemon, self.file, self.folder = daemon, file, file.parent

    def write(self, more: str = "", echo: str = ECHO, chat: str = CHAT) -> None:
        self.file.write_text(f"[listen]\necho = {echo}\nchat = {chat}\n{more}")

    def reload(self, more: str = "", echo: str = ECHO, chat: str = CHAT) -> list[str]:
        self.write(more, echo, chat)
        return list(self.daemon.ask("reload")["applied"])

    def refusal(self, more: str = "", echo: str = ECHO, chat: str = CHAT) -> str:
        before = self.urls(), self.sockets()
        self.write(more, echo, chat)
        result = self.daemon.ctl("reload", check=False)
        assert result.returncode == 1 and "nothing has changed" in result.stderr
        assert (self.urls(), self.sockets()) == before
        return result.stderr

    def urls(self) -> set[str]:
        return {listener["url"] for listener in self.daemon.status()["listeners"]}

    def sockets(self) -> set[str]:
        """The kernel's own name for each of the listening ones."""
        words = self.daemon.lab.server.run("ss", "-Hltuxe").stdout.split()
        return {word for word in words if word.startswith(("ino:", "/", "@"))}

    def tcp(self, port: int, host: str = HERE) -> socket.socket:
        return self.daemon.lab.client.connect((host, port))

    def udp(self, port: int, host: str = HERE) -> socket.socket:
        return self.daemon.lab.client.connect((host, port), socket.SOCK_DGRAM)


@contextmanager
def serve(lab: Lab, mode: str = "uring", options: Options | None = None, echo: str = ECHO,
          chat: str = CHAT, workers: int = 2) -> Iterator[Served]:
    unset = {f"listen.{name}": None for name in ("echo", "chat", "resp", "http", "admin")}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        file = Path(folder, "yodel.ini")
        served = Served(Daemon(lab, mode, workers, {**(options or {}), **unset},
                               arguments=["-c", file]), file)
        served.write(echo=echo, chat=chat)
        with served.daemon:
            yield served


def assert_echoes(stream: socket.socket) -> None:
    stream.sendall(b"hello")
    assert read_exactly(stream, 5) == b"hello"


@on_both_engines
def test_every_kind_can_come_and_go(loopback: Lab, mode: str, tmp_path: Path) -> None:
    ca = Authority(tmp_path)
    identity = ca.issue()
    with serve(loopback, mode) as served:
        path, first = served.folder / "echo.sock", served.sockets()
        added = f"tcp://{HERE}:7000 udp://{HERE}:7000 tls://{HERE}:7001 dtls://{HERE}:7001"
        assert "listen.echo" in served.reload(
            f"[tls]\ncert = {identity.cert}\nkey = {identity.key}", f"{ECHO} {added} unix:{path}")
        assert served.urls() == {*f"{ECHO} {CHAT} {added} unix:{path}".split()}
        local = loopback.client.socket(socket.AF_UNIX)
        local.connect(str(path))
        streams = [served.tcp(7000), local,
                   ca.client_context().wrap_socket(served.tcp(7001), server_hostname="localhost")]
        for stream in streams:
            assert_echoes(stream)
        echo_round([served.udp(7000) for _ in range(8)])
        with loopback.client.spawn("openssl", "s_client", "-dtls", "-quiet", f"{HERE}:7001",
                                   stdin=PIPE, stdout=PIPE, stderr=DEVNULL, bufsize=0) as dtls:
            assert dtls.stdin and dtls.stdout
            dtls.stdin.write(b"hello\n")
            assert dtls.stdout.readline() == b"hello\n"
            served.reload()
            assert dtls.wait(loopback.client.patience_s) == 0, "it was not told"

        assert served.sockets() == first and not path.exists()
        for stream in streams:
            assert_echoes(stream)
        assert served.daemon.status()["connections"] == len(streams)


@on_both_engines
def test_those_that_stay_lose_nothing_in_any_number_of_reloads(loopback: Lab, mode: str) -> None:
    with serve(loopback, mode) as served, closing(Conversation(loopback)) as conversation:
        flows, held, first = echo_flows(loopback, 8), [], served.sockets()

        def traffic() -> int:
            with served.tcp(9000) as stream:
                assert_echoes(stream)
            return echo_round(flows, 4) + conversation.exchange(3)

        with repeating(traffic, 0.001) as rounds:
            for port in range(7000, 7000 + SLOTS // 2):
                served.reload(f"resp = unix:@{port}",
                              f"tcp://{HERE}:{port} udp://{HERE}:{port} {ECHO}",
                              f"{CHAT}?anonymous={'all' if port % 2 else 'local'}")
                echo_round([served.udp(port)])
                held.append(served.tcp(port))
                assert_echoes(held[-1])
            served.reload()
            wait_until(lambda: rounds, "some traffic")
        assert served.sockets() == first
        for stream in held:
            assert_echoes(stream)


@on_both_engines
def test_datagram_members_of_a_removed_listener_are_told(loopback: Lab, mode: str) -> None:
    with serve(loopback, mode, chat=f"{CHAT} udp://{HERE}:7002") as served:
        leaving = [DatagramClient(served.udp(7002)) for _ in range(8)]
        with DatagramClient.connect(loopback, "ann", "lobby") as staying:
            for member in leaving:
                member.join("lobby")
            staying.publish("lobby", "before")
            served.reload()
            for member in leaving:
                assert member.read_data(1) == [b"before"]
                closed = member.wait_closed()
                assert closed.reason is not None and closed.try_again
                member.close()
            assert staying.who("lobby") == ["ann"]


def test_a_client_comes_back_once_its_listener_does(loopback: Lab) -> None:
    with serve(loopback) as served, LineClient.connect(loopback, "ann", "lobby") as ann:
        reader = loopback.client.spawn(program("yodel"), "sub", f"udp://{HERE}:9002", "lobby",
                                       stdout=PIPE, stderr=DEVNULL)
        wait_until(lambda: served.daemon.stats()["sessions_opened"] == 2, "the reader")
        ann.read_until("joined")
        served.reload(chat="")
        ann.send("meanwhile")
        served.reload()
        assert reader.stdout and reader.stdout.readline() == b"meanwhile\n"
        reader.terminate()
        reader.communicate()


@on_both_engines
def test_options_and_services_change_on_the_same_sockets(loopback: Lab, mode: str) -> None:
    with serve(loopback, mode) as served, LineClient.connect(loopback, "ann", "lobby") as ann:
        first, direct = served.sockets(), served.tcp(9000)
        assert_echoes(direct)
        assert "auth.anonymous" in served.reload(
            "[auth]\nanonymous = none", f"tcp://{HERE}:9000?proxy=yes udp://[::1]:9001",
            f"{CHAT} udp://{HERE}:9001?anonymous=all")
        assert served.sockets() == first
        assert_echoes(direct)
        proxied, bare = served.tcp(9000), served.tcp(9000)
        proxied.sendall(b"PROXY TCP4 192.0.2.1 192.0.2.2 1 2\r\n")
        assert_echoes(proxied)
        bare.sendall(b"hello, with no header\r\n")
        assert read_to_end(bare) == b""
        with LineClient.connect(loopback) as late, DatagramClient(served.udp(9001), "bob") as bob:
            assert late.ask("/join lobby").startswith("! ")
            bob.publish("lobby", "hello")
            assert ann.read_message() == "[lobby] bob: hello"


@pytest.mark.parametrize("workers", [1, 2])
def test_an_address_can_widen_and_narrow(loopback: Lab, workers: int) -> None:
    with serve(loopback, workers=workers) as served:
        served.reload(echo="tcp://0.0.0.0:9000 udp://0.0.0.0:9001")
        assert_echoes(served.tcp(9000, "127.0.0.2"))
        echo_round([served.udp(9001), served.udp(9001, "127.0.0.2")])
        served.reload()
        assert_echoes(served.tcp(9000))
        with pytest.raises(ConnectionRefusedError):
            served.tcp(9000, "127.0.0.2")


def test_a_socket_file_changes_its_permissions(loopback: Lab, tmp_path: Path) -> None:
    path = tmp_path / "echo.sock"
    with serve(loopback, echo=f"unix:{path}") as served:
        first = path.stat()
        group = grp.getgrgid(first.st_gid).gr_name
        served.reload(echo=f"unix:{path}?mode=0620&group={group}")
        assert (stat.S_IMODE(path.stat().st_mode), path.stat().st_ino) == (0o620, first.st_ino)
        served.reload(echo=f"unix:{path}")
        assert path.stat().st_mode == first.st_mode

        served.reload(echo=f"unix:{path} unix:{path}2")
        Path(f"{path}2").rename(f"{path}3")
        served.write(echo=f"unix:{path}?mode=0600 unix:{path}2?mode=0600")
        assert "removed or replaced" in served.daemon.ctl("reload", check=False).stderr
        assert path.stat().st_mode == first.st_mode


def test_a_listener_that_cannot_open_changes_nothing(loopback: Lab) -> None:
    with serve(loopback) as served, loopback.server.socket() as squatter:
        squatter.bind((HERE, 7001))
        squatter.listen()
        others = f"unix:{served.folder}/new.sock tcp://{HERE}:9000?proxy=yes udp://{HERE}:7000"
        for url, cause in ((f"tcp://{HERE}:7001", "the port is already in use"),
                           ("udp://192.0.2.1:7001", "no interface has this address"),
                           ("unix:/no/such/folder", "its folder does not exist")):
            text = served.refusal("[filter]\ndeny = 127.0.0.1", f"{others} {url}", "")
            assert url.removeprefix("unix:") in text and cause in text
        assert not (served.folder / "new.sock").exists()
        served.file.write_text("")
        assert "is empty" in served.daemon.ctl("reload", check=False).stderr
        assert_echoes(served.tcp(9000))
        served.reload(echo=others)


@pytest.mark.root
def test_as_another_user_only_unprivileged_ports_open(loopback: Lab) -> None:
    echo = f"tcp://{HERE}:7"
    with serve(loopback, options={"server.user": USER.pw_name}, echo=echo) as served:
        assert "privileged port" in served.refusal(echo=f"{echo} udp://{HERE}:7")
        assert "add this in the next" in served.refusal(echo=echo, chat="tcp://0.0.0.0:9002")
        served.reload(echo=f"{echo}?anonymous=all udp://{HERE}:7000")
        assert_echoes(served.tcp(7))
        echo_round([served.udp(7000)])


@in_modes("xdp", "dpdk")
def test_a_bypass_and_its_filter_follow(veth: Lab, mode: str) -> None:
    echo = f"udp://{veth.ipv4}:9001 udp://[{veth.ipv6}]:9001"
    chat = f"udp://{veth.ipv4}:9002 udp://[{veth.ipv6}]:9002"
    with serve(veth, mode, echo=echo, chat=chat) as served:
        daemon, flows = served.daemon, echo_flows(veth, 8)
        with daemon.proving_mode(), repeating(lambda: echo_round(flows, 4), 0.001):
            members = [DatagramClient.connect(veth, host=host) for host in (veth.ipv4, veth.ipv6)]
            for port in range(7004, 7008):
                served.reload(echo=f"{echo} udp://0.0.0.0:{port}", chat=chat)
                echo_round([served.udp(port, veth.ipv4) for _ in range(4)])
            served.reload(echo=f"{echo} udp://{veth.ipv4}:9002", chat="")
            for member in members:
                assert member.wait_closed().reason is not None
                member.close()
            echo_round([served.udp(9002, veth.ipv4)])
        with pytest.raises(ConnectionRefusedError):
            echo_round([served.udp(7007, veth.ipv4)])
        assert "nothing to serve" in served.refusal(chat="")
        veth.server.ip("address add 10.9.9.9/32 dev lo")
        assert "mode uring' first" in served.refusal(echo="udp://10.9.9.9:7000", chat="")

        daemon.ctl("filter", "deny", veth.client_ipv4)
        served.reload(echo=f"{echo} tcp://{veth.ipv4}:7100", chat="")
        with veth.client.socket() as knock:
            knock.settimeout(0)
            knock.connect_ex((veth.ipv4, 7100))
            wait_until(veth.xdp_drops, "XDP to guard the new port")
        assert daemon.status()["mode"] == mode


@pytest.mark.root
@pytest.mark.dpdk
def test_a_device_that_only_dpdk_has_follows(veth: Lab,
                                             tmp_path_factory: pytest.TempPathFactory) -> None:
    memif = Memif(veth, tmp_path_factory)
    echo, host = memif.options["listen.echo"], memif.lab.ipv4
    with serve(veth, "dpdk", memif.options, echo, "") as served, memif.peer():
        served.reload(echo=f"{echo} udp://{host}:7000", chat="")
        flow = served.udp(7000, host)
        echo_round([flow])
        served.reload(echo=echo, chat="")
        before = served.daemon.stats()["drop_frame_not_ours"]
        assert not is_answered(flow)
        wait_until(lambda: served.daemon.stats()["drop_frame_not_ours"] > before, "the drop")
