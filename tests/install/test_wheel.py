"""The wheel gives a working command outside the checkout, with no Rust.

It is built with the profile of the binary under test, which cargo then need not compile again.
"""

import base64
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from support import BINARY, ROOT, Peerage

PROFILE, FOLDER = ("release", "release") if BINARY.parent.name == "release" else ("dev", "debug")
BUILT = ROOT / "target" / FOLDER / "peerage"
VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
LATER = "999.0.0"
INSTALLERS = {
    "uv": ["uv", "tool", "install", "--offline", "--python", sys.executable],
    "pipx": ["pipx", "install", "--force", "--backend", "pip"],
}
pytestmark = pytest.mark.timeout(1500)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(["cargo", "build", "--locked", "--profile", PROFILE], cwd=ROOT, check=True)
    command = ["maturin", "build", "-m", "host/cli/Cargo.toml", "--profile", PROFILE, "-o", folder]
    done = subprocess.run(command, cwd=ROOT, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 0, done.stderr
    assert "Compiling" not in done.stderr, "maturin and cargo no longer build the same thing"
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def later_wheel(wheel: Path) -> Path:
    """The same files under a later version."""
    path = wheel.with_name(wheel.name.replace(VERSION, LATER, 1))
    record = f"peerage_cli-{LATER}.dist-info/RECORD"
    lines = [f"{record},,"]
    with zipfile.ZipFile(wheel) as old, zipfile.ZipFile(path, "w") as new:
        for entry in old.infolist():
            content, name = old.read(entry), entry.filename.replace(VERSION, LATER, 1)
            if name.endswith("/METADATA"):
                content = content.replace(
                    f"\nVersion: {VERSION}".encode(), f"\nVersion: {LATER}".encode()
                )
            if name != record:
                copy = zipfile.ZipInfo(name)
                copy.external_attr = entry.external_attr
                new.writestr(copy, content)
                digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
                lines.append(f"{name},sha256={digest.decode()},{len(content)}")
        new.writestr(record, "\n".join(lines))
    return path


def test_it_holds_the_command_and_nothing_of_the_python_package(wheel: Path) -> None:
    script = f"peerage_cli-{VERSION}.data/scripts/peerage"
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        assert archive.read(script) == BUILT.read_bytes()
    assert [name for name in names if ".dist-info/" not in name] == [script]
    assert {"LICENSE-APACHE", "LICENSE-MIT"} <= {Path(name).name for name in names}
    assert wheel.name.startswith(f"peerage_cli-{VERSION}-py3-none-")


@pytest.mark.parametrize("installer", INSTALLERS)
def test_it_installs_runs_and_upgrades(
    bare: Peerage, wheel: Path, later_wheel: Path, installer: str
) -> None:
    commands = bare.folder / ".local/bin"
    plain = [
        folder
        for folder in os.get_exec_path()
        if not any(shutil.which(name, path=folder) for name in ("cargo", "rustc", "peerage"))
    ]
    bare.env["PATH"] = os.pathsep.join([str(commands), *plain])
    bare.binary = commands / "peerage"
    # pipx fetches pip, from wherever this machine's settings say.
    for_pip = {name: value for name, value in os.environ.items() if name.startswith("PIP_")}

    def install(file: Path) -> None:
        command = [*INSTALLERS[installer], file]
        subprocess.run(command, env=for_pip | bare.env, cwd=bare.folder, check=True)

    install(wheel)
    bare("init", "--goal-id", "shop", "api")
    sent = bare("send", "api", "Keep this.")
    subprocess.run(["peerage", "setup", "gemini"], env=bare.env, cwd="/", check=True)
    settings = (bare.folder / ".gemini/settings.json").read_text()
    named = json.loads(settings)["mcpServers"]["peerage"]["command"]
    assert named == str(bare.binary)
    assert str(bare.binary.resolve()) not in settings

    install(later_wheel)
    assert list(bare.folder.glob(f".local/**/peerage_cli-{LATER}.dist-info"))
    assert bare("receipt", sent["message_id"])["body"] == "Keep this."
    demo = subprocess.run([named, "demo"], env=bare.env, cwd="/", capture_output=True)
    assert demo.returncode == 0 and b"agent_blocked" in demo.stdout, demo.stderr
