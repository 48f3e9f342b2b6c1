"""32-bit words on the wire: unsigned LEB128, so that the many small ones take one byte."""

from node_host.protocol.errors import PeerError

LONGEST_WORD = 5
_MORE = 0x80


def encode_word(word: int) -> bytes:
    """A negative word travels as its two's complement."""
    word &= 0xFFFFFFFF
    encoded = bytearray()
    while word >= _MORE:
        encoded.append(word & 0x7F | _MORE)
        word >>= 7
    encoded.append(word)
    return bytes(encoded)


def decode_words(data: bytes, count: int, offset: int = 0) -> tuple[list[int], int]:
    """Return `count` words from `offset` on, and the offset that follows them."""
    words: list[int] = []
    word = shift = 0
    while len(words) < count:
        if offset >= len(data) or shift >= 32:
            raise PeerError("sent a malformed reply; flash it with this release's firmware")
        byte = data[offset]
        offset += 1
        word |= (byte & 0x7F) << shift
        shift += 7
        if byte < _MORE:
            words.append(word & 0xFFFFFFFF)
            word = shift = 0
    return words, offset
