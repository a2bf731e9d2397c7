"""What a report keeps of single messages: even samples of a fixed size, the same for the same input."""

import random
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from mt_router.analysis.traffic.ledger import Place, short
from mt_router.analysis.traffic.messages import Message
from mt_router.messages.decision import Reason
from mt_router.messages.document import Format, characters_in
from mt_router.messages.rejection import Rejection
from mt_router.routing.decoding import format_named
from mt_router.text.markup.masking import visible

_EXCERPT, _MARKED_UP = 1000, 20_000  # characters that are kept of a text, and that are read to find as many visible
_MOST_DELAYS = 50_000


class Reservoir[Item]:
    """An even sample of a stream of any length."""

    def __init__(self, size: int) -> None:
        self.items: list[Item] = []
        self.seen, self._size, self._random = 0, size, random.Random(0).random

    def slot(self) -> slice | None:
        """Count one more, and return where in `items` it goes, if it is to be kept. Only then need it be made."""
        self.seen += 1
        at = self.seen - 1 if self.seen <= self._size else int(self._random() * self.seen)
        return slice(at, at + 1) if at < self._size else None

    @property
    def weight(self) -> float:
        """How many of the stream each item stands for."""
        return self.seen / max(len(self.items), 1)


class Excerpt(NamedTuple):
    """The start of a decision's text, with what the scores said of all of it."""

    language: str
    bundle: str
    domain: str | None
    confidence: float
    js: float | None
    is_novel: bool  # It fell back as `unknown_domain`.
    text: str  # a segment to a line
    share: float  # of the document's characters, that `text` was taken from


def _start(text: str, most: int) -> str:
    """Cut a text short, at the end of a line or else of a word if there is one near."""
    if len(text) <= most:
        return text
    return text[: next((end for mark in "\n " if (end := text.rfind(mark, most // 2, most)) > 0), most)]


def excerpt_of(decision: Message, language: str) -> Excerpt:
    """Keep what is needed of a decision. Of HTML and Markdown, only the visible text is kept."""
    content = decision.content
    whole = content if isinstance(content, str) else "\n".join(content[:_MARKED_UP])
    try:
        text_format = format_named(decision.format)
    except Rejection:
        text_format = Format.TEXT
    if text_format is Format.TEXT:
        read = words = whole
    else:
        read = _start(whole, _MARKED_UP)
        (words,) = visible([read], {0: text_format})
    text = _start(words, _EXCERPT)
    share = len(read) / max(characters_in(content), len(whole), 1) * len(text) / max(len(words), 1)
    bundle, domain = short(decision.bundle, ""), decision.domain and short(decision.domain, "")
    is_novel = decision.reason == Reason.UNKNOWN_DOMAIN
    return Excerpt(language, bundle, domain, decision.confidence, decision.own_js(), is_novel, text, share)


class Delay(NamedTuple):
    """How long one result took from its decision."""

    place: Place
    engine: str
    reason: str
    seconds: float


class Delays:
    """Samples the time from decision to result, whichever of the two is read first.

    Where they must be joined, both are kept if their id's hash is below a bound, which falls as more come.
    """

    def __init__(self) -> None:
        self._stated, self._bound = Reservoir[Delay](_MOST_DELAYS), 1 << 32
        self._decided: dict[tuple[int, int, str | None], int] = {}
        self._answered: dict[tuple[int, int, str | None], tuple[int, Place, str, str]] = {}

    def _key(self, message: Message) -> tuple[int, int, str | None] | None:
        if max(len(self._decided), len(self._answered)) > _MOST_DELAYS:
            self._bound //= 2
            self._decided = {key: one for key, one in self._decided.items() if key[0] < self._bound}
            self._answered = {key: one for key, one in self._answered.items() if key[0] < self._bound}
        name = str(message.id).encode()
        lot = zlib.crc32(name) * 0x9E3779B1 & 0xFFFFFFFF  # A checksum alone would not mix ids that count up.
        return (lot, hash((name, message.tenant)), message.pair[1]) if lot < self._bound else None

    def add_decision(self, decision: Message, time_ms: int) -> None:
        """Note when a document was decided."""
        if key := self._key(decision):
            self._decided[key] = min(time_ms, self._decided.get(key, time_ms))

    def add_result(self, result: Message, time_ms: int | None, place: Place, engine: str, reason: str) -> None:
        """Note when a document was translated, or how long that took if the result says so."""
        if (seconds := result.ours.seconds) is not None:
            if slot := self._stated.slot():
                self._stated.items[slot] = [Delay(place, engine, reason, seconds)]
        elif time_ms is not None and (key := self._key(result)):
            own = time_ms, place, engine, reason
            self._answered[key] = min(own, self._answered.get(key, own))

    def __iter__(self) -> Iterator[Delay]:
        yield from self._stated.items
        for (lot, name, target), (time_ms, place, engine, reason) in self._answered.items():
            # A result may name the target that its decision left open.
            decided_ms = self._decided.get((lot, name, target), self._decided.get((lot, name, None)))
            if decided_ms is not None:
                yield Delay(place, engine, reason, max(time_ms - decided_ms, 0) / 1000)
