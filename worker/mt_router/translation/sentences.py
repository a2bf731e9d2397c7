"""Cuts texts into the sentences that an engine is sent. All that lies between them stays as it is."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from mt_router.text.characters import FILLER, OPENING_TAG, PARAGRAPH, code_points
from mt_router.text.detection import LETTER
from mt_router.text.rules import TextRules
from mt_router.text.sentences import RUNNING, split_documents
from mt_router.translation.shapes import MARKS, SPELLING, TAGS, Shaped

LONGEST = 4000  # characters; Apertium cuts a text off in silence at a few times this
# Engines may space a stand-in out, or write it in their own script's digits and brackets.
STAND_IN = re.compile(r"[\[［【]\s?(\d{1,6})\s?[\]］】]")
MARKUP = re.compile(f"[{MARKS}]+")

_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
_EDGE = f"{_SPACES}{TAGS}{SPELLING}\ufeff"
_BLOCK_EDGE = re.compile(f"{PARAGRAPH}[{PARAGRAPH}{FILLER}]*|\n[ \r]*+\n|\r\r|(?<![\n\r \t])[ ]*+\t|\f")
_SPACING = re.compile(f"(?:[ \t\n\r\v\x85\u2028]{SPELLING}*)+")
_SPELT = re.compile(f"([^{SPELLING}]){SPELLING}+")
_PAIRED_TAG = re.compile(f"(?<![{TAGS}]){FILLER}|{OPENING_TAG}")
_VISIBLE = re.compile(f"[^{MARKS}{SPELLING}]")
_CLOSING = re.compile(f"{FILLER}*")
_SPELLING = re.compile(f"{SPELLING}*")


@dataclass(slots=True)
class Sentence:
    """One text for an engine, and what it takes to put the translation in its place."""

    start: int
    end: int
    text: str  # as it is sent
    pieces: Sequence[str] = ()  # the text before, between and after the stand-ins, if there are any
    stand_ins: dict[int, tuple[int, int]] | None = None  # each number's span in the source, in order
    spacing: dict[int, str] | None = None  # the spaces that the source writes otherwise, by their count from 0
    spellings: dict[str, str] | None = None  # the characters that the source writes as references or escapes


def _sentence(shaped: Shaped, start: int, end: int) -> Sentence:
    source, shape = shaped.source[start:end], shaped.shape[start:end]
    if shape == source and shape.isprintable() and "  " not in shape:
        return Sentence(start, end, shape)
    spacing = None
    if not source.isprintable() or "  " in shape or f" {SPELLING}" in shape:
        written = (source[slice(*found.span())] for found in _SPACING.finditer(shape))
        spacing = {index: spaces for index, spaces in enumerate(written) if spaces != " "}
    spelt = _SPELT.finditer(shape) if SPELLING in shape else ()
    spellings = {found[1]: source[slice(*found.span())] for found in spelt if found[1] != " "}
    pieces = MARKUP.split((_SPACING.sub(" ", shape) if spacing else shape).replace(SPELLING, ""))
    if len(pieces) == 1:
        return Sentence(start, end, pieces[0], spacing=spacing, spellings=spellings)
    stand_ins = {number: found.span() for number, found in enumerate(MARKUP.finditer(shaped.shape, start, end), 1)}
    text = "".join(f"{piece}[{number}]" for piece, number in zip(pieces, stand_ins, strict=False)) + pieces[-1]
    return Sentence(start, end, text, pieces, stand_ins, spacing, spellings)


def _with_partners(shape: str, first: int, start: int, end: int, last: int) -> tuple[int, int]:
    """Widen `start` and `end`, as far as `first` and `last`, to the tags whose partners lie between them."""
    if tags := _PAIRED_TAG.findall(shape, start, end):
        if tags[0] == FILLER:
            before = first + len(shape[first:start].rstrip(OPENING_TAG + FILLER))
            start = found if (found := shape.find(OPENING_TAG, before, start)) >= 0 else start
        if tags[-1] == OPENING_TAG and (closing := _CLOSING.match(shape, end, last)):
            end = closing.end()
    return start, end


def _middle(shape: str, start: int, end: int) -> int:
    """Find a place to cut near the middle: a space if there is one, and never inside markup."""
    half = (start + end) // 2
    if (space := shape.find(" ", half, (half + end) // 2)) >= 0:
        return space
    visible = _VISIBLE.search(shape, half, end)
    return visible.start() if visible else start + len(shape[start:half].rstrip(MARKS + SPELLING)) - 1


def _sentences_in(shaped: Shaped, first: int, last: int) -> Iterator[Sentence]:
    """Yield the stretch without its edges: as one sentence, as several if it is too long, or not at all."""
    shape = shaped.shape
    rest = shape[first:last].lstrip(_EDGE)
    if not LETTER.search(rest):
        return
    start, core = last - len(rest), rest.rstrip(_EDGE)
    end = start + len(core)
    if shape is not shaped.source:
        end = spelling.end() if (spelling := _SPELLING.match(shape, end, last)) else end
        start, end = _with_partners(shape, first, start, end, last)
    if 6 * len(core) > LONGEST and len(MARKUP.sub("[0000]", core.replace(SPELLING, ""))) > LONGEST:
        middle = _middle(shape, start, end)
        yield from _sentences_in(shaped, start, middle)
        yield from _sentences_in(shaped, middle, end)
    else:
        yield _sentence(shaped, start, end)


def _stretches(shape: str, bounds: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Cut at the sentences' bounds, and at the edges of blocks, paragraphs and columns."""
    if shape.isprintable():
        yield from pairwise(bounds)
        return
    for start, end in pairwise(bounds):
        for edge in _BLOCK_EDGE.finditer(shape, start, end):
            yield start, edge.start()
            start = edge.end()
        yield start, end


def sentences_of(texts: Sequence[Shaped], are_segments: bool, rules: TextRules) -> list[list[Sentence]]:
    """List each text's sentences. A segment counts as one sentence, unless it is too long to send."""
    lengths: list[int] = []
    for text in texts:
        lengths += 1 if are_segments and len(text.source) <= LONGEST else RUNNING, len(text.source)
    points = code_points("".join(text.masked for text in texts))
    starts, firsts, _ = (found.tolist() for found in split_documents(points, lengths, len(texts), rules))
    sentences = []
    for text, (first, last) in zip(texts, pairwise(firsts), strict=True):
        bounds = [start - starts[first] for start in starts[first : last + 1]]
        sentences.append([one for stretch in _stretches(text.shape, bounds) for one in _sentences_in(text, *stretch)])
    return sentences
