"""Identifies the language of a text, or declines to."""

import heapq
import re
import threading
from functools import cache
from operator import itemgetter
from typing import Any

from mt_router import languages
from mt_router.text.batch import Content
from mt_router.text.characters import plain
from mt_router.text.tokens import WORD, tokenise

_PREFIX, _SAMPLE = 200_000, 200  # characters searched for words, and handed to the identifier
_FEWEST_WORDS, _FEWEST_BYTES = 4, 18
_SURE, _LEAD = 0.3, 3  # the best language's chance, and its ratio to the next
_FOLDED = {"yue": "zh", "wuu": "zh", "ary": "ar", "arz": "ar", "nb": "no", "nn": "no", "pcm": "en"}
_NOT_A_LANGUAGE = "zxx"
_LETTER = re.compile(r"[^\W\d_]")
_loading = threading.Lock()


@cache
def _load() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def identifier() -> Any:
    with _loading:  # The worker loads it in the background.
        return _load()


def sample(content: Content) -> str | None:
    """The first words of masked text; None if they are too few to tell a language by."""
    text = content if isinstance(content, str) else " ".join(content[:_PREFIX])
    for length in (2 * _SAMPLE, _PREFIX):  # Markup or numbers may come first.
        chosen = " ".join(filter(_LETTER.search, plain(text[:length]).split()))[:_SAMPLE]
        if 2 * len(chosen) > _SAMPLE or len(text) <= length:
            break
    words = chosen.count(" ") + 1
    if words < _FEWEST_WORDS:  # The script may have no spaces.
        words = int((tokenise([chosen], split_clitics=False).kinds == WORD).sum())
    return chosen if words >= _FEWEST_WORDS and len(chosen.encode()) >= _FEWEST_BYTES else None


def _chances(words: str, most: int | None = None) -> dict[str, float]:
    chances: dict[str, float] = {}
    for language, chance in identifier().rank(words)[:most]:
        folded = _FOLDED.get(language, language)
        chances[folded] = chances.get(folded, 0.0) + chance
    return chances


def detect(words: str) -> str | None:
    (language, chance), (_, next_chance) = heapq.nlargest(2, _chances(words, 8).items(), key=itemgetter(1))
    return language if chance >= max(_SURE, _LEAD * next_chance) and language != _NOT_A_LANGUAGE else None


def contradicts(words: str, declared: str) -> bool:
    """True if the words are clearly not in the declared language."""
    chances, language = _chances(words), languages.primary(declared)
    own = chances.get(_FOLDED.get(language, language))
    best = max(chance for name, chance in chances.items() if name != _NOT_A_LANGUAGE)
    return own is not None and best >= max(_SURE, 30 * own)
