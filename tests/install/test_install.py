"""Both ways to install give a binary that runs the demo outside the checkout.

They build without optimisation into the checkout's `target`, which has the dependencies already.
"""

import subprocess
import tarfile

import pytest

from support import ROOT

CRATES = ["peerage-host", "peerage-providers", "peerage-daemon", "peerage-conform", "peerage"]
INSTALL = ["cargo", "install", "--debug", "--target-dir", ROOT / "target"]
pytestmark = pytest.mark.timeout(1500)


def runs_the_demo(bare):
    demo = subprocess.run(
        [bare.folder / "bin/peerage", "demo"], env=bare.env, cwd="/", capture_output=True
    )
    assert demo.returncode == 0 and b"agent_blocked" in demo.stdout, demo.stderr


def test_from_a_git_url(bare):
    subprocess.run(
        [*INSTALL, "--locked", "--root", bare.folder, "--git", ROOT.as_uri(), "peerage"], check=True
    )
    runs_the_demo(bare)


def test_from_the_packaged_crates(bare):
    chosen = [f"--package={name}" for name in CRATES]
    packed = bare.folder / "packed"
    command = [
        "cargo",
        "package",
        "--locked",
        "--no-verify",
        "--allow-dirty",
        "--target-dir",
        packed,
    ]
    subprocess.run([*command, *chosen], cwd=ROOT, check=True)
    for crate in packed.glob("package/*.crate"):
        with tarfile.open(crate) as archive:
            archive.extractall(bare.folder, filter="data")
    folders = {name: next(bare.folder.glob(f"{name}-[0-9]*")) for name in CRATES}
    assert all(
        (folder / name).is_file()
        for folder in folders.values()
        for name in ("README.md", "LICENSE-MIT")
    )
    # The registry does not have the libraries, so their packages stand in.
    patches = [f"--config=patch.crates-io.{name}.path='{folders[name]}'" for name in CRATES[:-1]]
    quick = [
        f"--config=profile.dev.package.{it}"
        for name in ("cranelift-codegen", "regalloc2")
        for it in (f"{name}.opt-level=1", f"{name}.debug-assertions=false")
    ]
    options = [*patches, *quick, "--config=profile.dev.debug=false", "--root", bare.folder]
    subprocess.run(
        ["cargo", "metadata", "--format-version=1", *patches],
        cwd=folders["peerage"],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    subprocess.run(
        [*INSTALL, "--locked", *options, "--path", folders["peerage"]], cwd=bare.folder, check=True
    )
    runs_the_demo(bare)
