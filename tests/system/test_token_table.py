"""Every protocol, with every kind of token, against every operation that it has."""

import itertools
import json
import socket
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import pytest

from harness import CHAT_PORT, Daemon, DatagramClient, loopback_lab, program, wait_until
from harness.carriers import (CARRIERS, Carrier, Datagram, EventStream, Http, JsonWebSocket, Line,
                              RawWebSocket, Refusal, Resp)
from harness.datagram_client import Evicted
from harness.http_client import HttpClient
from harness.tokens import OTHER_SECRET, key_file, token, token_for_all
from harness.websocket_client import JsonClient

VALUE, KEEPER, INTRUSION = "hidden-value", "hidden-keeper", "intrusion"
OPERATIONS = ("join", "pattern", "publish", "history", "presence", "count", "get", "set", "clear",
              "rooms")
WRITES = ("publish", "set", "clear")
SHOWS = {"history": VALUE, "get": VALUE, "presence": KEEPER, "rooms": "vault", "count": ", 1]"}
# What a refusal must say. With half the rights, a token is refused the operations of the other.
CAUSES = {"none": "auth.anonymous", "expired": "expired", "forged": "not signed",
          "other-room": "does not cover", "half": "does not cover"}
LASTING = [carrier for carrier in CARRIERS if hasattr(carrier, "join")]
RENEWABLE = [carrier for carrier in CARRIERS if hasattr(carrier, "refresh")]
JWT_START = "eyJ"  # '{"' in base64, with which a token's header and its claims both begin

_numbers = itertools.count()


@pytest.fixture(scope="module")
def daemon(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Daemon]:
    root = tmp_path_factory.mktemp("root")
    (root / "folder").mkdir()
    options = {"auth.key_file": key_file(tmp_path_factory.mktemp("keys")), "http.root": str(root),
               "http.origins": "https://app.example"}
    with loopback_lab() as lab, Daemon(lab, workers=2, options=options) as shared:
        yield shared
        assert JWT_START not in shared.log()


class Vault:
    """A new room with a member and a last value, and that member's view of it."""

    def __init__(self, keeper: JsonClient) -> None:
        self.name = f"vault{next(_numbers)}."
        self.keeper = keeper
        keeper.ask("publish", room=self.name, text=VALUE, last=True)
        keeper.ask("join", room=self.name, presence=True, own=False)

    def say(self, text: str) -> None:
        self.keeper.ask("publish", room=self.name, text=text)

    def last_value(self) -> str | None:
        value = self.keeper.ask("get", room=self.name)["value"]
        return value and str(value["text"])

    def next_message(self) -> dict[str, Any]:
        while (event := self.keeper.read_event())["type"] != "message":
            pass
        return event

    def assert_untouched(self) -> None:
        position = self.keeper.ask("publish", room=self.name, text="after")["position"]
        assert position.endswith("-2"), "something was published"
        assert self.last_value() == VALUE
        assert self.keeper.ask("members", room=self.name)["count"] == 1


@pytest.fixture
def vault(daemon: Daemon) -> Iterator[Vault]:
    with JsonClient.connect(daemon.lab, f"/ws?token={token_for_all(KEEPER)}") as keeper:
        yield Vault(keeper)


def token_of(kind: str, room: str, operation: str) -> str:
    globs = [f"{room}*"]
    return {
        "none": "",
        "expired": token_for_all("ann", lasts_s=-5),
        "forged": token_for_all("ann", key=OTHER_SECRET),
        "other-room": token("ann", join=["other*"], publish=["other*"]),
        "half": token("ann", join=globs) if operation in WRITES else token("ann", publish=globs),
        "good": token("ann", join=globs, publish=globs),
    }[kind]


def attempt(client: Carrier, operation: str, room: str) -> str:
    message = [INTRUSION] if operation in ("publish", "set") else []
    return str(getattr(client, operation)(room, *message))


def names(value: Any) -> str:
    return str(getattr(value, "__name__", value))


EVERYTHING = [(carrier, operation) for carrier in CARRIERS for operation in OPERATIONS
              if hasattr(carrier, operation)]


@pytest.mark.parametrize("carrier, operation", EVERYTHING, ids=names)
def test_a_good_token_is_served(daemon: Daemon, vault: Vault, carrier: Any, operation: str) -> None:
    with carrier(daemon.lab, token_of("good", vault.name, operation)) as client:
        client.connect()
        assert SHOWS.get(operation, "") in attempt(client, operation, vault.name)
        if operation in ("join", "pattern"):
            vault.say("live")
            assert "live" in client.heard()
    if operation in ("publish", "set"):
        message = vault.next_message()
        assert (message["text"], message["sender"], message["vouched"]) == (INTRUSION, "ann", True)
    assert vault.last_value() == {"set": INTRUSION, "clear": None}.get(operation, VALUE)


@pytest.mark.parametrize("kind", CAUSES)
@pytest.mark.parametrize("carrier", CARRIERS, ids=names)
def test_any_other_changes_nothing_and_learns_nothing(daemon: Daemon, vault: Vault, carrier: Any,
                                                      kind: str) -> None:
    for operation in (operation for one, operation in EVERYTHING if one is carrier):
        with carrier(daemon.lab, token_of(kind, vault.name, operation)) as client:
            said = refusals_of(client, operation, vault.name)
        if operation == "rooms" and kind in ("other-room", "half"):
            assert "vault" not in said  # a listing is cut down, not refused
        else:
            assert CAUSES[kind] in said and "Refusal" in said, operation
        assert "hidden" not in said and JWT_START not in said, operation
    wait_until(lambda: len(vault.keeper.ask("members", room=vault.name)["members"]) == 1)
    vault.assert_untouched()


def refusals_of(client: Any, operation: str, room: str) -> str:
    """A client whose token is refused tries the operation even so, if it still has a connection."""
    said = ""
    try:
        client.connect()
    except Refusal as refusal:
        said = repr(refusal)
        if not hasattr(client, "client"):
            return said
    try:
        answer = attempt(client, operation, room)
    except Refusal as refusal:
        return said + repr(refusal)
    assert operation == "rooms" and not said, f"{operation} was granted: {answer}"
    return answer


def member(daemon: Daemon, held: ExitStack, carrier: Any, room: str, name: str,
           lasts_s: int | None = None) -> Any:
    client = held.enter_context(carrier(daemon.lab, token_for_all(name, lasts_s=lasts_s)))
    client.connect()
    client.join(room)
    return client


def test_expiry_ends_a_live_session_unless_it_was_refreshed(daemon: Daemon, vault: Vault) -> None:
    says_try_again = {Line: "try again with", Resp: "try again with", EventStream: '"retry":true',
                      Datagram: "reason=10, try_again=True", RawWebSocket: "4001",
                      JsonWebSocket: "'retry': True"}
    with ExitStack() as held:
        refreshed = []
        for carrier in RENEWABLE:
            refreshed.append(client := member(daemon, held, carrier, vault.name, "ann", lasts_s=4))
            with pytest.raises(Refusal, match="same sub"):
                client.refresh(token_for_all("bob"))
            client.refresh(token_for_all("ann", lasts_s=600))
        clients = {one: member(daemon, held, one, vault.name, "ann", lasts_s=4) for one in LASTING}
        for carrier, client in clients.items():
            ending = client.ending()
            assert "expired" in ending and says_try_again[carrier] in ending
        vault.say("still here")
        for client in refreshed:
            assert "still here" in client.heard()


def test_a_ban_ends_and_refuses_a_name(daemon: Daemon, vault: Vault) -> None:
    says_stay_away = {Line: "do not try", Resp: "do not try", EventStream: '"retry":false',
                      Datagram: "reason=11, try_again=False", RawWebSocket: "1008",
                      JsonWebSocket: "'retry': False"}
    mallory = token_for_all("mallory")
    with ExitStack() as held:
        clients = {one: member(daemon, held, one, vault.name, "mallory") for one in LASTING}
        daemon.ctl("ban", "mallory")
        for carrier, client in clients.items():
            ending = client.ending()
            assert "banned" in ending and says_stay_away[carrier] in ending
    for carrier in CARRIERS:
        with carrier(daemon.lab, mallory) as client:
            assert "banned" in refusals_of(client, "history" if carrier is not Resp else "get",
                                           vault.name)


def test_a_narrower_token_ends_only_what_it_does_not_grant(daemon: Daemon, vault: Vault) -> None:
    narrower = token("ann", join=["kept"], publish=["kept"])
    with DatagramClient.connect(daemon.lab, token=token_for_all("ann")) as udp, \
            JsonClient.connect(daemon.lab, f"/ws?token={token_for_all('ann')}") as web:
        for room in (vault.name, "kept"):
            udp.join(room)
            web.ask("join", room=room)
        assert udp.authenticate(narrower) == 0
        assert web.ask("auth", token=narrower) == {"type": "ok", "id": 3, "name": "ann"}
        assert udp.read() == Evicted(vault.name, False)
        assert web.read_event() == {"type": "evicted", "room": vault.name}
        vault.assert_untouched()
        udp.publish("kept", "next")
        assert (udp.read_message().data, web.read_event()["text"]) == (b"next", "next")


def test_http_judges_each_request_of_a_connection_by_itself(daemon: Daemon, vault: Vault) -> None:
    good = token_for_all("ann")
    client = HttpClient(daemon.lab)
    for query, authorization, status, challenge in (
        ("", f"bearer  {good}", 200, None),
        ("", "", 401, "Bearer"),
        (f"?token={good}", "Basic YTpi", 200, None),
        ("", f"Bearer {token('bob', join=['other'])}", 403, 'Bearer error="insufficient_scope"'),
        (f"?token={good}", "Bearer junk", 401, 'Bearer error="invalid_token"'),
        ("", f"Bearer {'x' * 9000}", 401, 'Bearer error="invalid_token"'),
        ("", "", 401, "Bearer"),
    ):
        response = client.ask("GET", f"/rooms/{vault.name}/last{query}",
                              headers={"Authorization": authorization} if authorization else {})
        assert (response.status, response.headers["WWW-Authenticate"]) == (status, challenge)
        assert (response.read() == VALUE.encode()) == (status == 200)


def test_pipelined_publishes_keep_their_own_senders(daemon: Daemon, vault: Vault) -> None:
    queries = [f"token={token_for_all('ann')}", "", f"token={token_for_all('bob')}"]
    with HttpClient(daemon.lab).sock as stream:
        stream.sendall("".join(f"POST /rooms/{vault.name}?{query} HTTP/1.1\r\nHost: localhost\r\n"
                               "Content-Length: 1\r\n\r\nx" for query in queries).encode())
        assert [vault.next_message()["sender"] for _ in range(2)] == ["ann", "bob"]


def test_cors_lets_a_token_in_and_no_redirect_lets_it_out(daemon: Daemon) -> None:
    client, origin = HttpClient(daemon.lab), {"Origin": "https://app.example"}
    response = client.ask("OPTIONS", "/rooms/a", headers=origin)
    assert "Authorization" in response.headers["Access-Control-Allow-Headers"]
    response.read()
    response = client.ask("POST", "/rooms/a", b"x", origin)
    assert "WWW-Authenticate" in response.headers["Access-Control-Expose-Headers"]
    response.read()
    response = client.ask("GET", f"/folder?a=1&token={token_for_all('ann')}&b=2")
    assert response.headers["Location"] == "./folder/?a=1&b=2"


def test_members_and_senders_show_who_is_vouched_for(start_daemon: Any, tmp_path: Any) -> None:
    lab = start_daemon(options={"auth.key_file": key_file(tmp_path), "auth.anonymous": "all"}).lab
    with JsonClient.connect(lab, "/ws") as guest, Http(lab, "") as http, \
            DatagramClient.connect(lab, token=token_for_all("ann")) as ann:
        assert guest.ask("name", name="ann")["name"] == "~ann"
        guest.ask("join", room="r", presence=True)
        ann.join("r")
        assert guest.read_event()["vouched"] is True
        expected = [("~ann", False), ("ann", True)]
        assert ann.members("r") == expected
        for listing in (guest.ask("members", room="r"),
                        json.load(HttpClient(lab).ask("GET", "/rooms/r/members"))):
            assert [(one["name"], one["vouched"]) for one in listing["members"]] == expected
        http.connect()
        for http.token in (token_for_all("bob"), ""):
            http.publish("r", "hi")
            assert ann.read_message().vouched == bool(http.token)


def test_a_datagram_session_with_a_token_moves(daemon: Daemon, vault: Vault) -> None:
    with DatagramClient.connect(daemon.lab, token=token_for_all("ann")) as ann, ann.session.socket:
        ann.session.move(daemon.lab.client.connect((daemon.lab.ipv4, CHAT_PORT), socket.SOCK_DGRAM))
        ann.publish(vault.name, "moved")
        assert vault.next_message()["vouched"]


def test_the_command_takes_a_token(daemon: Daemon, vault: Vault) -> None:
    def publish(*options: str, variable: str = "") -> tuple[int, str]:
        result = daemon.lab.client.run(
            "env", f"YODEL_TOKEN={variable}", program("yodel"), "pub", "--wait=20s",
            f"udp://{daemon.lab.ipv4}:{CHAT_PORT}", vault.name, *options, input="hi\n", check=False)
        assert JWT_START not in result.stderr
        return result.returncode, result.stderr

    padded = (token_for_all("ann", padding="x" * size) for size in range(700, 900))
    longest = next(one for one in padded if len(one) == 1152)
    for given, status, cause in (("", 1, "auth.anonymous"),
                                 (token_for_all("ann", lasts_s=-5), 1, "expired"),
                                 (longest + "x", 2, "1 to 1152")):
        assert (result := publish(variable=given))[0] == status and cause in result[1]
    assert publish("--token", longest, "--name", "n" * 64, variable="junk") == (0, "")
    assert publish(variable=token_for_all("bob")) == (0, "")
    assert [vault.next_message()["sender"] for _ in range(2)] == ["ann", "bob"]
