"""Identifies the language of a text, or declines to."""

import heapq
from functools import cache
from operator import itemgetter
from typing import Any

from mt_router import languages
from mt_router.text.batch import Content
from mt_router.text.characters import plain
from mt_router.text.tokens import WORD, tokenise

_PREFIX, _SAMPLE = 20_000, 100  # characters looked at; words handed to the identifier
_FEWEST_WORDS, _FEWEST_BYTES = 4, 18
_SURE, _LEAD = 0.3, 3  # the best language's chance, and its ratio to the next
_FOLDED = {"yue": "zh", "wuu": "zh", "ary": "ar", "arz": "ar", "nb": "no", "nn": "no", "pcm": "en"}
_NOT_A_LANGUAGE = "zxx"


@cache
def identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def sample(content: Content) -> str | None:
    """The first words of masked text; None if they are too few to tell a language by."""
    text = content[:_PREFIX] if isinstance(content, str) else " ".join(content[:_SAMPLE])[:_PREFIX]
    words = [word for word in plain(text).split(maxsplit=10 * _SAMPLE) if any(map(str.isalpha, word))]
    chosen = " ".join(words[:_SAMPLE])[: 5 * _SAMPLE]
    enough = (tokenise([chosen], split_clitics=False).kinds == WORD).sum() >= _FEWEST_WORDS
    return chosen if enough and len(chosen.encode()) >= _FEWEST_BYTES else None


def _chances(words: str) -> dict[str, float]:
    chances: dict[str, float] = {}
    for language, chance in identifier().rank(words):
        folded = _FOLDED.get(language, language)
        chances[folded] = chances.get(folded, 0.0) + chance
    return chances


def detect(words: str) -> str | None:
    (language, chance), (_, next_chance) = heapq.nlargest(2, _chances(words).items(), key=itemgetter(1))
    return language if chance >= max(_SURE, _LEAD * next_chance) and language != _NOT_A_LANGUAGE else None


def contradicts(words: str, declared: str) -> bool:
    """True if the words are clearly not in the declared language."""
    chances, language = _chances(words), languages.primary(declared)
    own = chances.get(_FOLDED.get(language, language))
    best = max(chance for name, chance in chances.items() if name != _NOT_A_LANGUAGE)
    return own is not None and best >= max(_SURE, 30 * own)
