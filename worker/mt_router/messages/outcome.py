"""An outcome: evidence that `build` learns from. schemas/outcome.schema.json is generated from these types."""

from typing import Annotated, NotRequired, TypedDict

from pydantic import Field

from mt_router.messages.document import Format

Text = str | list[str]  # A list has the segments of one document.
Score = Annotated[float, Field(ge=-1e6, le=1e6)]


class OutcomeFields(TypedDict):
    """What both kinds of outcome have. Other fields are ignored."""

    source_lang: str
    source: Text
    format: NotRequired[Format | None]
    document: NotRequired[str | int | None]  # Cross-validation keeps the outcomes of one document together.


class Measurement(OutcomeFields):
    """How well some engines translated a text: their translations with a reference, or scores, higher being better."""

    target_lang: str
    reference: NotRequired[Text | None]
    translations: NotRequired[dict[str, Text | None] | None]
    scores: NotRequired[dict[str, Score | None] | None]


class Correction(OutcomeFields):
    """The right domain for a text, or null if it belongs to none."""

    domain: str | None


def joined(text: Text | None) -> str:
    """Return a text, or its segments, as one string."""
    return "\n".join(text) if isinstance(text, list) else text or ""
