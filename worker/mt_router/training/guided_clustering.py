"""Clusters by a dev or test set, as AbuHamad and Mohd do: pairs follow that set's clusters by mixture weights."""

from collections.abc import Sequence

import numpy as np
from sklearn.preprocessing import normalize

from mt_router.compiled.jit import Array, offsets_of
from mt_router.config.settings import Profiles
from mt_router.model.lookup import ModelTables, look_up, token_probabilities
from mt_router.model.mixture import weights_of
from mt_router.text.tokens import Tokens
from mt_router.training.clustering import bags_of, by_likelihood
from mt_router.training.corpus import Corpus
from mt_router.training.trainer import Trainer

_SENTENCES_AT_ONCE = 20_000  # bounds the memory for their tokens' probabilities
_OPTIONS = Profiles()


def _weights(models: ModelTables, clusters: int, tokens: Tokens, documents: Array) -> Array:
    ngrams = look_up(models, tokens.hashes, tokens.sentence_offsets, _OPTIONS.order)
    probabilities = token_probabilities(models, ngrams)
    probabilities[clusters] = 0  # The background takes no part.
    return np.asarray(normalize(weights_of(probabilities, ngrams.offsets, documents)))


def _similarities(corpus: Corpus, guide: Corpus, labels: Array, clusters: int) -> Array:
    """Return cos(t, d) of each sentence's weights t and each guide cluster's weights d, as `[sentence, cluster]`."""
    trainer = Trainer(guide, labels, clusters, _OPTIONS, np.empty(0, np.int64))
    models = trainer.language_models(np.ones(len(guide), bool))
    by_cluster = guide.tokens_of(np.argsort(labels, kind="stable"))
    centres, parts = _weights(models, clusters, by_cluster, offsets_of(np.bincount(labels))), []
    for first in range(0, len(corpus), _SENTENCES_AT_ONCE):
        chunk = corpus.tokens_of(np.arange(first, min(first + _SENTENCES_AT_ONCE, len(corpus))))
        parts.append(_weights(models, clusters, chunk, np.arange(len(chunk.sentence_offsets))) @ centres.T)
    return np.concatenate(parts)


def by_guide(sides: Sequence[Corpus], guides: Sequence[Corpus], clusters: int, seed: int) -> Array:
    """Cluster the guide, and give each sentence its closest cluster.

    `guides` has the source side alone for a test set, or both sides for a dev set.
    """
    labels = np.unique(by_likelihood(bags_of(guides), clusters, seed), return_inverse=True)[1]
    found = int(labels.max()) + 1
    scores = [_similarities(side, guide, labels, found) for side, guide in zip(sides, guides, strict=False)]
    return np.sum(scores, axis=0).argmax(axis=1)
