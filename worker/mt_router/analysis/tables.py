"""The tables of an evaluation, shared by the terminal and the HTML report."""

from typing import Any, NamedTuple


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def _interval(figure: dict[str, float] | None, scale: int = 100) -> str:
    return (
        "-"
        if figure is None
        else "{:.1f} ({:.1f}-{:.1f})".format(*(scale * figure[key] for key in ("value", "low", "high")))
    )


def number(value: float | None, form: str = ".3f") -> str:
    return "-" if value is None else format(value, form)


def evaluation_tables(report: dict[str, Any]) -> list[Table]:
    rates = {"accuracy": "Right domain", "wrong_specialist": "Wrong specialist", "fallback": "Fallback"}
    if any(row["unknown_fallback"] for row in report["results"]):
        rates["unknown_fallback"] = "Unknown, fallback"
    rows = [
        [
            row["rule"],
            str(row["lines"]),
            str(row["documents"]),
            *(_interval(row[key]) for key in rates),
            number(row["calibration"]["error"]),
        ]
        for row in report["results"]
    ]
    tables = [
        Table(
            "Routing, in % (95% interval)", ["Rule", "Lines", "Documents", *rates.values(), "Calibration error"], rows
        )
    ]
    if quality := report.get("bleu"):
        rows = [[f"always {name}", "", _interval(score, 1), ""] for name, score in quality["engines"].items()]
        rows.append(["true labels", "", _interval(quality["true_labels"], 1), ""])
        for row in quality["routing"]:
            rows.append(
                [row["rule"], str(row["lines"]), _interval(row["bleu"], 1), number(row["share_of_gain"], ".1%")]
            )
        tables.append(Table("BLEU (95% interval)", ["Choice", "Lines", "BLEU", "Share of true labels' gain"], rows))
        tables.append(quality_table(quality["table"]))
    return tables


def quality_table(table: dict[str, dict[str, float]]) -> Table:
    rows = [[engine, *(f"{score:.1f}" for score in scores.values())] for engine, scores in table.items()]
    return Table("BLEU by engine and domain", ["Engine", *next(iter(table.values()))], rows)
