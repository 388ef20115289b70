"""Line chat is the same in every mode, with one worker and with two."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Daemon, LineClient
from harness.cast import Cast

COMMANDS = {"/nick", "/join", "/leave", "/who", "/rooms", "/history", "/auth", "/help", "/quit"}
DEFAULT_MESSAGE_LIMIT = 1 << 20

Pair = tuple[LineClient, LineClient]


@pytest.fixture
def pair(cast: Cast, room: str) -> Pair:
    """Ann on IPv4 and Bob on IPv6, both in `room`, with nothing unread."""
    ann, bob = cast.line("ann", room), cast.line("bob", room, "ipv6")
    assert ann.read_line() == f"* [{room}] bob joined"
    return ann, bob


def test_a_line_reaches_the_others_and_not_its_sender(pair: Pair, room: str) -> None:
    ann, bob = pair
    ann.send("hello, bob")
    assert bob.read_line() == f"[{room}] ann: hello, bob"
    bob.send("hello, ann")
    assert ann.read_line() == f"[{room}] bob: hello, ann"


def test_nick_renames_and_refuses_a_bad_name(pair: Pair, room: str) -> None:
    ann, bob = pair
    assert ann.ask("/nick anné") == "* you are now anné"
    for bad in ("", "two words", "x" * 65, "bell\a"):
        assert ann.ask(f"/nick {bad}").startswith("! a name is")
    ann.send("still me")
    assert bob.read_message() == f"[{room}] anné: still me"


def test_a_line_goes_to_the_room_joined_last(pair: Pair, cast: Cast, room: str) -> None:
    ann, bob = pair
    cat = cast.line("cat", f"{room}.side")
    assert ann.ask(f"/join {room}.side") == f"* joined {room}.side (2 members)"
    ann.send("aside")
    assert ann.ask(f"/join {room}") == f"* now talking in {room}"
    ann.send("back")
    assert cat.read_message() == f"[{room}.side] ann: aside"
    assert bob.read_line() == f"[{room}] ann: back"


def test_join_takes_a_name_of_up_to_256_bytes(cast: Cast, room: str) -> None:
    ann, longest = cast.line(), room.ljust(256, "x")
    assert ann.ask("/join").startswith("! a room's name is")
    assert ann.ask(f"/join {longest}x").startswith("! a room's name is")
    assert ann.ask(f"/join {longest}") == f"* joined {longest} (1 member)"


def test_leave_ends_delivery_and_is_announced(pair: Pair, room: str) -> None:
    ann, bob = pair
    assert bob.ask(f"/leave {room}") == f"* left {room}"
    assert ann.read_line() == f"* [{room}] bob left"
    ann.send("unheard")
    assert ann.ask("/who") == f"* members of {room}: ann"
    assert bob.ask(f"/leave {room}").startswith("! not a member")
    assert bob.ask("to nobody").startswith("! you are in no room")


def test_who_and_rooms_see_every_worker(pair: Pair, cast: Cast, room: str) -> None:
    outsider = cast.line()
    title, _, names = outsider.ask(f"/who {room}").partition(": ")
    assert (title, sorted(names.split(", "))) == (f"* members of {room}", ["ann", "bob"])
    assert f" {room} (2)" in outsider.ask("/rooms")
    assert outsider.ask(f"/who {room}.empty") == f"* members of {room}.empty: none"


def test_history_shows_the_last_messages(pair: Pair, cast: Cast, room: str) -> None:
    ann, bob = pair
    ann.send("one", "two", "three")
    said = [bob.read_line() for _ in range(3)]
    late = cast.line("late", room)
    late.send("/history 2")
    assert [late.read_line() for _ in range(3)] == [*said[1:], "* end of history: 2 messages"]
    assert late.ask("/history many").startswith("! /history takes a number")


def test_help_lists_every_command_and_others_are_errors(cast: Cast) -> None:
    ann = cast.line()
    ann.send("/help")
    assert {ann.read_line().split()[1] for _ in COMMANDS} == COMMANDS
    ann.send("/dance", "/auth token")
    assert ann.read_message().startswith("! unknown command /dance")
    assert ann.read_message().startswith("! this server takes no tokens")


def test_quit_delivers_what_came_before_and_nothing_after(pair: Pair, room: str) -> None:
    ann, bob = pair
    ann.send("last words", "/quit", "too late")
    assert ann.read_line() == "* bye"
    with pytest.raises(EOFError):
        ann.read_line()
    assert bob.read_line() == f"[{room}] ann: last words"
    assert bob.read_line() == f"* [{room}] ann left"


def test_lines_may_come_in_pieces_and_with_any_ending(pair: Pair, room: str) -> None:
    ann, bob = pair
    ann.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    for byte in "één\r\n\n//who\nunended".encode():
        ann.socket.send(bytes([byte]))
    ann.socket.shutdown(socket.SHUT_WR)
    for text in ("één", "", "/who", "unended"):
        assert bob.read_line() == f"[{room}] ann: {text}"


def test_no_message_can_forge_a_line_or_drive_a_terminal(pair: Pair, room: str) -> None:
    ann, bob = pair
    shown = {
        b"a\r* forged": r"a\r* forged",
        b"\x1b[2J\x00\x7f": r"\x1b[2J\x00\x7f",
        b"not \xff UTF-8": r"not \xff UTF-8",
        "\x9b \u2028 \u202e".encode(): r"\xc2\x9b \xe2\x80\xa8 \xe2\x80\xae",
        "世界 🎉".encode(): "世界 🎉",
    }
    ann.send(*shown)
    for text in shown.values():
        assert bob.read_line() == f"[{room}] ann: {text}"
    assert ann.ask(f"/join {room}\x1b") == rf"* joined {room}\x1b (1 member)"


def test_an_oversized_line_is_refused_and_disturbs_nobody(pair: Pair, cast: Cast,
                                                          room: str) -> None:
    ann, bob = pair
    refused_before = cast.daemon.stats()["refused_too_large"]
    largest = "x" * DEFAULT_MESSAGE_LIMIT
    ann.send(largest + "x", largest * 3, largest, "after")
    assert bob.read_line() == f"[{room}] ann: {largest}"
    assert bob.read_line() == f"[{room}] ann: after"
    for _ in range(2):
        assert ann.read_line() == "! the message is too large (limits.message)"
    assert cast.daemon.stats()["refused_too_large"] == refused_before + 2


def test_all_members_see_racing_publishers_in_one_order(cast: Cast, room: str) -> None:
    count, names = 2000, ("ann", "bob", "cat")
    listeners = [cast.line(room=room) for _ in range(4)]
    speakers = [cast.line(name, room) for name in names]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda speaker: [speaker.send(str(n)) for n in range(count)], speakers))
    heard = [[listener.read_message() for _ in range(count * len(names))] for listener in listeners]
    assert all(lines == heard[0] for lines in heard)
    for prefix in (f"[{room}] {name}: " for name in names):
        own = [line.removeprefix(prefix) for line in heard[0] if line.startswith(prefix)]
        assert own == [str(n) for n in range(count)]


def test_one_publishers_order_holds_across_rooms(pair: Pair, room: str) -> None:
    ann, bob = pair
    rooms = [f"{room}.{n % 3}" for n in range(300)]
    for name in set(rooms):
        bob.join(name)
    ann.send(*(line for n, name in enumerate(rooms) for line in (f"/join {name}", str(n))))
    for n, name in enumerate(rooms):
        assert bob.read_message() == f"[{name}] ann: {n}"


@pytest.mark.options({
    "auth.anonymous": None,
    "listen.chat": "tcp://0.0.0.0:9002 tcp://[::]:9002 unix:@chat unix:@shut?anonymous=none",
})
def test_by_default_only_local_clients_may_use_rooms(daemon: Daemon) -> None:
    lab = daemon.lab
    here, there = lab.server.connect, lab.client.connect
    for stream in (here(("127.0.0.1", 9002)), here(("::1", 9002)), here("@chat")):
        LineClient(stream).join("lobby")
    for stream in (there((lab.ipv4, 9002)), there((lab.ipv6, 9002)), here("@shut")):
        stranger = LineClient(stream)
        for line in ("/join lobby", "/who lobby", "/rooms", "/history", "hello"):
            answer = stranger.ask(line)
            assert answer.startswith("! ") and "auth.anonymous" in answer
    assert daemon.stats()["refused_denied"] == 3 * 5
