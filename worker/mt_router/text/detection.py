"""Identifies the language of a text, or declines to."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from mt_router.messages import languages
from mt_router.messages.document import Content
from mt_router.text import identifier
from mt_router.text.samples import SAMPLE, samples_of

# These three were set by hand. They lean towards declining, which costs only a fallback.
_SURE, _LEAD = 0.3, 3  # the best language's probability, and its ratio to the next
_LEAD_OVER_DECLARED = 30  # Ten times as much is needed to overrule the sender.
_MOST_SAMPLES, _FEWEST_LINES = 20, 8  # of a corpus, and in each of them
_NEARLY_ALL = 0.7  # of the samples; some always fall on names or code
_NOT_A_LANGUAGE = "zxx"
LETTER = re.compile(r"[^\W\d_]")
_TWO_ALPHABETS = frozenset({"sr", "uz"})  # those that the identifier knows in both
_CYRILLIC = re.compile("[\u0400-\u04ff]")


def sample(content: Content) -> str | None:
    """Take the first words of masked text. Returns None if they are too few to tell a language by."""
    return samples_of([content])[0]


@lru_cache(maxsize=256)
def _column(tag: str) -> int | None:
    """Find a language among the identifier's, which has `tl` for Filipino."""
    language = languages.primary(identifier.VARIETIES.get(languages.primary(tag), tag))
    return next((at for at, name in enumerate(identifier.languages()) if languages.primary(name) == language), None)


def with_script(language: str, words: str) -> str:
    """Add the script to a detected language, if the sample is not in its usual one."""
    if language == "zh":  # The older national encodings each lack the other script's own characters.
        simplified, traditional = (len(words.encode(name, "ignore").decode(name)) for name in ("gb2312", "big5"))
        return "zh-Hant" if traditional > simplified else language
    if language in _TWO_ALPHABETS:
        script = "Cyrl" if len(_CYRILLIC.findall(words)) > len(LETTER.findall(words)) // 4 else "Latn"
        return language if script == languages.script(language) else f"{language}-{script}"
    return language


def detect(samples: Sequence[str]) -> list[str | None]:
    """Name the language of each sample, or give None where no language clearly leads."""
    probabilities, rows, names = identifier.probabilities(samples), np.arange(len(samples)), identifier.languages()
    best = probabilities[rows, leaders := probabilities.argmax(axis=1)]
    probabilities[rows, leaders] = 0
    is_clear = (best >= np.maximum(_SURE, _LEAD * probabilities.max(axis=1))) & (leaders != _column(_NOT_A_LANGUAGE))
    return [names[leader] if clear else None for leader, clear in zip(leaders.tolist(), is_clear.tolist(), strict=True)]


def contradict(samples: Sequence[str], declared: str) -> list[bool]:
    """Mark the samples that are clearly not in the declared language."""
    if (column := _column(declared)) is None:
        return [False] * len(samples)
    probabilities = identifier.probabilities(samples)
    probabilities[:, _column(_NOT_A_LANGUAGE)] = 0
    return (probabilities.max(axis=1) >= np.maximum(_SURE, _LEAD_OVER_DECLARED * probabilities[:, column])).tolist()  # type: ignore[no-any-return]


def are_not_in(contents: Sequence[Content], declared: str) -> list[bool]:
    """Mark the masked contents that are clearly not in the declared language."""
    samples = samples_of(contents)
    found = iter(contradict(enough, declared) if (enough := list(filter(None, samples))) else ())
    return [words is not None and next(found) for words in samples]


def probabilities_of(words: str, tags: Sequence[str]) -> list[float]:
    """Return the probability that a sample is in each of these languages."""
    (probabilities,) = identifier.probabilities([words]).tolist()
    return [0.0 if column is None else probabilities[column] for column in map(_column, tags)]


def likeliest(text: str, tags: Sequence[str]) -> str:
    """Pick the language, among a few, that a text is most likely in."""
    return tags[int(np.argmax(probabilities_of(text[:SAMPLE], tags)))]


def _samples(lines: Sequence[str]) -> list[str]:
    """Take samples from evenly spread stretches of the lines."""
    step = max(-(-len(lines) // _MOST_SAMPLES), _FEWEST_LINES)
    return list(filter(None, samples_of([list(lines[first : first + step]) for first in range(0, len(lines), step)])))


def _votes(samples: Sequence[str]) -> Counter[str]:
    found = zip(detect(samples), samples, strict=True)
    return Counter(with_script(language, words) for language, words in found if language)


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
    return tag if 2 * sum(contradict(samples, declared)) > len(samples) else None
