"""Reading text as people, Windows and spreadsheets save it."""

from pathlib import Path

LARGEST_SETTINGS = 10 << 20  # for a file that people write by hand
LARGEST_DOCUMENT = 512 << 20  # for a tool's output that is read whole
LARGEST_STREAM = 4 << 30  # for what is read piece by piece

# A table has too few words to tell one code page from another, so only Excel's is offered.
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS = [*_UNICODE, "cp1252", "latin-1"]
_BLOCK = 1 << 20


def read_text(file: Path, largest: int = LARGEST_SETTINGS, errors: str = "strict") -> str:
    """Raises ValueError."""
    check_size(file, largest)
    return decode(file.read_bytes(), errors)


def check_size(file: Path, largest: int) -> None:
    """Raises ValueError."""
    if file.stat().st_size > largest:
        raise ValueError(f"the file is over the limit of {largest >> 20:,} MB")


def encoding_of(data: bytes) -> str:
    import chardet  # here, since a worker may have only NumPy

    data = data.replace(b"\x1b", b" ")  # or it takes a log with many colour codes for no text
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    return found["encoding"] or "utf-8"


def telling_part(file: Path) -> bytes:
    """Of a file too large to read whole: its first block that is not ASCII, or else its first."""
    with file.open("rb") as stream:
        first = block = stream.read(_BLOCK)
        while block and block.isascii():
            block = stream.read(_BLOCK)
        return block + stream.read(4) if block else first  # so that one character is whole


def decode(data: bytes, errors: str = "strict") -> str:
    """Text without a byte-order mark, and with plain line ends."""
    text = data.decode(encoding_of(data), errors).removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")
