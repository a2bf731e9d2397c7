"""What every reader yields."""

from collections.abc import Sequence
from typing import NamedTuple

from mt_router.messages import languages


class Unit(NamedTuple):
    """One line, row or translation unit, in every language that the file has it."""

    texts: Sequence[tuple[str | None, str]]  # (language, text); None where the file does not say
    skipped: str = ""  # why the unit, or its target, is left out


def language_of(tag: str | None) -> str | None:
    """Normalise a tag as files write it, `sr_RS.UTF-8@latin` included. Returns `und` if it is no tag."""
    if not tag or not tag.strip():
        return None
    return languages.canonical(tag.partition("@")[0].partition(".")[0]) or "und"


def texts_in(unit: Unit, language: str) -> list[str]:
    """Return the unit's texts in `language`, with plain spacing. Text of no stated language is the last resort."""
    tags: list[str | None] = [*languages.related(language, (tag for tag, _ in unit.texts if tag))] or [None]
    cleaned = (" ".join(text.split()) for tag, text in unit.texts if tag in tags)
    return [text for text in cleaned if text]
