"""Identifies the language of a text, or declines to."""

import heapq
import re
import threading
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from operator import itemgetter
from typing import Any

from mt_router.messages import languages
from mt_router.messages.document import Content
from mt_router.text.characters import plain
from mt_router.text.rules import TextRules
from mt_router.text.tokens import WORD, tokenise_texts

_PREFIX, _SAMPLE = 200_000, 200  # characters searched for words, and handed to the identifier
# These five were set by hand. They lean towards declining, which costs only a fallback.
_FEWEST_WORDS, _FEWEST_BYTES = 4, 18
_SURE, _LEAD = 0.3, 3  # the best language's probability, and its ratio to the next
_LEAD_OVER_DECLARED = 30  # Ten times as much is needed to overrule the sender.
_CONTENDERS = 8  # Languages past these add next to nothing to the first two.
_MOST_SAMPLES, _FEWEST_LINES = 20, 8  # of a corpus, and in each of them
_NEARLY_ALL = 0.7  # of the samples; some always fall on names or code
_FOLDED = {"yue": "zh", "wuu": "zh", "ary": "ar", "arz": "ar", "nb": "no", "nn": "no", "pcm": "en"}
_NOT_A_LANGUAGE = "zxx"
LETTER = re.compile(r"[^\W\d_]")
_TWO_ALPHABETS = frozenset({"sr", "uz"})  # those that the identifier knows in both
_CYRILLIC = re.compile("[\u0400-\u04ff]")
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
        chosen = " ".join(filter(LETTER.search, plain(text[:length]).split()))[:_SAMPLE]
        if 2 * len(chosen) > _SAMPLE or len(text) <= length:
            break
    words = chosen.count(" ") + 1
    if words < _FEWEST_WORDS:  # The script may have no spaces.
        words = int((tokenise_texts([chosen], TextRules(split_clitics=False)).kinds == WORD).sum())
    return chosen if words >= _FEWEST_WORDS and len(chosen.encode()) >= _FEWEST_BYTES else None


def _probabilities(words: str, most: int | None = None) -> dict[str, float]:
    """Return the probabilities of the `most` likely languages, with close varieties counted as one."""
    probabilities: dict[str, float] = dict(identifier().rank(words)[:most])
    for variety, language in _FOLDED.items():
        if variety in probabilities:
            probabilities[language] = probabilities.get(language, 0.0) + probabilities.pop(variety)
    return probabilities


@lru_cache(maxsize=256)
def _label(tag: str) -> str:
    """Return the identifier's name for a language, as `tl` for Filipino."""
    language = languages.primary(tag)
    label = next((label for label in identifier().nb_classes if languages.primary(label) == language), language)
    return _FOLDED.get(label, label)


def with_script(language: str, words: str) -> str:
    """Add the script to a detected language, if the sample is not in its usual one."""
    if language == "zh":  # The older national encodings each lack the other script's own characters.
        simplified, traditional = (len(words.encode(name, "ignore").decode(name)) for name in ("gb2312", "big5"))
        return "zh-Hant" if traditional > simplified else language
    if language in _TWO_ALPHABETS:
        script = "Cyrl" if len(_CYRILLIC.findall(words)) > len(LETTER.findall(words)) // 4 else "Latn"
        return language if script == languages.script(language) else f"{language}-{script}"
    return language


def detect(words: str) -> str | None:
    """Name the language of a sample, or return None if no language clearly leads."""
    (language, best), (_, second) = heapq.nlargest(2, _probabilities(words, _CONTENDERS).items(), key=itemgetter(1))
    return language if best >= max(_SURE, _LEAD * second) and language != _NOT_A_LANGUAGE else None


def probability(words: str, language: str) -> float:
    """Return the probability that a sample is in this language."""
    return _probabilities(words).get(_label(language), 0.0)


def contradicts(words: str, declared: str) -> bool:
    """Tell whether a sample is clearly not in the declared language."""
    probabilities = _probabilities(words)
    own = probabilities.get(_label(declared))
    probabilities.pop(_NOT_A_LANGUAGE, None)
    return own is not None and max(probabilities.values()) >= max(_SURE, _LEAD_OVER_DECLARED * own)


def likeliest(text: str, tags: Sequence[str]) -> str:
    """Pick the language, among a few, that a text is most likely in."""
    probabilities = _probabilities(text[:_SAMPLE])
    return max(tags, key=lambda tag: probabilities.get(_label(tag), 0.0))


def _samples(lines: Sequence[str]) -> list[str]:
    """Take samples from evenly spread stretches of the lines."""
    step = max(-(-len(lines) // _MOST_SAMPLES), _FEWEST_LINES)
    return list(filter(None, (sample(list(lines[first : first + step])) for first in range(0, len(lines), step))))


def _votes(samples: Sequence[str]) -> Counter[str]:
    return Counter(with_script(language, words) for words in samples if (language := detect(words)))


def language_of_lines(lines: Sequence[str]) -> str | None:
    """Name the language that nearly all of many lines are in, or return None if there is no such language."""
    samples = _samples(lines)
    return next((tag for tag, votes in _votes(samples).items() if votes > _NEARLY_ALL * len(samples)), None)


def other_language(lines: Sequence[str], declared: str) -> str | None:
    """Name the language that most of the lines are in, if that is clearly not the declared language or script."""
    samples = _samples(lines)
    if not (leader := _votes(samples).most_common(1)):
        return None
    ((tag, votes),) = leader
    if languages.macrolanguage(tag) == languages.macrolanguage(declared):  # The identifier confuses close relatives.
        is_other = languages.primary(tag) == languages.primary(declared) and not languages.related(declared, [tag])
        return tag if is_other and 2 * votes > len(samples) else None
    return tag if 2 * sum(contradicts(words, declared) for words in samples) > len(samples) else None
