"""What a new user installs, with plain pip, and away from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest

import node_sim
from cross_tools import need_board, need_tool

pytestmark = pytest.mark.install

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
PINNED = ["--constraint", ROOT / "constraints.txt"]
INSTALLED_AS = {
    "node_sim/": "node_sim/",
    "host/node_host/": "node_host/",
    "csrc/": "node_host/csrc/",
    "hw_configs/": "node_host/hw_configs/",
}


def call(*command, cwd=None):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def tracked_files():
    options = ["--cached", "--others", "--exclude-standard"]
    return set(call(need_tool("git"), "ls-files", *options, cwd=ROOT).splitlines())


def build(folder, *options):
    call(sys.executable, "-m", "build", "--outdir", folder, *options, ROOT)
    return next(folder.glob("*.tar.gz"))


def oldest_dependencies():
    """The lower bounds, which have wheels only for the oldest Python."""
    if PROJECT["requires-python"] != ">={}.{}".format(*sys.version_info):
        return PINNED
    return [each.replace(">=", "==") for each in PROJECT["dependencies"]]


def installed(folder, program):
    return shutil.which(
        program, path=sysconfig.get_path("scripts", "venv", {"base": folder / "env"})
    )


def install_and_use(folder, *requirements):
    """Train, sweep, build firmware, and export a network whose C passes its own test."""
    call(sys.executable, "-m", "venv", "--without-pip", folder / "env")
    pip = [sys.executable, "-m", "pip", "--python", folder / "env"]
    call(*pip, "install", "--no-compile", *requirements, cwd=folder)
    program = installed(folder, "node-sim")

    def command(line):
        return json.loads(call(program, *line.split(), "--json", cwd=folder))

    assert call(program, "--version").strip() == PROJECT["version"]
    call(program, "init", "mine", cwd=folder)
    trained = command("run mine.toml --seeds 8 --out trained")
    assert trained["summary"]["pe"]["mean"] < trained["optimum"]["pe"] + 0.01
    digests = [run["digest"] for run in trained["runs"]]
    assert digests == list(node_sim.run(folder / "mine.toml", seeds=8).digests)
    assert "<img" in (folder / "trained" / "report.html").read_text(encoding="utf-8")
    swept = command("sweep tandem --vary arithmetic.word_bits=4,16 --seeds 64")
    assert [cell["within_tolerance"] for cell in swept["cells"]] == [False, True]

    call(program, "export", "trained", "--out", "detector", cwd=folder)
    call(program, "verify", "detector", cwd=folder)
    firmware = command(f"build {need_board('uno').name}")
    assert (folder / firmware["elf"]).read_bytes().startswith(b"\x7fELF")
    assert 0 < firmware["flash_bytes"] < 32_768


def test_the_wheel_with_the_oldest_dependencies(tmp_path):
    build(tmp_path)  # the wheel is made from the sdist
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if not name.endswith("/")}
    sources = {
        there + name.removeprefix(here)
        for name in tracked_files()
        for here, there in INSTALLED_AS.items()
        if name.startswith(here)
    }
    built = re.compile(r"node_sim/_native\..*(so|pyd)|node_sim-.*\.dist-info/.*")
    assert {name for name in names if not built.fullmatch(name)} == sources
    install_and_use(tmp_path, wheel, *oldest_dependencies())


def test_the_sdist(tmp_path):
    sdist = build(tmp_path, "--sdist")
    with tarfile.open(sdist) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert names == tracked_files() | {"PKG-INFO"}
    install_and_use(tmp_path, sdist, *PINNED)


def test_a_git_url(tmp_path):
    need_tool("git")
    install_and_use(tmp_path, f"git+{ROOT.as_uri()}", *PINNED)
    # There the sources hide the installed package.
    call(installed(tmp_path, "python"), "-c", "import node_sim; node_sim.run('tandem')", cwd=ROOT)
