"""A decision: what an engine receives. schemas/decision.schema.json is generated from `Decision`."""

from enum import StrEnum
from typing import Annotated, Final, Literal, NotRequired, TypedDict

from annotated_types import Ge, Le
from pydantic import GetPydanticSchema

from mt_router.messages.document import DocumentFields

SCHEMA: Final = 1
Share = Annotated[float, Ge(0), Le(1)]
Count = Annotated[int, Ge(0)]


class Reason(StrEnum):
    """Why a document went to its engine."""

    MATCHED = "matched"
    BEST_QUALITY = "best_quality"
    BEST_VALUE = "best_value"
    PINNED = "pinned"
    DIVERTED = "diverted"
    AMBIGUOUS = "ambiguous"
    UNKNOWN_DOMAIN = "unknown_domain"
    TOO_SHORT = "too_short"
    NO_SPECIALIST = "no_specialist"
    WRONG_LANGUAGE = "wrong_language"
    UNSUPPORTED_LANGUAGE = "unsupported_language"
    UNDETECTED_LANGUAGE = "undetected_language"


ReasonName = Annotated[str, GetPydanticSchema(lambda _, handler: handler.generate_schema(Reason))]


class Group(TypedDict):
    """The sentences whose heaviest component is `component`, weighed together."""

    component: str
    weights: list[Share]


class Sentence(TypedDict):
    """One sentence's scores. `group` indexes `hybrid`. With `text`, `start` and `end` are code points and tile it."""

    weights: list[Share]
    group: Count
    domain: str
    start: NotRequired[Count]
    end: NotRequired[Count]


class Part(TypedDict):
    """Where a part of a split document lies in the whole, in code points or in segments."""

    whole: str
    index: Count
    count: Count
    start: Count
    end: Count


class Marks(TypedDict, total=False):
    """What else than its scores sent a document where it went. A decision and its result both have these."""

    rules: list[Count]  # the numbers, from 1, of those that applied
    scored_domain: str | None  # the best domain by the scores, if a rule set `domain`
    canary_for: str  # the engine that would have had it


class Expectation(Marks):
    """What each eligible engine is expected to gain over the first fallback, in chrF points, and what that rests on."""

    gains: dict[str, float]
    over: NotRequired[str]  # that fallback
    basis: list[Literal["prior", "corrections", "quality", "outcomes"]]
    outcomes: NotRequired[dict[str, Count]]  # how many measured each engine
    resent: NotRequired[Literal[True]]  # `run-engines` passed it on, so an earlier record has the same document.


class DecisionScores(TypedDict):
    """The fields of a decision that come from the scores."""

    domain: str | None
    confidence: Share
    js: dict[str, Share]
    components: list[str]
    weights: list[Share]
    hybrid: list[Group]
    sentences: list[Sentence]
    sentences_omitted: NotRequired[Literal[True]]


class DecisionChoice(TypedDict):
    """The fields of a decision that say where the document or its part goes, and why."""

    schema: Literal[1]
    bundle: str
    engine: str
    reason: ReasonName
    preferred_engine: NotRequired[str]
    detected_lang: NotRequired[str]
    split_part: NotRequired[Part]


class Decision(DocumentFields, DecisionChoice, DecisionScores):
    """The document's own fields unchanged, and the decision. Read it with isolation.level=read_committed."""

    mt_router: NotRequired[Expectation]  # Release 0.1.0 does not write it.


RESERVED = frozenset(Decision.__annotations__) - frozenset(DocumentFields.__annotations__) | {"error"}
