"""How the chat page's files and yodel.js are served. No browser is needed."""

from collections.abc import Callable
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path

from harness import Daemon, Lab, build
from harness.daemon import HTTP_PORT

FOLDER = build.ROOT / "dataplane/proto/http/page"
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript",
         ".svg": "image/svg+xml"}


class Visitor:
    """Keeps to one connection, so a response with a wrong length spoils the next."""

    def __init__(self, lab: Lab) -> None:
        self._connection = HTTPConnection(lab.ipv4, HTTP_PORT)
        self._connection.sock = lab.client.connect((lab.ipv4, HTTP_PORT))

    def ask(self, path: str, method: str = "GET", tags: str = "") -> tuple[HTTPResponse, bytes]:
        self._connection.request(method, path, headers={"If-None-Match": tags} if tags else {})
        response = self._connection.getresponse()
        return response, response.read()


def test_each_file_is_served_as_it_is(loopback: Lab, start_daemon: Callable[..., Daemon]) -> None:
    start_daemon()
    visitor = Visitor(loopback)
    files = [file for file in FOLDER.iterdir() if file.name != "build.mk"]
    tags = set()
    for file in files:
        response, body = visitor.ask("/" + file.name.removesuffix("index.html") + "?v=1")
        assert (response.status, body) == (200, file.read_bytes()), file
        assert response.headers.get_content_type() == TYPES[file.suffix]
        assert response.headers["X-Content-Type-Options"] == "nosniff"
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        tags.add(response.headers["ETag"])
    assert len(tags) == len(files) > 1
    assert visitor.ask("/build.mk")[0].status == 404


def test_a_known_tag_spares_the_body(loopback: Lab, start_daemon: Callable[..., Daemon]) -> None:
    start_daemon()
    visitor = Visitor(loopback)
    head, _ = visitor.ask("/yodel.js", "HEAD")
    tag = head.headers["ETag"]
    for tags in (tag, f"W/{tag}", f'"other", {tag}', "*"):
        response, _ = visitor.ask("/yodel.js", tags=tags)
        assert (response.status, response.headers["ETag"]) == (304, tag)
    response, body = visitor.ask("/yodel.js", tags='"other"')
    assert (response.status, len(body)) == (200, int(head.headers["Content-Length"]))


def test_a_root_replaces_all_but_the_client(loopback: Lab, start_daemon: Callable[..., Daemon],
                                            tmp_path: Path) -> None:
    for name in ("index.html", "chat.js", "yodel.js"):
        (tmp_path / name).write_text("mine")
    start_daemon(options={"http.root": str(tmp_path)})
    visitor = Visitor(loopback)
    assert visitor.ask("/")[1] == visitor.ask("/chat.js")[1] == b"mine"
    assert visitor.ask("/chat.css")[0].status == 404
    assert visitor.ask("/yodel.js")[1] == (FOLDER / "yodel.js").read_bytes()
