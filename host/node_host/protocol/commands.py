"""The commands that a node understands. csrc/core/ns_commands.c is the other end."""

from collections.abc import Mapping, Sequence
from enum import IntEnum

from node_host.protocol.command import Command, Piece
from node_host.protocol.errors import PeerError
from node_host.protocol.words import LONGEST_WORD, decode_words, encode_word
from node_sim.core.terms import Section

MOST_ITEMS = 255  # a count is one byte
_TRIALS_HEADER = 3


class Opcode(IntEnum):
    """The top four bits of a command's first byte."""

    WRITE = 0x10
    READ = 0x20
    COMMIT = 0x30
    TRIALS = 0x40
    TELL = 0x50
    ASK = 0x60
    SAMPLE = 0x70


class _GivesWords(Command):
    words_an_item = 0

    def end_of_results(self, reply: bytes, offset: int, items: int) -> int:
        return decode_words(reply, items * self.words_an_item, offset)[1]

    def words(self) -> list[int]:
        """The results, as signed words."""
        assert self.results is not None
        return signed_words(self.results, self.size * self.words_an_item)

    def describe_results(self, results: bytes, items: int) -> str:
        return " ".join(map(str, signed_words(results, items * self.words_an_item))) or "done"


def signed_words(results: bytes, count: int) -> list[int]:
    return [word - (word >> 31 << 32) for word in decode_words(results, count)[0]]


class Load(_GivesWords):
    """Write whole sections, then commit them. The commit is the last item."""

    def __init__(self, sections: Mapping[Section, Sequence[int]]) -> None:
        self._items = [
            (section, index, word)
            for section, words in sections.items()
            for index, word in enumerate(words)
        ]
        self.size = len(self._items) + 1

    @property
    def fingerprint(self) -> bytes:
        return b"".join(encode_word(word) for _, _, word in self._items)

    def encode(self, start: int, room: int, reply_room: int) -> Piece | None:
        request = bytearray()
        end, count_at = start, 0
        for section, index, word in self._items[start:]:
            new_run = end == start or index == 0
            header = b"%c%b\0" % (Opcode.WRITE | section, encode_word(index)) if new_run else b""
            encoded = encode_word(word)
            if len(request) + len(header) + len(encoded) > room:
                break
            if new_run:
                request += header
                count_at = len(request) - 1
            request += encoded
            request[count_at] += 1
            end += 1
        if end == len(self._items) and len(request) < room:
            request.append(Opcode.COMMIT)
            end += 1
        return Piece(bytes(request), end - start, 0, 0) if end > start else None

    def describe(self, start: int, items: int) -> str:
        parts: list[str] = []
        for section, index, word in self._items[start : start + items]:
            if index == 0 or not parts:
                parts.append(f"write {section.name.lower()}[{index}:]")
            parts.append(str(word))
        return " ".join([*parts, "commit"] if start + items == self.size else parts)


class Read(_GivesWords):
    """Read the first `size` words of a section."""

    words_an_item = 1

    def __init__(self, section: Section, size: int) -> None:
        self.size = size
        self._section = section

    @property
    def fingerprint(self) -> bytes:
        return bytes([Opcode.READ | self._section]) + encode_word(self.size)

    def encode(self, start: int, room: int, reply_room: int) -> Piece | None:
        count = min(self.size - start, reply_room // LONGEST_WORD)
        request = b"%c%b%c" % (Opcode.READ | self._section, encode_word(start), count)
        if count == 0 or len(request) > room:
            return None
        return Piece(request, count, count, count * LONGEST_WORD)

    def describe(self, start: int, items: int) -> str:
        return f"read {self._section.name.lower()}[{start}:{start + items}]"


class _Indivisible(_GivesWords):
    size = 1

    def __init__(self, request: bytes, description: tuple[object, ...]) -> None:
        self._request = request
        self._description = description

    @property
    def fingerprint(self) -> bytes:
        return self._request

    def encode(self, start: int, room: int, reply_room: int) -> Piece | None:
        piece = Piece(self._request, 1, self.words_an_item, self.words_an_item * LONGEST_WORD)
        return piece if len(piece.request) <= room and piece.most_results <= reply_room else None

    def describe(self, start: int, items: int) -> str:
        return " ".join(str(getattr(part, "name", part)).lower() for part in self._description)


class Tell(_Indivisible):
    """An operation that takes a pair of words, or nothing."""

    def __init__(self, operation: int, index: int, first: int = 0, second: int = 0) -> None:
        request = bytes([Opcode.TELL | operation, index]) + encode_word(first) + encode_word(second)
        super().__init__(request, (operation, index, first, second))


class Ask(_Indivisible):
    """An operation that gives a pair of words."""

    words_an_item = 2

    def __init__(self, operation: int, index: int) -> None:
        super().__init__(bytes([Opcode.ASK | operation, index]), (operation, index))


class Sample(_Indivisible):
    """Gives the ADC's count on a channel, and 1 if the button is down."""

    words_an_item = 2

    def __init__(self, channel: int) -> None:
        super().__init__(bytes([Opcode.SAMPLE | channel]), ("sample", channel))


class Trials(Command):
    """One task on a block of trials. `packed` holds `bits_in` bits for each, low bits first."""

    def __init__(
        self, task: int, signals: int, size: int, packed: bytes, bits_in: int, bits_out: int
    ) -> None:
        self.size = size
        self._task = task
        self._header = bytes([Opcode.TRIALS | signals, task])
        self._packed = int.from_bytes(packed, "little")
        self._bits_in = bits_in
        self._bits_out = bits_out

    @property
    def fingerprint(self) -> bytes:
        return self._header + encode_word(self.size) + self._slice(0, self.size)

    def encode(self, start: int, room: int, reply_room: int) -> Piece | None:
        count = min(self.size - start, MOST_ITEMS, (room - _TRIALS_HEADER) * 8 // self._bits_in)
        if self._bits_out:
            count = min(count, reply_room * 8 // self._bits_out)
        if count <= 0:
            return None
        results = (count * self._bits_out + 7) // 8
        request = b"%b%c%b" % (self._header, count, self._slice(start, count))
        return Piece(request, count, results, results)

    def end_of_results(self, reply: bytes, offset: int, items: int) -> int:
        end = offset + (items * self._bits_out + 7) // 8
        if end > len(reply):
            raise PeerError("sent too short a reply; flash it with this release's firmware")
        return end

    def join(self, parts: Sequence[tuple[bytes, int]]) -> bytes:
        if not self._bits_out:
            return b""
        joined = 0
        for results, items in reversed(parts):
            bits = items * self._bits_out
            joined = joined << bits | int.from_bytes(results, "little") & (1 << bits) - 1
        return joined.to_bytes((self.size * self._bits_out + 7) // 8, "little")

    def describe(self, start: int, items: int) -> str:
        trials = _fields(self._slice(start, items), items, self._bits_in)
        task = str(getattr(self._task, "name", self._task)).lower()
        return f"{task} x{items}: {' '.join(f'{trial:x}' for trial in trials)}"

    def describe_results(self, results: bytes, items: int) -> str:
        width = self._bits_out
        if not width:
            return "done"
        outputs = [f"{output:0{width}b}" for output in _fields(results, items, width)]
        return ("" if width == 1 else " ").join(outputs)

    def _slice(self, start: int, count: int) -> bytes:
        bits = count * self._bits_in
        chosen = self._packed >> start * self._bits_in & (1 << bits) - 1
        return chosen.to_bytes((bits + 7) // 8, "little")


def _fields(packed: bytes, count: int, width: int) -> list[int]:
    bits = int.from_bytes(packed, "little")
    return [bits >> i * width & (1 << width) - 1 for i in range(count)]
