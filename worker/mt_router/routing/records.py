"""Cuts a stream of bytes into JSON Lines records as it arrives, in bounded memory."""

import codecs
import io
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from mt_router.corpora.opening import marked_encoding

BLOCK = 1 << 20


class Lines(NamedTuple):
    numbers: list[int]
    records: list[bytes]


def _as_utf8(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """With `\\n` for every line end. Bytes that are not UTF-8 stay as they are, for the decoder to refuse."""
    first = next(blocks, b"")
    encoding = (marked_encoding(first) or "utf-8").removesuffix("-sig")
    wide = codecs.getincrementaldecoder(encoding)("backslashreplace") if encoding != "utf-8" else None
    after_return = False
    for block in chain([first], blocks):
        block = wide.decode(block).encode() if wide else block
        skip, after_return = after_return and block.startswith(b"\n"), block.endswith(b"\r")
        yield block[skip:].replace(b"\r\n", b"\n").replace(b"\r", b"\n") if skip or b"\r" in block else block


def split_lines(blocks: Iterable[bytes], max_bytes: int) -> Iterator[Lines]:
    """Blank lines are skipped. Of a line past `max_bytes`, only enough is kept to refuse it."""
    pending, number = bytearray(), 0
    for block in chain(_as_utf8(iter(blocks)), [b"\n"]):
        *complete, rest = block.split(b"\n")
        if complete:
            complete[0], pending = bytes(pending) + complete[0], bytearray()
        if len(pending) <= max_bytes:
            pending += rest
        numbered = [
            (number + place, line)
            for place, line in enumerate(complete, 1)
            if len(line) > max_bytes or line.lstrip(b" \t\xef\xbb\xbf")
        ]
        number += len(complete)
        if numbered:
            yield Lines(*map(list, zip(*numbered, strict=True)))


def blocks_of(file: io.BufferedIOBase) -> Iterator[bytes]:
    """Whatever has arrived, so that a pipe gets each answer without waiting for more input."""
    return iter(lambda: file.read1(BLOCK), b"")
