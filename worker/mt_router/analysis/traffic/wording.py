"""The sentences and tables of a report, shared by the terminal and the page."""

from collections.abc import Callable, Collection, Mapping, Sequence

from mt_router.analysis.tables import Table, number
from mt_router.analysis.traffic.ledger import NO_TENANT, NO_TIME, pair_name
from mt_router.analysis.traffic.report import Gain, NextStep, Row, TrafficReport

# The columns that a terminal has no room for, by a table's first.
_USUALLY_LEFT_OUT = ("Characters", "Expected gain", "Results", "Median / p95")
_LEFT_OUT = {"Engine": ("Why", "Expected gain", "Results")}
_BASIS = {
    "measured": "This is measured, with a 95% interval: held-out trial outcomes, weighed by each engine's traffic. "
    "It holds as far as the trial's text is like this traffic.",
    "partly measured": "This is partly measured: trial outcomes cover {:.0%} of the text that went to other engines. "
    "For the rest, the range is what the prior allows.",
    "expected": "This is only expected, not measured. The range is what the prior allows, from every specialist "
    "losing to every one gaining.",
}


def money(amount: float | None) -> str:
    """Format an amount, with more places if it would otherwise show as nothing."""
    return number(amount, ",.4f" if amount and amount < 0.1 else ",.2f")


def seconds(value: float) -> str:
    """Format a duration."""
    return f"{1000 * value:.0f} ms" if value < 1 else f"{value:,.1f} s"


def scope(report: TrafficReport) -> str:
    """Say what was read."""
    counts = "{decisions:,} decision(s), {results:,} result(s) and {rejections:,} rejection(s)".format_map(report)
    first, last = ((time or "")[:16].replace("T", " ") for time in (report["first"], report["last"]))
    return f"{counts}, from {first} to {last} UTC." if first else f"{counts}."


def gain_sentences(gain: Gain | None, spend: float | None) -> list[str]:
    """Say what routing gained and cost, and how sure that is."""
    if gain is None:
        return ["No gain can be given, since no decision or result states one."]
    general = gain["over"][0] if len(gain["over"]) == 1 else "the general engine"
    if not gain["engines"]:
        return [f"All of the text went to {general}, so routing gained nothing over it."]
    lines = ["Gain over always using {}: {value:+.2f} chrF points ({low:+.2f} to {high:+.2f}).".format(general, **gain)]
    lines.append(_BASIS[gain["basis"]].format(gain["measured_share"]))
    if spend is not None:
        lines.append(f"At today's prices it cost {money(spend)}, against {money(gain['spend_on_general'])} that way.")
    return lines


def _shares(counts: Mapping[str, int], most: int) -> str:
    total, commonest = sum(counts.values()), list(counts.items())[:most]
    shown = (f"{name} {count / total:.0%}" if 200 * count > total else f"{name} <1%" for name, count in commonest)
    return ", ".join(shown) + "…" * (len(counts) > most)


def _latency(row: Row) -> str:
    return f"{seconds(one['median'])} / {seconds(one['p95'])}" if (one := row["latency"]) else "-"


def _traffic_table(
    title: str, first: str, rows: Sequence[Row], total: Row, most: int, left_out: Collection[str], shares: int
) -> Table:
    """Lay rows out, without the columns that are empty for all the traffic."""
    columns: list[tuple[str, object, Callable[[Row], str]]] = [
        (first, True, lambda row: row["name"]),
        ("Documents", True, lambda row: f"{row['documents']:,}"),
        ("Characters", True, lambda row: f"{row['characters']:,}"),
        ("Where", first != "Engine", lambda row: _shares(row["engines"], shares)),
        ("Why", first != "Reason", lambda row: _shares(row["reasons"], shares)),
        ("As canary", first == "Engine" and total["canaries"], lambda row: f"{row['canaries']:,}"),
        ("Diverted from it", first == "Engine" and total["diverted"], lambda row: f"{row['diverted']:,}"),
        ("Expected gain", total["expected_gain"] is not None, lambda row: number(row["expected_gain"], "+.2f")),
        ("Spend", total["spend"] is not None, lambda row: money(row["spend"])),
        ("Results", total["results"], lambda row: f"{row['results']:,}"),
        ("Errors", total["results"] or total["errors"], lambda row: f"{row['errors']:,}"),
        ("Median / p95", total["latency"], _latency),
    ]
    shown = [(name, cell) for name, is_shown, cell in columns if is_shown and name not in left_out]
    kept, which = (rows[-most:], "last") if first == "Day" else (rows[:most], "first")
    title += f" (the {which} {most} of {len(rows):,}; --json has all)" * (len(rows) > most)
    return Table(title, [name for name, _ in shown], [[cell(row) for _, cell in shown] for row in kept])


def _gain_table(gain: Gain, most: int) -> Table:
    rows = [
        [
            one["engine"],
            pair_name(one["source_lang"], one["target_lang"]),
            f"{one['documents']:,}",
            "{value:+.2f} ({low:+.2f} to {high:+.2f})".format_map(one),
            f"measured on {one['outcomes']:,} outcomes"
            if one["outcomes"]
            else "expected" + "; sent by a pin, rule, price, canary or diversion" * (not one["is_by_gain"]),
        ]
        for one in gain["engines"][:most]
    ]
    return Table("Gain by engine, in chrF points", ["Engine", "Languages", "Documents", "Gain", "Basis"], rows)


def _layout(first: str, superseded: Collection[str], is_brief: bool) -> tuple[Collection[str], int]:
    """Return the columns to leave out of a table, and how many engines or reasons a cell names."""
    return (_LEFT_OUT.get(first, _USUALLY_LEFT_OUT), 3) if is_brief else (superseded, 6)


def tables(report: TrafficReport, most: int, is_brief: bool = False) -> list[Table]:
    """Lay out the report's figures, in at most so many rows each. A table that would say nothing is left out."""
    groups = (
        ("By engine", "Engine", report["by_engine"]),
        ("By reason", "Reason", report["by_reason"]),
        ("By language pair", "Languages", report["by_pair"]),
        ("By tenant", "Tenant", report["by_tenant"]),
        ("By day, in UTC", "Day", report["by_day"]),
    )
    # Beside a measured gain, the decisions' own expectations would only confuse.
    superseded = ["Expected gain"] * bool(report["gain"] and report["gain"]["measured_share"])
    found = [
        _traffic_table(title, first, rows, report["total"], most, *_layout(first, superseded, is_brief))
        for title, first, rows in groups
        if any(row["name"] not in (NO_TENANT, NO_TIME) for row in rows)
    ]
    if errors := [[one["error"], one["engine"], f"{one['count']:,}"] for one in report["errors"][:most]]:
        found.append(Table("Errors", ["Error", "Engine", "Count"], errors))
    if (gain := report["gain"]) and gain["engines"]:
        found.append(_gain_table(gain, most))
    return found


def volume(step: NextStep) -> str:
    """Say how many documents a step concerns. Those of groups and drift are estimated from a sample."""
    if step["kind"] in ("new_domain", "drift") and step["documents"] > 1000:
        return f"About {float(format(step['documents'], '.2g')):,.0f} documents."
    return f"{step['documents']:,} document(s)."
