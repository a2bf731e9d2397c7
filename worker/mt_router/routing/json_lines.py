"""Cuts a stream of bytes into JSON Lines records as it arrives, in bounded memory."""

import codecs
import io
from collections.abc import Iterable, Iterator
from itertools import chain, compress, count
from typing import NamedTuple

from mt_router.corpora.opening import marked_encoding

BLOCK = 1 << 20


class Lines(NamedTuple):
    """Records, each with the number of its line in the input."""

    numbers: list[int]
    records: list[bytes]


def _as_utf8(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Convert the blocks to UTF-8 with `\\n` for every line end. Bad bytes stay, for the decoder to refuse."""
    first = next(blocks, b"")
    encoding = (marked_encoding(first) or "utf-8").removesuffix("-sig")
    wide = codecs.getincrementaldecoder(encoding)("backslashreplace") if encoding != "utf-8" else None
    after_return = False
    for block in chain([first], blocks):
        block = wide.decode(block).encode() if wide else block
        skip, after_return = after_return and block.startswith(b"\n"), block.endswith(b"\r")
        yield block[skip:].replace(b"\r\n", b"\n").replace(b"\r", b"\n") if skip or b"\r" in block else block


def split_lines(blocks: Iterable[bytes], max_bytes: int) -> Iterator[Lines]:
    """Yield the lines that are not blank, a block at a time. Of a line past `max_bytes`, only the start is kept."""
    pending, number = bytearray(), 0
    for block in chain(_as_utf8(iter(blocks)), [b"\n"]):
        *complete, rest = block.split(b"\n")
        if complete:
            complete[0], pending = bytes(pending) + complete[0], bytearray()
        if len(pending) <= max_bytes:
            pending += rest
        is_kept = [len(line) > max_bytes or line.lstrip(b" \t\xef\xbb\xbf") != b"" for line in complete]
        if any(is_kept):
            yield Lines(list(compress(count(number + 1), is_kept)), list(compress(complete, is_kept)))
        number += len(complete)


def blocks_of(file: io.BufferedIOBase) -> Iterator[bytes]:
    """Yield whatever has arrived, so that a pipe gets each answer without waiting for more input."""
    return iter(lambda: file.read1(BLOCK), b"")
