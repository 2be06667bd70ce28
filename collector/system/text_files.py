"""Reading text as people, Windows and spreadsheets save it."""

from contextlib import suppress

# Given every code page to choose from, charset-normalizer takes Excel's "größe" for HP Roman-8.
_ENCODINGS = ["utf_16", "utf_32", "utf_16_le", "utf_16_be", "cp1252", "latin_1"]


def encoding_of(data: bytes) -> str:
    # Valid UTF-8 is not left to the library, which takes "Δt,1,µs" for Windows-1252.
    with suppress(UnicodeDecodeError):
        if 0 not in data[:4] and (data.isascii() or data.decode()):  # NULs mean UTF-16
            return "utf-8"
    from charset_normalizer import from_bytes  # here, since a worker may have only NumPy

    match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1).best()
    return match.encoding if match else "utf-8"


def uncut(start: bytes) -> bytes:
    """A file's first bytes without a half character at the end, which would not be valid UTF-8."""
    return start.rstrip(bytes(range(128, 256)))


def decode(data: bytes, errors: str = "strict") -> str:
    """Text without a byte-order mark, and with plain line ends."""
    text = data.decode(encoding_of(data), errors).removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")
