"""Plots for reports."""

from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mt_router.analysis.compare import Matrix
from mt_router.analysis.report import JsAndBleu, RuleResult
from mt_router.compiled.jit import Array

matplotlib.rcParams["text.parse_math"] = False  # A `$` in a name is text.


def _grid(
    axes: Axes,
    values: Array | Sequence[Sequence[float | None]],
    rows: Sequence[str],
    columns: Sequence[str],
    form: str,
    limits: tuple[float, float],
) -> None:
    cells = np.array(values, float)
    axes.imshow(cells, cmap="Blues", vmin=limits[0], vmax=limits[1])
    axes.set_xticks(range(len(columns)), columns, rotation=40, ha="right")
    axes.set_yticks(range(len(rows)), rows)
    for (row, column), value in np.ndenumerate(cells):
        colour = "white" if value > np.mean(limits) else "black"
        axes.text(
            column, row, "-" if np.isnan(value) else format(value, form), ha="center", va="center", color=colour, size=8
        )


def heat_maps(names: Sequence[str], matrices: Sequence[Matrix]) -> Figure:
    """Draw each matrix of JS between corpora, all on one colour scale."""
    side, across = 2.5 + 0.45 * len(names), min(3, len(matrices))
    down = -(-len(matrices) // across)
    figure = Figure((side * across, side * down), layout="constrained")
    values = [value for matrix in matrices for row in matrix["js"] for value in row if value is not None]
    for position, matrix in enumerate(matrices, 1):
        axes = figure.add_subplot(down, across, position)
        _grid(axes, matrix["js"], names, names, ".2f", (min(values, default=0), max(values, default=1)))
        axes.set_title(f"JS, {matrix['row_size']:,} against {matrix['column_size']:,} tokens", size=10)
    return figure


def confusion_matrix(row: RuleResult) -> Figure:
    """Draw how often each label got each best domain."""
    labels, domains = list(row["confusion"]), list(next(iter(row["confusion"].values())))
    counts = np.array([list(by_domain.values()) for by_domain in row["confusion"].values()])
    figure = Figure((2.2 + 0.45 * len(domains), 2 + 0.45 * len(labels)), layout="constrained")
    axes = figure.add_subplot(xlabel="best domain", ylabel="label", title=f"{row['lines']} line(s), % of each label")
    _grid(axes, 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), labels, domains, ".0f", (0, 100))
    return figure


def calibration_curve(rows: Sequence[RuleResult]) -> Figure:
    """Plot accuracy against confidence, with a line for each length."""
    figure = Figure((5.5, 4.5), layout="constrained")
    axes = figure.add_subplot(xlabel="confidence", ylabel="share right", title="Bins of 10 or more documents")
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":", label="ideal")
    for row in rows:
        points = [point for point in row["calibration"]["curve"] if point["documents"] >= 10]
        axes.plot(
            [p["confidence"] for p in points], [p["accuracy"] for p in points], "o-", label=f"{row['lines']} line(s)"
        )
    axes.legend()
    return figure


def js_against_bleu(points: Sequence[JsAndBleu]) -> Figure:
    """Plot BLEU against JS, with a line for each labelled text."""
    figure = Figure((7, 4.5), layout="constrained")
    axes = figure.add_subplot(xlabel="JS to the engine's domain", ylabel="BLEU", title="One point per specialist")
    for text in dict.fromkeys(point["text"] for point in points):
        js, bleu = zip(*sorted((point["js"], point["bleu"]) for point in points if point["text"] == text), strict=True)
        axes.plot(js, bleu, "o-", label=f"{text} text")
    figure.legend(loc="outside right upper")
    return figure
