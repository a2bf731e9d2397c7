"""Turns the ledgers into the report's rows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from mt_router.analysis.traffic.gathering import Gathered
from mt_router.analysis.traffic.ledger import NO_ENGINE, NO_TIME, Ledger, Place, Sums
from mt_router.analysis.traffic.report import ErrorCount, Latency, Row
from mt_router.config.engine import Engine

Key = tuple[str, str, str]  # a value of a place, an engine and a reason
_DAY = Place._fields.index("day")


def spend_of(engines: Mapping[str, Engine], characters: Mapping[str, int]) -> float | None:
    """Price each engine's characters. Returns None if no engine has a price."""
    if not any(engine.price for engine in engines.values()):
        return None
    return round(sum(engines[name].cost_of(count) for name, count in characters.items() if name in engines), 6)


def _latency(seconds: Sequence[float]) -> Latency | None:
    if not seconds:
        return None
    median, p95 = np.quantile(seconds, [0.5, 0.95]).round(4).tolist()
    return Latency(median=median, p95=p95, sample=len(seconds))


class Breakdown:
    """Groups the gathered sums."""

    def __init__(self, gathered: Gathered, engines: Mapping[str, Engine]) -> None:
        self._gathered, self._engines, self._delays = gathered, engines, list(gathered.delays)
        self._diverted = gathered.decisions.diverted | gathered.results.diverted  # A result repeats its decision's.

    def _counts_errors(self, ledger: Ledger, engine: str) -> bool:
        """Tell whether a side's errors count. `route` and `translate` both print a rejection, which is one error."""
        gathered = self._gathered
        return ledger is gathered.decisions or engine != NO_ENGINE or not gathered.decisions.errors

    def _row(self, name: str, traffic: list[tuple[Key, Sums]], outcomes: Counter[str], seconds: list[float]) -> Row:
        engines, reasons, characters = Counter[str](), Counter[str](), Counter[str]()
        for (_, engine, reason), sums in traffic:
            engines[engine] += sums.documents
            reasons[reason] += sums.documents
            characters[engine] += sums.characters
        judged = sum(sums.judged for _, sums in traffic)
        return Row(
            name=name,
            documents=engines.total(),
            characters=characters.total(),
            engines=dict((+engines).most_common()),
            reasons=dict((+reasons).most_common()),
            canaries=sum(sums.canaries for _, sums in traffic),
            expected_gain=round(sum(sums.gain for _, sums in traffic) / judged, 3) if judged else None,
            spend=spend_of(self._engines, characters),
            results=outcomes["results"],
            errors=outcomes["errors"],
            latency=_latency(seconds),
        )

    def _rows(self, table: int, name_of: Callable[[Key], str], counted: Ledger) -> list[Row]:
        traffic, outcomes = defaultdict[str, list[tuple[Key, Sums]]](list), defaultdict[str, Counter[str]](Counter)
        for key, sums in counted.tables[table].items():
            if sums.documents:
                traffic[name_of(key)].append((key, sums))
        for ledger in (self._gathered.decisions, self._gathered.results):
            for key, sums in ledger.tables[table].items():
                if errors := sums.errors * self._counts_errors(ledger, key[1]):
                    outcomes[name_of(key)]["errors"] += errors
                if sums.results:
                    outcomes[name_of(key)]["results"] += sums.results
        seconds = defaultdict[str, list[float]](list)
        for delay in self._delays:
            seconds[name_of((delay.place[table], delay.engine, delay.reason))].append(delay.seconds)
        rows = [self._row(name, traffic[name], outcomes[name], seconds[name]) for name in {*traffic, *outcomes}]
        return sorted(rows, key=lambda row: (-row["documents"], row["name"]))

    def total(self) -> Row:
        """Sum up all the traffic."""
        rows = self._rows(_DAY, lambda _: "all", self._gathered.traffic)
        return (rows[0] if rows else self._row("all", [], Counter(), [])) | {"diverted": self._diverted.total()}

    def by_engine(self) -> list[Row]:
        """List the engines, the busiest first."""
        rows = {row["name"]: row for row in self._rows(_DAY, lambda key: key[1], self._gathered.traffic)}
        rows |= {name: self._row(name, [], Counter(), []) for name in sorted(self._diverted.keys() - rows.keys())}
        return [row | {"diverted": self._diverted[name]} for name, row in rows.items()]

    def by_reason(self) -> list[Row]:
        """List the reasons, the commonest first."""
        return self._rows(_DAY, lambda key: key[2] or NO_ENGINE, self._gathered.traffic)

    def by(self, field: str) -> list[Row]:
        """List the language pairs or the tenants, the busiest first."""
        return self._rows(Place._fields.index(field), lambda key: key[0], self._gathered.traffic)

    def by_day(self) -> list[Row]:
        """List the days in order. Where only the results have times, they are what is counted."""
        sides = (self._gathered.traffic, self._gathered.results)
        timed = (
            side for side in sides if any(key[0] != NO_TIME and one.documents for key, one in side.tables[_DAY].items())
        )
        return sorted(self._rows(_DAY, lambda key: key[0], next(timed, sides[0])), key=lambda row: row["name"])

    def errors(self) -> list[ErrorCount]:
        """List the errors, the commonest first."""
        counts = Counter[tuple[str, str]]()
        for ledger in (self._gathered.decisions, self._gathered.results):
            counts.update({key: count for key, count in ledger.errors.items() if self._counts_errors(ledger, key[0])})
        return [ErrorCount(engine=engine, error=error, count=count) for (engine, error), count in counts.most_common()]
