"""Real agents start under `run` behind wrappers, with their user's options, and under policy."""

import json
import subprocess

import pytest

from support import BINARY
from support.rig import Agent

CALL = "CALL list_agents {}"
# Lays a folder over /etc, in a mount namespace of its own.
WITH_ETC = 'mount -t overlay overlay -o "lowerdir=$0:/etc" /etc && exec "$@"'


def run_once(agent, *command, outside=()):
    """Runs a command that takes one prompt, and returns what `run` and the agent complained of."""
    words = [*outside, *agent.wrapped(BINARY, "run", agent.name, "--", *command)]
    done = subprocess.run(words, env=agent.peerage.env, input="", capture_output=True, text=True)
    assert done.returncode == 0 and agent.model.received(CALL), done.stdout + done.stderr
    return done.stderr


def used_tools(agent):
    results = "".join(turn["results"] for turn in agent.model.turns).replace("\\", "")
    return f'"you":"{agent.name}"' in results


def test_claude_code_has_tools_behind_a_wrapper_and_beside_its_users_own(peerage):
    agent = Agent(peerage, "real", "claude")
    own = ["--settings", "{}", "--mcp-config", '{"mcpServers": {}}', "--allowedTools", "Read"]
    run_once(agent, "unshare", "-m", *agent.program, *own, "-p", "--", CALL)
    assert used_tools(agent)


def test_codex_has_tools_beside_its_users_own_overrides(peerage):
    agent = Agent(peerage, "real", "codex")
    own = ["--skip-git-repo-check", "-c", "model=mock-model"]
    run_once(agent, *agent.program, "-c", "analytics.enabled=false", "exec", *own, CALL)
    assert used_tools(agent)


def test_opencode_has_tools_beside_settings_with_a_comment_and_a_trailing_comma(peerage):
    agent = Agent(peerage, "real", "opencode")
    agent.variables["OPENCODE_CONFIG_CONTENT"] = '{"plugin": [], // mine\n}'
    run_once(agent, *agent.program, "run", *CALL.split())
    assert used_tools(agent)


@pytest.mark.parametrize(
    ("file", "policy", "warning"),
    [
        ("managed-settings.json", {"disableSideloadFlags": True}, "it starts bare"),
        ("managed-settings.d/10.json", {"disableSideloadFlags": True}, "it starts bare"),
        ("managed-mcp.json", {"mcpServers": {}}, "only this file may name MCP servers"),
    ],
)
def test_claude_code_starts_under_a_policy_that_forbids_our_options(peerage, file, policy, warning):
    agent = Agent(peerage, "real", "claude")
    path = peerage.folder / "etc/claude-code" / file
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(policy))
    outside = ["unshare", "-m", "sh", "-c", WITH_ETC, peerage.folder / "etc"]
    assert warning in run_once(agent, *agent.program, "-p", CALL, outside=outside)
    assert not used_tools(agent)
