"""Reads the words of a TMX or XLIFF segment, without its inline codes and its deleted text."""

import html
import re
from collections.abc import Iterator, Mapping

import regex

from mt_router.corpora.xml import Element, name_of
from mt_router.text.markup.embedded import REFERENCE
from mt_router.text.markup.html import BLOCKS

_CODES = frozenset({"bpt", "ept", "it", "ut", "bx", "ex", "sc", "ec"})  # Their content is native markup.
_STANDALONE = frozenset({"ph", "x", "cp"})
_WRAPPERS = frozenset({"g", "pc", "hi"})
_DELETIONS = frozenset({"x-sdl-deleted", "x-sdl-feedback-deleted"})
_MEMOQ_CHANGE = "{MQXliff}tctype"

# What native codes are called in HTML, RTF, Word, DocBook and DITA, and in the `ctype` and `type` attributes.
_BREAKS = BLOCKS | {
    "br",
    "lb",
    "pb",
    "par",
    "para",
    "paragraph",
    "line",
    "tab",
    "cell",
    "row",
    "entry",
    "item",
    "listitem",
}
_STYLES = frozenset(
    {"a", "b", "cf", "i", "u", "em", "strong", "font", "sub", "sup", "bold", "italic", "underlined", "ulined"}
)
_TYPES = ("ctype", "type", "subType", "{urn:oasis:names:tc:xliff:fs:2.0}fs")
_COPIES = ("equiv-text", "equiv", "equivStart", "disp", "dispStart")
_NATIVE_NAME = re.compile(r"(?:(?:<|&lt;)/?(?:\w{1,10}:)?|\\(?!ul))([a-z]{1,12}\d?)\b")  # RTF's `\ul` is no list.

_UNKNOWN = "\ufdd3"  # a noncharacter, for a code that may or may not part two words
_BETWEEN_BLOCKS = regex.compile(
    rf"(?<=[\p{{Ll}}\d.!?:]|\p{{Lu}}{{2}}(?={_UNKNOWN}++\p{{Lu}}\p{{Ll}})){_UNKNOWN}++(?=\p{{Lu}})"
)


def _separator(code: Element, data: Mapping[str | None, str], opened: dict[str | None, str]) -> str:
    """Return a space for a block's code, and nothing for a style's. `opened` remembers it for the closing code."""
    reference = code.get("id") if name_of(code) == "g" else code.get("dataRef") or code.get("dataRefStart")
    native = [data.get(reference, ""), *(code.get(name, "") for name in _COPIES)]
    native += [code.text or ""] if name_of(code) in _CODES else []
    names = {*_NATIVE_NAME.findall(" ".join(native).lower())}
    names |= {re.split("[-:_]", value.lower())[-1] for name in _TYPES if (value := code.get(name))}
    pair = code.get("i") or code.get("startRef") or code.get("rid") or code.get("id")
    opened[pair] = " " if names & _BREAKS else "" if names & _STYLES else opened.get(pair, _UNKNOWN)
    return opened[pair]


def _pieces(element: Element, data: Mapping[str | None, str], opened: dict[str | None, str]) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        name = name_of(child)
        if name in _STANDALONE:
            native = child.text or data.get(child.get("dataRef"), "")
            yield html.unescape(native) if REFERENCE.fullmatch(native) else " "
        elif name in _CODES:
            yield _separator(child, data, opened)
        elif child.get("mtype") not in _DELETIONS and child.get(_MEMOQ_CHANGE) != "del":
            edge = _separator(child, data, opened) if name in _WRAPPERS else " " * (child.get("mtype") == "seg")
            yield from (edge, *_pieces(child, data, opened), edge)
        yield child.tail or ""


def segment_text(element: Element, data: Mapping[str | None, str] | None = None) -> str:
    """Return a segment's text, with single spaces. `data` has the native codes that the file keeps apart, by id."""
    text = "".join(_pieces(element, data or {}, {})) if len(element) else element.text or ""
    if _UNKNOWN in text:  # A capital straight after the end of a word starts a new block.
        text = _BETWEEN_BLOCKS.sub(" ", text).replace(_UNKNOWN, "")
    return " ".join(text.split())
