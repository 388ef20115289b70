"""Seeded command sequences go to a real redis-server and to Yodel, and the bytes must agree."""

import itertools
import os
import random
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cache
from typing import Any

import pytest

from harness import Daemon, Lab, loopback_lab, read_to_end, wait_until
from harness.daemon import RESP_PORT
from harness.resp_client import RespClient, Word, encode

pytestmark = pytest.mark.threads

REDIS_PORT = 6379
FIRST_SEED = int(os.environ.get("SEED", 1))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("SEEDS", 4)))
CONNECTIONS, STEPS = 4, 400

# SET publishes, which Redis's does not, so no key is a channel or matches a pattern.
CHANNELS: list[Word] = [*["c1"] * 5, "c2", "chat.a", "c\r\n", b"c\0\xff", "c d", "c" * 256]
PATTERNS: list[Word] = ["c*", "c?", "c[12]", "chat.*", "c[^1]", "c1", "c\\1", "x*"]
KEYS: list[Word] = ["k1", "k2", b"k\0"]
PAYLOADS: list[Word] = ["", "hi", "two words", "it's", b"\0\r\n\xfe\"\\", "p" * 300, "q" * 9000]
NUMBERS: list[Word] = ["", "x", "-1", "-0", "+7", "007", "1.5", 2**31, 2**63 - 1, 2**63, -2**63]
NAMES: list[Word] = ["ann", "", "two words", "é", "~"]
JOINS = {"SUBSCRIBE": CHANNELS, "PSUBSCRIBE": PATTERNS, "SSUBSCRIBE": CHANNELS}
LEAVES = {"UNSUBSCRIBE": CHANNELS, "PUNSUBSCRIBE": PATTERNS, "SUNSUBSCRIBE": CHANNELS}
# An unknown command is answered in every mode, and changes nothing.
FENCE = b"end-of-step"

Reply = tuple[Any, bytes]


@pytest.fixture(scope="module")
def lab() -> Iterator[Lab]:
    with loopback_lab() as lab, Daemon(lab, workers=2):
        lab.server.spawn("redis-server", "--port", REDIS_PORT, "--bind", lab.ipv4, "--save", "",
                         "--loglevel", "warning")
        wait_until(lambda: lab.client.run("redis-cli", "ping", check=False).stdout == "PONG\n",
                   "redis-server to start")
        yield lab


@cache
def redis_is_7_0() -> bool:
    return b" v=7.0." in subprocess.check_output(["redis-server", "--version"])


def changed_after_7_0(words: list[Word], may_join: bool) -> bool:
    """Later versions know SETINFO, check all of HELLO's options before they act on one, drop
    AUTH's refusal if other replies wait, and tell a publisher of its message after the reply."""
    return ("SETINFO" in words or (words[0] in ("HELLO", "AUTH") and len(words) > 2)
            or (may_join and words[0] in ("PUBLISH", "SPUBLISH")))


def draw_words(dice: random.Random, may_join: bool) -> list[Word]:
    def some(pool: list[Word], least: int = 0, most: int = 3) -> list[Word]:
        return dice.choices(pool, k=dice.randint(least, most))

    def one(pool: Sequence[Any]) -> Any:
        return dice.choice(pool)

    join, leave = one(list(JOINS)), one(list(LEAVES))
    expiry = one(["EX", "px"])
    hello_options: list[list[Word]] = [
        [], ["AUTH", one(["default", "bob"]), "secret"], ["setname", one(NAMES)], ["AUTH", "x"],
        ["SETNAME"], ["what\n"]]
    choices: list[tuple[int, list[Word]]] = [
        (15 * may_join, [join, *some(JOINS[join], 1)]),
        (6, [leave, *some(LEAVES[leave])]),
        (12, [one(["PUBLISH", "PUBLISH", "SPUBLISH"]), one(CHANNELS), one(PAYLOADS)]),
        (3, ["PUBSUB", one(["CHANNELS", "shardchannels"]), *some(PATTERNS, 0, 2)]),
        (3, ["PUBSUB", one(["NUMSUB", "ShardNumSub", "NUMPAT"]), *some([*CHANNELS, ""])]),
        (3, [one(["PING", "ECHO"]), *some(PAYLOADS, 0, 2)]),
        (2, ["SET", one(KEYS), one(PAYLOADS),
             *one([[], [expiry, 10**6], [expiry, "x", expiry, 10**6]])]),
        (2, ["SET", one(KEYS), "v", *one([[expiry, one(NUMBERS)], [expiry, 0], [expiry], ["no"],
                                          ["EX", 100, "PX", 100]])]),
        (3, [one(["GET", "GET", "DEL"]), *some(KEYS, 1, 2)]),
        (1, ["SELECT", one([0, 16, *NUMBERS])]),
        (1, ["AUTH", *some(["default", "DEFAULT", "secret"], 1)]),
        (1, ["HELLO", one([2, 3])]),
        (2, ["HELLO", one([2, 3, 3, 4, *NUMBERS[:3]]), *one(hello_options), *one(hello_options)]),
        (2, ["CLIENT", *one([["GETNAME"], ["SETNAME", one(NAMES)], ["SETINFO", "LIB-NAME", "x"],
                             ["MAINT_NOTIFICATIONS", "ON"], ["ID", 1], ["setname"]])]),
        (1, ["CONFIG", "GET", *some(["save", "APPENDONLY", "appendonl?", "nothing"], 0, 1)]),
        (1, [one(["PUBSUB", "CLIENT", "CONFIG", "COMMAND", "nope", b"a\0b"]), *some(PAYLOADS, 1)]),
        (1, [one([*JOINS, "PUBLISH", "SPUBLISH", "PUBSUB", "GET", "SET", "DEL", "AUTH", "SELECT",
                  "CLIENT", "CONFIG", "HELLO"])]),
        (1, ["RESET", *some(PAYLOADS, 0, 1)]),
    ]
    weights, commands = zip(*choices)
    return list(dice.choices(commands, weights)[0])


def as_typed(dice: random.Random, word: Word) -> bytes:
    text = word if isinstance(word, bytes) else str(word).encode()
    if text.isalnum() and dice.random() < 0.7:
        return text
    if text.replace(b"'", b"").replace(b" ", b"").isalnum():
        return b"'%b'" % text.replace(b"'", b"\\'")
    named = {ord("\r"): b"\\r", ord("\n"): b"\\n", ord('"'): b'\\"', ord("\\"): b"\\\\"}
    return b'"%b"' % b"".join(
        named.get(byte, b"%c" % byte if 32 <= byte < 127 else b"\\x%02x" % byte) for byte in text)


def draw_command(dice: random.Random, may_join: bool) -> bytes:
    words = draw_words(dice, may_join)
    while not redis_is_7_0() and changed_after_7_0(words, may_join):
        words = draw_words(dice, may_join)
    if words[0] in ("PUBLISH", "SPUBLISH") and len(words) == 3 and dice.random() < 0.5:
        return b"".join(encode(*words[:2], number) for number in range(dice.randint(2, 5)))
    if dice.random() < 0.2:
        line = dice.choice([b" ", b" \t "]).join(as_typed(dice, word) for word in words)
        return line + dice.choice([b"\n", b"\r\n", b" \r\n\r\n"])
    return encode(*words) + dice.choice([b""] * 20 + [b"*0\r\n", b"*-1\r\n"])


def exchange(client: RespClient, request: bytes) -> list[Reply]:
    client.socket.sendall(request + encode(FENCE))
    return list(itertools.takewhile(lambda reply: FENCE not in reply[1],
                                    iter(client.read_with_bytes, None)))


def run_of(reply: Reply) -> object:
    """Equal for neighbours whose order Redis takes from a hash table."""
    value = reply[0]
    if isinstance(value, list) and value[:1] == [b"pmessage"]:
        return value[2:]
    if isinstance(value, list) and value[:1] in ([leave.lower().encode()] for leave in LEAVES):
        return value[0]
    return object()


def canonical_reply(value: Any, raw: bytes) -> object:
    if b"$7\r\nmodules\r\n" in raw:
        hello = value if isinstance(value, dict) else dict(zip(value[::2], value[1::2]))
        return raw[:1], {**hello, b"server": "", b"version": "", b"id": 0, b"modules": []}
    if isinstance(value, list) and value and all(
            isinstance(name, bytes) and name.startswith(b"c") for name in value):
        return raw[:1], sorted(value)
    return raw


def canonical(replies: list[Reply]) -> list[object]:
    """The bytes themselves, but for HELLO's description and for what has no order in Redis."""
    result: list[object] = []
    for key, group in itertools.groupby(replies, run_of):
        run = list(group)
        if isinstance(key, bytes) and len(run) > 1:
            result.append((key, sorted(repr((raw[:1], value[1])) for value, raw in run),
                           [value[2] for value, _ in run]))
        else:
            result += sorted((canonical_reply(*reply) for reply in run), key=repr)
    return result


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("seed", SEEDS)
def test_replies_and_messages_agree_with_redis(lab: Lab, seed: int, version: int) -> None:
    dice = random.Random(seed * 10 + version)
    seen = bytearray()

    def compare(pair: list[RespClient], request: bytes) -> None:
        theirs, ours = (exchange(client, request) for client in pair)
        assert canonical(ours) == canonical(theirs), f"SEED={seed}, after {request[:600]!r}"
        seen.extend(b"".join(raw for _, raw in ours))

    with ExitStack() as stack:
        pairs = [[stack.enter_context(RespClient.connect(lab, port=port))
                  for port in (REDIS_PORT, RESP_PORT)] for _ in range(CONNECTIONS)]
        for client in itertools.chain(*pairs):
            client.ask("DEL", *KEYS)
            client.ask("HELLO", version)
            stack.callback(exchange, client, encode("RESET"))
        for _ in range(STEPS):
            # Subscribed mode refuses most commands, so one connection stays out of it.
            speaker = dice.randrange(CONNECTIONS)
            pipeline = [draw_command(dice, speaker > 0) for _ in range(dice.randint(1, 5))]
            compare(pairs[speaker], b"".join(pipeline))
            for pair in dice.sample(pairs, 2):
                compare(pair, b"")
    for proof in (b"\nmessage", b"pmessage", b"smessage", b"only (P|S)SUB", b"+OK"):
        assert proof in seen, f"the sequence never met {proof!r}"
    assert version == 2 or b">3" in seen


@pytest.mark.parametrize("ending", [
    b"*x\r\n", b"*\r\n", b"*01\r\n", b"*2147483648\r\n", b"*" + b"9" * 30 + b"\r\n",
    b"*1\r\n+PING\r\n", b"*1\r\n\r\n", b"*1\r\n$-1\r\n", b"*1\r\n$\r\n", b"*1\r\n$ 4\r\n",
    b"*1\r\n$536870913\r\n", b"*2\r\n$4\r\nECHO\r\n:1\r\n", b"*1\r\n$4\r\nPINGxxQUIT\r\n",
    b'ECHO "open\r\n', b"ECHO 'a'b\r\n", b'ECHO a"b c"\r\nECHO "\\xZZ\\q"\r\nQUIT now\r\nPING\r\n',
    b"*" + b"1" * 65536, b"*1\r\n$" + b"1" * 65536, b"a" * 65537,
], ids=lambda ending: repr(ending[:24]))
def test_a_connection_ends_as_with_redis(lab: Lab, ending: bytes) -> None:
    answers = []
    for port in (REDIS_PORT, RESP_PORT):
        with lab.client.connect((lab.ipv4, port)) as stream:
            stream.sendall(b"PING\r\n" + ending)
            answers.append(read_to_end(stream))
    assert answers[1] == answers[0] and answers[0].count(b"\r\n") > 1
