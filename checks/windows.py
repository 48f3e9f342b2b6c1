"""Build a Windows wheel with Clang, and compare its results under Wine with this system's.

Usage: windows.py [CMAKE_OPTION...]   such as NS_PLAIN_C=ON, which is the code that MSVC builds
It needs micromamba, for conda-forge's Windows Python, and keeps its work in build/windows.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build" / "windows"
PYTHON = WORK / "python"
MAJOR, MINOR = sys.version_info[:2]
PIP = sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"
# Wine's own C library lacks functions that NumPy calls.
WINE = {"WINEPREFIX": WORK / "wine", "WINEDEBUG": "-all", "WINEDLLOVERRIDES": "ucrtbase=n"}
# Wine 8 lacks this function of Windows 10, which pydantic calls.
PROCESS_PRNG = """
#include <windows.h>
#include <ntsecapi.h>
BOOL ProcessPrng(BYTE *bytes, SIZE_T count) { return RtlGenRandom(bytes, (ULONG)count); }
"""
MINGW = "x86_64-w64-mingw32-gcc"


def run(*command, given="", **variables):
    """Windows Python under Wine needs pipes for all three streams."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(command, env=environment, input=given, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def install_python():
    source = "--platform=win-64", "--override-channels", "--channel=conda-forge"
    run("micromamba", "create", "--yes", f"--prefix={PYTHON}", *source, f"python={MAJOR}.{MINOR}")
    run("wine", "winecfg", "-v", "win10", **WINE | {"WINEDLLOVERRIDES": "mscoree,mshtml="})
    run(MINGW, "-shared", "-xc", "-", "-o", PYTHON / "bcryptprimitives.dll", given=PROCESS_PRNG)


def build_wheel(options):
    libgcc = Path(run(MINGW, "-print-libgcc-file-name").strip())
    defines = [
        "CMAKE_SYSTEM_NAME=Windows",
        "CMAKE_SYSTEM_PROCESSOR=AMD64",
        "CMAKE_C_COMPILER=clang",
        "CMAKE_C_COMPILER_TARGET=x86_64-w64-mingw32",
        "CMAKE_C_FLAGS=-DMS_WIN64",  # Python's headers define it only for MSVC
        f"Python_INCLUDE_DIR={PYTHON}/include",
        f"Python_LIBRARY={PYTHON}/libs/python{MAJOR}{MINOR}.lib",
        "NS_WERROR=ON",
        "NS_PLAIN_C=OFF",
        *options,
    ]
    tag = f"cp{MAJOR}{MINOR}"
    settings = [f"wheel.tags={tag}-{tag}-win_amd64", f"build-dir={WORK}/objects"]
    latest = dict(define.split("=", 1) for define in defines)  # pip would join repeats into a list
    settings += [f"cmake.define.{name}={value}" for name, value in latest.items()]
    run(
        *(*PIP, "wheel", "--no-deps", f"--wheel-dir={WORK}", ROOT),
        *(f"--config-settings={setting}" for setting in settings),
        LDFLAGS=f"-L{libgcc.parent}",  # Clang does not find Debian's
        SETUPTOOLS_EXT_SUFFIX=f".{tag}-win_amd64.pyd",
    )
    return max(WORK.glob("*.whl"), key=os.path.getmtime)


def install(wheel):
    packages = PYTHON / "Lib" / "site-packages"
    run(
        *(*PIP, "install", "--upgrade", "--no-compile", f"--target={packages}", wheel),
        *("--platform=win_amd64", "--only-binary=:all:"),
        *(["--no-deps"] if (packages / "node_sim").exists() else []),
    )


def jobs(*python, **variables):
    with tempfile.TemporaryDirectory() as folder:
        return run(*python, ROOT / "checks" / "digests.py", folder, **variables).splitlines()


def main(options):
    if not PYTHON.exists():
        install_python()
    wheel = build_wheel(options)
    install(wheel)
    ours, theirs = jobs(sys.executable), jobs("wine", PYTHON / "python.exe", **WINE)
    print(f"{wheel.relative_to(ROOT)}: {theirs[0]}; against {ours[0]}")
    for our, their in zip(ours[1:], theirs[1:], strict=True):
        print(f"same: {our}" if our == their else f"DIFFERENT: {their}, against {our}")
    return ours[1:] != theirs[1:]


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
