"""Runs the installed build's four x86 kernels in Bochs, which emulates a processor with AVX-512."""

import os
import re
import subprocess
import sys
from pathlib import Path

from builds import CSRC, ROOT, run, scratch
from jobs import write_jobs
from node_sim.training.batch import Kernel

DISK_BYTES = 10 * 16 * 63 * 512  # whole cylinders
MACHINE = """
cpu: model=corei7_skylake_x, reset_on_triple_fault=0
megs: 256
ata0-master: type=disk, path=disk, mode=flat
boot: disk
display_library: term
speaker: enabled=0
sound: driver=dummy
port_e9_hack: enabled=1
log: log
panic: action=fatal
"""


def build(folder: Path) -> None:
    """From the very objects that `make setup` linked into the extension."""
    objects = [
        path
        for path in ROOT.glob("build/*/CMakeFiles/ns_*.dir/csrc/batch/*.o")
        if path.name in ("ns_kernel.c.o", "ns_batch.c.o")
    ]
    here = Path(__file__)
    run(
        *("gcc", "-O1", "-ffreestanding", "-nostdlib", "-static", "-no-pie", "-D__NO_INLINE__"),
        *(f"-I{CSRC / 'core'}", f"-I{CSRC / 'batch'}", f"-I{folder}"),
        *("-Wl,--section-start=.boot=0x7C00,-Ttext=0x200000,-e,start,--build-id=none",),
        *(here.with_suffix(".S"), here.with_suffix(".c"), ROOT / "tests/core/programs/job.c"),
        *(*objects, *CSRC.glob("core/*.c"), "-lgcc", "-o", folder / "elf"),
    )
    run("objcopy", "-Obinary", "-j.boot", folder / "elf", folder / "boot")
    zeros = "--set-section-flags=.bss=alloc,load,contents"
    run("objcopy", "-Obinary", "-R.boot", zeros, folder / "elf", folder / "program")
    image = (folder / "boot").read_bytes() + (folder / "program").read_bytes()
    (folder / "disk").write_bytes(image.ljust(DISK_BYTES, b"\0"))


if __name__ == "__main__":
    folder = scratch("avx512")
    expected = write_jobs(folder)
    build(folder)
    (folder / "machine").write_text(MACHINE)
    (folder / "commands").write_text("continue\nquit\n")  # Debian's Bochs starts in its debugger
    bochs = subprocess.run(
        ["bochs", "-q", "-unlock", "-f", "machine", "-rc", "commands"],
        cwd=folder,
        env={**os.environ, "TERM": "vt100"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=600,
    )
    same = [line.decode() == expected for line in re.findall(rb"[0-9a-f]{1000,}", bochs.stdout)]
    for kernel, agrees in zip(Kernel, same, strict=True):
        print(kernel.name, "gives the core's bits" if agrees else "DIFFERS from the core")
    sys.exit(not all(same))
