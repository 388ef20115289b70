"""`yodelctl reload` and SIGHUP. Certificates and token keys are tested with their own features."""

import os
import signal
import time
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import Daemon, Lab, LineClient, wait_until

FIRST = """
[limits]
session_rooms = 1
idle = 1h
backlog = 8M
[filter]
deny = 192.0.2.1 192.0.2.2 192.0.2.3 192.0.2.4
[room a*]
messages = 5
"""
NO_CHANGE: dict[str, list[str]] = {"applied": [], "needs_restart": []}


@pytest.fixture
def file(tmp_path: Path) -> Path:
    path = tmp_path / "yodel.ini"
    path.write_text(FIRST)
    return path


@pytest.fixture
def served(loopback: Lab, file: Path) -> Iterator[Daemon]:
    with Daemon(loopback, workers=2, options={"limits.rooms": 50},
                arguments=["-c", file]) as daemon:
        yield daemon


def rules(daemon: Daemon) -> dict[str, str]:
    return {rule["prefix"].removeprefix("192.0.2.").removesuffix("/32"):
            f"{rule['action']} {rule['origin']}" for rule in daemon.ask("filter", "list")["rules"]}


def test_a_limit_changes_for_the_members_of_every_worker(served: Daemon, file: Path) -> None:
    members = [LineClient.connect(served.lab) for _ in range(24)]
    assert all(stats["sessions_opened"] for stats in served.worker_stats())
    for number, member in enumerate(members):
        assert member.ask(f"/join one{number}").startswith("* ")
        assert "limits.session_rooms" in member.ask(f"/join two{number}")
    file.write_text(FIRST.replace("session_rooms = 1", "session_rooms = 2\nmemory = 2G"))
    assert served.ask("reload") == {
        **NO_CHANGE, "applied": ["limits.memory", "limits.session_rooms"]}
    for number, member in enumerate(members):
        assert member.ask(f"/join two{number}").startswith("* ")
    assert served.status()["memory"]["buffers"]["limit_bytes"] == 2 << 30
    assert served.ask("reload") == NO_CHANGE


def test_a_key_needs_a_restart_until_it_is_put_back(served: Daemon, file: Path) -> None:
    file.write_text(FIRST.replace("a*", "b*") + "[limits]\nconnections = 1\n[log]\nlevel = debug")
    assert served.ctl("reload").stdout.splitlines() == [
        "applied      log.level", "on restart   limits.connections", "             room.messages"]
    assert served.ask("reload")["needs_restart"] == ["limits.connections", "room.messages"]
    with LineClient.connect(served.lab), LineClient.connect(served.lab):
        assert served.status()["connections"] == 2
    file.write_text(FIRST)
    assert served.ask("reload") == {**NO_CHANGE, "applied": ["log.level"]}


def test_another_spelling_or_an_overridden_key_is_no_change(served: Daemon, file: Path) -> None:
    file.write_text(FIRST.replace("8M", "8192K\nrooms = 7\nmessage = 1024K").replace("1h", "60m"))
    assert served.ask("reload") == NO_CHANGE


def test_live_changes_to_the_filter_survive(served: Daemon, file: Path) -> None:
    served.ctl("filter", "allow", "192.0.2.1")
    served.ctl("filter", "remove", "192.0.2.2", "192.0.2.3")
    served.ctl("filter", "deny", "192.0.2.5", "192.0.2.6", "192.0.2.7")
    served.ctl("filter", "rate", "5000")
    file.write_text(FIRST.replace("192.0.2.1 192.0.2.2 192.0.2.3 192.0.2.4",
                                  "192.0.2.2 192.0.2.6 192.0.2.8\nallow = 192.0.2.7"))
    assert served.ask("reload")["applied"] == ["filter.deny", "filter.allow"]
    assert rules(served) == {"1": "allow live", "5": "deny live", "6": "deny config",
                             "7": "deny live", "8": "deny config"}
    assert served.ask("filter", "list")["rate"] == 5000
    file.write_text("[filter]\nrate = 9000")
    served.ctl("reload")
    assert rules(served) == {"1": "allow live", "5": "deny live", "7": "deny live"}
    assert served.ask("filter", "list")["rate"] == 9000


def test_a_failure_changes_nothing(served: Daemon, file: Path) -> None:
    member, before = LineClient.connect(served.lab), rules(served)
    valid = "[filter]\ndeny = 127.0.0.1\n[limits]\nsession_rooms = 9\n"

    def assert_refused(cause: str) -> None:
        result = served.ctl("reload", check=False)
        assert result.returncode == 1 and "nothing has changed" in result.stderr
        assert cause in result.stderr and cause in served.log()

    file.write_text(valid + "idel = 1s")
    assert_refused(f"{file}:5: unknown key limits.idel")
    file.write_text(valid + "backlog = 4K")
    assert_refused("restart to lower both")
    file.unlink()
    assert_refused("No such file")
    os.mkfifo(file)
    assert_refused("not a regular file")
    assert rules(served) == before
    assert member.ask("/join one").startswith("* ")
    assert "limits.session_rooms" in member.ask("/join two")


def test_sighup_reloads(served: Daemon, file: Path) -> None:
    file.write_text("broken")
    served.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "cannot reload" in served.log(), "the error")
    file.write_text("[log]\nlevel = warning\n[limits]\nfiles = 3")
    served.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "limits.files needs a restart" in served.log(), "the warning")
    assert rules(served) == {}
    assert "is applied" not in served.log()


def test_turning_the_idle_limit_off_spares_a_waiting_connection(served: Daemon, file: Path) -> None:
    file.write_text("[limits]\nidle = 1500ms")
    served.ctl("reload")
    file.write_text("[limits]\nidle = 0")
    client = LineClient.connect(served.lab)
    served.ctl("reload")
    time.sleep(1.6)
    assert client.ask("/nick still").startswith("* ")
