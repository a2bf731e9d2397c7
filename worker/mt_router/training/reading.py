"""Reads the texts of outcomes as the router will read documents."""

from collections.abc import Sequence

import numpy as np

from mt_router.compiled.jit import Array, lengths_of
from mt_router.config.settings import Routing
from mt_router.messages.document import Content
from mt_router.model.fit import Fit
from mt_router.model.profile import Profile
from mt_router.routing.gains import Reading
from mt_router.routing.scoring import ProfileScorer
from mt_router.text.batch import analyse
from mt_router.text.rules import TextRules

_TEXTS_AT_ONCE = 500  # bounds the memory of the scores


def read_texts(
    texts: Sequence[Content], rules: TextRules, profile: Profile | None, routing: Routing
) -> tuple[Reading, Array]:
    """Read masked texts, and count each one's tokens. `rules` are the profile's, if there is one."""
    scorer, parts = profile and ProfileScorer(profile, routing.model_copy(update={"rule": "calibrated"})), []
    for first in range(0, len(texts), _TEXTS_AT_ONCE):
        text = analyse(chunk := texts[first : first + _TEXTS_AT_ONCE], rules)
        reading = scorer.score(text, chunk).reading if scorer else Reading.of_text(text)
        parts.append((*reading.fit, reading.is_blend, lengths_of(text.tokens.sentence_offsets[text.document_offsets])))
    *fit, is_blend, tokens = map(np.concatenate, zip(*parts, strict=True))
    return Reading(None, Fit(*fit), is_blend), tokens
