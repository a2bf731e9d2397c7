"""Identifies the language of a text, or declines to."""

import heapq
import re
import threading
from functools import cache
from operator import itemgetter
from typing import Any

from mt_router.messages import languages
from mt_router.messages.document import Content
from mt_router.text.characters import plain
from mt_router.text.tokeniser import Tokeniser
from mt_router.text.tokens import WORD

_PREFIX, _SAMPLE = 200_000, 200  # characters searched for words, and handed to the identifier
# These five were set by hand. They lean towards declining, which costs only a fallback.
_FEWEST_WORDS, _FEWEST_BYTES = 4, 18
_SURE, _LEAD = 0.3, 3  # the best language's probability, and its ratio to the next
_LEAD_OVER_DECLARED = 30  # Ten times as much is needed to overrule the sender.
_CONTENDERS = 8  # Languages past these add next to nothing to the first two.
_FOLDED = {"yue": "zh", "wuu": "zh", "ary": "ar", "arz": "ar", "nb": "no", "nn": "no", "pcm": "en"}
_NOT_A_LANGUAGE = "zxx"
_LETTER = re.compile(r"[^\W\d_]")
_loading = threading.Lock()


@cache
def _load() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def identifier() -> Any:
    """Return py3langid's identifier, which is loaded on first use."""
    with _loading:  # The worker loads it in the background.
        return _load()


def sample(content: Content) -> str | None:
    """Take the first words of masked text. Returns None if they are too few to tell a language by."""
    text = content if isinstance(content, str) else " ".join(content[:_PREFIX])
    for length in (2 * _SAMPLE, _PREFIX):  # Markup or numbers may come first.
        chosen = " ".join(filter(_LETTER.search, plain(text[:length]).split()))[:_SAMPLE]
        if 2 * len(chosen) > _SAMPLE or len(text) <= length:
            break
    words = chosen.count(" ") + 1
    if words < _FEWEST_WORDS:  # The script may have no spaces.
        words = int((Tokeniser(split_clitics=False).tokenise([chosen]).kinds == WORD).sum())
    return chosen if words >= _FEWEST_WORDS and len(chosen.encode()) >= _FEWEST_BYTES else None


def _probabilities(words: str, most: int | None = None) -> dict[str, float]:
    """Return the probabilities of the `most` likely languages, with close varieties counted as one."""
    probabilities: dict[str, float] = dict(identifier().rank(words)[:most])
    for variety, language in _FOLDED.items():
        if variety in probabilities:
            probabilities[language] = probabilities.get(language, 0.0) + probabilities.pop(variety)
    return probabilities


def detect(words: str) -> str | None:
    """Name the language of a sample, or return None if no language clearly leads."""
    (language, best), (_, second) = heapq.nlargest(2, _probabilities(words, _CONTENDERS).items(), key=itemgetter(1))
    return language if best >= max(_SURE, _LEAD * second) and language != _NOT_A_LANGUAGE else None


def contradicts(words: str, declared: str) -> bool:
    """Tell whether a sample is clearly not in the declared language."""
    probabilities, language = _probabilities(words), languages.primary(declared)
    own = probabilities.get(_FOLDED.get(language, language))
    probabilities.pop(_NOT_A_LANGUAGE, None)
    return own is not None and max(probabilities.values()) >= max(_SURE, _LEAD_OVER_DECLARED * own)
