"""The JavaScript driver under wrong providers, its listeners and its adapter."""

import json
import shlex
import subprocess

from support import ROOT

HOSTS = ROOT / "tests/conformance/hosts"


def printed(script, *arguments):
    command = ["node", ROOT / "tests/embedding" / script, *arguments]
    return json.loads(subprocess.check_output(command, timeout=120))


def test_a_wrong_provider_makes_only_itself_unreachable_and_the_field_is_named():
    results = printed("nonsense_host.mjs")
    assert len(results["looks"]) == 12
    for cause, (right, wrong) in results["looks"].items():
        assert right["presence"]["liveness"] == "idle"
        assert wrong["presence"]["liveness"] == "unreachable"
        assert cause in wrong["cue"]
    assert "wait: timeoutMs must be a whole number that fits u64, not 0.5" in results["call"]
    assert [it["presence"]["liveness"] for it in results["after"]] == ["idle", "idle"]


def test_listeners_follow_presence_and_receipts_within_their_scope():
    seen = printed("xterm_host.mjs", "listeners")
    assert "idle" in seen["presence"] and seen["presence"][-1] == "ended"
    assert (seen["receipt"][0], seen["receipt"][-1]) == ("queued", "active")
    assert len(seen["errors"]) > 1 and set(seen["errors"]) == {"SyntaxError"}
    assert (seen["stranger"], seen["stopped"]) == ([], [])
    assert seen["refusal"] == "audience_not_authorized"


def test_the_adapter_keeps_to_its_declaration(bare):
    provider = shlex.join(["node", str(HOSTS / "xterm.js")])
    assert bare("conform", "--provider", provider)["rules"] == {"V:xterm": True}


def test_the_adapter_says_how_an_agent_ended():
    assert printed("xterm_host.mjs", "exit") == {"tag": "signal", "val": 15}


def test_the_adapter_writes_nothing_to_a_shell_that_looks_like_an_agent():
    assert printed("xterm_host.mjs", "shell") == "not_foreground"


def test_a_key_calls_off_a_write_and_the_terminals_own_answer_is_no_key():
    assert printed("xterm_host.mjs", "keys") == ["undefined", "stale", "bigint"]
