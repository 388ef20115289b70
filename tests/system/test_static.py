"""Static files, on both engines, as clients see them."""

import os
import select
import shutil
import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from pathlib import Path

import pytest

from harness import Daemon, Lab, loopback_lab, read_exactly, read_to_end, wait_until
from harness.daemon import HTTP_PORT
from marks import in_modes
from sockets_support import Start, assert_rests, await_count, noise
from static_support import ask_for, connect, descriptors, fetch, read_response, request_for

LARGE = noise(3_000_001)
HUGE_BYTES = 5 << 30
PIPE_ENDS_MAX = 32
LONG_AGO_S = 1_700_000_000


@pytest.fixture(scope="module")
def root(tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("static") / "root"
    for name, content in {"index.html": b"home", "a b.CSS": b"style", "empty": b"",
                          "large.bin": LARGE, "docs/index.html": b"docs", "bare/note.txt": b"note",
                          ".env": b"secret", ".git/config": b"secret", "../secret": b"secret",
                          ".well-known/security.txt": b"contact"}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
        os.utime(root / name, (LONG_AGO_S, LONG_AGO_S))
    for name, target in {"inside": "docs/../index.html", "up": "../secret", "parent": "..",
                         "absolute": str(root.parent / "secret"), "loop": "loop",
                         "device": "/dev/zero"}.items():
        (root / name).symlink_to(target)
    with (root / "huge").open("wb") as sparse:
        sparse.seek(HUGE_BYTES - len(b"end"))
        sparse.write(b"end")
    return root


@pytest.fixture(scope="module", params=["uring", "epoll"])
def site(request: pytest.FixtureRequest, root: Path) -> Iterator[Daemon]:
    with loopback_lab() as lab, Daemon(lab, request.param, 1, {"http.root": str(root)}) as daemon:
        yield daemon


def await_no_files(daemon: Daemon, root: Path) -> None:
    wait_until(lambda: descriptors(daemon, root) == 0, "every file to be closed")
    assert descriptors(daemon, "pipe:") <= PIPE_ENDS_MAX


def test_files_come_with_their_types(site: Daemon) -> None:
    html = "text/html; charset=utf-8"
    for path, kind, content in (("/", html, b"home"), ("/docs/?x=1", html, b"docs"),
                                ("/a%20b.CSS", "text/css; charset=utf-8", b"style"),
                                ("/.well-known/security.txt", "text/plain; charset=utf-8",
                                 b"contact"),
                                ("/inside", "application/octet-stream", b"home"),
                                ("/empty", "application/octet-stream", b""),
                                ("/large.bin", "application/octet-stream", LARGE)):
        response, body = fetch(site, path)
        assert (response.status, response.headers["Content-Type"], body) == (200, kind, content)
        assert response.headers["X-Content-Type-Options"] == "nosniff"
        head = fetch(site, path, "HEAD")[0].headers
        del head["Date"], response.headers["Date"]
        assert head.items() == response.getheaders()
    assert fetch(site, "/healthz")[1] == b"ok"
    assert b"WebSocket" in fetch(site, "/yodel.js")[1]
    assert fetch(site, "/index.html", "PUT")[0].status == 405


def test_curl_follows_a_folder_and_resumes_a_download(site: Daemon, tmp_path: Path) -> None:
    url = f"http://127.0.0.1:{HTTP_PORT}"
    assert fetch(site, "/docs?a=b")[0].headers["Location"] == "./docs/?a=b"
    longest = "/docs?" + "a" * (1024 - len("./docs/?"))
    assert [fetch(site, path)[0].status for path in (longest, longest + "a")] == [301, 414]
    assert site.lab.client.run("curl", "--noproxy", "*", "-fsSL", f"{url}/docs").stdout == "docs"
    (tmp_path / "part").write_bytes(LARGE[:1234567])
    site.lab.client.run("curl", "--noproxy", "*", "-fsSC-", "-o", tmp_path / "part",
                        f"{url}/large.bin")
    assert (tmp_path / "part").read_bytes() == LARGE


def test_conditions_and_ranges(site: Daemon, root: Path) -> None:
    (root / "news").write_bytes(b"0123456789")
    os.utime(root / "news", (LONG_AGO_S, LONG_AGO_S))
    headers = fetch(site, "/news")[0].headers
    etag, date = headers["ETag"], headers["Last-Modified"]
    assert date == formatdate(LONG_AGO_S, usegmt=True)
    assert fetch(site, "/news", If_None_Match=etag)[0].status == 304
    assert fetch(site, "/news", If_Modified_Since=date)[0].status == 304
    assert fetch(site, "/news", "HEAD", Range="bytes=2-4")[0].status == 200
    response, body = fetch(site, "/news", Range="bytes=2-4", If_Range=etag)
    assert (response.status, response.headers["Content-Range"], body) == (206, "bytes 2-4/10",
                                                                          b"234")
    response, _ = fetch(site, "/news", Range="bytes=10-")
    assert (response.status, response.headers["Content-Range"]) == (416, "bytes */10")
    assert fetch(site, "/huge", Range="bytes=-3")[1] == b"end"

    (root / "news").write_bytes(b"changed")
    assert fetch(site, "/news", If_None_Match=etag)[1] == b"changed"
    assert fetch(site, "/news", Range="bytes=2-4", If_Range=etag)[1] == b"changed"
    assert fetch(site, "/news", If_Match=etag)[0].status == 412


def test_the_date_is_now_and_no_file_is_newer(site: Daemon, root: Path) -> None:
    (root / "early").touch()
    before_s = int(time.time())
    os.utime(root / "early", (before_s + 3600, before_s + 3600))
    headers = fetch(site, "/early")[0].headers
    seconds = range(before_s - 1, int(time.time()) + 1)
    assert headers["Date"] in [formatdate(second, usegmt=True) for second in seconds]
    assert headers["Last-Modified"] == headers["Date"]


def test_nothing_hidden_or_outside_the_root_is_reached(site: Daemon, root: Path) -> None:
    for path in ("/../secret", "/%2e%2e/secret", "/docs/../../secret", "/..%2fsecret",
                 "/docs%2Findex.html", "/index.html%00", f"/{root.parent}/secret", "/.env",
                 "/%2Eenv", "/.git/config", "/up", "/parent", "/parent/secret", "/absolute",
                 "/loop", "/device", "/bare/", "/index.html/", "/absent", "/chat.js",
                 "/" + "a/" * 3000):
        response, body = fetch(site, path)
        assert (response.status, body) == (404, b"there is nothing at this path\n"), path
    assert fetch(site, "/%zz")[0].status == 400
    await_no_files(site, root)


def test_a_fifo_is_not_even_opened(site: Daemon, root: Path) -> None:
    """A writer that waits in open() would go on once anyone opened it to read."""
    fifo = root / f"fifo-{site.mode}"
    os.mkfifo(fifo)
    writer = site.lab.server.spawn("sh", "-c", 'echo; : >"$0"', fifo, stdout=-1)
    assert writer.stdout and writer.stdout.readline()
    for _ in range(20):
        assert fetch(site, f"/{fifo.name}")[0].status == 404
    assert not select.select([writer.stdout], [], [], 0.1)[0]


def test_pipelined_replies_keep_their_order_through_a_half_close(site: Daemon) -> None:
    replies = [("/large.bin", 200, LARGE), ("/healthz", 200, b"ok"), ("/", 200, b"home"),
               ("/absent", 404, b"there is nothing at this path\n"), ("/empty", 200, b"")] * 8
    client = connect(site)
    client.sendall(b"".join(request_for(path) for path, _, _ in replies))
    client.shutdown(socket.SHUT_WR)
    with client.makefile("rb") as reader:
        for _, status, body in replies:
            assert read_response(reader) == (status, body)
        assert reader.read() == b""


def test_a_close_waits_for_the_whole_file(site: Daemon) -> None:
    client = connect(site)
    client.sendall(request_for("/large.bin", "Connection: close") + request_for("/"))
    assert read_to_end(client).partition(b"\r\n\r\n")[2] == LARGE


def test_many_downloads_share_a_few_pipes(site: Daemon, root: Path) -> None:
    def is_whole(client: socket.socket) -> bool:
        with client, client.makefile("rb") as reader:
            return read_response(reader) == (200, LARGE)

    with ThreadPoolExecutor(8) as readers:
        assert all(readers.map(is_whole, [ask_for(site, "/large.bin") for _ in range(48)]))
    await_no_files(site, root)


def test_clients_that_stall_or_leave_disturb_nobody(site: Daemon, root: Path) -> None:
    stalled = [ask_for(site, "/huge") for _ in range(40)]
    for client in stalled[::2]:
        client.shutdown(socket.SHUT_WR)
    wait_until(lambda: descriptors(site, root / "huge") == len(stalled), "the downloads to start")
    assert fetch(site, "/large.bin")[1] == LARGE
    assert_rests(site)
    for client in stalled:
        client.close()
    for _ in range(100):
        ask_for(site, "/huge").close()
    assert fetch(site, "/")[1] == b"home"
    await_no_files(site, root)


def test_a_file_that_shrinks_ends_only_its_connection(site: Daemon, root: Path) -> None:
    size, errors = 100_000_000, site.stats()["file_errors"]
    with (root / "shrinking").open("wb") as file:
        file.truncate(size)
        client = ask_for(site, "/shrinking")
        read_exactly(client, 1000)
        file.truncate(10)
    assert len(read_to_end(client)) < size // 2
    assert site.stats()["file_errors"] == errors + 1
    assert fetch(site, "/")[1] == b"home"
    await_no_files(site, root)


@in_modes("uring", "epoll")
def test_open_files_are_bounded_and_a_stop_cuts_downloads_cleanly(start_daemon: Start, mode: str,
                                                                  root: Path) -> None:
    daemon = start_daemon(mode, options={"http.root": str(root), "limits.files": 2})
    holders = [ask_for(daemon, "/huge") for _ in range(2)]
    wait_until(lambda: descriptors(daemon, root / "huge") == 2, "the downloads to start")
    response, body = fetch(daemon, "/")
    assert response.status == 503 and b"limits.files" in body
    await_count(daemon, "files_refused")
    holders[0].close()
    wait_until(lambda: fetch(daemon, "/")[1] == b"home", "a file's place to be free")
    daemon.stop()
    assert len(read_to_end(holders[1])) < HUGE_BYTES


@in_modes("uring", "epoll")
def test_downloads_finish_when_descriptors_run_short(start_daemon: Start, mode: str,
                                                     root: Path) -> None:
    daemon = start_daemon(mode, options={"http.root": str(root)}, wrapper=["prlimit", "-n96"])
    latecomer = connect(daemon)
    readers = [ask_for(daemon, "/large.bin", "Connection: close") for _ in range(8)]
    wait_until(lambda: descriptors(daemon, root / "large.bin") == 8, "the downloads to start")
    crowd = [connect(daemon) for _ in range(96)]

    def is_refused_a_file() -> bool:
        """A download gives up its pipe when it stalls, so the crowd must keep growing."""
        crowd.append(connect(daemon))
        latecomer.sendall(request_for("/"))
        return read_response(reader)[0] == 503

    with ThreadPoolExecutor(len(readers)) as pool, latecomer.makefile("rb") as reader:
        wait_until(is_refused_a_file, "the descriptors to run out")
        assert all(body.endswith(LARGE) for body in pool.map(read_to_end, readers))
    await_count(daemon, "refused_descriptors")


def test_the_root_can_be_replaced_while_it_is_served(start_daemon: Start, tmp_path: Path) -> None:
    root = tmp_path / "dist"
    root.mkdir()
    daemon = start_daemon(options={"http.root": str(root), "uring.sqpoll": "yes"})
    for content in (b"first", b"second"):
        shutil.rmtree(root)
        assert fetch(daemon, "/")[0].status == 404
        root.mkdir()
        (root / "index.html").write_bytes(content)
        assert fetch(daemon, "/")[1] == content


def test_check_names_what_is_wrong_with_the_root(loopback: Lab, root: Path) -> None:
    for name, cause in (("absent", "No such file or directory"), ("empty", "Not a directory")):
        result = Daemon(loopback, options={"http.root": str(root / name)},
                        arguments=["--check"]).run_to_failure()
        assert result.returncode == 2
        assert "http.root" in result.stderr and f"{root / name}: {cause}" in result.stderr
