"""The encode stage: writes each choice as the JSON of its `Decision`."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import orjson

from mt_router.messages.decision import SCHEMA, Decision, DecisionChoice, DecisionScores, Reason
from mt_router.messages.rejection import Rejection
from mt_router.model.bundle import Bundle
from mt_router.routing.assessment import BestDomain
from mt_router.routing.policy import Chosen
from mt_router.routing.score_writer import SENTENCES_FIELD, encode_names, write_scores
from mt_router.routing.scoring import ScoredBatch

_FIRST_FIELD = b',"schema":%d,"bundle":"' % SCHEMA  # of those that follow the document's own


@dataclass(slots=True)
class EncodedDecision:
    """A decision ready to send, with the facts that its sender and the metrics need."""

    payload: bytes  # JSON
    engine: str
    reason: Reason
    best: BestDomain | None

    def fields(self) -> Decision:
        """Return the decision as a dictionary."""
        ours = self.payload.rindex(_FIRST_FIELD)  # Inside a string, its quotes would be escaped.
        own = json.loads(self.payload[:ours].decode() + "}")  # orjson would round huge integers.
        return own | orjson.loads(b"{" + self.payload[ours + 1 :])  # type: ignore[no-any-return]

    def without_sentences(self) -> bytes:
        """Return the payload with an empty `sentences`, marked as omitted."""
        kept = self.payload[: self.payload.rindex(SENTENCES_FIELD)]
        return kept + SENTENCES_FIELD + b'],"sentences_omitted":true}'


# What a record comes to. A list of targets has decisions or a rejection for each, and a split document several.
Answer = Sequence[EncodedDecision | Rejection] | Rejection


def _continuation(fields: Mapping[str, object]) -> bytes:
    """Encode fields to follow others in an object that is still open, and close it."""
    return b"," + orjson.dumps(fields)[1:]


_NO_SCORES = _continuation(  # of a document whose language has no profile
    DecisionScores(domain=None, confidence=0.0, js={}, components=[], weights=[], hybrid=[], sentences=[])
)


@lru_cache(maxsize=4096)
def _choice_json(bundle: str, engine: str, reason: Reason, preferred: str | None, detected_lang: str | None) -> bytes:
    fields = DecisionChoice(schema=SCHEMA, bundle=bundle, engine=engine, reason=reason.value)
    if preferred:
        fields["preferred_engine"] = preferred
    if detected_lang:
        fields["detected_lang"] = detected_lang
    return _continuation(fields)[:-1]


class Encoder:
    """Encodes the choices that were made with one bundle."""

    def __init__(self, bundle: Bundle) -> None:
        self._hash = bundle.hash
        self._names = {language: encode_names(profile.domains) for language, profile in bundle.profiles.items()}

    def encode(self, chosen: Iterable[Chosen]) -> list[Answer]:
        """Encode the decisions of each document, in order. A rejection passes through."""
        written: dict[ScoredBatch, list[memoryview]] = {}
        answers: list[Answer] = []
        for choices in chosen:
            if isinstance(choices, Rejection):
                answers.append(choices)
                continue
            decisions: list[EncodedDecision | Rejection] = []
            for choice in choices:
                if isinstance(choice, Rejection):
                    decisions.append(choice)
                    continue
                assessment, engine, reason = choice.assessment, choice.engine, choice.reason
                document, batch, row = assessment.document, assessment.batch, assessment.row
                if batch and batch not in written:
                    written[batch] = write_scores(self._names[batch.profile.language], batch)
                own = _choice_json(self._hash, engine, reason, choice.preferred, document.detected_lang)
                scores = written[batch][row] if batch else _NO_SCORES
                payload = b"".join((document.raw[:-1], own, choice.gains.json[row], scores))
                decisions.append(EncodedDecision(payload, engine, reason, assessment.best))
            answers.append(decisions)
        return answers
