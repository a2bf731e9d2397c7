"""Clusters by a dev or test set, as AbuHamad and Mohd do: pairs follow that set's clusters by mixture weights."""

from collections.abc import Sequence

import numpy as np
from sklearn.preprocessing import normalize

from mt_router.compiled.jit import Array, offsets_of
from mt_router.compiled.table import find_all, make_table
from mt_router.config.settings import Profiles
from mt_router.model.lookup import ModelTables, find_rows, token_probabilities
from mt_router.model.markers import END, UNKNOWN, Sentences
from mt_router.model.mixture import mixture_weights
from mt_router.training.clustering import bags_of, by_likelihood
from mt_router.training.corpus import Corpus
from mt_router.training.trainer import Trainer

_SENTENCES_AT_ONCE = 20_000  # bounds the memory for their tokens' probabilities
_OPTIONS = Profiles()


def _weights(models: ModelTables, clusters: int, sentences: Sentences, documents: Array) -> Array:
    probabilities = token_probabilities(models, find_rows(models.ngrams, sentences.ids, _OPTIONS.order))
    return np.asarray(normalize(mixture_weights(probabilities, clusters, sentences.offsets, documents).documents))


def _similarities(corpus: Corpus, guide: Corpus, labels: Array, clusters: int) -> Array:
    """Return cos(t, d) of each sentence's weights t and each guide cluster's weights d, as `[sentence, cluster]`."""
    trainer = Trainer(guide, labels, clusters, _OPTIONS, np.empty(0, np.int64))
    models = trainer.language_models(np.ones(len(guide), bool))
    by_cluster = guide.sentences.take(np.argsort(labels, kind="stable"))
    centres = _weights(models, clusters, by_cluster, offsets_of(np.bincount(labels)))
    translated = np.empty(len(corpus.words), np.int64)
    find_all(make_table(guide.vocabulary.hashes), corpus.vocabulary.hashes, translated)
    translated = np.maximum(translated, UNKNOWN).astype(np.int32)
    translated[: END + 1] = range(END + 1)
    parts = []
    for first in range(0, len(corpus), _SENTENCES_AT_ONCE):
        chunk = corpus.sentences.take(np.arange(first, min(first + _SENTENCES_AT_ONCE, len(corpus))))
        weights = _weights(models, clusters, chunk._replace(ids=translated[chunk.ids]), np.arange(len(chunk.offsets)))
        parts.append(weights @ centres.T)
    return np.concatenate(parts)


def by_guide(sides: Sequence[Corpus], guides: Sequence[Corpus], clusters: int, seed: int) -> Array:
    """Cluster the guide, and give each sentence its closest cluster.

    `guides` has the source side alone for a test set, or both sides for a dev set.
    """
    labels = np.unique(by_likelihood(bags_of(guides), clusters, seed), return_inverse=True)[1]
    found = int(labels.max()) + 1
    scores = [_similarities(side, guide, labels, found) for side, guide in zip(sides, guides, strict=False)]
    return np.sum(scores, axis=0).argmax(axis=1)  # type: ignore[no-any-return]
