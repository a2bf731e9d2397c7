"""Finds the markup in HTML, with a tokeniser that follows the WHATWG standard."""

import re

import turbohtml
from turbohtml import TokenType

from mt_router.text.characters import FILLER
from mt_router.text.markup.spans import (
    CLOSES_BLOCK,
    CLOSES_INLINE,
    HIDDEN_WORD,
    OPENS_BLOCK,
    OPENS_INLINE,
    Span,
    cover,
)

BLOCKS = frozenset(
    """address article aside blockquote body button caption center dd details dialog div dl dt fieldset figcaption
    figure footer form h1 h2 h3 h4 h5 h6 head header hr html legend li main menu nav ol optgroup option p pre section
    select summary table tbody td textarea tfoot th thead title tr ul""".split()  # noqa: SIM905
)
_OPENING = {"br": "\n", "img": " ", "input": " "} | dict.fromkeys(BLOCKS, OPENS_BLOCK)
_CLOSING = {"br": "\n"} | dict.fromkeys(BLOCKS, CLOSES_BLOCK)
_RAW_TEXT = frozenset({"script", "style", "iframe", "noembed", "noframes", "xmp"})  # No tag can lie inside these.
# What stands for an element whose content is no text. One that is never closed hides nothing.
_NOT_TEXT = {"pre": CLOSES_BLOCK, "template": FILLER, "rt": FILLER, "rp": FILLER} | dict.fromkeys(
    ("code", "kbd", "samp", "math", "svg"), HIDDEN_WORD
)
_LINE_ENDS = str.maketrans("\r\n\f", "   ")
_INDENTATION = re.compile("[ \t]{2,}")


def html_spans(source: str) -> list[Span]:
    """List the tags, comments and character references, and the elements that hold no text."""
    # On one line, a token's column is its offset. The standard drops `</>` without a token.
    line = source.translate(_LINE_ENDS).replace("</>", "<!>")
    spans: list[Span] = []
    hidden, depth, first, end, is_raw = None, 0, 0, 0, False
    for token in turbohtml.tokenize(line, resolve_references=False, capture_source=True, capture_attributes=False):
        kind, start, name = token.type, token.col, token.tag or ""
        end = start + len(token.source or token.data or "")
        if kind == TokenType.TEXT:
            if is_raw:
                spans.append((start, end, FILLER))
        elif kind == TokenType.START_TAG:
            is_raw = name in _RAW_TEXT and not token.self_closing
            if hidden is None and name in _NOT_TEXT:
                hidden, first = name, len(spans)
            depth += name == hidden and not token.self_closing
            hidden = hidden if depth else None
            spans.append((start, end, _OPENING.get(name, OPENS_INLINE)))
        elif kind == TokenType.END_TAG:
            is_raw, depth = False, depth - (name == hidden)
            if name == hidden and not depth:
                spans[first:], hidden = [(spans[first][0], end, _NOT_TEXT[name])], None
            else:
                spans.append((start, end, _CLOSING.get(name, CLOSES_INLINE)))
        else:
            is_character = kind == TokenType.CHARACTER_REFERENCE and not is_raw
            spans.append((start, end, (token.data or "") if is_character else FILLER))
    return [*spans, (end, len(source), FILLER)] if end < len(source) else spans  # A tag that is cut off has no token.


def mask_html(text: str) -> str:
    """Mask an HTML document's markup. Its line ends and indentation count as one space, as in a browser."""
    line = text.translate(_LINE_ENDS)
    if "  " in line or "\t" in line:
        line = _INDENTATION.sub(lambda run: " ".ljust(len(run[0]), FILLER), line)
    return cover(line, html_spans(text))
