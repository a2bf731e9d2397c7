"""Finds groups of like documents among those that fell back, each of which may be a new domain."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mt_router.analysis.traffic.gathering import SURE
from mt_router.analysis.traffic.samples import Excerpt, Reservoir
from mt_router.compiled.jit import Array
from mt_router.text.markup.masking import visible
from mt_router.text.rules import rules_for
from mt_router.training import clustering
from mt_router.training.corpus import encode

FEWEST_TEXTS = 20  # distinct ones in the sample, for a group
_MOST_LANGUAGES, _MOST_OTHERS = 8, 3000
_LEAST_AGREEMENT = 0.3  # If two halves' clusterings agree less, the text is taken as one group.
_WORDS, _LEAST_WITH_WORD = 15, 3  # A word of fewer texts says little of the group, and may be a name or a secret.


class Group(NamedTuple):
    """Documents of one language that fell back, and that use the same words."""

    language: str
    documents: int  # estimated from the sample
    texts: list[str]
    words: list[str]
    nearest: str | None  # a domain whose subject most of them probably have


def _labels(texts: Sequence[str], language: str) -> Array:
    bags = clustering.bags_of([encode(texts, rules_for(language))])
    if len(texts) >= 3 * FEWEST_TEXTS and bags.nnz:
        agreement = clustering.stabilities(bags, seed=0)
        if agreement.get(count := clustering.suggest(agreement), 0) >= _LEAST_AGREEMENT:
            return clustering.by_likelihood(bags, count, seed=0)
    return np.zeros(len(texts), np.int64)


def _groups_in(language: str, foreign: Reservoir[Excerpt], placed: Sequence[Excerpt]) -> list[Group]:
    own = [one for one in foreign.items if one.language == language]
    distinct = list(dict.fromkeys(one.text for one in own))
    if len(distinct) < FEWEST_TEXTS:
        return []
    labels = _labels(texts := list(visible(distinct)), language)
    label_of, count = dict(zip(distinct, labels.tolist(), strict=True)), int(labels.max()) + 1
    others = list(dict.fromkeys(one.text for one in placed if one.language == language and one.text not in label_of))
    corpus = encode([*texts, *visible(others[:_MOST_OTHERS])], rules_for(language))
    with_others = np.concatenate([labels, np.full(len(corpus) - len(labels), count)])
    found = []
    for label, words in enumerate(clustering.telling_words(corpus, with_others, _WORDS, _LEAST_WITH_WORD)[:count]):
        members = [one for one in own if label_of[one.text] == label]
        if len(sample := list(dict.fromkeys(one.text for one in members))) >= FEWEST_TEXTS and words:
            ((domain, votes),) = Counter(one.domain if one.confidence >= SURE else None for one in members).most_common(
                1
            )
            nearest = domain if 2 * votes > len(members) else None
            found.append(Group(language, round(len(members) * foreign.weight), sample, words, nearest))
    return found


def find_groups(foreign: Reservoir[Excerpt], placed: Sequence[Excerpt]) -> list[Group]:
    """Cluster each language's sample, and tell each group's words from those of all other traffic. Largest first."""
    commonest = Counter(one.language for one in foreign.items).most_common(_MOST_LANGUAGES)
    found = [group for language, _ in commonest for group in _groups_in(language, foreign, placed)]
    return sorted(found, key=lambda group: -group.documents)
