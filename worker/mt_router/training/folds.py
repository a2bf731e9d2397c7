"""Scores training text with tables that never saw it, its document or a near-repeat of it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, offsets_of
from mt_router.model.measures import Measures
from mt_router.model.scorer import score
from mt_router.text.tokens import WORD
from mt_router.training.corpus import Corpus
from mt_router.training.trainer import Trainer

FOLDS = 5  # the usual number; each fold's tables then see 80% of the text
_FOLD_ORDER = (2, 0, 4, 1, 3)  # the middle first and then the ends, since a large corpus stops early
_LINES_PER_DOCUMENT = (1, 2, 3, 5, 8, 12, 20, 60, 250)  # about even in log length, up to the calibrated 20
_ENOUGH_LINES = 4000  # per domain; large corpora reach this in one fold
_DOCUMENTS_PER_LENGTH = 500  # per domain and fold; bounds the time of the fit
# Lines that share 80% of their words then match 4 times in 5, and lines that share 40% once in 25.
_BANDS, _HASHES_PER_BAND = 4, 5
_FEWEST_USABLE = 0.1  # of a domain's lines; with fewer, it is made from templates and near-repeats are all it has


class HeldOut(NamedTuple):
    """Scores of documents made from training lines that the tables did not see."""

    measures: Measures
    labels: Array
    lines: Array

    def where(self, chosen: Array) -> HeldOut:
        """Return the documents that the mask `chosen` selects."""
        return HeldOut(self.measures.take(chosen), self.labels[chosen], self.lines[chosen])


def assign_folds(labels: Array, documents: Array) -> Array:
    """Cut each domain into consecutive stretches, keeping the lines of a document together.

    `documents` numbers documents in order of appearance. Where none are known each line is its own,
    and stretches keep most neighbours together all the same.
    """
    folds = np.zeros(len(labels), np.int64)
    for domain in np.unique(labels):
        member = labels == domain
        _, document, sizes = np.unique(documents[member], return_inverse=True, return_counts=True)
        if sizes.max() * 2 > len(document):  # One document cannot be held out from itself.
            document, sizes = np.arange(len(document)), np.ones(len(document), np.int64)
        folds[member] = ((np.cumsum(sizes) - sizes / 2) * FOLDS // len(document))[document]
    return folds


def repeated_across(corpus: Corpus, folds: Array) -> Array:
    """Mark the lines that another fold nearly repeats, by MinHash. Numbers and punctuation do not count."""
    random, repeated = np.random.default_rng(0), np.zeros(len(corpus), bool)
    for _ in range(_BANDS):
        signature = np.zeros(len(corpus), np.int64)
        for _ in range(_HASHES_PER_BAND):
            ranks = np.where(corpus.vocabulary.kinds == WORD, random.integers(1 << 31, size=len(corpus.words)), 1 << 31)
            signature = signature * 1_000_003 + np.minimum.reduceat(
                ranks[corpus.sentences.ids], corpus.sentences.offsets[:-1]
            )
        group = np.unique(signature, return_inverse=True)[1]
        present = np.zeros((len(corpus), FOLDS), bool)
        present[group, folds] = True
        repeated |= present.sum(axis=1)[group] > 1
    return repeated


def _documents(lines: Array) -> Iterator[Array]:
    """Yield runs of consecutive lines at each length, as `[document, line]`."""
    for length in _LINES_PER_DOCUMENT:
        if len(lines) >= length:
            count = min(_DOCUMENTS_PER_LENGTH, (len(lines) - length) // max(1, length // 3) + 1)
            yield lines[np.linspace(0, len(lines) - length, count).astype(int)[:, None] + np.arange(length)]


def _usable_lines(trainer: Trainer, folds: Array) -> Array:
    """Mark the lines that may be held out: those that have tokens and that no other fold nearly repeats."""
    usable: Array = ~repeated_across(trainer.corpus, folds)
    for domain in range(trainer.domains):
        member = trainer.labels == domain
        if usable[member].mean() < _FEWEST_USABLE:
            usable |= member
    return usable & (trainer.corpus.lengths() > 0)


def score_held_out(trainer: Trainer, documents: Array) -> HeldOut | None:
    """Score documents of each fold with tables from the others. Returns None if no domain can spare a line."""
    labels, folds = trainer.labels, assign_folds(trainer.labels, documents)
    usable, parts, seen = _usable_lines(trainer, folds), [], np.zeros(trainer.domains)
    for fold in _FOLD_ORDER:
        if len(np.unique(labels[(folds != fold) & (trainer.corpus.lengths() > 0)])) < trainer.domains:
            continue
        tables = trainer.fit(folds != fold)
        for domain in range(trainer.domains):
            lines = np.flatnonzero(usable & (folds == fold) & (labels == domain))
            lines = lines[np.argsort(documents[lines], kind="stable")]
            seen[domain] += len(lines)
            for runs in _documents(lines):
                lengths = np.full(len(runs), runs.shape[1])
                measures = score(tables, trainer.corpus.tokens_of(runs.ravel()), offsets_of(lengths))
                parts.append((measures.values, np.full(len(runs), domain), lengths))
        del tables
        if seen.min() >= _ENOUGH_LINES:
            break
    if not parts:
        return None
    values, held_labels, held_lines = map(np.concatenate, zip(*parts, strict=True))
    return HeldOut(Measures(values, trainer.domains), held_labels, held_lines)
