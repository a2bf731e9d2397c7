"""Writes an evaluation as one HTML file that needs nothing else."""

import base64
import io

from jinja2 import Template
from matplotlib.figure import Figure

from mt_router.analysis import figures
from mt_router.analysis.report import EvaluationReport
from mt_router.analysis.tables import evaluation_tables

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>mt-router evaluation</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .8rem; text-align: right; border-bottom: 1px solid #ddd }
th:first-child, td:first-child { text-align: left } img { max-width: 100% }
</style>
<h1>mt-router evaluation</h1>
<p>Bundle {{ report.bundle }}, language {{ report.language }}. Labelled text: {{ report.files | join(", ") }}.
{{ report.seen_lines }} lines that occur in training are left out of the rates.</p>
{% for table in tables %}<h2>{{ table.title }}</h2>
<table><tr>{% for cell in table.header %}<th>{{ cell }}</th>{% endfor %}</tr>
{% for row in table.rows %}<tr>{% for cell in row %}<td>{{ cell }}</td>{% endfor %}</tr>
{% endfor %}</table>
{% endfor %}{% for title, images in plots.items() %}<h2>{{ title }}</h2>
{% for image in images %}<img alt="{{ title }}" src="data:image/svg+xml;base64,{{ image }}">
{% else %}<p>This plot needs the engines' translations: see <code>--translations</code>.</p>
{% endfor %}{% endfor %}</html>
"""


def _encoded(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg")
    return base64.b64encode(image.getvalue()).decode()


def render(report: EvaluationReport) -> str:
    """Return the page, with its plots inside it."""
    rows = [row for row in report["results"] if row["rule"] == report["rule"] and row["documents"]]
    points = report["bleu"]["js"] if "bleu" in report else []
    plots = {
        f"Confusion matrix ({report['rule']})": [figures.confusion_matrix(row) for row in rows],
        "Calibration curve": [figures.calibration_curve(rows)],
        "JS against BLEU": [figures.js_against_bleu(points)] if points else [],
    }
    images = {title: list(map(_encoded, drawn)) for title, drawn in plots.items()}
    return str(Template(_PAGE, autoescape=True).render(report=report, tables=evaluation_tables(report), plots=images))
