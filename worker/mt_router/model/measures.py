"""What the scorer measures of a sentence or a document: one float32 row of sections, each with a lane to a domain.

After the domains' lanes comes one more. It has the background's likelihood and weight, the squared length of the
classifier's feature vector, and the summed weight of the character n-grams.
"""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, inline, lengths_of
from mt_router.compiled.simd import LANES, WIDE

# The sections. Those before WEIGHTS add up over sentences, and a sentence has no JS.
LIKELIHOODS, WORD_KEYNESS, SPELLING_KEYNESS, EVIDENCE, COUNTS, WEIGHTS, JS = range(7)
# The lanes of COUNTS.
WORDS, KNOWN, COMMON, STOPS = range(4)  # all words; those in a corpus; the commonest; full stops
FIGURES, UNFINISHED = 4, 5  # numbers; the tokens of a sentence that has no full stop
TOKENS, COUNTED = 6, 7  # with end markers; without them, and without any that JS leaves out


def width_for(domains: int) -> int:
    """Return the lanes of a section. Past one vector, one more holds what sparse rows add to all domains alike."""
    return LANES if domains < LANES else -(-(domains + 2) // WIDE) * WIDE


class Measures(NamedTuple):
    """The measures of some sentences or documents."""

    values: Array  # [row, section, lane]
    domains: int

    @property
    def counts(self) -> Array:
        """The counts, as `[row, kind]`."""
        return self.values[:, COUNTS]

    @property
    def tokens(self) -> Array:
        """The number of tokens, end markers included."""
        return self.values[:, COUNTS, TOKENS]

    def by_domain(self, section: int) -> Array:
        """Return one section's values, as `[row, domain]`."""
        return self.values[:, section, : self.domains]

    def take(self, chosen: Array) -> Measures:
        """Return the rows that a mask or indexes choose."""
        return Measures(self.values[chosen], self.domains)


class Selection(NamedTuple):
    """Texts that are each made of some of a batch's sentences, in their order: whole documents, or parts of them."""

    sentences: Array
    offsets: Array  # text -> `sentences`

    @property
    def is_plural(self) -> Array:
        """Marks the texts that have more than one sentence."""
        return lengths_of(self.offsets) > 1

    @classmethod
    def of_runs(cls, offsets: Array) -> Selection:
        """Select all the sentences, in the runs that `offsets` marks."""
        return cls(np.arange(offsets[-1]), offsets)


@inline
def count_of(row: Array, kind: int, least: int = 1) -> float:
    """Return one of a row's counts. By default it is at least 1, so that it can divide."""
    return max(np.float64(row[COUNTS, kind]), least)
