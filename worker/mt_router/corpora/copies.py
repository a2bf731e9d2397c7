"""Keeps an untranslated copy from being filed under the target's language."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations

from mt_router.corpora.units import Unit
from mt_router.messages import languages
from mt_router.text import detection
from mt_router.text.markup.masking import visible

UNTRANSLATED = "not yet translated"
_LONGEST_NAME = 2  # words; a confirmed copy of so few is a name or a loan word
_SETTLING_LEAD = 20  # copies; a language so far ahead of the others is the file's source
_WORD = re.compile(r"[^\W\d_]+")
_MARKUP = re.compile(r"[<{&%\[]")


@lru_cache(maxsize=1024)
def _are_one_language(first: str, second: str) -> bool:
    return (languages.primary(first), languages.script(first)) == (languages.primary(second), languages.script(second))


def _words(text: str) -> str:
    """Return what a copy shares with its source: the visible words, whatever their case and punctuation."""
    return " ".join(_WORD.findall((visible([text])[0] if _MARKUP.search(text) else text).casefold()))


def _first_word(text: str) -> str | None:
    """Return the first word, or None if markup or nothing comes first."""
    word = _WORD.search(text)
    return word[0].casefold() if word and not _MARKUP.search(text, 0, word.end() + 1) else None


def _original(words: str, tags: list[str], votes: Counter[str]) -> str:
    """Pick the language that a copy is in. Detection is slow, so it stops once the file's copies have shown it."""
    leader, second, *_ = sorted(set(tags), key=lambda tag: (-votes[tag], tag))
    if votes[leader] - votes[second] < _SETTLING_LEAD:
        votes[leader := detection.likeliest(words, tags)] += 1
    return leader


def _without_copies(unit: Unit, votes: Counter[str]) -> Unit:
    words_of, tags_of = {text: _words(text) for text in {text for _, text in unit.texts}}, defaultdict(list)
    for tag, text in unit.texts:
        if tag and (words := words_of[text]) and not (unit.is_confirmed and words.count(" ") < _LONGEST_NAME):
            tags_of[words].append(tag)
    owners = {
        words: unit.source if unit.source in tags else _original(words, tags, votes)
        for words, tags in tags_of.items()
        if not all(_are_one_language(*pair) for pair in combinations(tags, 2))
    }
    kept = [
        (tag, text) for tag, text in unit.texts if not tag or _are_one_language(tag, owners.get(words_of[text]) or tag)
    ]
    return unit._replace(texts=kept, skipped=UNTRANSLATED) if owners else unit


def without_copies(units: Iterator[Unit]) -> Iterator[Unit]:
    """Keep a text that stands under several languages only under its own: the source, or else the likeliest."""
    votes = Counter[str]()
    for unit in units:
        if len(unit.texts) > 1:
            starts = {_first_word(text) for _, text in unit.texts}
            if None in starts or len(starts) < len(unit.texts):  # Nearly all units differ in their first word.
                unit = _without_copies(unit, votes)
        yield unit
