"""The masks that bundles of format 1 were built and calibrated with. They must not change."""

import html
import re
from collections.abc import Mapping, Sequence

from mt_router.messages.document import Format
from mt_router.text.characters import FILLER, OPENING_TAG, PARAGRAPH
from mt_router.text.markup.markdown import mask_markdown
from mt_router.text.markup.placeholders import mask_placeholders

# Whatever is left unclosed runs to the end, as in a browser. No attempt fails late, so time is linear.
_ATTRIBUTES = r"""(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+(?:>|\Z)"""
_HTML = re.compile(
    r"<!--.*?(?:-->|\Z)"
    rf"|<(?P<hidden>script|style)(?=[\s>]).*?(?:</(?P=hidden)\s*+>|\Z)"
    rf"|<(?P<closing>/?)(?P<name>[a-z][\w:-]*+|[!?]){_ATTRIBUTES}"
    r"|(?P<entity>&(?:#\d{1,8}|#x[0-9a-f]{1,8}|[a-z][a-z0-9]{1,31});)",
    re.IGNORECASE | re.DOTALL,
)
_BLOCKS = frozenset(
    """address article aside blockquote body button caption dd details div dl dt fieldset figcaption figure
    footer form h1 h2 h3 h4 h5 h6 head header hr html legend li main nav ol option p pre section summary table
    tbody td tfoot th thead title tr ul""".split()  # noqa: SIM905
)


def _mask_html(match: re.Match[str]) -> str:
    length = len(match[0])
    if match["entity"]:
        return html.unescape(match[0]).ljust(length, FILLER)
    name = (match["name"] or "").lower()
    if name == "br":
        return "\n".ljust(length, FILLER)
    first = OPENING_TAG if name and not match["closing"] else FILLER
    return (first + (PARAGRAPH if name in _BLOCKS else "")).ljust(length, FILLER)


def mask(texts: Sequence[str], formats: Mapping[int, Format]) -> list[str]:
    """Mask the markup of the texts that have a format, and then the placeholders."""
    masked = list(texts)
    for index, text_format in formats.items():
        text = texts[index]
        masked[index] = _HTML.sub(_mask_html, text) if text_format is Format.HTML else mask_markdown(text)
    return list(map(mask_placeholders, masked))
