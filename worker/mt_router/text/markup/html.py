"""Finds the markup in HTML, with a tokeniser that follows the WHATWG standard."""

import re
from collections.abc import Iterator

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
_MAY_KEEP = re.compile(r"(?i)translate|<(?:var|tt)\b")
_VOID = frozenset(
    {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
)
# Elements whose end tag may be left out before the next of their name, or the end of one of these.
_ENDED_BY_NEXT = {"p": ("div", "section", "article", "li", "td", "body"), "option": ("select",)}
_TEXT, _START_TAG, _END_TAG = TokenType.TEXT, TokenType.START_TAG, TokenType.END_TAG  # quicker to look up
_REFERENCE = TokenType.CHARACTER_REFERENCE
_NOSCRIPT = re.compile("<(?i:noscript)", re.ASCII)
_INDENTATION = re.compile("  +")


def _on_one_line(source: str) -> str:
    return source.replace("\n", " ").replace("\r", " ").replace("\f", " ")


def _flat(source: str) -> str:
    """Put the source on one line, where a token's column is its offset.

    The standard drops `</>` without a token, and with scripts on it takes the tags in `noscript` for text.
    """
    return _NOSCRIPT.sub("<x-script", _on_one_line(source).replace("</>", "<!>"))


def _tokens(line: str) -> Iterator[turbohtml.Token]:
    return turbohtml.tokenize(line, resolve_references=False, capture_source=True, capture_attributes=False)


def _hidden_elements(line: str) -> dict[int, tuple[int, str]]:
    """Find the elements that hold no text. Returns the end and the stand-in of each, by its start."""
    found, opened = {}, {name: list[int]() for name in _NOT_TEXT}
    for token in _tokens(line):
        if (starts := opened.get(name := token.tag or "")) is None or token.self_closing:
            continue
        if token.type is _START_TAG:
            starts.append(token.col)
        elif starts:
            found[starts.pop()] = token.col + len(token.source or ""), _NOT_TEXT[name]
    return found


def html_spans(source: str) -> Iterator[Span]:
    """Yield the tags, comments and character references, and the elements that hold no text."""
    line = _flat(source)
    hidden, end, is_raw, last_text = None, 0, False, None
    for token in _tokens(line):
        if (start := token.col) < end:
            continue
        if (kind := token.type) is _TEXT and not is_raw:
            last_text = token
            continue
        end = start + len(token.source or token.data or "")
        if kind is _START_TAG:
            is_raw = (name := token.tag or "") in _RAW_TEXT and not token.self_closing
            stand_in = _OPENING.get(name, OPENS_INLINE)
            if name in _NOT_TEXT:
                hidden = _hidden_elements(line) if hidden is None else hidden
                end, stand_in = hidden.get(start, (end, stand_in))
            yield start, end, stand_in
        elif kind is _END_TAG:
            is_raw = False
            yield start, end, _CLOSING.get(token.tag or "", CLOSES_INLINE)
        else:
            yield start, end, (token.data or "") if kind is _REFERENCE else FILLER
    if last_text and last_text.col >= end:
        end = last_text.col + len(last_text.source or last_text.data or "")
    if end < len(source):  # A tag that is cut off has no token.
        yield end, len(source), FILLER


def _is_kept(token: turbohtml.Token) -> bool:
    classes = (token.attr("class") or "").split()
    return token.tag in ("var", "tt") or (token.attr("translate") or "").lower() == "no" or "notranslate" in classes


def kept_elements(source: str) -> Iterator[Span]:
    """Yield the elements whose text is not for translation, such as those with `translate="no"`."""
    name, start, depth = None, 0, 0
    for token in turbohtml.tokenize(_flat(source), capture_source=True) if _MAY_KEEP.search(source) else ():
        is_start = token.type is _START_TAG and not token.self_closing and token.tag not in _VOID
        if name and ((is_start and token.tag == name and name in _ENDED_BY_NEXT) or _ends_parent(token, name)):
            yield start, token.col, CLOSES_BLOCK
            name = None
        if name is None:
            if is_start and _is_kept(token) and token.tag not in ("html", "body"):
                name, start, depth = token.tag, token.col, 1
        elif token.tag == name and (depth := depth + is_start - (token.type is _END_TAG)) == 0:
            yield start, token.col + len(token.source or ""), CLOSES_BLOCK if name in BLOCKS else HIDDEN_WORD
            name = None


def _ends_parent(token: turbohtml.Token, name: str) -> bool:
    return token.type is _END_TAG and token.tag in _ENDED_BY_NEXT.get(name, ())


def mask_html(text: str) -> str:
    """Mask an HTML document's markup. Its line ends and indentation count as one space, as in a browser."""
    if "  " in (line := _on_one_line(text).replace("\t", " ")):
        line = _INDENTATION.sub(lambda run: " ".ljust(len(run[0]), FILLER), line)
    return cover(line, html_spans(text))
