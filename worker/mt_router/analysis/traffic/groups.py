"""Finds groups of like documents among those that fell back, each of which may be a new domain."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from mt_router.analysis.traffic.gathering import SURE
from mt_router.analysis.traffic.samples import Excerpt, Reservoir
from mt_router.compiled.jit import Array
from mt_router.errors import ConfigError
from mt_router.text.markup.masking import visible
from mt_router.text.rules import rules_for
from mt_router.text.stop_words import stop_word_hashes
from mt_router.training import clustering
from mt_router.training.corpus import Corpus, encode

FEWEST_TEXTS = 20  # distinct ones in the sample, for a group
_MOST_LANGUAGES, _MOST_OTHERS = 8, 3000
# The most clusters of each round, and the adjusted Rand index between two halves' clusterings that a cut needs.
_ROUNDS = ((12, 0.3), (4, 0.75), (4, 0.75))
_WORDS, _MARKS, _RANKED = 15, 100, 400  # telling words: those shown, those of which a member needs one, those sought
_LEAST_COVER = 0.12  # of a cluster's texts, that must have a word that is shown. Lone familiar lines have half that.
_LEAST_WITH_WORD = 3  # A word of fewer texts says little of the group, and may be a name or a secret.


class Group(NamedTuple):
    """Documents of one language that fell back, and that use the same words."""

    language: str
    documents: int  # estimated from the sample
    texts: list[str]
    words: list[str]
    nearest: str | None  # a domain whose subject most of them probably have


def _labels(bags: clustering.Bags, rounds: Sequence[tuple[int, float]] = _ROUNDS) -> Array:
    """Cluster the texts, and then each cluster again, as long as two halves of it agree on the cut."""
    if not rounds or bags.shape[0] < 3 * FEWEST_TEXTS or not bags.nnz:
        return np.zeros(bags.shape[0], np.int64)
    most, least = rounds[0]
    agreement = clustering.stabilities(bags, 0, min(most, 2 * bags.shape[0] // (3 * FEWEST_TEXTS)))
    if agreement[count := clustering.suggest(agreement)] < least:
        return np.zeros(bags.shape[0], np.int64)
    outer, labels = clustering.by_likelihood(bags, count, 0), np.full(bags.shape[0], -1)
    for label in np.unique(outer):
        labels[outer == label] = labels.max() + 1 + _labels(bags[outer == label], rounds[1:])
    return labels


def _having(corpus: Corpus, words: Collection[str]) -> Array:
    """Tell of each text whether it has any of the words."""
    wanted = set(words)
    is_wanted = np.array([word in wanted for word in corpus.words])
    return np.logical_or.reduceat(is_wanted[corpus.sentences.ids], corpus.sentences.offsets[:-1])


def _stop_words(corpus: Corpus, language: str) -> set[str]:
    """List the corpus's stop words, which would lead every list where there is little other traffic to compare with."""
    try:
        return set(compress(corpus.words, np.isin(corpus.vocabulary.hashes, stop_word_hashes(language, corpus.rules))))
    except ConfigError:  # The language has no list.
        return set()


def _nearest(members: Sequence[Excerpt]) -> str | None:
    ((domain, votes),) = Counter(one.domain if one.confidence >= SURE else None for one in members).most_common(1)
    return domain if 2 * votes > len(members) else None


def _groups_in(language: str, foreign: Reservoir[Excerpt], placed: Sequence[Excerpt]) -> list[Group]:
    copies: dict[str, list[Excerpt]] = {}
    for one in foreign.items:
        if one.language == language:
            copies.setdefault(one.text, []).append(one)
    if len(distinct := list(copies)) < FEWEST_TEXTS:
        return []
    labels = _labels(clustering.bags_of([encode(texts := visible(distinct), rules_for(language))]))
    count = int(labels.max()) + 1
    others = list(dict.fromkeys(one.text for one in placed if one.language == language and one.text not in copies))
    corpus = encode([*texts, *visible(others[:_MOST_OTHERS])], rules_for(language))
    with_others = np.concatenate([labels, np.full(len(corpus) - len(labels), count)])
    found, stop_words = [], _stop_words(corpus, language)
    for label, ranked in enumerate(clustering.telling_words(corpus, with_others, _RANKED, _LEAST_WITH_WORD)[:count]):
        words, is_member = [word for word in ranked if word not in stop_words], labels == label
        if _having(corpus, words[:_WORDS])[: len(labels)][is_member].mean() < _LEAST_COVER:
            continue
        # Clustering puts every text somewhere, also strays that are like no other.
        sample = list(compress(distinct, is_member & _having(corpus, words[:_MARKS])[: len(labels)]))
        if len(sample) >= FEWEST_TEXTS:
            members = [one for text in sample for one in copies[text]]
            found.append(
                Group(language, round(len(members) * foreign.weight), sample, words[:_WORDS], _nearest(members))
            )
    return found


def find_groups(foreign: Reservoir[Excerpt], placed: Sequence[Excerpt]) -> list[Group]:
    """Cluster each language's sample, and tell each group's words from those of all other traffic. Largest first."""
    commonest = Counter(one.language for one in foreign.items).most_common(_MOST_LANGUAGES)
    found = [group for language, _ in commonest for group in _groups_in(language, foreign, placed)]
    return sorted(found, key=lambda group: -group.documents)
