"""The Python package installs from a git URL, though its component is a link out of its folder."""

import shutil
import subprocess
import sys

from support import ROOT

COMPONENT = "host/wasmtime/peerage.wasm"


def test_the_python_package_installs_from_git(tmp_path):
    repository, target = tmp_path / "repository", tmp_path / "installed"
    leftovers = shutil.ignore_patterns("build", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT / "host/python", repository / "host/python", True, leftovers)
    for shared in (COMPONENT, "LICENSE-APACHE", "LICENSE-MIT"):
        (repository / shared).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / shared, repository / shared)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Add all"]):
        subprocess.run(["git", *command], cwd=repository, check=True)

    url = f"git+{repository.as_uri()}#subdirectory=host/python"
    pip = [sys.executable, "-m", "pip"]
    subprocess.run([*pip, "install", "--no-deps", "--target", target, url], check=True)
    shutil.rmtree(repository)

    assert (target / "peerage/peerage.wasm").read_bytes() == (ROOT / COMPONENT).read_bytes()
    program = "import peerage; print(peerage.__file__, *peerage.Peerage().call('profiles.kinds'))"
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=target, text=True)
    assert printed.startswith(str(target)) and "codex" in printed
