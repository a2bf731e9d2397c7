"""The encode stage: writes each choice as the JSON of its `Decision`."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import orjson

from mt_router.messages.decision import SCHEMA, Decision, DecisionChoice, DecisionScores, Marks, Reason
from mt_router.messages.document import Content
from mt_router.messages.rejection import Rejection
from mt_router.model.bundle import Bundle
from mt_router.routing.assessment import BestDomain
from mt_router.routing.policy import Choice, Chosen
from mt_router.routing.score_writer import SENTENCES_FIELD, encode_names, write_scores
from mt_router.routing.scoring import ScoredBatch

_FIRST_FIELD = b',"schema":%d,"bundle":"' % SCHEMA  # of those that follow the document's own
_OUR_FIELD, _JS_FIELD = b',"mt_router":{', b',"js":{'


@dataclass(slots=True)
class EncodedDecision:
    """A decision ready to send, with the facts that its sender and the metrics need."""

    payload: bytes  # JSON
    engine: str
    reason: Reason
    best: BestDomain | None
    content: Content = ""

    def fields(self) -> Decision:
        """Return the decision as a dictionary."""
        ours = self.payload.rindex(_FIRST_FIELD)  # Inside a string, its quotes would be escaped.
        own = json.loads(self.payload[:ours].decode() + "}")  # orjson would round huge integers.
        return own | orjson.loads(b"{" + self.payload[ours + 1 :])  # type: ignore[no-any-return]

    def without_sentences(self) -> bytes:
        """Return the payload with an empty `sentences`, marked as omitted."""
        kept = self.payload[: self.payload.rindex(SENTENCES_FIELD)]
        return kept + SENTENCES_FIELD + b'],"sentences_omitted":true}'


def marked_as_resent(payload: bytes) -> bytes:
    """Mark a decision as not the first of its document. One from release 0.1.0 has no place for that."""
    before, found, after = payload.rpartition(_OUR_FIELD)
    is_ours = found and _FIRST_FIELD in before and _FIRST_FIELD not in after and not after.startswith(b'"resent"')
    return before + found + b'"resent":true,' + after if is_ours else payload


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


def _marked(choice: Choice, gains: bytes, scores: bytes) -> bytes:
    """Join the gains and the scores of a document that a rule or a canary had a say in."""
    ruling, best, marks = choice.ruling, choice.assessment.best, Marks()
    if ruling.numbers:
        marks["rules"] = list(ruling.numbers)
    if ruling.domain:
        marks["scored_domain"] = best.domain if best else None
        scores = _continuation({"domain": ruling.domain, "confidence": 1.0})[:-1] + scores[scores.index(_JS_FIELD) :]
    if choice.canary_for:
        marks["canary_for"] = choice.canary_for
    return gains[:-1] + _continuation(marks) + scores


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
                if choice.ruling.numbers or choice.canary_for:
                    payload = document.raw[:-1] + own + _marked(choice, bytes(choice.gains.json[row]), bytes(scores))
                else:
                    payload = b"".join((document.raw[:-1], own, choice.gains.json[row], scores))
                decisions.append(EncodedDecision(payload, engine, reason, assessment.best, document.content))
            answers.append(decisions)
        return answers
