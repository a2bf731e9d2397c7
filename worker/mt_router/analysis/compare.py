"""`compare`: the divergence tool of Jaja et al., for two corpora or for all pairs of many."""

from collections.abc import Sequence
from itertools import chain, combinations_with_replacement
from typing import NamedTuple, TypedDict

import numpy as np

from mt_router.analysis.measures import Divergences, all_measures, js_terms
from mt_router.compiled.jit import Array, offsets_of
from mt_router.compiled.rows import Rows
from mt_router.compiled.simd import padded
from mt_router.errors import CorpusError
from mt_router.model.divergence import jensen_shannon
from mt_router.model.markers import END
from mt_router.text.rules import rules_for
from mt_router.text.stop_words import counted, stop_word_hashes
from mt_router.training.corpus import encode

PAPER_SIZES = (10_000, 50_000, 100_000)
_MOST_SUBSETS = 16  # of each half, so that a mean is over 256 pairs at most


class Options(NamedTuple):
    """Which tokens count."""

    drop_punctuation: bool = False
    drop_stop_words: bool = False
    split_clitics: bool = True


class Streams(NamedTuple):
    """Each corpus as the word ids that count, in order, over one vocabulary."""

    names: list[str]
    ids: list[Array]
    words: list[str]

    def counts(self, ids: Array) -> Array:
        """Count how often each word occurs in `ids`."""
        return np.bincount(ids, minlength=len(self.words))


class CorpusCounts(TypedDict):
    """The size of one corpus."""

    name: str
    tokens: int
    types: int


class WordCounts(TypedDict):
    """A word's count in each corpus, and its part of their JS."""

    word: str
    a: int
    b: int
    js: float


class Comparison(Divergences):
    """Two corpora side by side. `types` and `words` are keyed by `shared`, `only_a` and `only_b`."""

    a: CorpusCounts
    b: CorpusCounts
    types: dict[str, int]
    words: dict[str, list[WordCounts]]  # also has `most_divergent`


class Matrix(TypedDict):
    """The mean JS between subsets of each pair of corpora, at one pair of sizes in tokens."""

    row_size: int
    column_size: int
    js: list[list[float | None]]  # None where a corpus is too small


def streams_of(corpora: Sequence[tuple[str, Sequence[str]]], language: str, options: Options) -> Streams:
    """Tokenise corpora, each given as a name and its lines."""
    rules = rules_for(language, options.split_clitics)
    corpus = encode(chain.from_iterable(lines for _, lines in corpora), rules)
    stop_words = stop_word_hashes(language, rules) if options.drop_stop_words else np.empty(0, np.int64)
    keep = counted(corpus.vocabulary, options.drop_punctuation, stop_words)
    keep[: END + 1] = False
    cuts = corpus.sentences.offsets[offsets_of([len(lines) for _, lines in corpora])[1:-1]]
    streams = Streams(
        [name for name, _ in corpora], [ids[keep[ids]] for ids in np.split(corpus.sentences.ids, cuts)], corpus.words
    )
    for name, ids in zip(streams.names, streams.ids, strict=True):
        if not len(ids):
            raise CorpusError(f"{name}: no tokens are left to compare")
    return streams


def compare_pair(streams: Streams, top: int | None, alphabetical: bool = False) -> Comparison:
    """Compare two corpora. Each list of words has `top` entries at most."""
    first, second = map(streams.counts, streams.ids)
    terms = js_terms(first, second)

    def listed(chosen: Array, merits: Array | None) -> list[WordCounts]:
        ids = sorted(np.flatnonzero(chosen).tolist(), key=streams.words.__getitem__)
        ids = ids if merits is None else sorted(ids, key=(-merits).tolist().__getitem__)
        return [
            WordCounts(word=streams.words[i], a=int(first[i]), b=int(second[i]), js=float(terms[i])) for i in ids[:top]
        ]

    groups = {
        "shared": (first > 0) & (second > 0),
        "only_a": (first > 0) & (second == 0),
        "only_b": (first == 0) & (second > 0),
    }
    a, b = (
        CorpusCounts(name=name, tokens=int(counts.sum()), types=int((counts > 0).sum()))
        for name, counts in zip(streams.names, (first, second), strict=True)
    )
    return {
        **all_measures(first, second),
        "a": a,
        "b": b,
        "types": {name: int(chosen.sum()) for name, chosen in groups.items()},
        "words": {name: listed(chosen, None if alphabetical else first + second) for name, chosen in groups.items()}
        | {"most_divergent": listed(terms > 0, terms)},
    }


def subsets(ids: Array, size: int) -> Array:
    """Cut out disjoint stretches, as `[subset, token]`. If there are many, they are spread evenly."""
    every = ids[: len(ids) // size * size].reshape(-1, size)
    return every.take(np.linspace(0, len(every) - 1, min(len(every), _MOST_SUBSETS)).astype(int), axis=0)


def pairwise_js(streams: Streams, rows: Array, columns: Array) -> Array:
    """Return the JS between each subset in `rows` and each in `columns`."""
    shares = np.zeros((len(streams.words), padded(len(columns))), np.float32)
    for column, ids in enumerate(columns):
        shares[:, column] = streams.counts(ids) / len(ids)
    sizes = np.full(len(rows), rows.shape[1])
    js = jensen_shannon(rows.ravel().astype(np.int32), offsets_of(sizes), sizes, Rows.all_dense(shares))
    return js[:, : len(columns)].astype(float)


def all_pairs(streams: Streams, sizes: Sequence[int] = ()) -> list[Matrix]:
    """Average JS between subsets of each corpus's first half and of each one's second, for each pair of sizes."""
    smallest_half = max(1, min(map(len, streams.ids)) // 2)
    sizes = sorted(set(sizes)) or [size for size in PAPER_SIZES if size <= smallest_half] or [smallest_half]
    matrices = []
    for row_size, column_size in combinations_with_replacement(sizes, 2):
        firsts = [subsets(ids[: len(ids) // 2], row_size) for ids in streams.ids]
        seconds = [subsets(ids[len(ids) // 2 :], column_size) for ids in streams.ids]
        js = [
            [float(pairwise_js(streams, p, q).mean()) if len(p) and len(q) else None for q in seconds] for p in firsts
        ]
        matrices.append(Matrix(row_size=row_size, column_size=column_size, js=js))
    return matrices
