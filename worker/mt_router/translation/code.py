"""Hides the code that lies unmarked in prose. Scoring counts it as words, but an engine would spoil it."""

import re

from mt_router.messages.document import Format
from mt_router.text.characters import PARAGRAPH
from mt_router.text.markup.placeholders import as_one_word

# Each begins with a fixed character, and looks behind only after it, which lets the search skip ahead.
_ANYWHERE = {
    "variable": r"%(?<![\w%]%)[A-Za-z_]\w{1,60}%|\$(?<![\w$]\$)[A-Za-z_]\w{1,60}|__(?<!\w__)[A-Za-z]\w{0,60}__",
    "template code": r"<%(?:(?!<%|%>).){0,2000}+%>",
    "named parameter or emoji": r":(?<![^\s(]:)[a-z][a-z0-9_]{1,40}+:?",
    "mention": r"@(?<![^\s(]@)[A-Za-z][\w-]{1,40}",
    "option": r"--(?<![^\s(]--)[a-z][a-z0-9-]{1,40}",
    "escape": r"\\[nrt](?![a-z]{3})",
    "BBCode": r"\[/?(?:[biu]|url|color|size|quote|center|list)(?:=[^\[\]\s]{1,200})?\]",
}
_IN_MARKDOWN = {
    "formula": rf"\$\$[^$]{{1,2000}}+\$\$|\$(?<![\w$]\$)(?![\s\d])[^${PARAGRAPH}]{{1,200}}+(?<!\s)\$(?!\w)",
    "admonition": r":::+ ?[a-z]{0,20}+\b|:::+|!!!(?<![\w!?]!!!) [a-z]{1,20}+\b",
}
_PATTERNS = {
    own: re.compile(
        "|".join((_IN_MARKDOWN | _ANYWHERE if own is Format.MARKDOWN else _ANYWHERE).values()), re.ASCII | re.S
    )
    for own in Format
}


def hide_code(masked: str, text_format: Format) -> str:
    """Hide variables, template code, options and the like in masked text."""
    return _PATTERNS[text_format].sub(as_one_word, masked)
