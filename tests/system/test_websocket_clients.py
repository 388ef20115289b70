"""WebSocket with the clients that JavaScript has: npm's ws, and Chromium's own."""

from collections.abc import Callable
from pathlib import Path

import pytest

from harness import Daemon
from harness.daemon import HTTP_PORT
from harness.stage import SITE, Stage, lab_with_browser

pytestmark = pytest.mark.slow


def test_ws_from_npm_works(start_daemon: Callable[..., Daemon], scripts: Path) -> None:
    daemon = start_daemon(workers=2)
    result = daemon.lab.client.run("node", scripts / "ws.mjs", HTTP_PORT)
    assert (result.stdout, result.stderr) == ("done\n", "")
    assert daemon.stats()["websocket_opened"] == 4


def test_chromium_stays_connected_through_bytes_that_are_not_utf8() -> None:
    """It also fragments the long message by itself, and shows a script why it was closed."""
    with lab_with_browser() as (lab, browser), Stage(lab, browser) as stage:
        stage.daemon()
        tab = stage.tab(f"{SITE}healthz")
        tab.run("""
            var open = (path) => new Promise((opened) => {
                const socket = new WebSocket(`ws://${location.host}${path}`, "game");
                socket.binaryType = "arraybuffer";
                socket.onopen = () => opened(socket);
            });
            var ann = await open("/rooms/a"), bob = await open("/rooms/a"), heard = [], end;
            bob.onmessage = ({ data }) => heard.push(data.length ?? [...new Uint8Array(data)]);
            ann.onclose = (event) => end = [event.code, event.reason];
            ann.send(new Uint8Array([0x63, 0xe9]));
            ann.send("\u20ac".repeat(300000));
            ann.send("x".repeat(1048577))""")
        tab.wait_for("end && heard.length === 2")
        assert tab.run("[heard, bob.readyState, end]") == [
            [[0x63, 0xE9], 300000], 1, [1009, "the message is too large (limits.message)"]]
