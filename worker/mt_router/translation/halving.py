"""Cuts a sentence that is too long for a model in two, where that harms it least."""

import re

from mt_router.translation.sentences import STAND_IN

# The best kind of place comes first. The last is for scripts without spaces.
_PLACES = [re.compile(one) for one in (r"[.!?] |[。！？]", r"[;:] |[；：]", r", |[，、]", " ", r"\w(?=\w)")]
_SHORTEST_UNSPACED = 16  # characters; anything shorter may be one word


def halves(text: str) -> tuple[str, str] | None:
    """Cut near the middle, and never inside a stand-in. Returns None for a text that has no such place."""
    masked, middle = STAND_IN.sub(lambda found: "#" * len(found[0]), text), len(text) // 2
    for pattern in _PLACES[: None if len(text) >= _SHORTEST_UNSPACED else -1]:
        margin = 0 if pattern.pattern == " " else len(text) // 5
        ends = [found.end() for found in pattern.finditer(masked, margin, len(text) - margin)]
        if 0 < (cut := min(ends, key=lambda end: abs(end - middle), default=0)) < len(text):
            return text[:cut].rstrip(), text[cut:]
    return None
