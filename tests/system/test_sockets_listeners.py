"""Taking addresses, sharing them among workers and nobody else, and giving them back."""

import socket
import stat
from pathlib import Path

import pytest

from harness import ECHO_TCP_PORT, Daemon, Lab, LineClient
from marks import in_modes
from sockets_support import Start, assert_echoes, served_clients


def only_echo(url: str) -> dict[str, str]:
    return {"listen.echo": url, "listen.chat": ""}


def failure_of(lab: Lab, url: str, workers: int = 1) -> str:
    result = Daemon(lab, workers=workers, options=only_echo(url)).run_to_failure()
    assert result.returncode == 1, result.stderr
    return result.stderr


@in_modes("uring", "epoll")
def test_both_wildcards_share_a_port(start_daemon: Start, mode: str) -> None:
    daemon = start_daemon(mode, options=only_echo("tcp://0.0.0.0:9000 tcp://[::]:9000"))
    for host in ("127.0.0.1", "::1"):
        assert_echoes(daemon.lab.client.connect((host, 9000)))


@in_modes("uring", "epoll")
@pytest.mark.threads
def test_each_worker_has_its_own_socket(start_daemon: Start, mode: str) -> None:
    daemon = start_daemon(mode, workers=2)
    served_clients(daemon, 50)
    assert all(worker["sessions_opened"] for worker in daemon.ask("stats", "--workers")["workers"])


@in_modes("uring", "epoll")
@pytest.mark.threads
def test_unix_files_and_abstract_names(start_daemon: Start, mode: str, tmp_path: Path) -> None:
    path = tmp_path / "echo.sock"
    daemon = start_daemon(mode, workers=2, options=only_echo(f"unix:{path}?mode=0640 unix:@echo"))
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    for address in [str(path), "@echo"] * 10:
        assert_echoes(daemon.lab.client.connect(address))
    daemon.stop()
    assert not path.exists()


@pytest.mark.root
def test_a_socket_file_gets_its_group(start_daemon: Start, tmp_path: Path) -> None:
    path = tmp_path / "echo.sock"
    start_daemon(options=only_echo(f"unix:{path}?group=daemon"))
    assert path.group() == "daemon"


@in_modes("uring", "epoll")
def test_only_loopback_peers_are_local(veth: Lab, mode: str) -> None:
    options = {"listen.chat": "tcp://0.0.0.0:9002 tcp://[::]:9002", "auth.anonymous": "local"}
    with Daemon(veth, mode, options=options):
        for host in ("127.0.0.1", "::1"):
            LineClient(veth.server.connect((host, 9002))).join("room")
        for host in (veth.ipv4, veth.ipv6):
            stranger = LineClient.connect(veth, host=host)
            stranger.send("/join room")
            assert stranger.read_message().startswith("! ")


@pytest.mark.parametrize("url", ["tcp://127.0.0.1:9000", "udp://[::1]:9000", "unix:@echo",
                                 "unix:/run/echo.sock"])
def test_a_second_daemon_never_shares_an_address(start_daemon: Start, url: str) -> None:
    first = start_daemon(workers=2, options=only_echo(url))
    message = failure_of(first.lab, url, workers=2)
    assert url.removeprefix("unix:") in message and "in use" in message


def test_a_restart_after_a_kill_loses_no_client(start_daemon: Start, tmp_path: Path) -> None:
    path = tmp_path / "echo.sock"
    urls = f"tcp://127.0.0.1:{ECHO_TCP_PORT} udp://127.0.0.1:9001 unix:{path} unix:@echo"
    daemon = start_daemon(workers=2, options=only_echo(urls))
    for _ in range(5):
        daemon.kill()
        daemon.start()
        served_clients(daemon, 20)
        assert_echoes(daemon.lab.client.connect(path))


def test_a_file_that_is_no_socket_is_left_alone(loopback: Lab, tmp_path: Path) -> None:
    path = tmp_path / "notes"
    path.write_text("precious")
    assert "not a socket" in failure_of(loopback, f"unix:{path}")
    assert path.read_text() == "precious"


def test_a_file_that_replaced_ours_is_left_alone(start_daemon: Start, tmp_path: Path) -> None:
    path = tmp_path / "echo.sock"
    daemon = start_daemon(options=only_echo(f"unix:{path}"))
    path.unlink()
    daemon.lab.server.socket(socket.AF_UNIX).bind(str(path))
    daemon.stop()
    assert path.is_socket()


@pytest.mark.parametrize("url, cause", [
    ("tcp://192.0.2.9:9000", "no interface has this address"),
    ("unix:/run/missing/echo.sock", "folder does not exist"),
])
def test_an_impossible_address_is_explained(loopback: Lab, url: str, cause: str) -> None:
    assert cause in failure_of(loopback, url)
