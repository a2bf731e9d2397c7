"""Keeps text from being filed under the wrong language, where a side is unlabelled or only a copy of another."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, combinations, islice

from mt_router.corpora.units import Unit, is_unstated
from mt_router.messages import languages
from mt_router.text import detection
from mt_router.text.markup.masking import visible

_UNITS_JUDGED = 2000  # Each run of this many is judged alone, since a file may join several jobs.
_LONGEST_NAME = 2  # words; a confirmed copy of so few is a name or a loan word
_WORD = re.compile(r"[^\W\d_]+")
_MARKUP = re.compile(r"[<{&%\[]")
UNTRANSLATED = "not yet translated"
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


def _are_one_language(first: str, second: str) -> bool:
    return (languages.primary(first), languages.script(first)) == (languages.primary(second), languages.script(second))


def _words(text: str) -> list[str]:
    """Return what a copy shares with its source: the visible words, whatever their case and punctuation."""
    return _WORD.findall((visible([text])[0] if _MARKUP.search(text) else text).casefold())


def _first_word(text: str) -> str | None:
    """Return the first word, or None if markup or nothing comes first."""
    word = _WORD.search(text)
    return word[0].casefold() if word and not _MARKUP.search(text, 0, word.end() + 1) else None


def without_copies(unit: Unit) -> Unit:
    """Keep a text that stands under several languages only under its own: the source, or else the likeliest."""
    if len(unit.texts) < 2:
        return unit
    starts = {_first_word(text) for _, text in unit.texts}
    if None not in starts and len(starts) == len(unit.texts):  # as in nearly all units
        return unit
    worded, tags_of = [(tag, text, tuple(_words(text))) for tag, text in unit.texts], defaultdict(list)
    for tag, _, words in worded:
        if tag and words and not (unit.is_confirmed and len(words) <= _LONGEST_NAME):
            tags_of[words].append(tag)
    owners = {
        words: unit.source if unit.source in tags else detection.likeliest(" ".join(words), tags)
        for words, tags in tags_of.items()
        if not all(_are_one_language(*pair) for pair in combinations(set(tags), 2))
    }
    kept = [(tag, text) for tag, text, words in worded if not tag or _are_one_language(tag, owners.get(words) or tag)]
    return unit._replace(texts=kept, skipped=UNTRANSLATED) if owners else unit
