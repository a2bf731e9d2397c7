"""Finds the syntax of ICU plural and select messages. Their branches are text."""

import re

from mt_router.text.markup.spans import HIDDEN_WORD, Span

_SELECTOR = r"\s*+(?:=\d{1,20}+(?:\.\d{1,20}+)?|[\w-]{1,100}+)\s*+\{"
CHOICE = re.compile(
    rf"\{{\s*+[\w.]{{1,100}}+\s*+,\s*+(?P<type>plural|selectordinal|select)\s*+,(?:\s*+offset\s*+:\s*+\d++)?{_SELECTOR}"
)
_INSIDE = re.compile(
    rf"(?P<choice>{CHOICE.pattern})"
    r"|''|'[{}#][^']{0,200}+'|\{[^{}]{0,200}+\}"  # quoted syntax and simple arguments, which are left alone
    rf"|(?P<next>\}}{_SELECTOR})|(?P<last>\}}\s*+\}})|(?P<number>#)"
)


def choice_spans(text: str) -> list[Span]:
    """List the spans around and between the branches, and each `#` that stands for the number."""
    spans: list[Span] = []
    position = 0
    while first := CHOICE.search(text, position):
        own, counts = [], list[bool]()  # For each open choice, whether it or one around it has a number.
        for match in _INSIDE.finditer(text, first.start()):
            if match["choice"]:
                counts.append(match["type"] != "select" or any(counts[-1:]))
            elif match["last"]:
                counts.pop()
            elif not (match["next"] or (match["number"] and counts[-1])):
                continue
            own.append((*match.span(), HIDDEN_WORD))
            if not counts:
                break
        spans += own  # A segment may hold only the start of a message.
        position = len(text) if counts else own[-1][1]
    return spans
