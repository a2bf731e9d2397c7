"""The one pass over the messages."""

from collections.abc import Iterable

from mt_router.analysis.traffic.ledger import NO_ENGINE, OTHER, Ledger, Place, place_of, short
from mt_router.analysis.traffic.messages import Kind, Message, Part, Seen
from mt_router.analysis.traffic.samples import Delays, Excerpt, Reservoir, excerpt_of
from mt_router.messages.decision import Reason
from mt_router.messages.document import characters_in

_FOREIGN = frozenset({Reason.UNKNOWN_DOMAIN, Reason.UNSUPPORTED_LANGUAGE})
_UNJUDGED = frozenset({Reason.TOO_SHORT, Reason.WRONG_LANGUAGE})
_MOST_FOREIGN, _MOST_PLACED = 3000, 10_000
ABOUT_AS_MANY = 1.1  # A range of time cuts a few results off from their decisions.
SURE = 0.5  # the confidence from which a document is taken to be of its domain's subject


class Gathered:
    """All that is kept of the messages."""

    def __init__(self, messages: Iterable[Seen]) -> None:
        self.decisions, self.results, self.delays = Ledger(), Ledger(), Delays()
        self.foreign = Reservoir[Excerpt](_MOST_FOREIGN)  # of the documents that fell back as unlike the corpora
        self.placed = Reservoir[Excerpt](_MOST_PLACED)  # of those that are probably of some domain's subject
        self.counts = dict.fromkeys(Kind, 0)
        self.first_ms: int | None = None
        self.last_ms: int | None = None
        for kind, message, time_ms in messages:
            if message.ours.resent:
                continue
            self.counts[kind] += 1
            if time_ms is not None:
                self.first_ms, self.last_ms = min(time_ms, self.first_ms or time_ms), max(time_ms, self.last_ms or 0)
            place, engine, reason = (
                place_of(message, time_ms),
                short(message.engine, NO_ENGINE),
                short(message.reason, ""),
            )
            if message.preferred_engine:
                ledger = self.decisions if kind is Kind.DECISION else self.results
                ledger.add_diversion(short(message.preferred_engine, OTHER))
            if kind is Kind.DECISION:
                self._add_decision(message, time_ms, place, engine, reason)
            elif kind is Kind.RESULT:
                self._add_result(message, time_ms, place, engine, reason)
            else:
                self.decisions.add_outcome(place, NO_ENGINE, "", message.error, is_result=False)

    @property
    def traffic(self) -> Ledger:
        """The side by which traffic is counted, so that a document with both counts once."""
        return self.results if self.results.documents > ABOUT_AS_MANY * self.decisions.documents else self.decisions

    def _add_decision(self, decision: Message, time_ms: int | None, place: Place, engine: str, reason: str) -> None:
        ours = decision.ours
        gain = ours.gains.get(engine) if ours.gains else None
        self.decisions.add_traffic(place, decision, engine, reason, ours, characters_in(decision.content), gain)
        if time_ms is not None:
            self.delays.add_decision(decision, time_ms)
        if ours.has_ruled_domain or reason in _UNJUDGED or not (language := decision.pair[0]):
            return
        for sample, belongs in ((self.foreign, reason in _FOREIGN), (self.placed, decision.confidence >= SURE)):
            if belongs and (slot := sample.slot()):
                sample.items[slot] = [excerpt_of(decision, language)]

    def _add_result(self, result: Message, time_ms: int | None, place: Place, engine: str, reason: str) -> None:
        self.results.add_outcome(place, engine, reason, result.error, is_result=True)
        if not result.engine:
            return
        for part in result.split_parts() or [Part(engine, reason, result.ours)]:
            own, characters = part.mt_router, 0 if result.error else part.mt_router.characters
            names = short(part.engine, OTHER), short(part.reason, "")
            self.results.add_traffic(place, result, *names, own, characters, own.gain)
        if not result.error:
            self.delays.add_result(result, time_ms, place, engine, reason)
