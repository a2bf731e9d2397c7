"""evaluate and quality, as a user runs them."""

import json

import pytest
import sacrebleu

from helpers.bilingual import SAMPLE, write
from helpers.commands import cli_here
from helpers.shared_data import lines_of
from helpers.texts import NEWS, document
from mt_router import Router, load_settings


def bleu_options(bilingual):
    return (
        "-c",
        bilingual,
        bilingual.parent / "held",
        "--lang",
        "en",
        "--target-lang",
        "de",
        "--translations",
        bilingual.parent / "engines",
    )


@pytest.fixture(scope="module")
def evaluated(bilingual):
    """The report, and its page."""
    page = bilingual.with_name("report.html")
    done = cli_here("evaluate", *bleu_options(bilingual), "--json", "--html", page)
    return json.loads(done.stdout), page.read_text(encoding="utf-8")


def test_lines_seen_in_training_are_left_out(evaluated):
    assert evaluated[0]["seen_lines"] == 6
    assert {row["documents"] for row in evaluated[0]["results"] if row["lines"] == 3} == {30}


def test_rates_have_wilson_intervals(evaluated):
    (row,) = (row for row in evaluated[0]["results"] if (row["rule"], row["lines"]) == ("calibrated", 3))
    assert row["accuracy"]["value"] == 1
    assert row["accuracy"] == pytest.approx({"value": 1, "low": 30 / (30 + 1.96**2), "high": 1}, abs=1e-3)
    assert row["wrong_specialist"]["value"] == 0


def test_bleu_and_its_signature_are_sacrebleus(evaluated, bilingual):
    hypotheses, truths = (
        [line for name in SAMPLE for line in lines_of(bilingual.parent / f"{folder}/{name}.test.de")]
        for folder in ("engines/general", "held")
    )
    metric, report = sacrebleu.BLEU(), evaluated[0]["bleu"]
    assert report["engines"]["general"]["value"] == pytest.approx(metric.corpus_score(hypotheses, [truths]).score)
    assert report["signature"] == str(metric.get_signature())
    assert report["true_labels"]["value"] == pytest.approx(100)


def test_the_page_holds_its_plots_and_needs_no_other_file(evaluated):
    assert evaluated[1].count("data:image/svg+xml") == 5
    assert "://" not in evaluated[1]


def test_text_of_no_known_domain_has_its_own_column_and_its_name_stays_text(bilingual, tmp_path):
    unknown, page = write(tmp_path / "<b>.txt", ["xkq zzvb wprt qqj"] * 3), tmp_path / "report.html"
    done = cli_here("evaluate", "-c", bilingual, "--lang", "en", f"other={unknown}", "--html", page)
    assert "Unknown, fallback" in done.stdout
    assert "&lt;b&gt;.txt" in page.read_text(encoding="utf-8")


def test_the_quality_table_appends_to_the_configuration(bilingual):
    extended = bilingual.with_name("rated.toml")
    extended.write_text(bilingual.read_text() + cli_here("quality", *bleu_options(bilingual), "--split", "test").stdout)
    quality = load_settings(extended).quality
    assert quality["news"]["news"] == 100 > quality["general"]["news"]
    assert Router.from_config(extended).route(document(NEWS))["engine"] == "news"
