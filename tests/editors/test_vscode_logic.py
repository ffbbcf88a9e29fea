"""The extension's modules that need no editor, in Node and against the real daemon."""

import json
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from support import BINARY, ROOT, Peerage

MODULES = ["listener", "processes", "quotation", "survey", "wording"]
Evaluate = Callable[..., Any]


@pytest.fixture(scope="module")
def bundle(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("extension")
    command = [
        ROOT / "node_modules/.bin/esbuild",
        "--bundle",
        "--platform=node",
        "--log-level=error",
    ]
    entry = "".join(f'export * from "./{name}";' for name in MODULES)
    output = f"--outfile={folder}/logic.cjs"
    subprocess.run(
        [*command, output], input=entry, text=True, cwd=ROOT / "host/vscode/src", check=True
    )
    for module in ROOT.glob("host/js/generated/*.core*.wasm"):
        shutil.copy(module, folder)
    return folder / "logic.cjs"


@pytest.fixture
def evaluate(bare: Peerage, bundle: Path) -> Evaluate:
    def evaluate(body: str, *args: object) -> Any:
        """Runs the body of a function, with `x` for the modules and `a` for the arguments."""
        script = f"""(async (x, a) => {{ {body} }})(require(process.argv[1]), JSON.parse(process.argv[2]))
            .then((value) => console.log(JSON.stringify(value)))"""
        command = ["node", "-e", script, bundle, json.dumps(args, default=str)]
        return json.loads(subprocess.check_output(command, env=bare.env))

    return evaluate


@pytest.fixture
def survey(evaluate: Evaluate, bundle: Path) -> Evaluate:
    def survey(*folders: Path, file: str = "") -> Any:
        projects = [{"program": BINARY, "folder": it, "registryFile": file} for it in folders]
        return evaluate(
            "return x.distinct(await new x.Survey(a[0]).take(a[1]))", bundle.parent, projects
        )

    return survey


def project(peerage: Peerage, name: str, **registry: object) -> Path:
    (folder := peerage.folder / name).mkdir()
    if registry:
        (folder / "team.json").write_text(json.dumps({"version": 1, **registry}))
    return folder


def rosters(findings: list[dict[str, Any]]) -> list[list[str]]:
    return [[row["agent_id"] for row in it["packet"]["rows"]] for it in findings]


def test_each_folder_has_its_own_goal_and_each_goal_shows_once(
    bare: Peerage, survey: Evaluate
) -> None:
    shop, lab, notes, part = (project(bare, it) for it in ("shop", "lab", "notes", "shop/part"))
    bare("init", "api", cwd=shop)
    bare("init", "--goal-id", "lab", "chemist", cwd=lab)
    assert rosters(survey(notes, lab, shop, part)) == [["chemist"], ["api"]]
    assert "set peerage.goalId" in survey(notes)[0]["remark"]


def test_a_relative_registry_is_looked_for_in_every_folder(bare: Peerage, survey: Evaluate) -> None:
    notes, lab = project(bare, "notes"), project(bare, "lab", goal="lab", agents=["chemist"])
    assert rosters(survey(notes, lab, file="team.json")) == [["chemist"]]
    (missing,) = survey(notes, lab, file="taem.json")
    assert "taem.json" in missing["remark"]
    assert not bare("daemon", "status")["running"]


def test_a_second_registry_with_the_same_goal_id_is_named(bare: Peerage, survey: Evaluate) -> None:
    first = project(bare, "first", goal="shop", agents=["api"])
    second = project(bare, "second", goal="shop", agents=["docs"])
    assert rosters(survey(first, second, file="team.json")) == [["api"], ["docs"]]
    bare("init", "--registry", "team.json", cwd=first)
    assert "remark" not in survey(first, file="team.json")[0]
    for folders in [(second,), (first, second)]:
        found = survey(*folders, file="team.json")
        assert rosters(found) == [["api"]]
        assert found[0]["remark"].startswith(f"{second}/team.json is not in use")


def test_a_pipe_for_a_registry_or_a_missing_folder_is_named(
    peerage: Peerage, survey: Evaluate
) -> None:
    os.mkfifo(peerage.folder / "pipe")
    assert "pipe" in survey(peerage.folder, file="pipe")[0]["remark"]
    assert "lost is gone" in survey(peerage.folder / "lost")[0]["remark"]


def test_selections_are_quoted_in_order_and_cannot_close_their_fence(evaluate: Evaluate) -> None:
    def excerpt(text: str, *ends: tuple[int, int]) -> dict[str, object]:
        start, end = ({"line": line, "character": character} for line, character in ends)
        return {"text": text, "start": start, "end": end}

    excerpts = [excerpt("````", (8, 0), (8, 4)), excerpt("a\nb\r\n", (0, 0), (2, 0))]
    assert evaluate("return x.quotation('f.md', 'md', a)", *excerpts) == (
        "f.md:1-2\n```md\na\nb\n```\nf.md:9-9\n`````md\n````\n`````"
    )


def test_a_row_says_how_long_what_is_asked_and_how_it_ended(evaluate: Evaluate) -> None:
    blocked = {
        "presence": {"liveness": "blocked"},
        "state_since": "2026-03-10T11:56:30Z",
        "dialog": "Allow it?",
        "request": {"from": "lead", "text": "Clean up."},
        "branch": "api",
    }
    stopped = {"at": "2026-03-10T09:00:00Z", "how": "crashed on signal 9", "crashed": True}
    rows = [
        {"registered": True, **it} for it in (blocked, {"stopped": stopped, "decision": "Ship?"})
    ]
    body = "return a.map((row) => x.factsOfAgent(row, true, Date.parse('2026-03-10T12:00:00Z')))"
    assert evaluate(body, *rows) == [
        ["blocked 3m", "Allow it?", "for lead: Clean up.", "on api"],
        ["crashed on signal 9, 3h ago", "needs a decision: Ship?"],
    ]


def test_a_request_is_open_until_it_has_an_ending(evaluate: Evaluate) -> None:
    asked = {"state": "active", "reason": "hook", "body": "Why?\nMore.", "request": True}
    receipts = [
        asked,
        {**asked, "ending": "exited"},
        {**asked, "state": "queued", "reason": "draft"},
    ]
    assert evaluate("return a.map(x.factsOfReceipt)", *receipts) == [
        ["open", "Why?"],
        ["exited", "Why?"],
        ["queued", "draft", "Why?"],
    ]


def test_the_lineage_of_a_process_begins_with_it_and_its_parent(evaluate: Evaluate) -> None:
    own, line = evaluate("return [process.pid, await x.lineage(process.pid)]")
    assert line[:2] == [own, os.getpid()]


def test_the_socket_answers_any_request_and_comes_back_once_removed(
    bare: Peerage, evaluate: Evaluate
) -> None:
    body = """
        const [{ once }, fs, net] = ["events", "fs", "net"].map(require);
        const listener = new x.Listener(async (pids) => pids.includes(7));
        const path = `${a[0]}/vscode-${process.pid}.sock`, answers = [];
        for (const line of a[1]) {
            fs.rmSync(path, { force: true });
            listener.ensure(`${a[0]}/daemon.sock`);
            answers.push(JSON.parse(await once(net.connect(path).end(line + "\\n"), "data")).found);
        }
        listener.dispose();
        return answers;
    """
    requests = [(1, [9, 7]), (1, [9]), (2, [7]), (1, "7")]
    lines = [json.dumps({"version": it, "focus": {"pids": pids}}) for it, pids in requests]
    assert evaluate(body, bare.folder, [*lines, "null", "{"]) == [True] + [False] * 5
    assert not list(bare.folder.glob("*.sock"))
