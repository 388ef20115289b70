"""server.user: what the daemon gives up, and all that must work without it."""

import socket
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from harness import Daemon, Lab, loopback_lab, wait_until
from harness.certificates import Authority
from harness.confinement import (AS_USER, FOR_AF_XDP, USER, assert_confined, public_copy, run_from,
                                 threads_of)
from harness.daemon import Options
from harness.traffic import Conversation, echo_flows, echo_round, repeating

pytestmark = pytest.mark.root

AS_NOBODY = {"server.user": USER.pw_name}
WITH_ROOTS_GROUPS = ("setpriv", "--groups=0,4")


@pytest.fixture(scope="module")
def public() -> Iterator[Path]:
    with loopback_lab() as lab, public_copy(lab.server) as folder:
        yield folder


def child_of(daemon: Daemon) -> int:
    children = Path(f"/proc/{daemon.pid}/task/{daemon.pid}/children").read_text().split()
    return int(children[-1])  # the youngest: the sweeper starts after the launcher


@pytest.mark.parametrize("mode, options", [
    ("uring", {}), ("uring", {"uring.sqpoll": "yes"}), ("epoll", {})], ids=str)
def test_sockets_keep_nothing_even_on_low_ports(loopback: Lab, mode: str, options: Options) -> None:
    low = {"listen.echo": "tcp://127.0.0.1:7 udp://127.0.0.1:7"}
    with Daemon(loopback, mode, 2, {**AS_NOBODY, **low, **options}, WITH_ROOTS_GROUPS) as daemon:
        for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
            with loopback.client.connect(("127.0.0.1", 7), kind) as client:
                client.send(b"hello")
                assert client.recv(16) == b"hello"
        names = assert_confined(daemon, [])
        assert any(name.startswith("iou-sqp") for name in names) == bool(options)
        assert "nobody, with no capabilities\n" in daemon.ctl("status").stdout
        assert "warning" not in daemon.log()


@pytest.mark.threads
@pytest.mark.parametrize("tour", [("uring", "xdp"), pytest.param(
    ("dpdk", "uring", "dpdk", "xdp", "uring", "xdp"), marks=pytest.mark.dpdk)], ids="-".join)
def test_switches_lose_nothing(veth: Lab, public: Path, tour: tuple[str, ...]) -> None:
    with (run_from(public, Daemon(veth, "xdp", 2, AS_NOBODY, WITH_ROOTS_GROUPS)) as daemon,
          closing(Conversation(veth)) as conversation):
        flows = echo_flows(veth, 8)
        with repeating(lambda: conversation.exchange(5), pause_s=0.002) as messages:
            for mode in tour:
                daemon.switch(mode)
                with daemon.proving_mode():
                    echo_round(flows)
                assert_confined(daemon, FOR_AF_XDP)
        stats = daemon.stats()
        assert 0 < stats["messages_published"] == sum(messages)
        assert stats["sessions_closed"] == 0


def test_the_filter_changes_in_the_xdp_program(veth: Lab) -> None:
    with Daemon(veth, "xdp", options=AS_NOBODY) as daemon:
        flows = echo_flows(veth, 1)
        daemon.ctl("filter", "deny", veth.client_ipv4)
        flows[0].send(b"denied")
        wait_until(lambda: veth.xdp_drops() > 0, "the XDP program to drop it")
        daemon.ctl("filter", "remove", veth.client_ipv4)
        echo_round(flows)


@pytest.mark.dpdk
@pytest.mark.parametrize("exception, kept", [("none", []), ("tap", ["cap_net_admin"])])
def test_memif_keeps_only_what_its_exception_path_needs(loopback: Lab, public: Path, exception: str,
                                                        kept: list[str]) -> None:
    options = {"dpdk.device": "net_memif0,role=server", "dpdk.address": "198.51.100.1/24",
               "dpdk.exception": exception, "listen.echo": "udp://198.51.100.1:9001", **AS_NOBODY}
    if kept and not Path("/dev/net/tun").stat().st_mode & 0o002:
        pytest.skip("needs a /dev/net/tun that any user may open")
    with run_from(public, Daemon(loopback, "dpdk", options=options)) as daemon:
        assert daemon.status()["mode"] == "dpdk"
        assert_confined(daemon, kept)


def test_socket_files_are_the_users_and_go_at_exit(loopback: Lab, public: Path) -> None:
    control, echo = public / "control.sock", public / "echo.sock"
    options = {**AS_NOBODY, "server.control": str(control), "listen.echo": f"unix:{echo}"}
    ask = (public / "yodelctl", "-s", control, "status")
    with Daemon(loopback, options=options) as daemon:
        assert control.stat().st_uid == echo.stat().st_uid == USER.pw_uid
        loopback.server.run(*AS_USER, *ask)
        stranger = loopback.server.run("setpriv", "--reuid=1", *ask, check=False)
        assert "permission denied" in stranger.stderr
        sweeper = child_of(daemon)
        wait_until(lambda: int(threads_of(loopback.server, sweeper)[0]["CapPrm"], 16) == 2,
                   "the sweeper to keep only CAP_DAC_OVERRIDE")
        held = [str(fd.readlink()) for fd in Path(f"/proc/{sweeper}/fd").iterdir()]
        assert sum(target.startswith("socket:") for target in held) == 1
        daemon.kill()
        daemon.start()
    assert not control.exists() and not echo.exists()


def test_a_file_that_took_a_sockets_name_is_left(loopback: Lab, tmp_path: Path) -> None:
    path = tmp_path / "echo.sock"
    with Daemon(loopback, options={**AS_NOBODY, "listen.echo": f"unix:{path}"}):
        path.unlink()
        path.write_text("precious")
    assert path.read_text() == "precious"


def test_a_key_that_the_user_cannot_read_is_warned_of(loopback: Lab, public: Path) -> None:
    identity = Authority(public).issue()
    identity.cert.chmod(0o644)
    with Daemon(loopback, options={**AS_NOBODY, **identity.options()}) as daemon:
        checked = loopback.server.run(*daemon.command, "--check")
        for text in (daemon.log(), checked.stderr):
            assert "a reload would fail" in text and str(identity.key) in text
        assert "let that user read the file" in daemon.ctl("reload", check=False).stderr
        identity.key.chmod(0o644)
        daemon.ctl("reload")
        assert loopback.server.run(*daemon.command, "--check").stderr == ""


def test_the_user_itself_may_start_it(loopback: Lab, public: Path) -> None:
    options = {"server.user": str(USER.pw_uid), "server.control": "@yodel"}
    ambient = (*AS_USER, "--inh-caps=+net_raw", "--ambient-caps=+net_raw")
    with run_from(public, Daemon(loopback, options=options, wrapper=ambient)) as daemon:
        for thread in threads_of(loopback.server, daemon.pid):
            assert (int(thread["CapPrm"], 16), thread["NoNewPrivs"]) == (0, "1")


@pytest.mark.parametrize("user, wrapper, status, cause", [
    ("no-such-user", (), 2, "there is no such user on this host"),
    ("root", (), 2, "that user is root"),
    ("daemon", AS_USER, 1, "cannot become server.user, daemon, without CAP_SETUID"),
    ("nobody", ("setpriv", "--bounding-set=-setgid"), 1, "CAP_SETGID"),
    ("nobody", ("setpriv", "--bounding-set=-chown"), 1, "start yodeld with CAP_CHOWN")])
def test_refusals(loopback: Lab, public: Path, user: str, wrapper: tuple[str, ...], status: int,
                  cause: str) -> None:
    daemon = Daemon(loopback, options={"server.user": user}, wrapper=wrapper)
    done = run_from(public, daemon).run_to_failure()
    assert done.returncode == status and cause in done.stderr, done.stderr
