"""Tokens on line chat and RESP, against a real daemon. test_access in the unit tests has the rest."""

from collections.abc import Callable
from pathlib import Path

from harness import Daemon, LineClient
from harness.tokens import OTHER_SECRET, key_file, token, token_for_all

Start = Callable[..., Daemon]


def bearer(daemon: Daemon, its_token: str, room: str = "") -> LineClient:
    client = LineClient.connect(daemon.lab)
    assert client.ask(f"/auth {its_token}").startswith("* authenticated as ")
    if room:
        client.join(room)
    return client


def test_a_key_file_keeps_strangers_out(start_daemon: Start, tmp_path: Path) -> None:
    daemon = start_daemon(options={"auth.key_file": key_file(tmp_path)})
    with LineClient.connect(daemon.lab) as ann, bearer(daemon, token_for_all("bob"), "a") as bob:
        assert "/auth TOKEN" in ann.greeting
        assert "auth.anonymous" in ann.ask("/join a")
        assert "auth.key_file" in ann.ask(f"/auth {token_for_all('ann', key=OTHER_SECRET)}")
        assert "expired" in ann.ask(f"/auth {token_for_all('ann', lasts_s=-5)}")
        assert ann.ask(f"/auth {token('ann', join=['a'], publish=['a'])}").endswith(" as ann")
        assert "join list" in ann.ask("/join b")
        ann.join("a")
        ann.send("hello")
        assert bob.read_message() == "[a] ann: hello"
    assert daemon.stats()["refused_token"] == 2
