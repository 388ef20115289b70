"""The chat page, used through Chromium's mouse and keyboard."""

import configparser
from pathlib import Path

import pytest

from harness import wait_until
from harness.browser import Tab
from harness.manual import example_in
from harness.nginx import NGINX_PORT, nginx
from harness.stage import SITE, STORED, Stage

pytestmark = pytest.mark.slow


def say(tab: Tab, text: str) -> None:
    """Returns once it is stored."""
    tab.click("#text")
    tab.enter(text)
    wait_until(lambda: tab.texts(STORED)[-1:] == [text], f"{text!r} to be stored")


def join(tab: Tab, room: str) -> None:
    tab.click("#join-room")
    tab.enter(room)
    tab.expect("#title", [room])


def test_a_conversation_outlives_a_dropped_connection(stage: Stage) -> None:
    daemon, relay = stage.daemon(), stage.relay()
    ann, bob = stage.person("ann"), stage.person("bob", f"http://127.0.0.1:{relay.port}/")
    ann.expect("#members .name", ["ann", "bob"])
    say(ann, "one")
    say(bob, "two")
    assert ann.errors() == bob.errors() == []

    relay.cut()
    bob.expect("#state", ["Reconnecting"])
    ann.expect("#members .name", ["ann"])
    bob.enter("five")
    bob.expect("[data-outcome=pending] .text", ["five"])
    say(ann, "three")
    say(ann, "four")
    relay.mend()

    for tab in (ann, bob):
        tab.expect(".text", ["one", "two", "three", "four", "five"])
        tab.expect(".message .name", ["ann", "bob", "ann", "ann", "bob"])
        tab.expect("#members .name", ["ann", "bob"])
    bob.expect(".own .text", ["two", "five"])
    assert bob.texts("#state") == ["Connected"] and bob.texts(".notice") == []
    assert daemon.stats()["gaps"] == 0


def test_what_was_not_confirmed_is_shown_so(stage: Stage) -> None:
    stage.daemon({"limits.message": "1K"})
    relay, carl = stage.relay(), stage.line("carl", "lobby")
    ann = stage.person("ann", f"http://127.0.0.1:{relay.port}/")
    ann.enter("x" * 1025)
    ann.wait_for("document.querySelector('[data-outcome=refused]')?.innerText.includes('1024')")
    ann.click(".outcome button:last-child")

    relay.is_mute = True
    ann.click("#text")
    ann.enter("anyone?")
    assert carl.read_message() == "[lobby] ann: anyone?"
    relay.cut()
    ann.expect("[data-outcome=unknown] .text", ["anyone?"])
    relay.mend()
    ann.expect(STORED, ["anyone?"])
    ann.click(".outcome button:first-of-type")
    ann.expect(STORED, ["anyone?", "anyone?"])
    assert ann.texts("[data-outcome]") == []


def test_a_restart_shows_a_gap(stage: Stage) -> None:
    daemon = stage.daemon()
    ann = stage.person("ann")
    say(ann, "before")
    daemon.stop()
    ann.expect("#state", ["Reconnecting"])
    assert "stopping" in ann.texts("#trouble")[0]
    daemon.start()
    say(ann, "after")
    before, gap, after = ann.texts(".text, .notice")
    assert (before, after) == ("before", "after") and "missing" in gap


def test_rooms_and_unread_counts_are_remembered(stage: Stage) -> None:
    stage.daemon()
    ann = stage.person("ann", room="a/b #1")
    say(ann, "mine")
    join(ann, "third")
    stage.post("a/b #1", b"news")
    ann.expect("#rooms a", ["lobby", "a/b #11 unread", "third"])
    assert ann.run("document.title") == "(1) third · Yodel"

    carl = stage.line("carl", "third")
    ann.open("about:blank")
    assert "left" in carl.read_until("ann")  # though Chromium keeps the page for its Back button
    stage.post("a/b #1", b"more")
    ann.open(SITE)
    ann.expect("#members .name", ["carl", "ann"])
    ann.expect("#rooms .unread", ["", "2 unread", ""])
    ann.click("#leave")
    ann.click("#rooms li:last-child a")
    ann.expect(STORED, ["mine", "news", "more"])
    assert ann.texts(".own .text") == ["mine"] and ann.texts("#rooms a") == ["lobby", "a/b #1"]
    assert ann.run("location.href") == f"{SITE}#a%2Fb%20%231"
    assert "joined" in carl.read_until("ann") and "left" in carl.read_until("ann")


def test_hostile_names_and_messages_stay_text(stage: Stage) -> None:
    stage.daemon()
    name, room = "<img/src=x/onerror=alert(1)>", '"><script>alert(2)</script>'
    texts = ["<b>bold</b> &amp; <a href=javascript:alert(3)>a</a>", "\u202eevil\0\n</p>", "w" * 900]
    ann = stage.person("ann", room=room)
    mallory = stage.person(name, room=room)
    say(mallory, texts[0])
    for payload in (*map(str.encode, texts[1:]), b"\xff\xfe\0", b""):
        stage.post(room, payload)
    ann.expect(STORED, [*texts, "Binary, 3 B: ff fe 00", "An empty message"])
    ann.expect("#members .name", ["ann", name])
    assert ann.texts("#title") == [room] and ann.texts(".message .name")[0] == name
    assert ann.run("document.querySelectorAll(':is(.text, .name, #title) *').length") == 0
    assert ann.run("[...document.querySelectorAll('.log, .text')]"
                   ".every(e => e.scrollWidth <= e.clientWidth)")
    assert ann.texts("#state") == ["Connected"] and ann.errors() == []
    # Even a slip in the page's own code could not make markup of them.
    assert ann.run("try { document.body.innerHTML = '<b>' } catch (e) { e.name }") == "TypeError"


def test_a_phone_needs_only_a_keyboard_and_names_every_control(stage: Stage) -> None:
    stage.daemon()
    tab = stage.tab("about:blank")
    tab.set_screen(320, 568)
    tab.open(SITE)
    tab.wait_for("document.activeElement.id === 'name'")
    tab.enter("two words")
    tab.wait_for("document.querySelector('#name-error').textContent.startsWith('Refused')")
    tab.run("document.activeElement.select()")
    tab.enter("ann")
    tab.wait_for("document.activeElement.id === 'text'")
    for target in ("show-rooms", "join-room"):
        for _ in range(10):
            if tab.run("document.activeElement.id") != target:
                tab.press("Tab")
        tab.enter("peak" if target == "join-room" else "")
    tab.enter("hello")
    tab.expect(STORED, ["hello"])
    assert tab.texts("#title") == ["peak"] and tab.texts("#sidebar") == []
    assert tab.run("document.documentElement.scrollWidth") == 320

    tab.set_screen(1100, 700)
    nodes = [node for node in tab.call("Accessibility.getFullAXTree")["nodes"]
             if node["role"]["value"] in ("button", "link", "textbox", "log")]
    assert len(nodes) >= 10 and all(node["name"]["value"] for node in nodes)


def test_the_manuals_nginx_serves_it_all_under_a_prefix(stage: Stage, tmp_path: Path) -> None:
    settings = configparser.ConfigParser()
    settings.read_string(example_in("http.md", "ini"))
    stage.daemon({f"{section}.{key}": value for section in settings.sections()
                  for key, value in settings[section].items()})
    with nginx(stage.lab, tmp_path):
        ann = stage.person("ann", f"http://127.0.0.1:{NGINX_PORT}/chat")
        ann.run("""var heard = [], events = new EventSource("rooms/lobby");
                   events.onmessage = (event) => heard.push(event.data)""")
        ann.wait_for("events.readyState === EventSource.OPEN")
        say(ann, "one")
        ann.wait_for("heard.length")
        assert ann.errors() == []
    ann.expect("#state", ["Reconnecting"])
    stage.post("lobby", b"two")
    with nginx(stage.lab, tmp_path):
        say(ann, "three")
        ann.wait_for("heard.length >= 3")
        assert ann.texts(".text, .notice") == ann.run("heard") == ["one", "two", "three"]
