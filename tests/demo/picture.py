"""Takes the README's picture: one real conversation, on a desktop and on a phone."""

import base64
import subprocess
import sys
from pathlib import Path

from harness.browser import Tab
from harness.stage import STORED, Stage, lab_with_browser

SCALE = 1.5
PHONE_WIDTH = 340
ROOMS = ("lobby", "game-night", "prices", "releases")
CONVERSATION = (
    ("heidi", "Yodel-ay-hee-hoo!"),
    ("peter", "…hee-hoo! I'm on plain nc."),
    ("clara", "My train hit a tunnel. The page caught up by itself."),
    ("heidi", "And you missed nothing?"),
    ("clara", "Not a word."),
    ("ursula", "See you at the summit!"),
)
FRAME = """<body style="margin:0; display:flex; gap:28px; padding:28px; background:#cfe3dd">
    <img src="{}" style="border-radius:14px; box-shadow:0 6px 18px #0e2b2940" height={height}>
    <img src="{}" style="border-radius:26px; box-shadow:0 0 0 6px #091817" height={height}>"""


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


def shoot(tab: Tab, size: tuple[int, int], is_dark: bool = False) -> bytes:
    tab.set_screen(*size, SCALE, is_dark)
    tab.run("""document.activeElement.blur();
               await new Promise((ok) => requestAnimationFrame(() => requestAnimationFrame(ok)))""")
    return tab.screenshot()


def side_by_side(stage: Stage, desktop: Tab, phone: Tab, width: int, height: int) -> bytes:
    """A small PNG file's contents. `width` is the desktop's."""
    shots = shoot(desktop, (width, height)), shoot(phone, (PHONE_WIDTH, height), is_dark=True)
    frame = stage.tab("about:blank")
    html = FRAME.format(*(f"data:image/png;base64,{base64.b64encode(shot).decode()}"
                          for shot in shots), height=height)
    frame.run(f"document.write({html!r}); document.close();"
              "await Promise.all([...document.images].map((image) => image.decode()))")
    picture = shoot(frame, (width + PHONE_WIDTH + 3 * 28, height + 2 * 28))
    return subprocess.run(["pngquant", "--speed=1", "--nofs", "--strip", "-"],
                          input=picture, stdout=subprocess.PIPE, check=True).stdout


def main(target: Path) -> None:
    with lab_with_browser() as (lab, browser), Stage(lab, browser) as stage:
        stage.daemon()
        target.write_bytes(side_by_side(stage, *converse(stage), width=1000, height=640))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
