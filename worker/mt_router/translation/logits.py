"""Adds the mixture to a decoder's scores at each step. It uses tensors' own methods, and so imports no PyTorch."""

from typing import Any

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.config.connector import DISCOUNT, STRENGTH
from mt_router.model.markers import BEGIN, END, UNKNOWN
from mt_router.model.subwords import FIRST_SUBWORD
from mt_router.translation.mixing import SubwordMixture, Weights

_CANDIDATES = 30  # of each beam; the others are too improbable for any safe strength to promote


class MixtureLogitsProcessor:
    """A logits processor for one call of a sequence-to-sequence model's `generate`. It keeps no state.

    A subword's score gains `strength * (log p(subword | context) - discount * log frequency(subword))`, where p is the
    linear mixture under its sentence's weights. For text unlike the corpora, the strength is `foreign_strength`.
    """

    def __init__(
        self,
        mixture: SubwordMixture,
        weights: Weights,
        strength: float = STRENGTH,
        foreign_strength: float = 0.0,
        discount: float = DISCOUNT,
    ) -> None:
        """Take the weights of the batch's sentences, in its order."""
        self._models, self._weights, self._discount = mixture.models, weights, discount
        self.strengths = foreign_strength + (strength - foreign_strength) * trust_in(weights.familiarity)
        # The word id of each subword, and lastly of any id past the tokeniser's, which some models have spare.
        self._next = np.append(np.arange(FIRST_SUBWORD, len(mixture.models.tables.log_frequencies)), UNKNOWN)
        self._past, subwords = self._next.copy(), mixture.subwords
        self._past[subwords.starts] = BEGIN
        self._next[subwords.starts], self._next[subwords.end] = UNKNOWN, END
        self._opening, self._closing = subwords.brackets

    def gains(self, written: Array, candidates: Array) -> Array:
        """Return what each row's candidates gain, after the ids that the row has written. A sentence's rows adjoin."""
        beams, rest = divmod(len(written), sentences := len(self._weights.values))
        if rest:
            raise ValueError(f"there are weights for {sentences} sentences, but {len(written)} rows to decode")
        contexts, words = (
            np.full((len(written), self._models.order - 1), BEGIN),
            self._next.take(candidates, mode="clip"),
        )
        recent = written[:, -contexts.shape[1] :]
        contexts[:, contexts.shape[1] - recent.shape[1] :] = self._past.take(recent, mode="clip")
        probabilities = self._models.probabilities(contexts, words)
        mixed = np.log(np.einsum("crw,rc->rw", probabilities, self._weights.values.repeat(beams, axis=0)))
        mixed -= self._discount * self._models.tables.log_frequencies[words]
        if self._weights.has_stand_ins.any():  # The models never saw one, and would have the engine drop it.
            in_stand_in = np.isin(candidates, self._opening + self._closing) | np.isin(written[:, -1:], self._opening)
            mixed[in_stand_in & self._weights.has_stand_ins.repeat(beams)[:, None]] = 0
        return self.strengths.repeat(beams)[:, None] * mixed  # type: ignore[no-any-return]

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        """Return new scores. Beyond the best candidates, each subword gains the least that any of those does."""
        if not self.strengths.any():
            return scores
        best, candidates = scores.topk(min(_CANDIDATES, scores.shape[1]))
        gains = scores.new_tensor(self.gains(input_ids.cpu().numpy(), candidates.cpu().numpy()))
        return (scores + gains.amin(1, keepdim=True)).scatter_(1, candidates, best + gains)


def trust_in(familiarity: Array) -> Array:
    """Return the share of the full strength that text gets: none unless it is more likely familiar than not."""
    return (2 * familiarity - 1).clip(0, 1)  # type: ignore[no-any-return]
