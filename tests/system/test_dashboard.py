"""The dashboard, in Chromium, beside real traffic."""

import re
import socket

import pytest

from harness import CHAT_PORT, wait_until
from harness.browser import Tab
from harness.chatter import Chatter
from harness.stage import DASHBOARD, Stage

pytestmark = pytest.mark.slow

HOSTILE = "<img src=x onerror=alert(1)>" + "W" * 200
MEMBERS = {HOSTILE.encode(): 3, b"\xff\n": 1}
RATES = {HOSTILE.encode(): 800, b"\xff\n": 200}


def shows_the_rates(tab: Tab) -> bool:
    shown = tab.texts("#published b, #delivered b, #rooms td:last-child")
    return [float(text.replace(",", "").replace("–", "0")) for text in shown] == pytest.approx(
        [1000, 2600, 800, 200], rel=0.25)


def heat_map_total(tab: Tab) -> int:
    tips = tab.run("[...document.querySelectorAll('#columns title')].map((e) => e.textContent)")
    return sum(int(tip.split()[0].replace(",", "")) for tip in tips)


def check_traffic(stage: Stage, tab: Tab, chatter: Chatter) -> None:
    with stage.lab.client.connect((stage.lab.ipv4, CHAT_PORT), socket.SOCK_DGRAM) as stray:
        for _ in range(7):
            stray.send(b"not of the protocol at all")
    chatter.publish_until(lambda: shows_the_rates(tab), RATES)
    tab.click("#pause")
    assert tab.texts("#rooms bdi") == [HOSTILE, r"\xff\x0a"]
    assert tab.texts("#rooms td:nth-child(2)") == ["3", "1"]
    assert tab.texts("#drops bdi, #drops td:nth-child(2)") == ["drop_datagram_foreign", "7"]
    assert tab.texts("#mode, #state, #connections b") == ["uring", "Paused", "5"]
    p50, p99 = (float(re.sub("[, µs]", "", text)) for text in tab.texts("#p50, #p99"))
    assert 0 < p50 <= p99 and len(tab.texts("#latency-axis span")) >= 2
    tab.set_screen(320, 640, is_dark=True)
    assert tab.run("document.documentElement.scrollWidth") == 320
    tab.click("#pause")
    wait_until(lambda: heat_map_total(tab) == chatter.published, "each message to be in a cell")


def check_percentiles(tab: Tab) -> None:
    """Half of 100 fill the bucket up to 4 µs, and the 99th is halfway from 96 to 128."""
    assert tab.run("""
        const { readingBetween } = await import("./reading.js");
        const before = await (await fetch("sample")).json(), after = structuredClone(before);
        for (const [bound, count] of [[4, 50], [8, 48], [128, 2]])
            after.latency.turn[after.latency.bounds_us.indexOf(bound)] += count;
        const { p50, p99 } = readingBetween(before, after).latency.turn;
        [p50, p99]""") == [4, 112]


def test_it_shows_the_traffic_and_outlives_the_daemon(stage: Stage) -> None:
    daemon = stage.daemon()
    tab = stage.tab(DASHBOARD)
    tab.click("#kinds label:has([value=delivery])")
    tab.expect("#published b, #quiet", ["0", "Nothing to measure"])
    with Chatter(stage.lab, MEMBERS) as chatter:
        check_traffic(stage, tab, chatter)
    check_percentiles(tab)
    daemon.ctl("drain")
    tab.expect("#state", ["Draining"])
    assert tab.errors() == []

    daemon.stop()
    tab.expect("#state, #published b", ["No answer", "–"])
    daemon.start()
    tab.expect("#state, #published b", ["Live", "0"])
    assert "restarted" in tab.texts("#notice")[0]
    assert heat_map_total(tab) == chatter.published
    assert all("net::ERR_" in error for error in tab.errors())
