"""Writes a report as one HTML file that needs nothing else, and that runs no script."""

from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Template

from mt_router.analysis.traffic import wording
from mt_router.analysis.traffic.ledger import NO_TIME, OTHER
from mt_router.analysis.traffic.report import Row, TrafficReport

_MOST_ROWS, _MOST_DAYS, _OPEN_STEPS = 50, 120, 5
_COLOURS = 8  # The page's styles have so many, and one more for the other engines.
_WORDED = ("Where", "Why", "Basis", "Engine", "Languages")  # Other columns hold figures.


class _Bar(NamedTuple):
    """A stack of engines' shares of one row's documents."""

    name: str
    documents: int
    pieces: list[tuple[str, int, int]]  # an engine, its colour and its documents


def _bar(row: Row, engines: Sequence[str]) -> _Bar:
    pieces = [(name, colour, row["engines"].get(name, 0)) for colour, name in enumerate(engines)]
    pieces.append((OTHER, _COLOURS, row["documents"] - sum(count for *_, count in pieces)))
    return _Bar(row["name"], row["documents"], [piece for piece in pieces if piece[2]])


def render(report: TrafficReport) -> str:
    """Return the page. Whatever comes from a message is escaped."""
    engines = list(report["total"]["engines"])[:_COLOURS]
    days = [_bar(row, engines) for row in report["by_day"] if row["name"] != NO_TIME and row["documents"]]
    template = Template(files(__package__).joinpath("page.html").read_text(encoding="utf-8"), autoescape=True)
    page = template.render(
        report=report,
        wording=wording,
        tables=wording.tables(report, _MOST_ROWS),
        worded=_WORDED,
        steps=report["next_steps"][:_OPEN_STEPS],
        later_steps=report["next_steps"][_OPEN_STEPS:_MOST_ROWS],
        all_traffic=_bar(report["total"], engines),
        days=days[-_MOST_DAYS:],
    )
    return str(page)
