"""Finds the encoding of users' text files."""

# Among all encodings, a lone degree sign in a page of digits is taken for Chinese or Thai.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def find_encoding(start: bytes) -> str | None:
    """The codec for a file that starts so, or None if it is not text."""
    import chardet

    found = chardet.detect(start, include_encodings=_ENCODINGS, max_bytes=len(start) + 1)
    return found["encoding"]
