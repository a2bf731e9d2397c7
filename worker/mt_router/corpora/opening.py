"""Opens corpus files, gzipped or not, and names the place where reading fails."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from mt_router.errors import CorpusError

LONGEST_LINE = 8 << 20
_START = 1 << 16  # bytes that show how a file ends its lines
_MARKS = ((codecs.BOM_UTF32_LE, "utf-32"), (codecs.BOM_UTF32_BE, "utf-32"), (codecs.BOM_UTF8, "utf-8-sig"))
_MARKS_16 = ((codecs.BOM_UTF16_LE, "utf-16"), (codecs.BOM_UTF16_BE, "utf-16"))
_UNDECODED = re.compile("[\udc80-\udcff]")


def plain_name(path: Path) -> Path:
    """Return the path without `.gz`."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file for reading bytes, through gzip if its name ends in `.gz`."""
    try:
        with open(path, "rb") if plain_name(path) == path else gzip.open(path, "rb") as file:
            try:
                yield cast(IO[bytes], file)
            except EOFError, zlib.error, gzip.BadGzipFile:
                where = f"{path}, after {file.tell()} bytes"
                raise CorpusError(f"{where}: the gzip data is truncated or damaged; copy the file again") from None
    except OSError as error:
        raise CorpusError(f"{path}: {error.strerror or error}") from None


def marked_encoding(start: bytes) -> str | None:
    """Return the encoding that a byte-order mark names, if the bytes start with one."""
    return next((encoding for mark, encoding in (*_MARKS, *_MARKS_16) if start.startswith(mark)), None)


def _newline(start: str) -> str | None:
    """Tell `open` what ends a line. A carriage return alone does only where that is the rule, as on old Macs."""
    return None if start.count("\r") - start.count("\r\n") > 2 * start.count("\n") else "\n"


def read_lines(path: Path, encoding: str = "utf-8", comment: str | None = None) -> Iterator[str]:
    """Yield the lines, each ending in a line feed. A byte-order mark overrides `encoding`.

    A line that starts with `comment` may be in any encoding.
    """
    with open_bytes(path) as file:
        buffered = io.BufferedReader(cast(io.RawIOBase, file), _START)
        start = buffered.peek(_START)
        encoding = marked_encoding(start) or encoding
        newline = _newline(start.decode(encoding, "ignore"))
        text, number = io.TextIOWrapper(buffered, encoding, "surrogateescape", newline), 0
        try:
            while line := text.readline(LONGEST_LINE + 1):
                number += 1
                if len(line) > LONGEST_LINE:
                    raise CorpusError(f"{path}, line {number}: longer than the limit of {LONGEST_LINE} characters")
                is_undecoded = not line.isascii() and _UNDECODED.search(line)
                if (is_undecoded and not (comment and line.startswith(comment))) or 3 * line.count("\0") > len(
                    line
                ) > 1:
                    raise UnicodeError
                if "\r" in line:
                    line = line.rstrip("\r\n").replace("\r", " ") + "\n"
                yield line.removeprefix("\ufeff")  # Joined files have marks in the middle.
        except UnicodeError:
            name = encoding.removesuffix("-sig").upper()
            raise CorpusError(f"{path}, line {max(number, 1)}: not {name} text; save the file as UTF-8") from None
