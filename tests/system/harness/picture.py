"""Frames a page for the docs: on a desktop, and beside it on a phone in the dark."""

import base64
import subprocess

from .browser import Tab
from .stage import Stage

SCALE = 1.5
PHONE_WIDTH = 340
FRAME = """<body style="margin:0; display:flex; gap:28px; padding:28px; background:#cfe3dd">
    <img src="{}" style="border-radius:14px; box-shadow:0 6px 18px #0e2b2940" height={height}>
    <img src="{}" style="border-radius:26px; box-shadow:0 0 0 6px #091817" height={height}>"""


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
