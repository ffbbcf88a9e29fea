"""Both ways to install give a binary that runs the demo outside the checkout.

They build into the checkout's `target`, whose release build has the dependencies already, and leave
our own crates unoptimised.
"""

import subprocess
import tarfile

import pytest

from support import ROOT

CRATES = [
    "peerage-host",
    "peerage-link",
    "peerage-providers",
    "peerage-daemon",
    "peerage-conform",
    "peerage",
]
QUICK = ["strip=true", *(f"package.{name}.opt-level=0" for name in CRATES)]
INSTALL = ["cargo", "install", "--target-dir", ROOT / "target"]
INSTALL += [f"--config=profile.release.{it}" for it in QUICK]
pytestmark = pytest.mark.timeout(1500)


@pytest.fixture(autouse=True)
def release_binary_is_put_back(bare):
    """`cargo install` moves or replaces it, and `bare` needs it to close."""
    yield
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)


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
    options = [*patches, "--root", bare.folder]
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
