"""What every reader yields."""

from collections.abc import Sequence
from typing import NamedTuple

from mt_router.messages import languages

_UNSTATED = "und-x-"


class Unit(NamedTuple):
    """One line, row or translation unit, in every language that the file has it."""

    texts: Sequence[tuple[str | None, str]]  # (language, text); None in a file of one language that the user names
    skipped: str = ""  # why the unit, or one of its texts, is left out
    source: str | None = None  # the language that it was translated from, if the file says
    is_confirmed: bool = False  # A translator has signed its target off.


def unstated(side: str | int) -> str:
    """Return the tag for one side or column of a file that does not state its language."""
    return f"{_UNSTATED}{side}"


def is_unstated(tag: str | None) -> bool:
    """Tell whether a tag comes from `unstated`."""
    return tag is not None and tag.startswith(_UNSTATED)


def texts_in(unit: Unit, language: str) -> list[str]:
    """Return the unit's texts in `language` that are not blank."""
    tags = [None, *languages.related(language, (tag for tag, _ in unit.texts if tag))]
    return [text for tag, text in unit.texts if tag in tags and text.strip()]
