"""A text's shape: a string of the same length that says what each character is to a translator.

Visible text stands for itself. Markup is as the masks leave it, with the two further marks below.
"""

import html
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex

from mt_router.messages.document import Format
from mt_router.text.characters import (
    FILLER,
    OPENING_TAG,
    PARAGRAPH,
    PLACEHOLDER,
    UNSPACED_SCRIPTS,
    code_points,
    text_of,
)
from mt_router.text.markup import markdown
from mt_router.text.markup.html import kept_elements
from mt_router.text.markup.icu import choice_spans
from mt_router.text.markup.masking import mask
from mt_router.text.markup.placeholders import as_one_word
from mt_router.text.markup.spans import Span, cover
from mt_router.translation.code import hide_code

LONE_TAG = "\ufdd3"  # markup without a partner, such as a line break or an image
SPELLING = "\ufdd4"  # the rest of a character reference or an escape, after the character that it spells
TAGS = OPENING_TAG + FILLER + LONE_TAG
MARKS = TAGS + PLACEHOLDER

_UNPRINTABLE = re.compile(f"[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff{LONE_TAG}{SPELLING}]")
# Text such as the citation `[1]` would pass for a stand-in, so it becomes one.
_LIKE_A_STAND_IN = re.compile(rf"[\[［【][\s{SPELLING}]*+\d[\d{SPELLING}]*+[\s{SPELLING}]*+[\]］】]{SPELLING}*")
_SPELT = re.compile(r"&#?\w{1,32};?|\\[!-/:-@\[-`{-~]")
_BLOCK_SYNTAX = re.compile(f"[{OPENING_TAG}{FILLER}{PARAGRAPH}]+")
_INLINE_ENDS = re.compile(r"(?:[*_~]|\](?:\((?:[^()\n]|\([^()\n]*+\))*+\)|\[[^\]\n]*+\]))*+")
_FRESH_FILLER = re.compile(f"(?<![{TAGS}{PARAGRAPH}]){FILLER}+")
_INDENTATION = re.compile(r"[\s>]*")
_FIRST_MARK, _LAST_MARK = ord(OPENING_TAG), ord(SPELLING)
_OURS = frozenset(MARKS + SPELLING)
_WORD_OR_SYMBOL = regex.compile(
    rf"(?V1)(?:[[\p{{L}}\p{{M}}\p{{N}}⁺⁻]--[{UNSPACED_SCRIPTS}]]{SPELLING}*)+|\S{SPELLING}*"
)
Lacks = Callable[[str], bool]


class Shaped(NamedTuple):
    """A text with its shape, and with the masks by which it is split into sentences."""

    source: str
    masked: str
    shape: str


def _branch_edges(source: str, masked: str) -> Iterator[Span]:
    """Make the syntax of ICU messages part sentences, so that no word can move into another branch."""
    for start, end, _ in choice_spans(source) if "{" in source else ():
        if masked[start] == PLACEHOLDER and source[start] != "#":
            yield start, end, PARAGRAPH


def _spellings(source: str, masked: str, text_format: Format) -> Iterator[Span]:
    """Yield the character references, and Markdown's escapes, that lie in visible text."""
    for found in _SPELT.finditer(source) if "&" in source or "\\" in source else ():
        start, end = found.span()
        if found[0][0] == "\\":
            is_escape = masked[start] in (FILLER, OPENING_TAG, PARAGRAPH) and masked[start + 1] == source[start + 1]
            if is_escape and text_format is Format.MARKDOWN:
                yield start, end, source[start + 1] + SPELLING
        elif found[0] == "&lt;" and masked.startswith(3 * FILLER, start):  # An escaped tag is marked at its `;`.
            if PARAGRAPH in (marks := masked[start + 3 : start + 5]) or marks[0] == OPENING_TAG:
                yield start, end, marks[-1] * 4 if PARAGRAPH in marks else OPENING_TAG
        elif masked[start + 1] == FILLER and masked[start] not in MARKS + PARAGRAPH + SPELLING:
            end -= len(masked[start + 1 : end].lstrip(FILLER))  # `&copy` needs no semicolon, and may have a word after.
            if html.unescape(source[start:end]) == masked[start] and masked[start] not in "\n\r\t":
                yield start, end, masked[start].ljust(end - start, SPELLING)


def _inline_edges(source: str, masked: str) -> Iterator[Span]:
    """Part Markdown's emphasis and links from the syntax of the blocks that they begin or end."""
    for found in _BLOCK_SYNTAX.finditer(masked):
        if PARAGRAPH in found[0]:
            start, end = found.span()
            first = ends.end() if start and (ends := _INLINE_ENDS.match(source, start, end)) else start
            last = first + len(source[first:end].rstrip("*_~[")) if end < len(source) else end
            spans = (start, first, FILLER), (first, last, PARAGRAPH), (last, end, OPENING_TAG)
            yield from (span for span in spans if span[0] < span[1])


def _spacing(source: str, shape: str) -> Iterator[Span]:
    """Yield the indentation, and the `>` before a wrapped line, that the masks hide like markup."""
    for found in _FRESH_FILLER.finditer(shape):
        start = found.start()
        if source[start].isspace() or (source[start] == ">" and source[start - 1 : start].isspace()):
            end = indentation.end() if (indentation := _INDENTATION.match(source, start, found.end())) else start
            yield start, end, " " * (end - start)


def _with_lone_tags(source: str, masked: str, text_format: Format) -> str:
    """Mark the markup that the masks show as something visible, as `<br>` is a line end and `<img>` a space.

    A block's tag, which they mark at its second character, is marked from its first.
    """
    written, shown = code_points(source), code_points(masked)
    is_mark = ((shown >= _FIRST_MARK) & (shown <= _LAST_MARK)) | (shown == ord(PARAGRAPH))
    is_lone = (shown != written) & ~is_mark & (written > ord(" "))
    is_lone[:-1] &= shown[1:] != ord(SPELLING)
    if text_format is not Format.TEXT:
        is_lone |= shown == ord("\n")
    shape = np.where(is_lone, np.uint32(ord(LONE_TAG)), shown)
    shape[:-1][(shown[1:] == ord(PARAGRAPH)) & (written[:-1] == ord("<")) & is_mark[:-1]] = ord(PARAGRAPH)
    return text_of(shape)


def _without_look_alikes(shape: str) -> str:
    return _LIKE_A_STAND_IN.sub(as_one_word, shape) if "[" in shape or not shape.isascii() else shape


def _shaped(source: str, masked: str, text_format: Format) -> Shaped:
    if not masked.isprintable():
        masked = _UNPRINTABLE.sub(PLACEHOLDER, masked)
    if (masked := hide_code(masked, text_format)) == source:
        return Shaped(source, masked, _without_look_alikes(masked))
    if text_format is Format.MARKDOWN:
        masked = cover(masked, markdown.named_links(source))
    if "<" in source:  # An element that is itself code or an example is hidden already.
        masked = cover(masked, (span for span in kept_elements(source) if masked[span[0]] == OPENING_TAG))
    masked = cover(masked, _branch_edges(source, masked))
    masked = cover(masked, _spellings(source, masked, text_format))
    shape = _with_lone_tags(source, masked, text_format)
    if text_format is Format.MARKDOWN:
        shape = cover(shape, _inline_edges(source, shape))
    return Shaped(source, masked.replace(SPELLING, FILLER), _without_look_alikes(cover(shape, _spacing(source, shape))))


def _without_lacking(shaped: Shaped, lacks: Lacks) -> Shaped:
    """Make a placeholder of each symbol that an engine would drop, and of each word or number with such a character."""
    shape = shaped.shape
    if not (lacking := set(filter(lacks, {one for one in set(shape) - _OURS if not one.isspace()}))):
        return shaped
    spans = (found.span() for found in _WORD_OR_SYMBOL.finditer(shape) if not lacking.isdisjoint(found[0]))
    return shaped._replace(shape=cover(shape, ((start, end, PLACEHOLDER) for start, end in spans)))


def shapes_of(texts: Sequence[str], text_format: Format, lacks: Lacks | None = None) -> list[Shaped]:
    """Find the shape of each text, for an engine that `lacks` some characters."""
    masked = mask(texts, {} if text_format is Format.TEXT else dict.fromkeys(range(len(texts)), text_format))
    shapes = [_shaped(source, own, text_format) for source, own in zip(texts, masked, strict=True)]
    return [_without_lacking(shaped, lacks) for shaped in shapes] if lacks else shapes
