"""Spans of markup, and the stand-ins that take their place."""

import io
from collections.abc import Iterable

from mt_router.text.characters import FILLER, OPENING_TAG, PARAGRAPH, PLACEHOLDER

Span = tuple[int, int, str]  # start and end in code points, and the stand-in, which is no longer than the span

# A sentence is cut before markup that opens, and after markup that closes. Only a block's edge ends one.
OPENS_INLINE, CLOSES_INLINE = OPENING_TAG, FILLER
OPENS_BLOCK, CLOSES_BLOCK = OPENING_TAG + PARAGRAPH, FILLER + PARAGRAPH
HIDDEN_WORD = PLACEHOLDER  # It parts the words around it, and no sentence is cut inside it.


def cover(text: str, spans: Iterable[Span]) -> str:
    """Replace each span with its stand-in, padded to the same length. Requires spans in order, with no overlap."""
    covered, position = io.StringIO(), 0  # A list of the pieces would take 50 times the text's memory.
    write = covered.write
    for start, end, stand_in in spans:
        write(text[position:start])
        write(stand_in.ljust(end - start, PLACEHOLDER if stand_in == HIDDEN_WORD else FILLER))
        position = end
    return covered.getvalue() + text[position:] if position else text
