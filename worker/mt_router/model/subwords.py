"""A target language's n-gram models on an engine's subwords, as a decoder queries them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.compiled.table import HASH_SEED
from mt_router.model.bundle import read_arrays
from mt_router.model.lookup import ModelTables, Ngrams, look_up, token_probabilities
from mt_router.model.manifest import Manifest, SubwordsEntry
from mt_router.model.markers import MARKERS
from mt_router.model.naming import assembled

FIRST_SUBWORD = len(MARKERS)  # A subword's word id is its own id plus this.


def hashes_of(words: Array) -> Array:
    """Return the vocabulary's keys for word ids. The ids themselves are too regular for its perfect hashing."""
    spread = words.astype(np.int64) * HASH_SEED
    return spread ^ (spread >> 32)


def folder_of(entry: SubwordsEntry) -> str:
    """Name the folder that a bundle has these models in."""
    return f"subwords-{entry['language']}-{entry['fingerprint']}"


class SubwordTables(NamedTuple):
    """What a bundle stores for one language and tokeniser, with a file for each array."""

    models: ModelTables
    log_frequencies: Array  # of each word id in the language at large, in nats


class SubwordModels(NamedTuple):
    """The models of the domains that have text in one language."""

    tables: SubwordTables
    domains: tuple[str, ...]  # The background follows them.
    order: int

    @classmethod
    def read(cls, bundle: Path, manifest: Manifest, entry: SubwordsEntry) -> SubwordModels:
        """Load and check their files. Raises `BundleError`."""
        tables = assembled(SubwordTables, read_arrays(bundle, manifest, folder_of(entry)))
        return cls(tables, tuple(entry["domains"]), entry["order"])

    def _look_up(self, words: Array) -> Ngrams:
        return look_up(self.tables.models, hashes_of(words), np.array([0, len(words)]), self.order)

    def probabilities(self, contexts: Array, candidates: Array) -> Array:
        """Return each candidate's probability after its row's context, as `[component, row, candidate]`.

        Both hold word ids. Requires contexts of `order - 1` words, filled up from the left with `BEGIN`.
        """
        ngrams = np.empty((*candidates.shape, self.order), np.int64)
        ngrams[..., :-1], ngrams[..., -1] = contexts[:, None], candidates
        # They pass for one long sentence, in which each last word sees just its own context.
        found = token_probabilities(self.tables.models, self._look_up(ngrams.ravel()))
        return found[: len(self.domains) + 1, self.order : ngrams.size + 1 : self.order].reshape(-1, *candidates.shape)

    def has_seen(self, words: Array) -> bool:
        """Tell whether the models' text has every n-gram of a sentence."""
        rows = self._look_up(words).rows
        positions = np.arange(1, rows.shape[1])
        return bool((rows[np.minimum(positions, self.order - 1), positions] >= 0).all())
