"""Input past a limit is refused at once, also with little memory to do it in."""

import json
import resource

import pytest

MEMORY = 768 << 20


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def registry(agents):
    return json.dumps({"version": 1, "goal": "g", "agents": [f"a{it}" for it in range(agents)]})


SCREEN = {"cols": 80, "rows": 24}
PAST_A_LIMIT = {
    "size": ("directory --registry /dev/zero", lambda: "", "registry_too_large"),
    "nesting": ("directory --registry -", lambda: "[" * 10**6, "registry_too_large"),
    "entries": ("directory --registry -", lambda: "[" + "0," * 10**7 + "0]", "registry_too_large"),
    "agents": ("directory --registry -", lambda: registry(200_001), "registry_too_large"),
    "message": ("send api -", lambda: "y\n" * 10**7, "message_too_long"),
    "screen": (
        "classify - --kind pi",
        lambda: json.dumps({**SCREEN, "text": "x" * 10**6}),
        "screen_too_large",
    ),
    "profile": (
        "classify - --profile /dev/zero",
        lambda: json.dumps({**SCREEN, "text": ""}),
        "profile_too_large",
    ),
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_past_a_limit(peerage, limit):
    command, text, code = PAST_A_LIMIT[limit]
    assert peerage.refusal(*command.split(), input=text(), preexec_fn=capped) == code


def test_at_the_limit_of_agents(bare):
    packet = bare("directory", "--registry", "-", input=registry(200_000), preexec_fn=capped)
    assert packet["registered_agent_count"] == 200_000


def test_the_daemon_works_under_the_cap(bare):
    bare("init", "--goal-id", "shop", "api", preexec_fn=capped)
    assert bare("send", "api", "hello", preexec_fn=capped)["state"] == "queued"
    assert resource.prlimit(bare.daemon_pid(), resource.RLIMIT_AS) == (MEMORY, MEMORY)
