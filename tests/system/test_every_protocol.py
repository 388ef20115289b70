"""One room, with members and publishers on every protocol."""

import json
import re

from harness.cast import Cast
from harness.resp_client import encode
from protocols_support import check_one_order, http_client, resp_client

LISTINGS, RENAMES = 40, 50


def test_all_members_see_the_same_messages_in_the_same_order(cast: Cast, room: str) -> None:
    check_one_order(cast, cast, room)
    assert all(worker["messages_published"] for worker in cast.daemon.worker_stats())


def test_a_name_is_whole_while_another_worker_changes_it(cast: Cast, room: str) -> None:
    """Mostly for ThreadSanitizer: a listing reads the names of other workers' sessions."""
    renamer, web = resp_client(cast, 3), http_client(cast)
    renamer.subscribe(room)
    renames = b"".join(encode("CLIENT", "SETNAME", chr(ord("a") + size % 26) * size)
                       for size in range(RENAMES))
    for _ in range(LISTINGS):
        renamer.socket.sendall(renames)
        [member] = json.load(web.ask("GET", f"/rooms/{room}/members"))["members"]
        assert re.fullmatch(r"guest-\d+|(\w)\1*", member["name"])
        assert [renamer.read() for _ in range(RENAMES)] == [b"OK"] * RENAMES
