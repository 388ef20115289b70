"""yodelctl top, in a pipe and on a real pseudo-terminal."""

import json
import re
import signal
import socket
import subprocess
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any

import pytest

from harness import CHAT_PORT, Daemon, program, wait_until
from harness.chatter import Chatter
from harness.terminal import Terminal

pytestmark = pytest.mark.threads

QUICK = ("--interval", "100ms")
HOSTILE, BINARY, WIDE = b"\x1b[2J\n\0%s", b"\xff\x9b!\xfe", ("山" * 80).encode()
LEAVES = "\x1b[?7h\x1b[?25h\x1b[?1049l"


@pytest.fixture
def daemon(start_daemon: Callable[..., Daemon]) -> Daemon:
    return start_daemon()


def on_terminal(daemon: Daemon, locale: str = "C.UTF-8") -> Terminal:
    return Terminal(daemon.lab.client, "env", "TERM=xterm", f"LC_ALL={locale}", program("yodelctl"),
                    "-s", daemon.control, "top", *QUICK, rows=30, columns=100)


def readings_of(daemon: Daemon) -> Iterator[dict[str, Any]]:
    top = daemon.lab.client.spawn(program("yodelctl"), "-s", daemon.control, "--json", "top",
                                  *QUICK, "--count", "600", stdout=subprocess.PIPE)
    assert top.stdout
    return map(json.loads, top.stdout)


def send_strays(daemon: Daemon, count: int) -> None:
    with daemon.lab.client.connect((daemon.lab.ipv4, CHAT_PORT), socket.SOCK_DGRAM) as stray:
        for _ in range(count):
            stray.send(b"not of the protocol at all")


def width_of(screen: str) -> int:
    return max(sum(1 + (unicodedata.east_asian_width(each) == "W") for each in line)
               for line in screen.splitlines())


def test_the_readings_add_up_to_the_traffic(daemon: Daemon) -> None:
    readings = readings_of(daemon)
    idle = next(readings)
    assert idle["latency"]["delivery"]["p99_us"] is None and idle["drops"] == []
    with Chatter(daemon.lab, {b"a": 3}) as chatter:
        send_strays(daemon, 7)
        for _ in range(50):
            chatter.publish(b"a", 10)
        ended_us = daemon.ask("top", *QUICK, "--count", "1")["uptime_us"]
        seen = [next(readings)]
        while seen[-1]["uptime_us"] < ended_us:
            seen.append(next(readings))

    for counter, amount in ("messages_published", 500), ("messages_delivered", 1500):
        assert round(sum(each["rates"][counter] * each["seconds"] for each in seen)) == amount
    assert [(drop["reason"], drop["total"]) for drop in seen[-1]["drops"]] == [
        ("drop_datagram_foreign", 7)]
    assert seen[-1]["connections"] == 4
    assert any(0 < each["workers"][0]["busy"] <= 1 for each in seen)
    histograms = [each["latency"]["delivery"] for each in seen]
    assert sum(each["count"] for each in histograms) == 500
    bounds = [0, *idle["latency"]["bounds_us"], float("inf")]
    for histogram in filter(lambda each: each["count"], histograms):
        ranked = [i for i, count in enumerate(histogram["buckets"]) for _ in range(count)]
        for percent in 50, 99:
            bucket = ranked[-(-len(ranked) * percent // 100) - 1]
            assert bounds[bucket] <= histogram[f"p{percent}_us"] <= bounds[bucket + 1]


def test_no_reading_spans_a_restart(daemon: Daemon) -> None:
    readings = readings_of(daemon)
    assert next(readings)["restarted"] is False
    daemon.stop()
    assert any("no yodeld answers" in each.get("error", "") for each in readings)
    daemon.start()
    first = next(each for each in readings if "error" not in each)
    assert first["restarted"] and first["seconds"] * 1e6 <= first["uptime_us"]
    assert next(readings)["restarted"] is False


def test_a_pipe_gets_plain_lines(daemon: Daemon) -> None:
    with Chatter(daemon.lab, {b"a": 2}):
        output = daemon.ctl("top", *QUICK, "--count", "2", "--latency", "delivery").stdout
    titles, *lines = (line.split() for line in output.splitlines())
    assert len(lines) == 2 and "\x1b" not in output
    assert dict(zip(titles, lines[1], strict=True)).items() >= {
        "MODE": "uring", "CONNECTIONS": "3", "PUBLISHED/S": "0", "P99_US": "-"}.items()


def test_a_wrong_call_and_a_missing_daemon_are_explained(daemon: Daemon) -> None:
    for option, value in (("--interval", "1"), ("--interval", "1ms"), ("--interval", "2h"),
                          ("--count", "0"), ("--count", "x"), ("--latency", "all")):
        result = daemon.ctl("top", option, value, check=False)
        assert result.returncode == 2 and f"{option} '{value}': give" in result.stderr
    daemon.stop()
    result = daemon.ctl("top", check=False)
    assert (result.returncode, result.stdout) == (1, "") and "no yodeld answers" in result.stderr


def test_the_screen_shows_the_traffic_at_any_size(daemon: Daemon) -> None:
    rates = {HOSTILE: 400, BINARY: 200, WIDE: 100}
    rooms = re.compile(r"\n\\x1b\[2J\\n\\x00%s +2 .* drop_datagram_foreign +5 .*"
                       r"\n\\xff\\x9b!\\xfe +2 .*\n山+ +2 ")
    with Chatter(daemon.lab, dict.fromkeys(rates, 2)) as chatter, on_terminal(daemon) as terminal:
        send_strays(daemon, 5)
        terminal.wait_for("reply latency")
        terminal.type("l")
        chatter.publish_until(lambda: rooms.search(terminal.screen()), rates)
        screen = terminal.wait_for(r"delivery latency(.*\n)+.* us \|.*[░▒▓█]")
        assert re.search(r"connections +7", screen) and "\x1b" not in screen
        assert width_of(screen) <= 100

        for rows, columns in (50, 160), (12, 41), (2, 7):
            terminal.resize(rows, columns)
            wait_until(lambda: columns - 32 < width_of(shown := terminal.screen()) <= columns
                       and rows // 2 <= shown.count("\n") < rows, f"{columns} by {rows}")


def test_the_screen_follows_a_drain_and_a_restart(daemon: Daemon) -> None:
    with on_terminal(daemon, locale="C") as terminal:
        terminal.wait_for("Yodel  live  uring")
        daemon.ctl("drain")
        terminal.wait_for("Yodel  draining")
        daemon.stop()
        assert "published" not in terminal.wait_for("no answer.*\nno yodeld answers")
        daemon.start()
        terminal.wait_for("live.*\nyodeld restarted at")
        with Chatter(daemon.lab, {WIDE: 1}) as chatter:
            chatter.publish(WIDE, 1)
            terminal.wait_for(r"us \| *[.:*#]")
        assert terminal.output().isascii()


@pytest.mark.parametrize("key", ["q", "\x03", "\x1c"])
def test_quitting_restores_the_terminal_though_the_daemon_hangs(daemon: Daemon, key: str) -> None:
    with on_terminal(daemon) as terminal:
        terminal.wait_for("live")
        assert terminal.settings() != terminal.first_settings
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            if key == "q":
                wait_until(lambda: "does not answer" in terminal.output(), "the notice")
            terminal.type(key)
            assert terminal.wait_for_exit() == 0
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        assert terminal.output().endswith(LEAVES)
        assert terminal.settings() == terminal.first_settings


def test_ctrl_z_lends_the_terminal_back(daemon: Daemon) -> None:
    with on_terminal(daemon) as terminal:
        terminal.wait_for("live")
        terminal.type("\x1a")
        wait_until(lambda: terminal.output().endswith(LEAVES) and "\nState:\tT" in
                   daemon.lab.client.read_text(f"/proc/{terminal.process.pid}/status"), "a stop")
        assert terminal.settings() == terminal.first_settings
        terminal.process.send_signal(signal.SIGCONT)
        wait_until(lambda: "live" in terminal.output().partition(LEAVES)[2], "a new frame")
        assert terminal.settings() != terminal.first_settings
        terminal.process.terminate()
        assert terminal.wait_for_exit() == 0
        assert terminal.settings() == terminal.first_settings
