"""Fits one language's scoring tables to any subset of its sentences."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from mt_router.compiled.jit import Array
from mt_router.compiled.rows import Rows
from mt_router.compiled.table import Table, make_table
from mt_router.config.settings import Profiles
from mt_router.model.evidence import Features
from mt_router.model.lookup import ModelTables
from mt_router.model.markers import END
from mt_router.model.measures import COMMON, KNOWN, STOPS, width_for
from mt_router.model.scorer import Arrays, Tables
from mt_router.model.terms import NO_TABLE
from mt_router.text.stop_words import counted
from mt_router.text.tokens import WORD, tokenise_texts
from mt_router.training import kneser_ney
from mt_router.training.classifier import fit_classifier, gram_buckets
from mt_router.training.corpus import Corpus
from mt_router.training.keyness import KeynessFitter
from mt_router.training.ngrams import NgramIndex, index_ngrams
from mt_router.training.packing import pack_features, pack_models, pack_shares

_COMMON_WORDS = 100  # about a language's function words, which make up half of ordinary text
_SAMPLE_LINES = 400
_STOPS = ".?!。؟।۔"
ModelHandler = Callable[[int, kneser_ney.Model], None]


@dataclass(frozen=True)
class Trainer:
    """One language's labelled corpus, with the options of its profile."""

    corpus: Corpus
    labels: Array  # sentence -> domain
    domains: int
    options: Profiles
    stop_words: Array
    language: str | None = None  # whose words at large keyness is measured against

    @cached_property
    def index(self) -> NgramIndex:
        """The numbering of the whole corpus's n-grams, which all subsets share."""
        return index_ngrams(self.corpus.sentences.ids, len(self.corpus.words), self.options.order)

    @cached_property
    def _hash_tables(self) -> tuple[Table, Table]:
        """The hash tables of the words' rows, and of the longer n-grams'."""
        words, rows = len(self.corpus.words), np.arange(len(self.index.words))
        vocabulary = make_table(self.corpus.vocabulary.hashes[END + 1 :], rows[END + 1 : words])
        return vocabulary, make_table(self.index.keys(), rows[words:])

    @cached_property
    def _keyness(self) -> KeynessFitter:
        return KeynessFitter(self.corpus, self.language, gram_buckets(self.corpus))

    def _positions(self, sentences: Array) -> Array:
        return np.flatnonzero(np.repeat(sentences, np.diff(self.corpus.sentences.offsets)))

    def _counts(self, positions: Array) -> Array:
        counts = np.bincount(self.corpus.sentences.ids[positions], minlength=len(self.corpus.words))
        counts[: END + 1] = 0
        return counts

    def _shares(self, domain_counts: Array) -> list[Rows]:
        """Compute relative word frequencies: of whole domains, and of samples as large as the smallest."""
        keep = counted(self.corpus.vocabulary, self.options.drop_punctuation, self.stop_words)
        counts = domain_counts.T * keep
        size, random = min(int(domain.sum()) for domain in counts), np.random.default_rng(0)
        shares, equal = np.zeros((2, len(keep), self.domains), np.float32)
        for domain, count in enumerate(counts):
            shares[:, domain] = count / max(count.sum(), 1)
            equal[:, domain] = random.multivariate_hypergeometric(count, size) / max(size, 1)
        return [pack_shares(sparse.csr_matrix(own), width_for(self.domains)) for own in (shares, equal)]

    def _familiarity(self, counts: Array) -> Array:
        """Class each word as unseen, KNOWN, COMMON or one of the STOPS."""
        familiarity = np.where(counts.any(axis=1), KNOWN, 0).astype(np.uint8)
        # The median keeps out one domain's jargon, and the foreign lines that one corpus may hold.
        words = np.median(counts / np.maximum(counts.sum(axis=0), 1), axis=1)
        words *= self.corpus.vocabulary.kinds == WORD
        commonest = np.argsort(-words, kind="stable")[:_COMMON_WORDS]
        familiarity[commonest[words[commonest] > 0]] = COMMON
        stops = tokenise_texts([_STOPS + self.corpus.rules.terminals], self.corpus.rules).hashes
        familiarity[np.isin(self.corpus.vocabulary.hashes, stops)] = STOPS
        return familiarity

    def samples(self) -> list[list[str]]:
        """Draw some lines of each domain, as their tokens with spaces between them."""
        random = np.random.default_rng(0)
        members = (np.flatnonzero(self.labels == domain) for domain in range(self.domains))
        drawn = (self.corpus.tokens_of(random.permutation(member)[:_SAMPLE_LINES]) for member in members)
        return [list(map(" ".join, tokens.sentences())) for tokens in drawn]

    def _members(self, chosen: Array) -> list[Array]:
        return [self._positions(chosen & (self.labels == domain)) for domain in range(self.domains)]

    def language_models(self, chosen: Array, on_model: ModelHandler | None = None) -> ModelTables:
        """Estimate each component's n-gram model from the sentences in the mask `chosen`.

        `on_model` sees each model, the background last.
        """
        everything = self._positions(chosen)
        vocabulary_size = int(np.count_nonzero(self._counts(everything))) + 2  # with <unk> and </s>
        models = []
        for component, positions in enumerate([*self._members(chosen), everything]):
            model = kneser_ney.estimate(self.index, positions, vocabulary_size)
            if on_model:
                on_model(component, model)
            models.append(model.compact())
        return pack_models(self.index, models, self._hash_tables, width_for(self.domains))

    def _features(self, chosen: Array, counts: Array) -> Features:
        terms, evidence = fit_classifier(self.corpus, self.index, self.labels, self.domains, np.flatnonzero(chosen))
        packed_terms = pack_features(terms, self.domains)
        del terms  # With many domains, each of these takes much memory until it is packed.
        words, grams = self._keyness.fit(counts)
        grams = grams.beside(evidence)
        del evidence
        packed = (pack_features(own, self.domains) for own in (words, grams))
        return Features(self._familiarity(counts), packed_terms, *packed)

    def fit(self, chosen: Array, on_model: ModelHandler | None = None) -> Tables:
        """Fit all the tables to the sentences in the mask `chosen`."""
        counts = np.stack([self._counts(positions) for positions in self._members(chosen)], axis=1)
        (shares, equal_shares), models = self._shares(counts), self.language_models(chosen, on_model)
        arrays = Arrays(self.stop_words, shares, equal_shares, models, self._features(chosen, counts), NO_TABLE)
        return Tables(arrays, self.domains, self.options.order, self.options.drop_punctuation, self.corpus.rules)
