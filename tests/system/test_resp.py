"""The resp service, as redis-cli, redis-benchmark and redis-py use it."""

import socket
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest
import redis

from harness import Daemon, loopback_lab, read_exactly, read_to_end, wait_until
from harness.cast import Cast
from harness.daemon import RESP_PORT
from harness.resp_client import Error, RespClient, encode
from marks import in_modes

pytestmark = pytest.mark.threads


@pytest.fixture(scope="module")
def module_daemon() -> Iterator[Daemon]:
    with loopback_lab() as lab, Daemon(lab, workers=2) as daemon:
        yield daemon


def cli(daemon: Daemon, *words: str, input: str = "") -> str:
    return daemon.lab.client.run("redis-cli", "-p", RESP_PORT, *words, input=input).stdout


@pytest.mark.parametrize("version", ["-2", "-3"])
def test_redis_cli_shares_a_room_with_line_chat(cast: Cast, room: str, version: str) -> None:
    daemon, ann = cast.daemon, cast.line("ann", room)
    listener = daemon.lab.client.spawn("redis-cli", "-p", RESP_PORT, version, "subscribe", room,
                                       stdout=subprocess.PIPE, text=True)
    assert listener.stdout
    lines = map(str.strip, listener.stdout)
    assert [next(lines) for _ in range(3)] == ["subscribe", room, "1"]
    ann.send("hello")
    assert [next(lines) for _ in range(3)] == ["message", room, "hello"]
    typed = f"client setname bob\npublish {room} hi\nset {room} last\nget {room}\n"
    assert cli(daemon, version, input=typed).split() == ["OK", "2", "OK", "last"]
    assert ann.read_message() == f"[{room}] bob: hi"


def test_redis_cli_builds_its_help_from_our_commands(shared_daemon: Daemon) -> None:
    assert "Publish to a room" in cli(shared_daemon, "help", "publish")
    assert "NUMSUB [channel ...]" in cli(shared_daemon, "pubsub", "help")


@pytest.mark.parametrize("depth", [1, 16])
def test_redis_benchmark_runs_with_no_complaint(shared_daemon: Daemon, depth: int) -> None:
    before, requests = shared_daemon.stats(), 1600
    result = shared_daemon.lab.client.run("redis-benchmark", "-p", RESP_PORT, "-t", "get,set,ping",
                                          "-P", depth, "-n", requests, "--csv")
    assert result.stderr == ""
    assert [line.split('"')[1] for line in result.stdout.splitlines()[1:]] == [
        "PING_INLINE", "PING_MBULK", "SET", "GET"]
    after = shared_daemon.stats()
    assert after["messages_published"] - before["messages_published"] >= requests
    assert after["resp_unknown_commands"] == before["resp_unknown_commands"]


def test_redis_py_works_on_its_defaults(shared_daemon: Daemon, room: str) -> None:
    def use() -> None:
        with redis.Redis(port=RESP_PORT) as client, client.pubsub() as pubsub:
            pubsub.psubscribe(f"{room}.*")
            assert next(pubsub.listen())["type"] == "psubscribe"
            assert client.publish(f"{room}.a", b"\0\xff") == 1
            assert next(pubsub.listen())["data"] == b"\0\xff"
            pipeline = client.pipeline(transaction=False)
            assert pipeline.set(room, "1", ex=60).get(room).delete(room).execute() == [
                True, b"1", 1]
            assert client.info()["server_name"] == "yodel"
            assert client.command()["publish"]["arity"] == 3

    shared_daemon.lab.client.call(use)


def test_the_opening_of_current_clients_is_answered(cast: Cast) -> None:
    client = cast.resp()
    hello = client.ask("HELLO", 3)
    assert (hello[b"server"], hello[b"proto"]) == (b"yodel", 3)
    assert hello[b"id"] == client.ask("CLIENT", "ID")
    for words in (("SETINFO", "LIB-NAME", "x"), ("MAINT_NOTIFICATIONS", "ON")):
        assert client.ask("CLIENT", *words).text.startswith(b"ERR unknown subcommand")
    assert client.ask("INFO", "Persistence") == b"txt:# Persistence\r\nloading:0\r\n"
    commands: list[Any] = client.ask("COMMAND")
    assert [row[0] for row in commands] == list(client.ask("COMMAND", "DOCS"))
    assert len(commands) == client.ask("COMMAND", "COUNT")


def test_counts_cover_every_worker_and_protocol(cast: Cast, room: str) -> None:
    members = [cast.resp(room), cast.resp(room)]
    cast.line("ann", room)
    cast.datagram("bob", room)
    asker = cast.resp()
    assert asker.ask("PUBSUB", "NUMSUB", room) == [room.encode(), 4]
    assert asker.ask("PUBSUB", "CHANNELS", f"{room}*") == [room.encode()]
    largest = bytes(range(256)) * 4096
    assert asker.ask("PUBLISH", room, largest) == 4
    assert all(member.read_message() == largest for member in members)


def test_an_oversized_message_ends_only_its_connection(cast: Cast, room: str) -> None:
    member, sender = cast.resp(room), cast.resp()
    sender.socket.sendall(encode("PUBLISH", room, "fits") + encode("SET", room, bytes(2**20 + 1)))
    assert sender.read() == 1
    assert sender.read() == Error(
        b"ERR Protocol error: invalid bulk length: larger than limits.message")
    assert read_to_end(sender.socket) == b""
    assert member.read_message() == b"fits"
    assert member.ask("PING") == [b"pong", b""]


@in_modes("uring", "epoll")
def test_a_deep_pipeline_waits_for_its_reader(start_daemon: Callable[..., Daemon],
                                              mode: str) -> None:
    daemon = start_daemon(mode, options={"limits.message": "16K", "limits.backlog": "64K"})
    payloads = [b"%01000d" % number for number in range(20_000)]
    with RespClient.connect(daemon.lab) as client, ThreadPoolExecutor() as threads:
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 18)
        sending = threads.submit(client.socket.sendall,
                                 b"".join(encode("ECHO", payload) for payload in payloads))
        wait_until(lambda: daemon.stats()["resp_pauses"], "the client to be paused")
        assert daemon.stats()["stream_bytes_in"] < 10_000_000
        expected = b"".join(b"$1000\r\n%b\r\n" % payload for payload in payloads)
        assert read_exactly(client.socket, len(expected)) == expected
        sending.result()
