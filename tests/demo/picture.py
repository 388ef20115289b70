"""Takes the README's picture: one real conversation, on a desktop and on a phone."""

import sys
from pathlib import Path

from harness.browser import Tab
from harness.picture import side_by_side
from harness.stage import STORED, Stage, lab_with_browser

ROOMS = ("lobby", "game-night", "prices", "releases")
CONVERSATION = (
    ("heidi", "Yodel-ay-hee-hoo!"),
    ("peter", "…hee-hoo! I'm on plain nc."),
    ("clara", "My train hit a tunnel. The page caught up by itself."),
    ("heidi", "And you missed nothing?"),
    ("clara", "Not a word."),
    ("ursula", "See you at the summit!"),
)


def converse(stage: Stage) -> tuple[Tab, Tab]:
    tabs = {"heidi": stage.person("heidi"), "clara": stage.person("clara")}
    lines = {name: stage.line(name, ROOMS[0]) for name in ("peter", "ursula", "tobias")}
    for tab in tabs.values():
        for room in (*ROOMS[1:], ROOMS[0]):
            tab.click("#join-room")
            tab.enter(room)
            tab.wait_for("document.querySelector('#members li') !== null")
    for room in ("prices",) * 12 + ("game-night",) * 3:
        stage.post(room, b"news")
    for count, (name, text) in enumerate(CONVERSATION, 1):
        if name in tabs:
            tabs[name].enter(text)
        else:
            lines[name].send(text)
        for tab in tabs.values():
            tab.expect(STORED, [text for _, text in CONVERSATION[:count]])
    return tabs["heidi"], tabs["clara"]


def main(target: Path) -> None:
    with lab_with_browser() as (lab, browser), Stage(lab, browser) as stage:
        stage.daemon()
        target.write_bytes(side_by_side(stage, *converse(stage), width=1000, height=640))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
