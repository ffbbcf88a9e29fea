"""The npm package in each runtime and bundler that its README names."""

import json
import os
import re
import shutil
import socket
import subprocess

import pytest

from support import ROOT, TOOLS, until

BIN = ROOT / "node_modules/.bin"
QUICK_START, BUNDLED_LOADER = (
    next(it for it in re.findall(r"```js\n(.*?)```", (ROOT / "host/js/README.md").read_text(), re.S) if word in it)
    for word in ("MemoryStore());", "compileStreaming")
)  # fmt: skip
ANSWERED = "answered It is."
TYPED = """import { Driver, MemoryStore, OPERATOR, Peerage } from "peerage";
import type { Cursor, Effect, Observation } from "peerage";
import { XtermTerminals } from "peerage/xterm";

const driver = await Driver.open(await Peerage.create(), new MemoryStore(), new XtermTerminals());
export const seen: Observation = await driver.call(OPERATOR, "observe", "api", undefined);
export let cursor: Cursor | undefined, effect: Effect | undefined;
driver.on("receipt", (receipt) => receipt.messageId);
// @ts-expect-error there is no such call
await driver.call(OPERATOR, "bnid", 1, 2);
// @ts-expect-error that is a receipt's
driver.on("presence", (change) => change.messageId);
"""


def run(*command, cwd):
    scratch = {"DENO_DIR": str(cwd / ".deno"), "DENO_NO_UPDATE_CHECK": "1", "DO_NOT_TRACK": "1"}
    env = os.environ | scratch | {"NO_COLOR": "1"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def project(folder, package):
    (folder / "package.json").write_text(json.dumps({"type": "module"}))
    (folder / "main.js").write_text(QUICK_START)
    run("npm", "install", "--no-audit", "--no-fund", package, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    run("npm", "pack", "--workspace", "host/js", "--pack-destination", folder, cwd=ROOT)
    return project(folder, *folder.glob("*.tgz"))


def page(folder, script):
    tee = "console.log = (...words) => document.body.append(words.join(' '))"
    html = f'<body><script>{tee}</script><script type="module" src="./{script}"></script>'
    (folder / "index.html").write_text(html)


def shows_the_answer(browser, server, cwd):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def listens():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([*server, str(port)], cwd=cwd) as process:
        try:
            until(listens)
            browser("await page.goto(a[0])", f"http://127.0.0.1:{port}/")
            browser.shows("body", ANSWERED)
        finally:
            process.terminate()


STATIC_SERVER = ["python", "-m", "http.server", "--bind", "127.0.0.1"]


@pytest.mark.parametrize(
    "runtime",
    [["node"], [TOOLS / "runtimes/bin/bun"], [TOOLS / "runtimes/bin/deno", "run", "--allow-read"]],
    ids=["node", "bun", "deno"],
)
def test_a_runtime(app, runtime):
    assert run(*runtime, "main.js", cwd=app).endswith(ANSWERED + "\n")


def test_types_need_no_dom_and_have_the_wits_comments(app):
    (app / "typed.ts").write_text(TYPED)
    options = [
        "--noEmit",
        "--strict",
        "--module",
        "nodenext",
        "--target",
        "es2022",
        "--lib",
        "es2022",
    ]
    run(BIN / "tsc", *options, "typed.ts", cwd=app)
    screens = app / "node_modules/peerage/generated/interfaces/peerage-core-screens.d.ts"
    assert "counted from 0" in screens.read_text()


def test_esbuild_for_a_browser(app, browser):
    (app / "bundled.js").write_text(
        QUICK_START.replace("const peerage = await Peerage.create();", BUNDLED_LOADER)
    )
    run(BIN / "esbuild", "bundled.js", "--bundle", "--format=esm", "--outdir=site", cwd=app)
    for module in app.glob("node_modules/peerage/generated/*.core*.wasm"):
        shutil.copy(module, app / "site")
    page(app / "site", "bundled.js")
    shows_the_answer(browser, STATIC_SERVER, app / "site")


def test_vite_builds_with_one_copy_of_the_component(app, browser):
    page(app, "main.js")
    run(BIN / "vite", "build", cwd=app)
    assert [it.name.split("-")[0] for it in (app / "dist").rglob("*.wasm")] == ["peerage.core"]
    shows_the_answer(browser, STATIC_SERVER, app / "dist")


def test_vites_development_server(app, browser):
    page(app, "main.js")
    shows_the_answer(browser, [BIN / "vite", "--host", "127.0.0.1", "--port"], app)


def test_an_install_from_a_git_url(tmp_path):
    folder = project(tmp_path, f"git+file://{ROOT}")
    assert run("node", "main.js", cwd=folder).endswith(ANSWERED + "\n")
    run("node", "--input-type=module", "--eval", "import 'peerage/xterm'", cwd=folder)
