"""Puts the report together from what was gathered, and from what router.toml and its bundles add."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from mt_router.analysis.traffic.advice import Invocation, next_steps, samples_by_file
from mt_router.analysis.traffic.breakdown import Breakdown
from mt_router.analysis.traffic.drift import Drift, find_drift
from mt_router.analysis.traffic.gain import total_gain
from mt_router.analysis.traffic.gathering import Gathered
from mt_router.analysis.traffic.groups import find_groups
from mt_router.analysis.traffic.ledger import MOST_CELLS, NO_ENGINE, NO_TIME, OTHER
from mt_router.analysis.traffic.messages import Kind
from mt_router.analysis.traffic.report import TrafficReport
from mt_router.analysis.traffic.sources import Reader
from mt_router.config.settings import Settings
from mt_router.errors import BundleError
from mt_router.messages.rejection import Cause
from mt_router.model.bundle import load_bundle
from mt_router.model.publishing import previous_of
from mt_router.training.reuse import read_record
from mt_router.training.validation import Lesson


def _lessons(bundle: Path) -> dict[str, list[Lesson]]:
    """Read what the builds of the live bundle and of the one before measured."""
    records = (found[0] for folder in (previous_of(bundle.resolve()), bundle) if (found := read_record(folder)))
    return {record.hash: [one for stage in record.learning.values() for one in stage.lessons] for record in records}


def _drifts(gathered: Gathered, settings: Settings | None, notes: list[str]) -> list[Drift]:
    if not (settings and gathered.placed.items):
        return []
    try:
        bundle = load_bundle(settings.bundle)
    except BundleError as error:
        notes.append(f"Drift is not measured: {error}.")
        return []
    if others := sum(one.bundle != bundle.hash for one in gathered.placed.items):
        share = others / len(gathered.placed.items)
        notes.append(f"Drift is measured only for the live bundle, and another made {share:.0%} of the decisions.")
    return find_drift(gathered.placed, bundle)


def _gaps(report: TrafficReport, gathered: Gathered, reader: Reader, settings: Settings | None) -> Iterator[str]:
    """Say what the report could not know, and how to supply it."""
    if reader.unreadable:
        yield f"{reader.unreadable:,} message(s) could not be read. The first is at {reader.first_unreadable}."
    if reader.timeless:
        yield f"{reader.timeless:,} message(s) state no time, and so lie in no range."
    if reader.missing_topics:
        yield f"These topics do not exist: {', '.join(reader.missing_topics)}."
    if settings is None:
        yield "Without router.toml, which -c names, there is no spend, drift or measured gain."
    elif report["total"]["spend"] is not None and (gone := report["total"]["engines"].keys() - settings.engines.keys()):
        yield f"Spend leaves out {len(gone)} engine(s) that router.toml does not have, such as {min(gone)}."
    if report["results"] and not report["decisions"]:
        yield "Results hold no source text or scores. New domains and drift are found only from decisions."
    if report["decisions"] and gathered.traffic is gathered.results:
        yield "There are more results than decisions, so traffic is counted from the results."
    if stopped := sum(
        one["count"] for one in report["errors"] if one["error"] == Cause.NO_ENGINE and one["engine"] != NO_ENGINE
    ):
        yield f"A newer rule stopped {stopped:,} decision(s) short of their engine, under which they are still counted."
    if reader.unselected and not any(gathered.counts.values()):
        yield f"None of {reader.unselected:,} message(s) is of that tenant and in that range of time."
    if report["decisions"] and not report["results"]:
        yield "There are no results, so errors are only the router's own, and latency is not known."
    if report["by_day"] and all(row["name"] == NO_TIME for row in report["by_day"]):
        yield "The messages state no times. Days and latency come from the topics, or from `translate --times`."
    if unjudged := gathered.traffic.documents - sum(sums.documents for sums in gathered.traffic.strata.values()):
        yield f"The gain leaves out {unjudged:,} document(s) that state none, as those from release 0.1.0 do."
    if any(len(table) > MOST_CELLS for ledger in (gathered.decisions, gathered.results) for table in ledger.tables):
        yield f"A table has more than {MOST_CELLS:,} entries, so it sums the later ones under {OTHER}."


def _time(time_ms: int | None) -> str | None:
    return None if time_ms is None else datetime.fromtimestamp(time_ms // 1000, UTC).isoformat()


def make_report(
    gathered: Gathered, reader: Reader, settings: Settings | None, asked: Invocation
) -> tuple[TrafficReport, dict[str, list[str]]]:
    """Return the report, and the sampled texts behind its next steps, by the name of their file."""
    engines, notes = settings.engines if settings else {}, list[str]()
    breakdown = Breakdown(gathered, engines)
    gain = total_gain(gathered.traffic.strata, _lessons(settings.bundle) if settings else {}, engines)
    groups, drifts = find_groups(gathered.foreign, gathered.placed.items), _drifts(gathered, settings, notes)
    report = TrafficReport(
        decisions=gathered.counts[Kind.DECISION],
        results=gathered.counts[Kind.RESULT],
        rejections=gathered.counts[Kind.REJECTION],
        first=_time(gathered.first_ms),
        last=_time(gathered.last_ms),
        total=breakdown.total(),
        by_engine=breakdown.by_engine(),
        by_reason=breakdown.by_reason(),
        by_pair=breakdown.by("pair"),
        by_tenant=breakdown.by("tenant"),
        by_day=breakdown.by_day(),
        errors=breakdown.errors(),
        gain=gain,
        next_steps=next_steps(groups, drifts, gain["engines"] if gain else [], asked),
        notes=notes,
    )
    notes[:0] = _gaps(report, gathered, reader, settings)
    return report, samples_by_file(groups, drifts)
