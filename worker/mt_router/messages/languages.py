"""BCP 47 tags and their matching (RFC 4647)."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

_TAG = re.compile(r"[a-z]{2,3}(-[a-z0-9]{1,8}){0,8}")


@lru_cache(maxsize=1024)
def _canonical(tag: str) -> str | None:
    tag = tag.strip().lower().replace("_", "-")
    if not _TAG.fullmatch(tag):
        return None
    language, *subtags = tag.split("-")
    cased = [part.upper() if len(part) == 2 else part.title() if len(part) == 4 else part for part in subtags]
    return "-".join([language, *cased])


def canonical(tag: str) -> str | None:
    """Normalise a tag, such as `EN_us` to `en-US`. Returns None for something that is no language tag."""
    return _canonical(tag) if len(tag) <= 80 else None


def covers(language_range: str, tag: str) -> bool:
    """Tell whether a range includes a canonical tag: `pt` covers `pt-BR`, but `pt-BR` does not cover `pt`."""
    return tag == language_range or tag.startswith(language_range + "-")


def primary(tag: str) -> str:
    """Return the language without its script, region or variants."""
    return tag.partition("-")[0]


def closest(tag: str, available: Collection[str]) -> str | None:
    """Find the longest available tag that covers `tag`, or else another variety of the same language."""
    covering = [candidate for candidate in available if covers(candidate, tag)]
    if covering:
        return max(covering, key=len)
    return min((candidate for candidate in available if primary(candidate) == primary(tag)), default=None)


def related(wanted: str, found: Iterable[str]) -> list[str]:
    """List the tags whose text counts as `wanted`: its varieties, or failing those a broader tag."""
    tags = list(found)
    return [tag for tag in tags if covers(wanted, tag)] or [tag for tag in tags if covers(tag, wanted)]
