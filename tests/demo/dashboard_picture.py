"""Takes the docs' picture of the dashboard: a minute of real traffic, with a rush in the middle."""

import math
import socket
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from harness import CHAT_PORT, ECHO_UDP_PORT, Lab
from harness.chatter import Chatter
from harness.picture import side_by_side
from harness.stage import DASHBOARD, Stage, lab_with_browser

SECONDS, TICKS_PER_S = 62, 100
RUSH, STRAYS = range(26, 38), range(48, SECONDS + 1)
# Each room's members, and its messages in a tick.
ROOMS = {b"prices.eurusd": (12, 9), b"prices.btc": (8, 5), b"match.4471": (10, 3),
         b"doc.roadmap": (4, 2), b"lobby": (24, 1)}


def play(lab: Lab, chatter: Chatter) -> None:
    echo = lab.client.connect((lab.ipv4, ECHO_UDP_PORT), socket.SOCK_DGRAM)
    stray = lab.client.connect((lab.ipv4, CHAT_PORT), socket.SOCK_DGRAM)
    start = time.monotonic()
    for tick in range(SECONDS * TICKS_PER_S):
        time.sleep(-time.monotonic() % (1 / TICKS_PER_S))
        if (second := time.monotonic() - start) > SECONDS:
            break
        swell = (1 + math.sin(second / 3) / 4) * (4 if int(second) in RUSH else 1)
        for room, (_, messages) in ROOMS.items():
            chatter.publish(room, round(messages * swell))
        for _ in range(round(4 * swell)):
            echo.send(b"ping")
            echo.recv(16)
        if tick % 3 == 0 and int(second) in STRAYS:
            stray.send(b"GET / HTTP/1.0")
        if tick % 500 == 0:
            chatter.publisher.ask("PUBLISH", "x" * 300, "too long a name")


def main(target: Path) -> None:
    with lab_with_browser() as (lab, browser), Stage(lab, browser) as stage, ExitStack() as made:
        stage.daemon(workers=2)
        members = {room: count for room, (count, _) in ROOMS.items()}
        chatter = made.enter_context(Chatter(lab, members))
        tabs = stage.tab(DASHBOARD), stage.tab(DASHBOARD)
        play(lab, chatter)
        for tab in tabs:
            tab.run("window.fetch = () => new Promise(() => {})")  # holds the page as it is
        target.write_bytes(side_by_side(stage, *tabs, width=1080, height=780))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
