"""WebSocket with a real client, python3-websockets. The unit tests have the breadth."""

import asyncio
import json
import random
from collections.abc import Callable, Coroutine, Iterator
from typing import Any

import pytest
import websockets

from harness import PATIENCE_S, Daemon, LineClient, loopback_lab, read_to_end, wait_until
from harness.daemon import HTTP_PORT
from harness.websocket_client import (BINARY, CLOSE, PING, JsonClient, WebSocketClient,
                                      WebSocketClosed, client_frame)

pytestmark = pytest.mark.threads


@pytest.fixture(scope="module", params=["uring", "epoll"])
def server(request: pytest.FixtureRequest) -> Iterator[Daemon]:
    options = {"http.origins": "https://app.example"}
    with loopback_lab() as lab, Daemon(lab, request.param, 2, options) as daemon:
        yield daemon


def connect(daemon: Daemon, target: str, **options: Any) -> Any:
    stream = daemon.lab.client.connect((daemon.lab.ipv4, HTTP_PORT))
    return websockets.connect(f"ws://127.0.0.1:{HTTP_PORT}{target}", sock=stream, max_size=None,
                              ping_interval=None, **options)


def run(conversation: Coroutine[Any, Any, None]) -> None:
    asyncio.run(asyncio.wait_for(conversation, PATIENCE_S))


def test_echo_takes_every_length_form_and_fragments(server: Daemon) -> None:
    async def converse() -> None:
        async with connect(server, "/echo", subprotocols=["mine", "other"]) as echo:
            assert echo.subprotocol == "mine"
            for size in (0, 1, 125, 126, 65535, 65536, 1 << 20):
                for message in (random.Random(size).randbytes(size), "é" * (size // 2)):
                    await echo.send(message)
                    assert await echo.recv() == message
            await echo.send(["frag", "", "mented \U0001f3d4"])
            assert await echo.recv() == "fragmented \U0001f3d4"
            await (await echo.ping(b"anyone?"))
            await echo.close(4321, "done")
            assert echo.close_code == 4321

    run(converse())


def test_a_message_over_the_limit_closes_only_its_own_socket(server: Daemon, room: str) -> None:
    async def converse() -> None:
        async with (connect(server, f"/rooms/{room}") as ann,
                    connect(server, f"/rooms/{room}") as bob):
            await ann.send("before")
            with pytest.raises(websockets.ConnectionClosed):
                await ann.send(bytes((1 << 20) + 1))
                await ann.recv()
            assert (ann.close_code, "limits.message" in ann.close_reason) == (1009, True)
            assert await bob.recv() == "before"
            await (await bob.ping())

    run(converse())


def test_bytes_that_are_not_utf8_arrive_as_binary(server: Daemon, room: str) -> None:
    async def converse() -> None:
        async with (connect(server, f"/rooms/{room}") as plain,
                    connect(server, f"/rooms/{room}?binary=1") as binary):
            with LineClient.connect(server.lab, "ann", room) as ann:
                ann.send(b"caf\xe9", "café")
                assert [await plain.recv(), await plain.recv()] == [b"caf\xe9", "café"]
                assert [await binary.recv(), await binary.recv()] == [b"caf\xe9", "café".encode()]

    run(converse())


def test_only_its_own_and_listed_origins_may_connect(server: Daemon, room: str) -> None:
    async def converse() -> None:
        for target in ("/echo", "/ws", f"/rooms/{room}"):
            async with connect(server, target, origin=f"http://127.0.0.1:{HTTP_PORT}"):
                pass
            with pytest.raises(websockets.InvalidHandshake, match="403"):
                await connect(server, target, origin="https://other.example")
        async with connect(server, "/echo", origin="https://app.example"):
            pass

    run(converse())


def test_history_runs_into_live_messages_with_no_hole_or_repeat(server: Daemon, room: str) -> None:
    """Members join while the messages are being published."""
    total = 3000

    async def publish() -> None:
        async with connect(server, "/ws") as ann:
            await ann.recv()
            for start in range(0, total, 10):
                for number in range(start, start + 10):
                    await ann.send(json.dumps({"type": "publish", "id": number, "room": room,
                                               "text": str(number)}))
                answers = [json.loads(await ann.recv()) for _ in range(10)]
                assert [answer["id"] for answer in answers] == list(range(start, start + 10))

    async def follow(delay_s: float) -> None:
        await asyncio.sleep(delay_s)
        async with connect(server, "/ws", subprotocols=["yodel.v2", "yodel.v1"]) as bob:
            assert (bob.subprotocol, json.loads(await bob.recv())["version"]) == ("yodel.v1", 1)
            await bob.send(json.dumps({"type": "join", "room": room, "history": 20}))
            numbers = [int(json.loads(await bob.recv())["text"])]
            while numbers[-1] < total - 1:
                numbers.append(int(json.loads(await bob.recv())["text"]))
            assert len(numbers) >= 20 and numbers == list(range(numbers[0], total))

    async def converse() -> None:
        await asyncio.gather(publish(), *(follow(turn / 40) for turn in range(6)))

    run(converse())


def test_a_resume_from_before_a_restart_is_told_of_the_gap(
        start_daemon: Callable[..., Daemon]) -> None:
    daemon = start_daemon()
    with JsonClient.connect(daemon.lab, "/ws") as ann:
        position = ann.ask("publish", room="lobby", text="old")["position"]
        daemon.process.terminate()
        assert ann.read_event() == {"type": "close", "code": "shutdown", "retry": True,
                                    "reason": "the server is stopping"}
        with pytest.raises(WebSocketClosed, match="1001"):
            ann.read()
    daemon.stop()
    daemon.start()
    with JsonClient.connect(daemon.lab, "/ws") as ann:
        ann.ask("join", room="lobby", after=position)
        assert ann.read_event()["type"] == "gap"
    with WebSocketClient.connect(daemon.lab, f"/rooms/lobby?after={position}") as raw:
        with pytest.raises(WebSocketClosed, match="4000.*gap"):
            raw.read()


def test_pings_keep_the_living_and_find_the_dead(start_daemon: Callable[..., Daemon]) -> None:
    daemon = start_daemon(options={"http.heartbeat": "1s"})

    async def converse() -> None:
        async with connect(daemon, "/ws") as living:
            assert json.loads(await living.recv())["heartbeat_ms"] == 1000
            for _ in range(2):
                assert json.loads(await living.recv()) == {"type": "heartbeat"}

    with WebSocketClient.connect(daemon.lab, "/rooms/lobby") as dead:
        run(converse())
        assert dead.read_frame() == (PING, b"")
        opcode, payload = dead.read_frame()
        assert (opcode, int.from_bytes(payload[:2]), read_to_end(dead.socket)) == (CLOSE, 1001, b"")


def test_a_member_that_stops_reading_is_told_and_holds_up_nobody(
        start_daemon: Callable[..., Daemon]) -> None:
    daemon = start_daemon(options={"limits.backlog": "256K"})
    message = "x" * 30_000
    ann, bob, stalled = (WebSocketClient.connect(daemon.lab, "/rooms/lobby") for _ in range(3))
    for _ in range(400):
        ann.send(message)
        assert bob.read() == message
    assert daemon.stats()["closed_slow"] == 1
    with pytest.raises(WebSocketClosed, match="1013.*limits.backlog"):
        for _ in range(400):
            assert stalled.read() == message


def test_a_frame_that_never_ends_is_timed_out(start_daemon: Callable[..., Daemon]) -> None:
    daemon = start_daemon(options={"limits.request_time": "300ms"})
    with WebSocketClient.connect(daemon.lab, "/echo") as client:
        client.socket.sendall(client_frame(BINARY, bytes(1000))[:500])
        with pytest.raises(WebSocketClosed, match="1001.*limits.request_time"):
            client.read()
    wait_until(lambda: not daemon.status()["connections"], "the connection to end")
