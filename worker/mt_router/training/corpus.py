"""Tokenised training text, held as word ids."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from mt_router.compiled.jit import Array, offsets_of, ragged_take
from mt_router.model.markers import END, MARKERS, Sentences, with_markers
from mt_router.text.characters import code_points
from mt_router.text.rules import TextRules
from mt_router.text.tokens import PUNCTUATION, Tokens, tokenise_texts

_SENTENCES_AT_ONCE = 20_000  # bounds the tokeniser's buffers


@dataclass(frozen=True)
class Corpus:
    """Sentences of word ids, and their vocabulary."""

    words: list[str]  # by id, markers first
    vocabulary: Tokens  # one token per id
    sentences: Sentences
    rules: TextRules  # those that cut it into tokens

    def __len__(self) -> int:
        return len(self.sentences.offsets) - 1

    def lengths(self) -> Array:
        """Return the number of tokens in each sentence, without its markers."""
        return np.diff(self.sentences.offsets) - 2

    def tokens_of(self, chosen: Array) -> Tokens:
        """Return the chosen sentences as the tokeniser gave them."""
        marked = self.sentences.take(chosen)
        ids = marked.ids[marked.ids > END].astype(np.int64)
        positions, letter_offsets = ragged_take(self.vocabulary.letter_offsets, ids)
        return Tokens(
            self.vocabulary.letters[positions],
            letter_offsets,
            self.vocabulary.hashes[ids],
            self.vocabulary.kinds[ids],
            marked.offsets - 2 * np.arange(len(marked.offsets)),
        )


def encode(texts: Iterable[str], rules: TextRules) -> Corpus:
    """Tokenise visible texts, each as one sentence, and number their words."""
    id_by_hash = {-1 - marker: marker for marker in range(len(MARKERS))}
    words, kinds = list(MARKERS), [PUNCTUATION] * len(MARKERS)
    ids, lengths = [np.empty(0, np.int32)], [np.empty(0, np.int64)]
    remaining = iter(texts)
    while chunk := list(islice(remaining, _SENTENCES_AT_ONCE)):
        tokens = tokenise_texts(chunk, rules)
        hashes, firsts, inverse = np.unique(tokens.hashes, return_index=True, return_inverse=True)
        chunk_ids = np.array([id_by_hash.setdefault(key, len(id_by_hash)) for key in hashes.tolist()], np.int32)
        new = firsts[chunk_ids >= len(words)]
        words += tokens.spell(new)
        kinds += tokens.kinds[new].tolist()
        ids.append(chunk_ids[inverse])
        lengths.append(np.diff(tokens.sentence_offsets))
    vocabulary = Tokens(
        code_points("".join(words)).copy(),
        offsets_of([len(word) for word in words]),
        np.array(list(id_by_hash), np.int64),
        np.array(kinds, np.uint8),
        np.arange(len(words) + 1),
    )
    marked = with_markers(np.concatenate(ids, dtype=np.int64), offsets_of(np.concatenate(lengths)))
    return Corpus(words, vocabulary, marked, rules)
