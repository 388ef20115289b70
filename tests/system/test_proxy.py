"""The PROXY protocol, from a real nginx and from clients that get it wrong."""

import socket
import struct
from pathlib import Path

from harness import CHAT_PORT, ECHO_TCP_PORT, Daemon, Lab, LineClient, read_to_end, wait_until
from marks import in_modes
from sockets_support import Start, assert_echoes, assert_streams, await_count, echo_client, noise

V2_SIGNATURE = b"\r\n\r\n\0\r\nQUIT\n"
NGINX_CHAT_PORT, NGINX_ECHO_PORT = 7002, 7000


def v2_header(client: str, tlvs: bytes = b"") -> bytes:
    body = socket.inet_aton(client) + socket.inet_aton("127.0.0.1") + struct.pack("!HH", 1, 2)
    return V2_SIGNATURE + struct.pack("!BBH", 0x21, 0x11, len(body + tlvs)) + body + tlvs


def start_nginx(lab: Lab, folder: Path) -> None:
    """Chat goes on by TCP, and echo by a Unix socket."""
    (folder / "nginx.conf").write_text(f"""
        load_module /usr/lib/nginx/modules/ngx_stream_module.so;
        daemon off; master_process off; pid {folder}/nginx.pid;
        events {{}}
        stream {{
            proxy_protocol on;
            server {{
                listen {NGINX_CHAT_PORT}; listen [::]:{NGINX_CHAT_PORT};
                proxy_pass 127.0.0.1:{CHAT_PORT};
            }}
            server {{ listen {NGINX_ECHO_PORT}; proxy_pass unix:{folder}/echo.sock; }}
        }}""")
    lab.server.spawn("/usr/sbin/nginx", "-e", "stderr", "-c", folder / "nginx.conf")
    wait_until((folder / "nginx.pid").exists, "nginx to start")


def may_join(stream: socket.socket) -> bool:
    return LineClient(stream).ask("/join lobby").startswith("* joined")


@in_modes("uring", "epoll")
def test_behind_nginx_only_its_own_hosts_clients_are_local(veth: Lab, mode: str,
                                                           tmp_path: Path) -> None:
    options = {"listen.chat": f"tcp://127.0.0.1:{CHAT_PORT}?proxy=yes", "auth.anonymous": "local",
               "listen.echo": f"unix:{tmp_path}/echo.sock?proxy=yes"}
    with Daemon(veth, mode, options=options) as daemon:
        start_nginx(veth, tmp_path)
        for host in ("127.0.0.1", "::1"):
            assert may_join(veth.server.connect((host, NGINX_CHAT_PORT)))
        for host in (veth.ipv4, veth.ipv6):
            assert not may_join(veth.client.connect((host, NGINX_CHAT_PORT)))
        assert_streams(veth.client.connect((veth.ipv4, NGINX_ECHO_PORT)), noise(1_000_000))
        stats = daemon.stats()
        assert (stats["proxy_headers"], stats["refused_denied"]) == (5, 2)


@in_modes("uring", "epoll")
def test_a_bad_or_late_header_ends_only_its_connection(start_daemon: Start, mode: str) -> None:
    daemon = start_daemon(mode, options={
        "listen.echo": f"tcp://127.0.0.1:{ECHO_TCP_PORT}?proxy=yes", "limits.request_time": "1s"})
    good = echo_client(daemon)
    good.sendall(v2_header("192.0.2.7", tlvs=b"\x04" + struct.pack("!H", 60000) + bytes(60000)))
    assert_echoes(good)

    openings = (b"hello\n", b"PROXY TCP4 nonsense\r\n", b"", v2_header("192.0.2.7")[:-1])
    clients = [echo_client(daemon) for _ in openings]
    for client, opening in zip(clients, openings):
        client.sendall(opening)
    assert [read_to_end(client) for client in clients] == [b""] * len(clients)
    await_count(daemon, "proxy_unfinished", 2)
    assert daemon.stats()["proxy_bad"] == 2
    assert_echoes(good)
