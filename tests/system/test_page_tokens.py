"""Tokens in yodel.js and on the chat page, in Chromium."""

import json
from pathlib import Path

import pytest

from harness.stage import SITE, STORED, Stage
from harness.tokens import OTHER_SECRET, key_file, token, token_for_all

pytestmark = pytest.mark.slow

TOOLS = """
    var { connect } = await import("/yodel.js");
    var states = [];
    var open = (token) => connect({ token, retryMs: 2 })
        .on("state", ({ state, error }) => states.push(`${state} ${error?.code ?? ""}`.trim()));
"""


def test_a_function_renews_a_live_session(stage: Stage, tmp_path: Path) -> None:
    daemon = stage.daemon({"auth.key_file": key_file(tmp_path)})
    tab = stage.tab(f"{SITE}healthz")
    tokens = [token_for_all("ann", key=OTHER_SECRET), token_for_all("ann", lasts_s=5),
              token("ann", join=["kept"], publish=["kept"])]
    tab.run(f"""{TOOLS}
        var tokens = [null, ...{json.dumps(tokens)}], lost, heard;
        var yodel = open(async () => tokens.shift() ?? Promise.reject(new Error("offline")));
        yodel.join("lost").on("error", (error) => lost = error.code);
        yodel.join("kept").on("message", (m) => heard = [m.sender, m.vouched]);""")
    tab.wait_for("lost === 'forbidden'")
    tab.run("await yodel.publish('kept', 'hi')")
    tab.wait_for("heard?.join() === 'ann,true' && yodel.user === 'ann'")
    daemon.ctl("ban", "ann")
    tab.wait_for("yodel.state === 'closed'")
    assert tab.run("states") == ["reconnecting no_token", "reconnecting bad_token", "open",
                                 "closed banned"]


def test_a_string_that_runs_out_closes_the_client(stage: Stage, tmp_path: Path) -> None:
    stage.daemon({"auth.key_file": key_file(tmp_path)})
    tab = stage.tab(f"{SITE}healthz")
    tab.run(f"{TOOLS} var yodel = open('{token_for_all('ann', lasts_s=3)}')")
    tab.wait_for("yodel.state === 'closed'")
    assert tab.run("states") == ["open", "reconnecting expired", "closed expired"]


def test_the_page_takes_a_token_from_a_link_or_asks(stage: Stage, tmp_path: Path) -> None:
    stage.daemon({"auth.key_file": key_file(tmp_path)})
    ann = stage.tab(f"{SITE}#den&token={token_for_all('ann')}")
    ann.expect("#members .vouched + .name", ["ann"])
    assert ann.run("location.href") == f"{SITE}#den"

    bob = stage.tab(f"{SITE}#den")
    bob.wait_for("document.activeElement.id === 'token'")
    bob.enter(token_for_all("bob", key=OTHER_SECRET))
    bob.wait_for("document.querySelector('#token-error')?.textContent.includes('not signed')")
    bob.enter(token_for_all("bob"))
    ann.expect("#members .vouched + .name", ["ann", "bob"])
    bob.run("document.querySelector('#text').focus()")
    bob.enter("hello")
    ann.expect(STORED, ["hello"])
    ann.expect(".message .vouched + .name", ["bob"])
    assert bob.run("location.href") == f"{SITE}#den"
    assert ann.errors() == bob.errors() == []
