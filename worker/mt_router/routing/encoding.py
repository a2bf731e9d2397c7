"""The encode stage for `route` and `serve`: writes each choice as the JSON of its `Decision`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import orjson

from mt_router.messages.decision import Reason
from mt_router.messages.rejection import Rejection
from mt_router.model.bundle import Bundle
from mt_router.routing.assessment import BestDomain
from mt_router.routing.decisions import choice_fields, no_scores
from mt_router.routing.policy import Chosen
from mt_router.routing.rounding import round_scores
from mt_router.routing.score_writer import SENTENCES_FIELD, encode_names, write_scores
from mt_router.routing.scoring import ScoredBatch


@dataclass(slots=True)
class EncodedDecision:
    """A decision ready to send, with the facts that its sender and the metrics need."""

    payload: bytes  # JSON
    engine: str
    reason: Reason
    best: BestDomain | None

    def without_sentences(self) -> bytes:
        """Return the payload with an empty `sentences`, marked as omitted."""
        kept = self.payload[: self.payload.rindex(SENTENCES_FIELD)]
        return kept + SENTENCES_FIELD + b'],"sentences_omitted":true}'


# What a record comes to. A list of targets has decisions or a rejection for each, and a split document several.
Answer = Sequence[EncodedDecision | Rejection] | Rejection


def _continuation(fields: Mapping[str, object]) -> bytes:
    """Encode fields to follow others in an object that is still open, and close it."""
    return b"," + orjson.dumps(fields)[1:]


_NO_SCORES = _continuation(no_scores())


@lru_cache(maxsize=4096)
def _choice_json(bundle: str, engine: str, reason: Reason, preferred: str | None, detected_lang: str | None) -> bytes:
    return _continuation(choice_fields(bundle, engine, reason, preferred, detected_lang))[:-1]


class Encoder:
    """Encodes the choices that were made with one bundle."""

    def __init__(self, bundle: Bundle) -> None:
        self._hash = bundle.hash
        self._names = {language: encode_names(profile.domains) for language, profile in bundle.profiles.items()}

    def encode(self, chosen: Iterable[Chosen]) -> list[Answer]:
        """Encode the decisions of each document, in order. A rejection passes through."""
        scores_of, answers = cache(self._write_scores), list[Answer]()
        for choices in chosen:
            if isinstance(choices, Rejection):
                answers.append(choices)
                continue
            decisions: list[EncodedDecision | Rejection] = []
            for choice in choices:
                if isinstance(choice, Rejection):
                    decisions.append(choice)
                    continue
                assessment, document = choice.assessment, choice.assessment.document
                own = _choice_json(self._hash, choice.engine, choice.reason, choice.preferred, document.detected_lang)
                scores = scores_of(assessment.batch)[assessment.row] if assessment.batch else _NO_SCORES
                payload = b"".join((document.raw[:-1], own, choice.gains.json[assessment.row], scores))
                decisions.append(EncodedDecision(payload, choice.engine, choice.reason, assessment.best))
            answers.append(decisions)
        return answers

    def _write_scores(self, batch: ScoredBatch) -> list[memoryview]:
        return write_scores(self._names[batch.profile.language], round_scores(batch))
