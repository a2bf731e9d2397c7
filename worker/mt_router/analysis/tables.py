"""The tables of an evaluation, shared by the terminal and the HTML report."""

from typing import NamedTuple

from mt_router.analysis.report import BleuReport, Estimate, EvaluationReport, QualityTable, RuleResult


class Table(NamedTuple):
    """A table whose cells are ready to print."""

    title: str
    header: list[str]
    rows: list[list[str]]


def _interval(estimate: Estimate | None, scale: int = 100) -> str:
    if estimate is None:
        return "-"
    return f"{scale * estimate['value']:.1f} ({scale * estimate['low']:.1f}-{scale * estimate['high']:.1f})"


def number(value: float | None, form: str = ".3f") -> str:
    """Format a number, with a dash for None."""
    return "-" if value is None else format(value, form)


def _rates_table(results: list[RuleResult]) -> Table:
    columns = {
        "Rule": [row["rule"] for row in results],
        "Lines": [str(row["lines"]) for row in results],
        "Documents": [str(row["documents"]) for row in results],
        "Right domain": [_interval(row["accuracy"]) for row in results],
        "Wrong specialist": [_interval(row["wrong_specialist"]) for row in results],
        "Fallback": [_interval(row["fallback"]) for row in results],
    }
    if any(row["unknown_fallback"] for row in results):
        columns["Unknown, fallback"] = [_interval(row["unknown_fallback"]) for row in results]
    columns["Calibration error"] = [number(row["calibration"]["error"]) for row in results]
    return Table("Routing, in % (95% interval)", list(columns), list(map(list, zip(*columns.values(), strict=True))))


def _bleu_table(bleu: BleuReport) -> Table:
    rows = [[f"always {name}", "", _interval(score, 1), ""] for name, score in bleu["engines"].items()]
    rows.append(["true labels", "", _interval(bleu["true_labels"], 1), ""])
    for row in bleu["routing"]:
        rows.append([row["rule"], str(row["lines"]), _interval(row["bleu"], 1), number(row["share_of_gain"], ".1%")])
    header = ["Choice", "Lines", "BLEU", "Share of true labels' gain"]
    return Table(f"BLEU (95% interval; {bleu['signature']})", header, rows)


def _quality_table(table: QualityTable) -> Table:
    rows = [[engine, *(f"{score:.1f}" for score in scores.values())] for engine, scores in table.items()]
    return Table("BLEU by engine and domain", ["Engine", *next(iter(table.values()))], rows)


def evaluation_tables(report: EvaluationReport) -> list[Table]:
    """Lay out a report's figures."""
    tables = [_rates_table(report["results"])]
    if bleu := report.get("bleu"):
        tables += [_bleu_table(bleu), _quality_table(bleu["table"])]
    return tables
