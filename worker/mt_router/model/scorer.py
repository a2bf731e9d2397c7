"""Scores tokenised sentences against one language's tables, and then any texts that are made of them."""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, inline, kernel, lengths_of, offsets_of
from mt_router.compiled.memory import flat
from mt_router.compiled.rows import Rows, row_count
from mt_router.model.divergence import Tally, diverge, jensen_shannon
from mt_router.model.evidence import Features, discount_repeats, sum_features
from mt_router.model.lookup import ModelTables, Ngrams, look_up, token_probabilities
from mt_router.model.measures import COUNTED, COUNTS, EVIDENCE, JS, TOKENS, WEIGHTS, Measures, Selection
from mt_router.model.mixture import Groups, hybrid_weights, weigh, weigh_sentences
from mt_router.model.optimiser import Workspace
from mt_router.text.rules import TextRules
from mt_router.text.stop_words import counted
from mt_router.text.tokens import Tokens


class Arrays(NamedTuple):
    """What a bundle stores for a language, with a file for each array."""

    stop_words: Array
    shares: Rows  # each word's relative frequency in each domain
    equal_shares: Rows  # the same, from samples of equal size
    models: ModelTables
    features: Features
    corrections: Array  # a table of `terms.py`: what owners' corrections add to each domain's probability


class Tables(NamedTuple):
    """A language's arrays, with the options that they were built under."""

    arrays: Arrays
    domains: int
    order: int
    drop_punctuation: bool
    rules: TextRules
    takes_shortcuts: bool = True  # in the search for mixture weights

    @property
    def term_order(self) -> int:
        """The most tokens in one of the classifier's terms."""
        return min(self.order, self.rules.term_order)

    @property
    def width(self) -> int:
        """The lanes of a row."""
        return self.arrays.models.probabilities.shape[1]  # type: ignore[no-any-return]


@inline
def _add_up(sentences: Array, members: Array, ignores_blanks: bool, sums: Array, out: Array) -> None:
    """Fill in the measures that add up. Rules may have a sentence with no token count only in the mixture weights."""
    size = WEIGHTS * out.shape[1]
    sums[:size] = 0
    for sentence in members:
        own = flat(sentences[sentence])
        for index in range(0 if ignores_blanks and sentences[sentence, COUNTS, TOKENS] == 1 else size):
            flat(sums)[index] += own[index]
    for index in range(size):
        flat(out)[index] = flat(sums)[index]


@inline
def _gather(rows: Array, offsets: Array, members: Array, out: Array) -> int:
    """Copy some sentences' rows end to end, and count them."""
    count = 0
    for sentence in members:
        for position in range(offsets[sentence], offsets[sentence + 1]):
            flat(out)[count] = flat(rows)[position]
            count += 1
    return count


@kernel
def _measure(
    shares: Rows,
    evidence: Rows,
    options: tuple[int, int, bool],
    ngrams: Ngrams,
    space: Workspace,
    sentences: Array,
    texts: Selection,
    tally: Tally,
    scratch: Array,
    out: Array,
) -> None:
    domains, repeated_orders, ignores_blanks = options
    for text in range(len(out)):
        members, row = texts.sentences[texts.offsets[text] : texts.offsets[text + 1]], out[text]
        _add_up(sentences, members, ignores_blanks, tally.sums, row)
        for level in range(repeated_orders):
            terms = scratch[: _gather(ngrams.rows[level], ngrams.offsets, members, scratch)]
            discount_repeats(evidence, terms, tally, domains, row[EVIDENCE])
            if level == 0:
                diverge(shares, terms, float(row[COUNTS, COUNTED]), tally, row[JS])
        if len(members):
            weigh(space, ngrams.offsets, sentences, members, row[WEIGHTS])
        else:
            row[WEIGHTS, domains] = 1


class ScoredSentences:
    """A batch's sentences with their measures. It holds every token's probabilities, so do not keep it for long."""

    def __init__(self, tables: Tables, tokens: Tokens) -> None:
        arrays, self._tables, term_order = tables.arrays, tables, tables.term_order
        self.ngrams = ngrams = look_up(arrays.models, tokens.hashes, tokens.sentence_offsets, tables.order)
        values = np.zeros((len(ngrams.offsets) - 1, JS, tables.width), np.float32)
        sum_features(arrays.features, tokens, ngrams, (tables.domains, term_order, tables.drop_punctuation), values)
        if len(arrays.stop_words):  # They have no share in any domain, so only the texts' sizes change.
            ends = offsets_of(counted(tokens, tables.drop_punctuation, arrays.stop_words))
            values[:, COUNTS, COUNTED] = lengths_of(ends[tokens.sentence_offsets])
        self.space = Workspace.of(token_probabilities(arrays.models, ngrams), tables.takes_shortcuts)
        weigh_sentences(self.space, ngrams.offsets, tables.domains + 1, values)
        self.measures = Measures(values, tables.domains)
        # Where a word takes several tokens, it is the longer terms that a document repeats.
        self._options = tables.domains, term_order if term_order > 2 else 1, tables.rules.ignores_blanks

    def measure(self, texts: Selection) -> Measures:
        """Measure each text as one document. One without sentences gives all its weight to the background."""
        arrays, ngrams, sentences = self._tables.arrays, self.ngrams, self.measures.values
        evidence, positions, width = arrays.features.terms, ngrams.rows.shape[1], sentences.shape[2]
        out = np.zeros((len(texts.offsets) - 1, JS + 1, width), np.float32)
        tally = Tally.of(row_count(evidence), positions, width)
        scratch = np.empty(positions, np.int32)
        _measure(arrays.shares, evidence, self._options, ngrams, self.space, sentences, texts, tally, scratch, out)
        return Measures(out, self._tables.domains)

    def groups(self, documents: Measures, bounds: Array) -> Groups:
        """Find the hybrid weights of the documents whose sentences `bounds` marks."""
        return hybrid_weights(self.space, self.ngrams.offsets, self.measures.values, documents.values, bounds)

    def js_at_equal_sizes(self, documents: Measures, bounds: Array) -> Array:
        """Return the documents' JS from samples of the domains that are equally large, as `[document, domain]`."""
        offsets, shares = self.ngrams.offsets[bounds], self._tables.arrays.equal_shares
        return jensen_shannon(self.ngrams.rows[0], offsets, documents.counts[:, COUNTED], shares)[
            :, : documents.domains
        ]


def score(tables: Tables, tokens: Tokens, documents: Array) -> Measures:
    """Measure a batch of documents. `documents` gives each one's offset among the sentences."""
    return ScoredSentences(tables, tokens).measure(Selection.of_runs(documents))
