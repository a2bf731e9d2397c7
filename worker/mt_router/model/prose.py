"""Finds the sentences that say nothing more about a document's domain: rows of figures, and repeats."""

import numpy as np

from mt_router.compiled.jit import Array, inline, kernel
from mt_router.compiled.memory import signed
from mt_router.compiled.table import ABSENT, home_slot
from mt_router.model.measures import COUNTS, FIGURES, LIKELIHOODS, TOKENS, WORDS, Measures, Selection

_DILUTED = 0.2  # of a document's tokens; held-out text has a smaller share often enough for the norms to allow for it


@inline
def _last_of_its_kind(likelihoods: Array, sentence: int, slots: Array) -> int:
    """Find the slot of a small hash table that is kept for all sentences with this one's two likelihoods."""
    first, second = likelihoods[sentence, 0], likelihoods[sentence, 1]
    slot = home_slot(signed(np.float32(first).view(np.int32)) << 32 ^ np.float32(second).view(np.int32), len(slots))
    while slots[slot] != ABSENT and (likelihoods[slots[slot], 0] != first or likelihoods[slots[slot], 1] != second):
        slot = slot + 1 if slot + 1 < len(slots) else 0
    return slot


@kernel
def _find_prose(values: Array, domains: int, texts: Selection, slots: Array, rows: Array, out: Selection) -> int:
    likelihoods, found = values[:, LIKELIHOODS, domains - 1 :], 0
    out.offsets[0] = 0
    for text in range(len(texts.offsets) - 1):
        members = texts.sentences[texts.offsets[text] : texts.offsets[text + 1]]
        own, count, prose, whole = slots[: 4 * len(members)], out.offsets[found], 0.0, 0.0
        own[:] = ABSENT
        for sentence in members:
            own[_last_of_its_kind(likelihoods, sentence, own)] = sentence
        for sentence in members:
            counts = values[sentence, COUNTS]
            whole += counts[TOKENS] - 1  # without the end marker, so that blank sentences dilute nothing
            if counts[WORDS] > counts[FIGURES] and own[_last_of_its_kind(likelihoods, sentence, own)] == sentence:
                out.sentences[count] = sentence
                count, prose = count + 1, prose + counts[TOKENS] - 1
        if 0 < prose < (1 - _DILUTED) * whole:
            rows[found], out.offsets[found + 1] = text, count
            found += 1
    return found


def diluted(sentences: Measures, texts: Selection) -> tuple[Array, Selection]:
    """Find the texts that have prose and a great share of other sentences. Returns their rows, and their prose.

    Sentences with equal likelihoods count as the same, and only the last of them is prose.
    """
    rows, out = np.empty_like(texts.offsets), Selection(np.empty_like(texts.sentences), np.empty_like(texts.offsets))
    found = _find_prose(*sentences, texts, np.empty(4 * len(texts.sentences), np.int64), rows, out)
    return rows[:found], Selection(out.sentences[: out.offsets[found]], out.offsets[: found + 1])
