"""Finds the markup in Markdown: CommonMark, with GitHub's tables, footnotes, task lists and front matter."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator, MutableSequence
from itertools import chain
from typing import Any

import numpy as np
import pyromark
from pyromark import Options

from mt_router.text.characters import FILLER, OPENING_TAG, PARAGRAPH
from mt_router.text.markup.html import html_spans
from mt_router.text.markup.spans import HIDDEN_WORD, Span, cover

_OPTIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_GFM
    | Options.ENABLE_HEADING_ATTRIBUTES
)
_OPTIONS_WITH_FRONT_MATTER = (
    _OPTIONS | Options.ENABLE_YAML_STYLE_METADATA_BLOCKS | Options.ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS
)
_STARTS_WITH_FRONT_MATTER = re.compile(rb"\+\+\+|---\s*+(?:#|[^\s:]{1,100}+:)")  # `---` may also be a rule above prose.
_INLINE = frozenset({"Emphasis", "Strong", "Strikethrough", "Link", "Image"})
_STAND_INS = {"Code": HIDDEN_WORD, "SoftBreak": " ", "HardBreak": "\n", "Rule": PARAGRAPH}
_HTML = ("Html", "InlineHtml")
_WORDING = ("Text", "SoftBreak", *_HTML)
_MAY_HOLD_NO_TEXT = frozenset({"Link", "CodeBlock", "Image", "MetadataBlock"})
_NAMED_BY_TEXT = ("Shortcut", "Collapsed")


def _variant(tag: Any) -> tuple[str, Any]:
    """Return the name and content of one of the parser's tags."""
    return (tag, None) if type(tag) is str else next(iter(tag.items()))


def _events(text: str) -> Iterator[tuple[str, Any, int, int]]:
    """Yield each event's name, content, start and end. The parser counts bytes, and we count code points."""
    skipped = int(text.startswith("\ufeff"))
    data = text[skipped:].encode(errors="replace")
    points = None if data.isascii() else np.cumsum(np.frombuffer(data + b" ", np.uint8) & 0xC0 != 0x80, dtype=np.int32)
    options = _OPTIONS_WITH_FRONT_MATTER if _STARTS_WITH_FRONT_MATTER.match(data) else _OPTIONS
    point, shift = points is not None and points.item, skipped - (points is not None)
    for event, span in pyromark.events_with_range(data.decode(), options=options):
        name, content = (event, None) if type(event) is str else event.popitem()  # type: ignore[union-attr]
        if point:
            yield name, content, point(span["start"]) + shift, point(span["end"]) + shift
        else:
            yield name, content, span["start"] + shift, span["end"] + shift


def structure(text: str) -> Counter[str]:
    """Count the elements of a text, with their links' addresses and their code. Wording and line wraps are left out."""
    return Counter(f"{name} {content}" for name, content, _, _ in _events(text) if name not in _WORDING)


def named_links(text: str) -> Iterator[Span]:
    """Yield the links, such as `[name]` and `[name][]`, whose text also names their address."""
    for name, content, start, end in _events(text) if "]:" in text else ():
        if name == "Start" and (tag := _variant(content))[0] == "Link" and tag[1]["link_type"] in _NAMED_BY_TEXT:
            yield start, end + 2 * text.startswith("[]", end), HIDDEN_WORD


def _holds_no_text(tag: str, details: Any, start: int) -> bool:
    if tag == "Link":
        return details["link_type"] in ("Autolink", "Email")
    return tag in ("CodeBlock", "Image") or (tag == "MetadataBlock" and start <= 1)


def _syntax(start: int, end: int, opening: int, ends_block: bool) -> Span:
    """Cover the syntax between two pieces of content. From `opening` on, it belongs to the second."""
    first = PARAGRAPH if ends_block else FILLER
    if opening >= end or start + ends_block >= end:
        return start, end, first
    return start, end, (first.ljust(opening - start, FILLER) if opening > start or ends_block else "") + OPENING_TAG


def _spans(text: str, html_edges: MutableSequence[int]) -> Iterator[Span]:
    """Yield the spans of Markdown's own markup, and add each start and end of raw HTML to `html_edges`."""
    position, opening, ends_block, nowhere = 0, len(text), False, len(text)
    for name, content, start, end in _events(text):
        if name == "End":
            ends_block |= (content if type(content) is str else _variant(content)[0]) not in _INLINE
            continue
        if start < position and end <= position:  # It lies inside something hidden.
            continue
        if name == "Start":
            tag, details = (content, None) if type(content) is str else content.popitem()
            ends_block, opening = ends_block or tag not in _INLINE, start if start < opening else opening
            if not (tag in _MAY_HOLD_NO_TEXT and _holds_no_text(tag, details, start)):
                continue
        if (start := start if start > position else position) >= end:
            continue
        if start > position:
            yield _syntax(position, start, opening, ends_block)
        ends_block &= start == position and position > 0
        if name == "Text":
            if len(content) < end - start:  # a character reference
                yield start, end, content
        elif name in _HTML:
            html_edges.extend((start, end))
        else:
            yield (
                start,
                end,
                (HIDDEN_WORD if tag in _INLINE else PARAGRAPH) if name == "Start" else _STAND_INS.get(name, FILLER),
            )
        position, opening = end, nowhere
    if position < nowhere:
        yield position, nowhere, PARAGRAPH


def mask_markdown(text: str) -> str:
    """Mask Markdown's syntax, code, images and front matter, and the markup of the HTML in it."""
    edges = array("q")
    masked = cover(text, _spans(text, edges)).replace("\r", " ")
    if not edges:
        return masked
    inside, outside = zip(edges[::2], edges[1::2], strict=True), zip(chain([0], edges[1::2]), edges[::2], strict=False)
    only_html = cover(text[: edges[-1]], ((start, end, "") for start, end in outside)).ljust(len(text))
    flat = cover(masked, ((start, end, masked[start:end].replace("\n", " ")) for start, end in inside))
    return cover(flat, html_spans(only_html))
