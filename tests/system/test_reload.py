"""`yodelctl reload` and SIGHUP. Certificates and token keys are tested with their own features."""

import os
import signal
import time
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import CHAT_PORT, Daemon, Lab, LineClient, read_to_end, wait_until
from harness.traffic import echo_flows, echo_round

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
    # A room outlives the settings that it was made under.
    assert LineClient.connect(served.lab).ask("/join two0").startswith("* ")


def test_a_key_needs_a_restart_until_it_is_put_back(served: Daemon, file: Path) -> None:
    file.write_text(FIRST.replace("a*", "b*")
                    + "[limits]\nconnections = 2000000\n[log]\nlevel = debug")
    assert served.ctl("reload").stdout.splitlines() == [
        "applied      log.level", "on restart   limits.connections", "             room.messages"]
    assert served.ask("reload")["needs_restart"] == ["limits.connections", "room.messages"]
    assert served.status()["drift"] == {"needs_restart": ["limits.connections", "room.messages"]}
    file.write_text(FIRST)
    assert served.ask("reload") == {**NO_CHANGE, "applied": ["log.level"]}
    assert served.status()["drift"] == {}


def test_the_connections_may_be_limited_up_to_their_first_limit(served: Daemon, file: Path) -> None:
    member = LineClient.connect(served.lab)
    file.write_text(FIRST + "[limits]\nconnections = 1")
    assert served.ask("reload") == {**NO_CHANGE, "applied": ["limits.connections"]}
    assert read_to_end(served.lab.client.connect((served.lab.ipv4, CHAT_PORT))).startswith(b"! ")
    file.write_text(FIRST)
    served.ctl("reload")
    with member, LineClient.connect(served.lab):
        assert served.status()["connections"] == 2


def test_status_shows_what_was_changed_live(served: Daemon, file: Path) -> None:
    assert "differs" not in served.ctl("status").stdout
    served.ctl("filter", "allow", "192.0.2.1")
    served.ctl("filter", "remove", "192.0.2.2", "192.0.2.3")
    served.ctl("filter", "deny", "192.0.2.5", "192.0.2.6", "192.0.2.7")
    served.ctl("filter", "rate", "500")
    served.ctl("ban", "mallory")
    file.write_text(FIRST + "[limits]\nfiles = 3")
    served.ctl("reload")
    served.ctl("log", "warning")
    assert served.status()["drift"] == {
        "log_level": {"live": "warning", "file": "info"},
        "filter_rules": {"added": 3, "changed": 1, "removed": 2},
        "filter_rate": {"live": 500, "file": 0}, "bans": 1, "needs_restart": ["limits.files"]}
    assert served.ctl("status").stdout.splitlines()[-5:] == [
        "log level    warning; the file has info",
        "filter rules 3 added, 1 changed, 2 removed", "filter rate  500; the file has 0",
        "bans         1", "on restart   limits.files"]
    with LineClient.connect(served.lab) as member:
        assert member.ask("/nick mallory").startswith("! ")


@pytest.mark.root
def test_the_live_mode_survives(veth: Lab) -> None:
    with Daemon(veth, "uring") as daemon:
        daemon.switch("xdp")
        with daemon.proving_mode():
            assert daemon.ask("reload") == NO_CHANGE
            echo_round(echo_flows(veth, 2))
        assert daemon.status()["drift"] == {"mode": {"live": "xdp", "file": "uring"}}
        assert "xdp; the file has uring" in daemon.ctl("status").stdout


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
