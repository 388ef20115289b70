"""Line chat with the real telnet, on a terminal."""

from collections.abc import Callable

import pytest

from harness import CHAT_PORT, Daemon, Lab, LineClient
from harness.terminal import Terminal
from harness.waiting import wait_until


@pytest.mark.lengthy
def test_telnet_chats_through_its_negotiation_and_a_ctrl_c(start_daemon: Callable[..., Daemon],
                                                           loopback: Lab) -> None:
    start_daemon()
    # The minus makes it negotiate, as it does on port 23.
    command = ["inetutils-telnet", "--", loopback.ipv4, f"-{CHAT_PORT}"]
    with (LineClient.connect(loopback, "bob", "den") as bob,
          Terminal(loopback.client, *command, rows=24, columns=80) as ann):
        wait_until(lambda: "* welcome" in ann.output(), "the greeting")
        ann.type("/nick ann\r/join den\rhéllo\r")
        assert bob.read_message() == "[den] ann: héllo"
        ann.type("\x03")
        wait_until(lambda: "^C" in ann.output(), "the interrupt")
        ann.type("still here\r")
        assert bob.read_message() == "[den] ann: still here"
        bob.send("good")
        wait_until(lambda: "[den] bob: good" in ann.output(), "output after the interrupt")
        ann.type("/quit\r")
        ann.wait_for_exit()
