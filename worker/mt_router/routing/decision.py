"""A decision ready to send, with the few facts that metrics and reports need."""

import json
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from mt_router.routing.documents import Document
from mt_router.routing.encoding import DETAIL
from mt_router.routing.messages import SCHEMA, Reason
from mt_router.routing.policy import Choice


class Summary(NamedTuple):
    language: str  # of the profile that scored the document
    domain: str
    confidence: float
    js: float  # against `domain`
    tokens: float


class Decision(NamedTuple):
    payload: bytes  # JSON
    engine: str
    reason: Reason
    summary: Summary | None

    def fields(self) -> dict[str, Any]:
        return json.loads(self.payload)  # type: ignore[no-any-return]  # orjson would round huge integers.

    def without_sentences(self) -> bytes:
        return self.payload[: self.payload.rindex(DETAIL)] + DETAIL + b'],"sentences_omitted":true}'


@lru_cache(maxsize=4096)
def _own_fields(bundle: str, choice: Choice, detected: str | None) -> bytes:
    fields = {"schema": SCHEMA, "bundle": bundle, "engine": choice.engine, "reason": choice.reason.value}
    optional = {"preferred_engine": choice.preferred, "detected_lang": detected}
    return b"," + orjson.dumps(fields | {name: value for name, value in optional.items() if value})[1:-1]


def assemble(
    document: Document, bundle: str, choice: Choice, scores: bytes | memoryview, summary: Summary | None
) -> Decision:
    own = _own_fields(bundle, choice, document.source_lang if document.detected else None)
    return Decision(b"".join((document.raw[:-1], own, scores)), choice.engine, choice.reason, summary)
