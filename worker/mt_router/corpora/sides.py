"""Detects the language of each side of a file that does not state it."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice

from mt_router.corpora.units import Unit, is_unstated
from mt_router.text import detection
from mt_router.text.markup.masking import visible

_UNITS_JUDGED = 2000  # Each run of this many is judged alone, since a file may join several jobs.
_UNSTATED = "with text whose language is neither stated nor clear"


def _detected(units: list[Unit]) -> dict[str | None, str | None]:
    """Detect the language of each unstated side. A target that repeats its source says nothing about its own."""
    sides = defaultdict(list)
    for unit in units:
        for index, (tag, text) in enumerate(unit.texts):
            if is_unstated(tag) and text.strip() and all(text != earlier for _, earlier in unit.texts[:index]):
                sides[tag].append(text)
    return {tag: detection.language_of_lines(visible(texts)) for tag, texts in sides.items()}


def with_detected_languages(units: Iterator[Unit]) -> Iterator[Unit]:
    """Give each unstated side the language that its text is clearly in, or else leave that text out."""
    found: dict[str | None, str | None] = {}
    for first in units:
        if not any(is_unstated(tag) for tag, _ in first.texts):
            yield first
            continue
        run = list(chain([first], islice(units, _UNITS_JUDGED - 1)))
        detected = _detected(run)
        found = detected if len(run) == _UNITS_JUDGED else found | {k: v for k, v in detected.items() if v}
        for unit in run:
            texts = [(found.get(tag) or tag, text) for tag, text in unit.texts]
            is_unclear = any(is_unstated(tag) and text.strip() for tag, text in texts)
            yield unit._replace(
                texts=[(tag, text) for tag, text in texts if not is_unstated(tag)],
                skipped=_UNSTATED if is_unclear else unit.skipped,
                source=found.get(unit.source) or unit.source,
            )
