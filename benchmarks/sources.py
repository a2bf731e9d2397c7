"""Text of known subject and source, and many small deployments made from it, for measuring across sources.

No test file is read. The last fifth of each source is held out from the bundles that are built on it.
"""

import random
from functools import cache
from typing import NamedTuple

from helpers.shared_data import FOUR, GENRES, OPUS, corpus, documents_of, genre_files, lines_of

_SUBJECT_OF = {"manuals": "it", "quran": "koran"}
_MOST_LINES = 4000


class Source(NamedTuple):
    subject: str
    name: str
    lines: list[str]
    documents: list[str]

    @property
    def cut(self):
        return min(len(self.lines) * 4 // 5, _MOST_LINES)

    @property
    def is_in_genres(self):
        return self.name.partition(".")[2] not in ("opus", "parallel")

    @property
    def is_in_traffic(self):
        return self.name.partition(".")[2] in ("gnome", "sap", "mozilla-terms", "medline", "wmt22")


class Deployment(NamedTuple):
    language: str
    corpora: dict[str, tuple[Source, int]]  # subject -> its source, and how many lines it is built from

    @property
    def is_large(self):
        return sum(source.name.endswith(".opus") for source, _ in self.corpora.values()) >= 3


@cache
def sources(language):
    found = [
        Source(path.name.partition(".")[0], path.stem, lines_of(path), documents_of(path))
        for path in (genre_files(language) if language in GENRES else ())
    ]
    sets = [("opus-de-en", OPUS, "opus")] if language in ("en", "de") else []
    sets += [("ar-en", (*FOUR, "quran"), "parallel")] if language in ("en", "ar") else []
    sets += [("zh-en", FOUR, "parallel")] if language == "zh" else []
    for folder, domains, kind in sets:
        for domain in domains:
            subject, lines = _SUBJECT_OF.get(domain, domain), corpus(folder, domain, "train", language)
            found.append(Source(subject, f"{subject}.{kind}", lines, [""] * len(lines)))
    return found


def _opus(language, domains):
    own = {source.name: source for source in sources(language)}
    return Deployment(language, {domain: (own[f"{domain}.opus"], _MOST_LINES) for domain in domains})


def _drawn(language, chance):
    """One to 14 subjects, half of them with a second source, and a quarter with a very small corpus."""
    by_subject = {}
    for source in sources(language):
        by_subject.setdefault(source.subject, []).append(source)
    count = min(chance.choice([1, 2, 3, 3, 4, 4, 5, 6, 8, 10, 14]), len(by_subject) - 1)
    shared = [subject for subject, own in by_subject.items() if len(own) > 1]
    first = chance.sample(shared, min(len(shared), (count + 1) // 2))
    subjects = list(dict.fromkeys(first + chance.sample(list(by_subject), len(by_subject))))[:count]
    sizes = [40, 150, 400] + [_MOST_LINES] * 9
    sizes = [chance.choice(sizes[:2])] if chance.random() < 0.12 else sizes
    return Deployment(language, {one: (chance.choice(by_subject[one]), chance.choice(sizes)) for one in subjects})


def deployments():
    """The opus domains, whole and with each left out, and then 64 that are drawn by seed."""
    chance = random.Random(0)
    found = [_opus(language, [d for d in OPUS if d != out]) for language in ("en", "de") for out in (None, *OPUS)]
    counts = {"en": 30, "de": 18, "ja": 5, "th": 4, "hi": 2, "ar": 3, "zh": 2}
    return found + [_drawn(language, chance) for language, count in counts.items() for _ in range(count)]
