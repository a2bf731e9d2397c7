"""The fields that a report reads of decisions, results and rejections. The rest is skipped unparsed."""

from datetime import UTC, datetime
from enum import Enum, auto
from functools import lru_cache

import msgspec
from msgspec import UNSET, Raw, Struct, UnsetType

from mt_router.messages import languages
from mt_router.messages.document import Content

_ABSENT = Raw()
_LAST_MS = 253_402_300_800_000  # the end of the year 9999


class Kind(Enum):
    """What a message is."""

    DECISION = auto()
    RESULT = auto()
    REJECTION = auto()


class Unreadable(Exception):
    """A line or record that is none of ours. The message does not quote it."""


class Ours(Struct, gc=False):
    """The `mt_router` field of a decision, a result or a result's part."""

    gains: dict[str, float] | None = None
    gain: float | None = None
    over: str | None = None
    bundle: str | None = None
    characters: int = 0
    rules: list[int] | None = None
    scored_domain: str | UnsetType | None = UNSET
    canary_for: str | None = None
    resent: bool = False
    time: datetime | None = None
    seconds: float | None = None

    @property
    def has_ruled_domain(self) -> bool:
        """Whether a rule set the domain."""
        return self.scored_domain is not UNSET


_NOTHING = Ours()


class Part(Struct, gc=False):
    """A part in the result of a split document."""

    engine: str | None
    reason: str | None
    mt_router: Ours = msgspec.field(default_factory=Ours)


class Message(Struct, gc=False):
    """Any of our messages. A name that a sender's own field may have is left raw until the kind is known."""

    id: str | int | float | UnsetType | None = UNSET
    source_lang: str | None = None
    detected_lang: str | None = None
    target_lang: str | list[str] | None = None
    tenant: str | None = None
    format: str | None = None
    text: str | None = None
    segments: list[str] | None = None
    schema: int | None = None
    bundle: str | None = None
    engine: str | None = None
    reason: str | None = None
    preferred_engine: str | None = None
    domain: str | None = None
    confidence: float = 0.0
    js: Raw = _ABSENT
    mt_router: Ours | None = None
    error: str | None = None
    translation: Raw = _ABSENT
    parts: Raw = _ABSENT
    payload: Raw = _ABSENT  # It is then a record as `kcat -J` prints it.

    @property
    def ours(self) -> Ours:
        """The `mt_router` field, which is empty in what release 0.1.0 wrote."""
        return self.mt_router or _NOTHING

    @property
    def content(self) -> Content:
        """A decision's text or segments."""
        return self.segments or self.text or ""

    @property
    def pair(self) -> tuple[str | None, str | None]:
        """The languages, each in its usual spelling."""
        target = self.target_lang if isinstance(self.target_lang, str) else None
        return _pair(self.detected_lang or self.source_lang, target)

    def own_js(self) -> float | None:
        """Return a decision's JS against its domain."""
        try:
            return _parse(_scores, self.js).get(self.domain or "")
        except Unreadable:
            return None

    def split_parts(self) -> list[Part]:
        """Return a result's parts, if it has any."""
        return _parse(_parts, self.parts) if self.parts else []


class _Dumped(Struct):
    """A Kafka record as `kcat -J` prints it."""

    ts: int
    payload: str


_messages, _dumped = msgspec.json.Decoder(Message), msgspec.json.Decoder(_Dumped)
_scores, _parts = msgspec.json.Decoder(dict[str, float]), msgspec.json.Decoder(list[Part])
Seen = tuple[Kind, Message, int | None]  # with its time, in milliseconds since 1970


@lru_cache(maxsize=1024)
def _canonical_pair(source: str, target: str) -> tuple[str | None, str | None]:
    first, second = (None if (tag := languages.canonical(one)) == "und" else tag for one in (source, target))
    return first, second


def _pair(source: str | None, target: str | None) -> tuple[str | None, str | None]:
    return _canonical_pair((source or "")[:100], (target or "")[:100])


def _parse[Parsed](decoder: msgspec.json.Decoder[Parsed], raw: bytes | str | Raw) -> Parsed:
    try:
        return decoder.decode(raw)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Unreadable(
            f"not a decision or a result: {'not UTF-8' if isinstance(error, UnicodeError) else error}"
        ) from None


def as_utc(time: datetime) -> datetime:
    """Take a time without a zone as UTC."""
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def read(raw: bytes | str, time_ms: int | None = None, is_result: bool = False) -> Seen:
    """Parse a line or a record. With `is_result`, it is from the result topic. Raises `Unreadable`."""
    message = _parse(_messages, raw)
    if time_ms is None and (time := message.ours.time):
        time_ms = int(1000 * as_utc(time).timestamp())
    time_ms = time_ms if time_ms and 0 < time_ms < _LAST_MS else None
    if message.schema is not None and message.engine and not is_result:
        return Kind.DECISION, message, time_ms
    if message.id is not UNSET and (message.error or (message.translation and message.engine)):
        message.split_parts()  # Any fault in them shows now, where its place is known.
        return Kind.RESULT, message, time_ms
    if message.error:
        return Kind.REJECTION, message, time_ms
    if message.text is not None or message.segments is not None:
        raise Unreadable("it is a document, and no decision; pass it through `mt-router route` first")
    if not message.payload:
        raise Unreadable("not a decision or a result, since it has neither `engine` nor `error`")
    record = _parse(_dumped, raw)
    return read(record.payload, record.ts)


def rejected(document: bytes, cause: str) -> Message:
    """Describe a dead letter, with its document's tenant and languages if those can be read."""
    try:
        return msgspec.structs.replace(_parse(_messages, document), error=cause, engine=None, reason=None)
    except Unreadable:
        return Message(error=cause)
