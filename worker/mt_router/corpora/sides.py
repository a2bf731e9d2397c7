"""Keeps text from being filed under the wrong language, where a side is unlabelled or only a copy of another."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, combinations, islice

from mt_router.corpora.units import Unit, is_unstated
from mt_router.messages import languages
from mt_router.text import detection
from mt_router.text.markup.masking import visible

_UNITS_JUDGED = 2000  # Each run of this many is judged alone, since a file may join several jobs.
_LONGEST_NAME = 2  # words; a confirmed copy of so few is a name or a loan word
UNSTATED = "with text whose language is neither stated nor clear"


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
                skipped=UNSTATED if is_unclear else unit.skipped,
                source=found.get(unit.source) or unit.source,
            )


def _are_one_language(first: str, second: str) -> bool:
    return (languages.primary(first), languages.script(first)) == (languages.primary(second), languages.script(second))


def without_copies(unit: Unit) -> Unit:
    """Keep a text that stands under several languages only under its own: the source, or else the likeliest."""
    if len({"".join(text.split(None, 1)[:1]) for _, text in unit.texts}) == len(unit.texts):
        return unit  # Nearly all units differ in their first word.
    tags_of = defaultdict(list)
    for tag, text in unit.texts:
        if tag and (words := tuple(text.split())) and not (unit.is_confirmed and len(words) <= _LONGEST_NAME):
            tags_of[words].append(tag)
    for words, tags in tags_of.items():
        if len(tags) > 1 and not all(_are_one_language(*pair) for pair in combinations(set(tags), 2)):
            own = unit.source if unit.source in tags else detection.likeliest(" ".join(words), tags)
            kept = [
                (tag, text)
                for tag, text in unit.texts
                if tuple(text.split()) != words or (tag and own and _are_one_language(tag, own))
            ]
            unit = unit._replace(texts=kept, skipped="not yet translated")
    return unit
