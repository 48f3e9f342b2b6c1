"""Users' names as C: identifiers, and text that cannot leave a comment."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import count

_LONGEST_IDENTIFIER = 24  # two of them name a sketch, which may have 63 characters
_LONGEST_TEXT = 60
_OTHER_HEADERS = ("network", "check")


def library_identifier(name: str) -> str:
    """The prefix of every exported name. It is never used alone, so it may be a keyword."""
    word = _identifier(name, "net")
    return f"my_{word}" if word.split("_")[0] == "ns" else word


def node_identifiers(names: Iterable[str]) -> dict[str, str]:
    """Distinct identifiers, also where file names ignore case."""
    wanted = {name: _identifier(name, "node") for name in names}
    # A name that is an identifier already keeps it.
    chosen = {name: name for name, word in wanted.items() if name == word not in _OTHER_HEADERS}
    taken, numbers = {*chosen, *_OTHER_HEADERS}, count(2)
    for name, word in wanted.items():
        if name not in chosen:
            free = word
            while free in taken:
                free = f"{word}_{next(numbers)}"
            chosen[name] = free
            taken.add(free)
    return chosen


def comment_text(text: str) -> str:
    """Quoted ASCII that means nothing to C, C++ or Markdown."""
    kept = text[:_LONGEST_TEXT] + "..." * (len(text) > _LONGEST_TEXT)
    spelt = re.sub(r"[^\w .,:()+=%-]", lambda c: f"(U+{ord(c[0]):04X})", kept, flags=re.ASCII)
    return f'"{spelt}"'


def _identifier(name: str, otherwise: str) -> str:
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    word = "_".join(re.findall(r"[a-z0-9]+", letters))
    word = word if word[:1].isalpha() else f"{otherwise}{word}"
    return word[:_LONGEST_IDENTIFIER].rstrip("_")
