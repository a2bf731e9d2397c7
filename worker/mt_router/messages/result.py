"""A result: a document's translation into one language, or why it has none."""

from enum import StrEnum
from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import GetPydanticSchema

from mt_router.messages.decision import Count, Marks, ReasonName
from mt_router.messages.rejection import Cause


class Error(StrEnum):
    """Why a document that was routed has no translation."""

    NO_CONNECTOR = "no_connector"
    LANGUAGE_NEEDED = "language_needed"
    LANGUAGE_REFUSED = "language_refused"
    DOCUMENT_REFUSED = "document_refused"
    BAD_ANSWER = "bad_answer"
    MARKUP_LOST = "markup_lost"
    ENGINE_FAILED = "engine_failed"
    ENGINE_BUSY = "engine_busy"
    ENGINE_DOWN = "engine_down"
    QUOTA_SPENT = "quota_spent"
    KEY_REFUSED = "key_refused"
    WRONG_ENDPOINT = "wrong_endpoint"
    RESULT_TOO_LARGE = "result_too_large"
    PART_MISSING = "part_missing"


class Failure(Exception):
    """A document or request that failed. The message quotes neither the document nor the engine's answer."""

    def __init__(self, error: Error | Cause, message: str, retry_after_s: float | None = None) -> None:
        super().__init__(error, message)
        self.error, self.message, self.retry_after_s = error, message, retry_after_s


class Account(Marks):
    """What a translation counts for in a report. That of a split document leaves the gains to its parts."""

    characters: Count  # of the source, with any markup
    gain: NotRequired[float]  # that the decision expected of the engine
    over: NotRequired[str]  # the fallback that the gain counts from
    bundle: NotRequired[str]
    time: NotRequired[str]  # This and `seconds` come only from `translate --times`.
    seconds: NotRequired[float]


class ResultPart(TypedDict):
    """The engine of one part of a split document, and the part's place in the source."""

    engine: str
    reason: ReasonName
    start: Count
    end: Count
    mt_router: NotRequired[Account]


class Result(TypedDict):
    """Has either `translation`, which is a string for `text` and a list for `segments`, or `error` and `message`."""

    id: str | int | float | None
    source_lang: str | None
    target_lang: str | None
    engine: str | None
    reason: ReasonName | None
    preferred_engine: NotRequired[str]
    tenant: NotRequired[str | None]
    metadata: NotRequired[Any]
    mt_router: NotRequired[Account]
    parts: NotRequired[list[ResultPart]]
    translation: NotRequired[str | list[str]]
    error: NotRequired[Annotated[str, GetPydanticSchema(lambda _, handler: handler.generate_schema(Error | Cause))]]
    message: NotRequired[str]
