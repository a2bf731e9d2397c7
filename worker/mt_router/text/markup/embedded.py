"""Finds the HTML that content systems leave in plain text and in segments. A `<` in prose is not a tag."""

import re

from mt_router.text.characters import FILLER
from mt_router.text.markup.html import html_spans
from mt_router.text.markup.spans import cover

# A segment may hold only the opening one of these. Other bare names, as in `<Enter>` or `<title>`, are prose.
_SURELY_TAGS = frozenset(
    "b big blockquote br dd div dl dt em font h1 h2 h3 h4 h5 h6 hr i li ol p small span strong sub sup td th tr u ul".split()  # noqa: E501, SIM905
)
_SENTENCE_MARKER = "s"  # `<s>` and `</s>` are ordinary text.
_ESCAPED_TAG = re.compile(r"&lt;(/?[a-zA-Z](?:[^<>&]|&(?![lg]t;)){0,1000}+)&gt;")
_CLOSING_TAG = re.compile(r"</([a-zA-Z][\w:.-]{0,40}+)\s{0,4}>")
_OPENER = re.compile(
    r"""<(?:(?P<closing>/)?(?P<name>[a-zA-Z][\w:.-]{0,40}+)
         (?:(?:=[^\s<>]{1,100}+)?\s{0,4}(?P<empty>/)?>|(?P<attributes>\s[^<>=]{1,200}+=\s?(?:["']|&quot;)|\s[a-zA-Z][\w:-]{1,40}+=[^\s<>])
         (?=[^<>]{0,4000}+>))
       |(?P<comment>!--(?=[^<]{0,4000}?-->)|!(?i:doctype)\s|\?xml\s))?""",
    re.VERBOSE,
)
REFERENCE = re.compile(r"&#?\w{1,32};")
_STRAY_AMPERSAND = re.compile(r"&(?!#?\w{1,32};)")


def _unescape_tag(match: re.Match[str]) -> str:
    return f"{3 * FILLER}<{match[1]}>{3 * FILLER}"


def _keep_tags(text: str) -> str:
    """Blank out each `<` and `&` that does not plainly start markup."""
    closed = {name.lower() for name in _CLOSING_TAG.findall(text)}

    def judge(match: re.Match[str]) -> str:
        name = (match["name"] or "").lower()
        is_tag = any(match.group("closing", "empty", "attributes", "comment")) or name in closed
        is_tag |= name in _SURELY_TAGS and "=" not in match[0]
        return match[0] if is_tag and name != _SENTENCE_MARKER else " " + match[0][1:]

    return _STRAY_AMPERSAND.sub(" ", _OPENER.sub(judge, text))


def mask_embedded(text: str) -> str:
    """Mask the tags and character references in plain text, also tags that are escaped once more."""
    if not (("<" in text and ">" in text) or ("&" in text and REFERENCE.search(text))):
        return text
    # Most such texts have a tag or two, so only the stretch that holds them is parsed.
    start = min(place for place in (text.find("<"), text.find("&")) if place >= 0)
    end = max(text.rfind(">"), text.rfind(";"), start) + 1
    stretch = _ESCAPED_TAG.sub(_unescape_tag, text[start:end])
    return text[:start] + cover(stretch, html_spans(_keep_tags(stretch))) + text[end:]
