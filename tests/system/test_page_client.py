"""yodel.js in Chromium, as a user's own page has it."""

import json
import random
from pathlib import Path
from typing import Any

import pytest

from harness import wait_until
from harness.browser import Tab
from harness.cluster import wait_for_link
from harness.nats import NatsServer
from harness.relay import Relay
from harness.manual import example_in
from harness.stage import SITE, Stage

pytestmark = pytest.mark.slow

TOOLS = """
    var { connect } = await import("/yodel.js");
    var next = (emitter, type) => new Promise((ok) => emitter.on(type, ok, { once: true }));
    var fate = (promise) => promise.then(() => "done", (e) => `${e.outcome} ${e.code}`);
    var record = (room, log = []) => {
        room.on("message", (m) => log.push(m.text)).on("gap", () => log.push("GAP"));
        return log;
    };
"""


def page_with_client(stage: Stage, relay: Relay | None = None, **options: Any) -> Tab:
    """A blank page with TOOLS and `yodel`, an open client that is quick to try again."""
    tab = stage.tab(f"http://127.0.0.1:{relay.port}/healthz" if relay else f"{SITE}healthz")
    tab.run(f"""{TOOLS}
        var states = [], yodel = connect({json.dumps({"retryMs": 2, "maxRetryMs": 20} | options)});
        yodel.on("state", (event) => states.push({{ ...event, error: event.error?.code }}))""")
    tab.wait_for("yodel.state === 'open'")
    return tab


def test_text_binary_last_values_and_members(stage: Stage) -> None:
    stage.daemon()
    tab = page_with_client(stage, name="ann")
    assert tab.run("""
        var room = yodel.join("r", { presence: true }), arriving = next(room, "message");
        var big = Uint8Array.from({ length: 1 << 20 }, (_, i) => i * 7);
        var { position } = await yodel.publish("r", big), m = await arriving;
        [m.text, m.sender, m.room, m.bytes.join() === big.join(), m.session === yodel.session,
         m.position === position, room.position === position]
    """) == [None, "ann", "r", True, True, True, True]
    assert tab.run("""
        await yodel.publish("v", new TextEncoder().encode("..é\\0").subarray(2), { last: true });
        [(await yodel.last("v")).text, [...(await yodel.last("v")).bytes],
         (await next(yodel.join("v", { after: "last", delivery: "latest" }), "message")).text,
         await yodel.clearLast("v"), await yodel.clearLast("v"), await yodel.last("v")]
    """) == ["é\0", [0xc3, 0xa9, 0], "é\0", True, False, None]
    tab.run("""await yodel.publish("v", "brief", { last: true, lifetimeMs: 1 })""")
    tab.wait_for("await yodel.last('v') === null")

    tab.run("""var names, told = [];
        room.on("members", ({ members }) => names = members.map((m) => m.name).join())
            .on("presence", ({ event, name }) => told.push(`${name} ${event}`))""")
    with stage.line("bob", "r"):
        tab.run("await yodel.setName('anna')")
        tab.wait_for("names === 'anna,bob'")
        assert tab.run("(await yodel.members('r')).count") == 2
    tab.wait_for("names === 'anna'")
    assert tab.run("told") == ["bob joined", "bob left"]


def test_refusals_name_their_cause_and_leave_the_connection(stage: Stage) -> None:
    stage.daemon({"limits.message": "1K"})
    tab = page_with_client(stage)
    assert tab.run("""await Promise.all([
        yodel.publish("", "x"), yodel.publish("r", "é".repeat(513)), yodel.publish("r", "\\ud800"),
        yodel.publish("r", "\\x01".repeat(1024)), yodel.setName("a b"),
        yodel.publish("r", 5).catch((e) => Promise.reject({ outcome: e.name, code: "data" })),
    ].map(fate))""") == ["refused bad_room", "refused too_large", "refused bad_request", "done",
                         "refused bad_name", "TypeError data"]
    assert tab.run("""[(await next(yodel.join("r", { after: "?" }), "error")).code,
                       (await next(connect({ name: "" }), "error")).code]
                   """) == ["bad_request", "bad_name"]
    assert "history" in tab.run("try { yodel.join('r', { histroy: 1 }) } catch (e) { e.message }")
    assert tab.run("states.length") == 1


def test_a_room_left_and_joined_at_once_hears_nothing_twice(stage: Stage) -> None:
    stage.daemon()
    assert page_with_client(stage).run("""
        var first = yodel.join("r"), old = record(first);
        await next(first, "ready");
        yodel.publish("r", "in flight");
        first.leave();
        var second = yodel.join("r", { history: 5 }), fresh = record(second);
        await next(second, "ready");
        [old, fresh]""") == [[], ["in flight"]]


def test_the_offline_queue_is_bounded_and_keeps_its_order(stage: Stage) -> None:
    stage.daemon()
    relay = stage.relay()
    tab = page_with_client(stage, relay, maxPending=3, maxPendingBytes=10, maxRetryMs=64)
    tab.run("var room = yodel.join('r'), heard = record(room); await yodel.publish('r', '0')")
    relay.cut()
    tab.wait_for("states.length > 9")
    waits = tab.run("states.slice(1, 10).map((state) => state.retryMs)")
    ceilings = [2, 4, 8, 16, 32, 64, 64, 64, 64]
    assert all(top / 2 <= wait <= top for wait, top in zip(waits, ceilings))
    assert len(set(waits)) == len(waits)
    tab.run("""var fates = ["1", "ten bytes.", "2", "3", "4"].map(
                   (text) => fate(yodel.publish("r", text)))""")
    relay.mend()
    full = "refused queue_full"
    assert tab.run("await Promise.all(fates)") == ["done", full, "done", "done", full]
    tab.wait_for("heard.join() === '0,1,2,3'")

    relay.cut()
    tab.wait_for("yodel.state === 'reconnecting'")
    assert tab.run("""var waiting = fate(yodel.publish("r", "5")); yodel.close();
                      [await waiting, await fate(yodel.last("r")), yodel.state]
                   """) == ["refused closed", "refused closed", "closed"]


def test_silence_is_found_and_only_a_read_is_repeated(stage: Stage) -> None:
    stage.daemon({"http.heartbeat": "1s"})
    relay = stage.relay()
    tab = page_with_client(stage, relay)
    relay.is_mute = True
    tab.run("""var sent = fate(yodel.publish("r", "once")), read = fate(yodel.members("r"))""")
    assert tab.run("await sent") == "unknown disconnected"
    assert tab.run("states[1].error") == "timeout"
    relay.cut()
    relay.mend()
    assert tab.run("""var room = yodel.join("r", { history: 5 }), heard = record(room);
                      await next(room, "ready"); [await read, heard]""") == ["done", ["once"]]


@pytest.mark.parametrize("seed", [1, 2])
def test_cuts_at_any_byte_leave_no_hole_or_repeat(stage: Stage, seed: int) -> None:
    stage.daemon({"history.messages": 1000})
    relay, chance = stage.relay(), random.Random(seed)
    tab = page_with_client(stage, relay, name="ann")
    tab.run("""var rooms = ["a", "b"].map((name) => yodel.join(name));
               var heard = rooms.map((room) => record(room)); await yodel.publish("b", "start");
               await yodel.publish("a", "start")""")
    # The cuts fall in the handshake, in answers, in replays and among live messages.
    relay.allowances = iter([chance.randrange(100, 2500) for _ in range(20)])
    relay.cut()
    relay.mend()
    expected: dict[str, list[str]] = {"a": ["start"], "b": ["start"]}
    for number in range(300):
        room = chance.choice("ab")
        expected[room].append(str(number))
        stage.post(room, str(number).encode())
    tab.wait_for("heard.flat().length >= 302")
    assert tab.run("heard") == list(expected.values())
    assert next(relay.allowances, None) is None


def test_a_gap_is_told_even_if_cut_off_and_an_old_last_value_comes_once(stage: Stage) -> None:
    stage.daemon({"history.messages": 2})
    relay = stage.relay()
    tab = page_with_client(stage, relay)
    tab.run("var start = (await yodel.publish('r', 'value', { last: true })).position")
    for text in (b"1", b"2", b"3"):
        stage.post("r", text)
    for after, expected in (("start", ["GAP"]), ("'last'", ["GAP", "value"])):
        relay.cut()
        tab.wait_for("yodel.state === 'reconnecting'")
        tab.run(f"var room = yodel.join('r', {{ after: {after} }}), heard = record(room)")
        # Steps shorter than any frame, so one cut falls between each two.
        relay.allowances = iter(range(280, 720, 40))
        relay.mend()
        tab.run("await next(room, 'ready')")
        *gaps, end = tab.run("room.leave(); heard")
        assert ({*gaps, end}, end, gaps.count("value")) == (set(expected), expected[-1], 0)
        relay.allowances = iter(())


def test_the_manuals_example_works_from_a_listed_origin_only(stage: Stage, tmp_path: Path) -> None:
    (tmp_path / "index.html").write_text(example_in("browser.md", "html"))
    stage.daemon({"http.root": str(tmp_path), "http.origins": "http://localhost:9080",
                  "auth.anonymous": "all"})
    stage.tab("http://localhost:9080/").expect("li", ["ada: hello"])
    stranger = stage.tab("http://[::1]:9080/")
    stranger.run(f"{TOOLS} await next(connect({{ url: '{SITE}ws' }}), 'state')")
    for refusal in ("CORS policy", "403"):
        wait_until(lambda: any(refusal in error for error in stranger.errors()), refusal)
    assert stranger.texts("li") == []


def test_a_room_outlives_an_outage_of_nats(stage: Stage) -> None:
    with NatsServer(stage.lab.server) as nats:
        node = stage.daemon({"cluster.nats": nats.url, "cluster.wait": "2s"})
        wait_for_link(node)
        relay = stage.relay()
        tab = page_with_client(stage, relay)
        tab.run("var room = yodel.join('r'), log = record(room); await next(room, 'ready')")
        relay.cut()
        wait_until(lambda: node.stats()["sessions_closed"] == node.stats()["sessions_opened"],
                   "the member to leave")
        stage.post("r", b"meanwhile")
        nats.stop()
        relay.mend()
        tab.wait_for("states.some((event) => event.error === 'unavailable')")
        nats.start()
        tab.wait_for("log.length > 0")
        assert tab.run("log") == ["meanwhile"]
