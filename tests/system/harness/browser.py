"""Headless Chromium inside a namespace, driven by the DevTools protocol over a pair of pipes."""

import base64
import json
import os
import select
import shutil
import subprocess
import tempfile
from typing import Any, Self

from .namespace import Namespace, Unavailable
from .waiting import PATIENCE_S, wait_until

_FLAGS = ("--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic",
          "--no-first-run", "--disable-background-networking", "--disable-component-update",
          "--disable-sync", "--no-proxy-server", "--hide-scrollbars", "--no-startup-window",
          # Else each tab loads two pages of Chromium's own, which cost more than a test does.
          "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup")
# Chromium reads commands from descriptor 3 and answers on 4.
_PIPES_ON_3_AND_4 = 'exec "$@" 3<&0 4>&1 </dev/null >&2'
_KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27}


class Browser:
    """One Chromium process, for a `with` block."""

    def __init__(self, namespace: Namespace) -> None:
        chromium = shutil.which("chromium")
        if not chromium:
            raise Unavailable("needs chromium")
        self._profile = tempfile.TemporaryDirectory(prefix="yodel-", ignore_cleanup_errors=True)
        # Chromium refuses to be root, if only of a user namespace, with its sandbox on.
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        self._process = namespace.spawn(
            "sh", "-c", _PIPES_ON_3_AND_4, "sh", chromium, *_FLAGS, *as_root,
            f"--user-data-dir={self._profile.name}",
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert self._process.stdin and self._process.stdout
        self._commands, self._answers = self._process.stdin, self._process.stdout
        self._unread = bytearray()
        self._last_id = 0
        self.events: list[dict[str, Any]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._commands.close()
        self._process.wait(PATIENCE_S)
        self._profile.cleanup()

    def call(self, method: str, session: str = "", /, **params: Any) -> Any:
        """Returns the command's result. Events that come before it are added to `events`."""
        self._last_id += 1
        command = {"id": self._last_id, "method": method, "params": params, "sessionId": session}
        self._commands.write(json.dumps(command).encode() + b"\0")
        self._commands.flush()
        while (message := self._read()).get("id") != self._last_id:
            self.events.append(message)
        assert "error" not in message, f"{method}: {message['error']}"
        return message["result"]

    def _read(self) -> dict[str, Any]:
        while (end := self._unread.find(b"\0")) < 0:
            assert select.select([self._answers], [], [], PATIENCE_S)[0], "Chromium is silent"
            chunk = os.read(self._answers.fileno(), 1 << 20)
            assert chunk, "Chromium has ended"
            self._unread += chunk
        message = json.loads(self._unread[:end])
        del self._unread[:end + 1]
        return dict(message)


class Tab:
    """A page with storage of its own, as if in another user's browser."""

    def __init__(self, browser: Browser) -> None:
        self._browser = browser
        self._context = browser.call("Target.createBrowserContext")
        target = browser.call("Target.createTarget", url="about:blank", **self._context)
        self._session = browser.call("Target.attachToTarget", flatten=True, **target)["sessionId"]
        self.call("Runtime.enable")
        self.call("Log.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.set_screen(1100, 700)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._browser.call("Target.disposeBrowserContext", **self._context)

    def call(self, method: str, /, **params: Any) -> Any:
        return self._browser.call(method, self._session, **params)

    def set_screen(self, width: int, height: int, scale: float = 1, is_dark: bool = False) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=scale, mobile=width < height)
        self.call("Emulation.setEmulatedMedia", features=[
            {"name": "prefers-color-scheme", "value": "dark" if is_dark else "light"}])

    def open(self, url: str) -> None:
        assert "errorText" not in (result := self.call("Page.navigate", url=url)), result
        self.wait_for("document.readyState === 'complete'")

    def run(self, script: str) -> Any:
        """The value of the script's last expression. It may `await`, as in a console."""
        result = self.call("Runtime.evaluate", expression=script, replMode=True, returnByValue=True)
        assert "exceptionDetails" not in result, result["exceptionDetails"]
        return result["result"].get("value")

    def wait_for(self, expression: str) -> None:
        wait_until(lambda: bool(self.run(expression)), expression)

    def texts(self, selector: str) -> list[str]:
        """The text of each element that matches and is not hidden."""
        return list(self.run(f"[...document.querySelectorAll({json.dumps(selector)})]"
                             ".filter(e => e.checkVisibility()).map(e => e.textContent)"))

    def expect(self, selector: str, texts: list[str]) -> None:
        """Waits until texts(selector) is just this."""
        try:
            wait_until(lambda: self.texts(selector) == texts)
        except TimeoutError:
            assert self.texts(selector) == texts, self.errors()

    def click(self, selector: str) -> None:
        """With the mouse, so it misses an element that is covered or off the screen."""
        box = self.run(f"document.querySelector({json.dumps(selector)})"
                       ".getBoundingClientRect().toJSON()")
        assert box["width"], f"{selector} is not shown"
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1,
                      x=box["x"] + box["width"] / 2, y=box["y"] + box["height"] / 2)

    def press(self, key: str) -> None:
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key,
                      windowsVirtualKeyCode=_KEY_CODES[key], text="\r" if key == "Enter" else "")

    def enter(self, text: str) -> None:
        """Types into whatever has the focus, and presses Enter."""
        self.call("Input.insertText", text=text)
        self.press("Enter")

    def screenshot(self) -> bytes:
        """A PNG file's contents."""
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def errors(self) -> list[str]:
        """Uncaught exceptions, and what the browser logged as an error, such as a policy breach."""
        self.run("0")
        events = [event["params"] for event in self._browser.events
                  if event.get("sessionId") == self._session]
        return [str(event["exceptionDetails"]) for event in events if "exceptionDetails" in event
                ] + [event["entry"]["text"] for event in events
                     if event.get("entry", {}).get("level") == "error"]
