"""Tells this release's core from any other, whose nodes would train to other bits."""

from functools import cache

from node_host.tools import fingerprint, installed


@cache
def core_version() -> int:
    """A 16-bit hash of the core's sources. It is never 0, which stands for an unknown core."""
    sources = sorted(installed("csrc", "core").glob("*.[ch]"), key=lambda path: path.name)
    return 1 + int(fingerprint(path.read_text("utf-8") for path in sources), 16) % 0xFFFF


def build_number(image: int = 0) -> int:
    """For a greeting: the core's version, above 16 bits that tell its images apart."""
    return core_version() << 16 | image & 0xFFFF
