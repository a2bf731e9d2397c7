"""Hides HTML and placeholders from scoring. The masked text has the same length as the original."""

import html
import re

from mt_router.text.characters import FILLER, OPENING_TAG, PARAGRAPH, PLACEHOLDER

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
_BRACED = re.compile(r"\{\{[^{}]{0,200}\}\}|\{%[^{}]{0,200}%\}|[$%#]?\{[\w.\[\]-]{0,100}+(?:[:,!][^{}\n]{0,100})?\}")
# Not after a digit, so that `50%des` stays text.
_PRINTF = re.compile(
    r"%(?<!\d%)(?:(?:\d{1,2}\$|\(\w{1,100}\))?[-+#]?\d{0,3}(?:\.\d{1,2})?(?:ll?|h|z)?[sdifuxXgc@]|\d)(?![a-z\d])"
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


def _mask_placeholder(match: re.Match[str]) -> str:
    return PLACEHOLDER * len(match[0])


def mask(text: str, is_html: bool = False) -> str:
    """Replace placeholders, and tags too if the text is HTML, with stand-ins of the same length."""
    if is_html:
        text = _HTML.sub(_mask_html, text)
    if "{" in text:
        text = _BRACED.sub(_mask_placeholder, text)
    if "%" in text:
        text = _PRINTF.sub(_mask_placeholder, text)
    return text
