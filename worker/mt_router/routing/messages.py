"""The shapes of our messages. The files in schemas/ are generated from these types."""

from enum import StrEnum
from typing import Annotated, Any, Literal, NotRequired

from annotated_types import Ge, Le
from typing_extensions import TypedDict

SCHEMA = 1
Share = Annotated[float, Ge(0), Le(1)]
Count = Annotated[int, Ge(0)]


class Reason(StrEnum):
    """Why a document went to its engine."""

    MATCHED = "matched"
    BEST_QUALITY = "best_quality"
    PINNED = "pinned"
    DIVERTED = "diverted"
    AMBIGUOUS = "ambiguous"
    UNKNOWN_DOMAIN = "unknown_domain"
    TOO_SHORT = "too_short"
    NO_SPECIALIST = "no_specialist"
    WRONG_LANGUAGE = "wrong_language"
    UNSUPPORTED_LANGUAGE = "unsupported_language"
    UNDETECTED_LANGUAGE = "undetected_language"


class Cause(StrEnum):
    """Why a document was rejected."""

    INVALID_JSON = "invalid_json"
    INVALID_DOCUMENT = "invalid_document"
    RESERVED_FIELD = "reserved_field"
    TOO_LARGE = "too_large"
    TOO_MANY_SENTENCES = "too_many_sentences"
    TOO_DEEP = "too_deep"
    NO_ENGINE = "no_engine"
    INVALID_PIN = "invalid_pin"
    DECISION_TOO_LARGE = "decision_too_large"
    ENGINE_UNAVAILABLE = "engine_unavailable"
    UNREADABLE = "unreadable"
    INTERNAL_ERROR = "internal_error"


class DocumentMessage(TypedDict):
    """A document has either `text` or `segments`. Other fields are passed on."""

    id: str | float
    text: NotRequired[str | None]
    segments: NotRequired[list[str] | None]
    source_lang: NotRequired[str | None]
    target_lang: NotRequired[str | None]
    format: NotRequired[str | None]
    metadata: NotRequired[Any]
    tenant: NotRequired[str | None]
    pin_engine: NotRequired[str | None]


class Group(TypedDict):
    """The sentences whose heaviest component is `component`, weighed together."""

    component: str
    weights: list[Share]


class Sentence(TypedDict):
    """`group` indexes `hybrid`. With `text`, `start` and `end` are code points and tile it."""

    weights: list[Share]
    group: Count
    domain: str
    start: NotRequired[Count]
    end: NotRequired[Count]


class Part(TypedDict):
    """A run of a split document: its place in the whole, in code points or in segments."""

    whole: str
    index: Count
    count: Count
    start: Count
    end: Count


class DecisionMessage(DocumentMessage):
    """The document's own fields unchanged, and the decision. Read it with isolation.level=read_committed."""

    schema: Literal[1]
    bundle: str
    engine: str
    reason: Reason
    domain: str | None
    confidence: Share
    js: dict[str, Share]
    components: list[str]
    weights: list[Share]
    hybrid: list[Group]
    sentences: list[Sentence]
    detected_lang: NotRequired[str]
    preferred_engine: NotRequired[str]
    sentences_omitted: NotRequired[Literal[True]]
    split_part: NotRequired[Part]


class RejectionMessage(TypedDict):
    """What `route` prints in a decision's place."""

    error: Cause
    message: str
    line: Count
    file: NotRequired[str]


RESERVED = frozenset(DecisionMessage.__annotations__) - frozenset(DocumentMessage.__annotations__) | {"error"}
