"""Sums up where messages went, in tables whose size has a bound."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from mt_router.analysis.traffic.messages import Message, Ours
from mt_router.messages.decision import Reason

OTHER, NO_TENANT, NO_TIME, NO_ENGINE = "(other)", "(none)", "(no time)", "(rejected)"
MOST_CELLS = 50_000  # in each table. What comes after that is summed under OTHER.
_LONGEST_NAME, _DAY_MS = 100, 86_400_000
_FOR_GAIN = frozenset({Reason.MATCHED, Reason.BEST_QUALITY})
_NOT_FOR_GAIN = frozenset({Reason.PINNED, Reason.DIVERTED, Reason.BEST_VALUE})


class Place(NamedTuple):
    """The values by which traffic is broken down."""

    pair: str
    tenant: str
    day: str


class Stratum(NamedTuple):
    """Traffic of which one gain can be measured."""

    source: str | None
    target: str | None
    bundle: str | None
    over: str | None  # the general engine, which the gain counts from
    engine: str
    is_by_gain: bool  # No pin, diversion, price, canary or rule put it there, so a trial stands for it.


@dataclass(slots=True)
class Sums:
    """What some traffic comes to."""

    documents: int = 0
    characters: int = 0
    canaries: int = 0
    judged: int = 0  # the characters that have an expected gain
    gain: float = 0.0  # the sum of that over those characters
    results: int = 0
    errors: int = 0


@lru_cache(maxsize=4096)
def _day(number: int) -> str:
    return (date(1970, 1, 1) + timedelta(number)).isoformat()


def short(name: str | None, absent: str) -> str:
    """Cut a name from a message to a length that a table can hold."""
    return name[:_LONGEST_NAME] if name else absent


def pair_name(source: str | None, target: str | None) -> str:
    """Name a language pair for a table."""
    return f"{source or 'unknown'} to {target or 'any'}"


def place_of(message: Message, time_ms: int | None) -> Place:
    """Find a message's language pair, tenant and day in UTC."""
    day = NO_TIME if time_ms is None else _day(time_ms // _DAY_MS)
    return Place(pair_name(*message.pair), short(message.tenant, NO_TENANT), day)


class Ledger:
    """The sums of one side: decisions with their rejections, or results."""

    def __init__(self) -> None:
        self.tables: list[dict[tuple[str, str, str], Sums]] = [{} for _ in Place._fields]  # by value, engine, reason
        self.strata: dict[Stratum, Sums] = {}
        self.errors = Counter[tuple[str, str]]()  # by engine and error
        self.diverted = Counter[str]()  # by the engine that would have had them
        self.documents = 0

    def cells(self, place: Place, engine: str, reason: str) -> list[Sums]:
        """Return the sums that a message counts towards, one in each table."""
        found = []
        for table, value in zip(self.tables, place, strict=True):
            if (sums := table.get(key := (value, engine, reason))) is None:
                if len(table) >= MOST_CELLS:
                    key = (OTHER, engine, reason) if len(table) < 2 * MOST_CELLS else (OTHER, OTHER, OTHER)
                sums = table.setdefault(key, Sums())
            found.append(sums)
        return found

    def add_traffic(
        self, place: Place, message: Message, engine: str, reason: str, ours: Ours, characters: int, gain: float | None
    ) -> None:
        """Count a document, or one part of it, that went to an engine."""
        cells, is_canary = self.cells(place, engine, reason), ours.canary_for is not None
        if gain is not None:
            is_ruled = ours.has_ruled_domain or (ours.rules is not None and reason not in _FOR_GAIN)
            is_by_gain = not (is_canary or is_ruled or reason in _NOT_FOR_GAIN)
            bundle, over = short(message.bundle or ours.bundle, ""), short(ours.over, "")
            stratum = Stratum(*message.pair, bundle or None, over or None, engine, is_by_gain)
            if (sums := self.strata.get(stratum)) is None:
                key = stratum if len(self.strata) < MOST_CELLS else Stratum(None, None, None, None, OTHER, False)
                sums = self.strata.setdefault(key, Sums())
            cells.append(sums)
        self.documents += 1
        judged, gained = (0, 0.0) if gain is None else (characters, gain * characters)
        for sums in cells:
            sums.documents += 1
            sums.characters += characters
            sums.canaries += is_canary
            sums.judged += judged
            sums.gain += gained

    def add_diversion(self, engine: str) -> None:
        """Count a document that was diverted from an engine."""
        self.diverted[engine if engine in self.diverted or len(self.diverted) < MOST_CELLS else OTHER] += 1

    def add_outcome(self, place: Place, engine: str, reason: str, error: str | None, is_result: bool) -> None:
        """Count a result or a rejection."""
        for sums in self.cells(place, engine, reason):
            sums.results += is_result
            sums.errors += error is not None
        if error is not None:
            key = engine, short(error, OTHER)
            self.errors[key if key in self.errors or len(self.errors) < MOST_CELLS else (OTHER, OTHER)] += 1
