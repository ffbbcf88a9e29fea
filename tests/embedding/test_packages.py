"""Each package, packed and installed in an empty folder, runs its example."""

import shutil
import subprocess
import sys

from support import ROOT


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def check(output):
    assert "from peer api: it grants nothing]\nThe endpoint has changed.\n" in output
    assert output.lower().endswith(": active\n")


def copy_examples(folder):
    for name in ("agent.sh", "agent.toml", "host.mjs", "host.py"):
        shutil.copy(ROOT / "examples" / name, folder)


def test_the_npm_package(tmp_path):
    run("npm", "pack", "--workspace", "host/js", "--pack-destination", tmp_path, cwd=ROOT)
    run("npm", "install", "--prefix", ".", "--no-audit", *tmp_path.glob("*.tgz"), cwd=tmp_path)
    package = tmp_path / "node_modules/peerage"
    assert all(
        (package / name).exists() for name in ("README.md", "dist/index.d.ts", "LICENSE-MIT")
    )
    copy_examples(tmp_path)
    output = run("node", "host.mjs", cwd=tmp_path)
    assert output.startswith("[ 'api', 'docs' ]")
    check(output)


def test_the_python_package(tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path, "host/python", cwd=ROOT)
    run(sys.executable, "-m", "venv", "empty", cwd=tmp_path)
    run("empty/bin/pip", "install", *tmp_path.glob("*.whl"), cwd=tmp_path)
    assert list(tmp_path.glob("empty/**/peerage/py.typed"))
    copy_examples(tmp_path)
    output = run("empty/bin/python", "host.py", cwd=tmp_path)
    assert output.startswith("['api', 'docs']")
    check(output)


def test_the_rust_example():
    run("cargo", "build", "--workspace", "--locked", cwd=ROOT)
    check(run("target/debug/terminal-host", cwd=ROOT))
