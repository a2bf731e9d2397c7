"""A rejection: why a document has no decision."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, NotRequired, TypedDict

from annotated_types import Ge
from pydantic import GetPydanticSchema

from mt_router.messages.document import Document


class Cause(StrEnum):
    """Why a document was rejected."""

    INVALID_JSON = "invalid_json"
    INVALID_DOCUMENT = "invalid_document"
    RESERVED_FIELD = "reserved_field"
    MISNAMED_FIELD = "misnamed_field"
    TOO_LARGE = "too_large"
    TOO_MANY_SENTENCES = "too_many_sentences"
    TOO_DEEP = "too_deep"
    NO_ENGINE = "no_engine"
    INVALID_PIN = "invalid_pin"
    DECISION_TOO_LARGE = "decision_too_large"
    ENGINE_UNAVAILABLE = "engine_unavailable"
    UNREADABLE = "unreadable"
    INTERNAL_ERROR = "internal_error"


class RejectionFields(TypedDict):
    """What `route` prints instead of a decision."""

    error: Annotated[str, GetPydanticSchema(lambda _, handler: handler.generate_schema(Cause))]
    message: str
    line: Annotated[int, Ge(0)]
    file: NotRequired[str]
    target_lang: NotRequired[str]


class Rejection(Exception):
    """A document that cannot be routed. The message never quotes it, because messages reach headers and logs."""

    def __init__(self, cause: Cause, message: str, target: Document | None = None) -> None:
        """Describe a rejection. If it concerns one language of a list, `target` is the document for that one."""
        super().__init__(cause, message)
        self.cause, self.message, self.target = cause, message, target

    def detached(self) -> Rejection:
        """Return a copy without the traceback and context, which would keep the document in memory."""
        return Rejection(self.cause, self.message)

    def fields(self, line: int) -> RejectionFields:
        """Describe the rejection of the document on `line` of the input."""
        fields = RejectionFields(error=self.cause.value, message=self.message, line=line)
        if self.target and self.target.target_lang:
            fields["target_lang"] = self.target.target_lang
        return fields


def each_of[Item](answer: Sequence[Item | Rejection] | Rejection) -> Sequence[Item | Rejection]:
    """Return what a record came to as a sequence, also if it was rejected whole."""
    return (answer,) if isinstance(answer, Rejection) else answer
