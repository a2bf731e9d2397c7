"""The gain over always using the general engine: what trials measured of each engine, weighed by its traffic."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from math import hypot

from mt_router.analysis.traffic.breakdown import spend_of
from mt_router.analysis.traffic.ledger import Stratum, Sums
from mt_router.analysis.traffic.report import Basis, EngineGain, Gain
from mt_router.config.engine import Engine
from mt_router.messages import languages
from mt_router.routing.prior import LOSS, OWN_GAIN
from mt_router.training.validation import Lesson, MeasuredGain

_LEEWAY = 0.25
_NEARLY_ALL = 0.95  # The few documents that were pinned or diverted are never measured.


def _measured(stratum: Stratum, sums: Sums, lessons: Sequence[Lesson]) -> MeasuredGain | None:
    """Find what the build of the stratum's bundle measured of its engine, on text like the stratum's."""
    if not (stratum.is_by_gain and stratum.source):
        return None
    source = languages.closest(stratum.source, {one.source for one in lessons if one.target})
    by_target = {one.target: one for one in lessons if one.source == source and one.target}
    lesson = by_target.get(languages.closest_target(stratum.target, by_target) or "")
    if not (lesson and lesson.over == stratum.over and (measured := lesson.engines.get(stratum.engine))):
        return None
    # If the router expects something else of this traffic than of the outcomes, they are another kind of text.
    least, most = min(measured.expected), max(measured.expected)
    is_alike = least - _LEEWAY * abs(least) <= sums.gain / sums.judged <= most + _LEEWAY * abs(most)
    return measured if is_alike else None


def _engine_gain(stratum: Stratum, members: Sequence[Sums], measured: MeasuredGain | None) -> EngineGain:
    characters = sum(one.judged for one in members)
    expected = sum(one.gain for one in members) / characters
    # Without a measurement, the bounds are the prior's for a specialist on others' text and on its own.
    value, low, high = measured.gain if measured else (expected, min(expected, -LOSS), max(expected, OWN_GAIN))
    return EngineGain(
        source_lang=stratum.source,
        target_lang=stratum.target,
        engine=stratum.engine,
        over=stratum.over,
        documents=sum(one.documents for one in members),
        characters=characters,
        value=round(value, 3),
        low=round(low, 3),
        high=round(high, 3),
        outcomes=measured.outcomes if measured else 0,
        is_by_gain=stratum.is_by_gain,
    )


def total_gain(
    strata: Mapping[Stratum, Sums], lessons: Mapping[str, Sequence[Lesson]], engines: Mapping[str, Engine]
) -> Gain | None:
    """Estimate the gain of all traffic whose decisions have gains. `lessons` are by the hash of their bundle.

    The errors of separate measurements add in squares. Those of mere expectations could all lean one way, and add up.
    """
    if not (total := sum(sums.judged for sums in strata.values())):
        return None
    alike = defaultdict[tuple[Stratum, int], list[Sums]](list)
    measurements, on_general = dict[int, MeasuredGain | None](), Counter[str]()
    for stratum, sums in strata.items():
        on_general[stratum.over or stratum.engine] += sums.judged
        if sums.judged and stratum.engine != stratum.over:
            measured = _measured(stratum, sums, lessons.get(stratum.bundle or "", ()))
            measurements[id(measured)] = measured
            alike[stratum._replace(bundle=None), id(measured)].append(sums)
    rows, margins, below, above = [], defaultdict[int, float](float), 0.0, 0.0
    for (stratum, source), members in alike.items():
        rows.append(row := _engine_gain(stratum, members, measurements[source]))
        share = row["characters"] / total
        if row["outcomes"]:
            margins[source] += share * (row["high"] - row["value"])  # Varieties of a language share a measurement.
        else:
            below, above = below + share * (row["value"] - row["low"]), above + share * (row["high"] - row["value"])
    value, margin = sum(row["characters"] * row["value"] for row in rows) / total, hypot(*margins.values())
    elsewhere = sum(row["characters"] for row in rows)
    measured_share = sum(row["characters"] for row in rows if row["outcomes"]) / elsewhere if elsewhere else 0.0
    basis: Basis = "measured" if measured_share >= _NEARLY_ALL else "partly measured" if measured_share else "expected"
    return Gain(
        value=round(value, 3),
        low=round(value - margin - below, 3),
        high=round(value + margin + above, 3),
        basis=basis,
        measured_share=round(measured_share, 4),
        expected=round(sum(sums.gain for sums in strata.values()) / total, 3),
        over=sorted({stratum.over for stratum in strata if stratum.over}),
        spend_on_general=spend_of(engines, on_general),
        engines=sorted(rows, key=lambda row: (-row["documents"], row["engine"])),
    )
