"""Takes the README's picture: one real conversation, on a desktop and on a phone."""

import base64
import subprocess
import sys
from pathlib import Path

from harness.browser import Tab
from harness.stage import STORED, Stage, lab_with_browser

SCALE = 1.5
DESKTOP, PHONE = (1000, 640), (340, 640)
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
    <img src="{}" style="border-radius:14px; box-shadow:0 6px 18px #0e2b2940" height=640>
    <img src="{}" style="border-radius:26px; box-shadow:0 0 0 6px #091817" height=640>"""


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


def main(target: Path) -> None:
    with lab_with_browser() as (lab, browser), Stage(lab, browser) as stage:
        stage.daemon()
        desktop, phone = converse(stage)
        shots = shoot(desktop, DESKTOP), shoot(phone, PHONE, is_dark=True)
        frame = stage.tab("about:blank")
        html = FRAME.format(*(f"data:image/png;base64,{base64.b64encode(shot).decode()}"
                              for shot in shots))
        frame.run(f"document.write({html!r}); document.close();"
                  "await Promise.all([...document.images].map((image) => image.decode()))")
        picture = shoot(frame, (DESKTOP[0] + PHONE[0] + 3 * 28, DESKTOP[1] + 2 * 28))
    target.write_bytes(subprocess.run(["pngquant", "--speed=1", "--nofs", "--strip", "-"],
                                      input=picture, stdout=subprocess.PIPE, check=True).stdout)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
