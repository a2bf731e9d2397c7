"""The gain that `report` gives, against arithmetic and against real engines."""

import shutil

import pytest

from helpers.bilingual import SAMPLE
from helpers.reporting import report_of, reported_and_true_gain, routed_file
from helpers.texts import MANUALS, NEWS, document
from helpers.traffic import traffic, write_outcomes
from mt_router import Router, build, load_settings

SENT = [document(text, target_lang="de") for text in (MANUALS, MANUALS, "Hi " * 76)]


def test_without_outcomes_the_gain_is_only_expected_and_its_range_is_the_priors(sample, tmp_path):
    sent = [*SENT[:2], SENT[2] | {"pin_engine": "general"}]
    gain, share = (
        report_of(routed_file(sample, sent, tmp_path), "-c", sample)["gain"],
        2 * len(MANUALS) / (2 * len(MANUALS) + 228),
    )
    expected = Router.from_config(sample).route(sent[0])["mt_router"]["gains"]["manuals"]
    assert (gain["basis"], gain["over"]) == ("expected", ["general"])
    assert [gain[name] for name in ("low", "value", "high")] == pytest.approx(
        [-1.25 * share, expected * share, 5 * share], abs=0.002
    )


def taught(config, leads):
    """Each specialist leads by so much on its own lines, give or take a point, and trails on the others."""
    outcomes = (
        {"source_lang": "en", "target_lang": "de", "source": line}
        | {
            "scores": {"general": 50}
            | {name: 50 + (lead + (-1) ** at if name == own else -20) for name, lead in leads.items()}
        }
        for own, lines in SAMPLE.items()
        for at, line in enumerate(lines)
    )
    build(load_settings(write_outcomes(config, outcomes)))
    return config


def test_with_outcomes_it_is_measured_and_only_doubtful_engines_need_a_trial(own_sample, tmp_path):
    config = taught(own_sample, {"manuals": 12})
    report = report_of(routed_file(config, SENT[:1], tmp_path), "-c", config)
    assert (report["gain"]["basis"], report["next_steps"]) == ("measured", [])
    assert 11 < report["gain"]["low"] < 12 < report["gain"]["high"] < 13

    others = [document(NEWS, target_lang="de"), document(target_lang="fr"), SENT[0] | {"pin_engine": "manuals"}]
    report = report_of(routed_file(config, SENT[:1] + 2 * others[:1] + others[1:], tmp_path), "-c", config)
    assert (report["gain"]["basis"], sum(one["outcomes"] > 0 for one in report["gain"]["engines"])) == (
        "partly measured",
        1,
    )
    assert [(step["name"], step["documents"], step["command"]) for step in report["next_steps"]] == [
        ("news", 2, f"mt-router trial MEMORY --from en --to de -c {config}"),
        ("manuals", 1, f"mt-router trial MEMORY --from en --to fr -c {config}"),
    ]


def test_with_a_point_value_the_size_of_a_gain_is_learnt(own_sample):
    priced = own_sample.read_text().replace("[engines.manuals]\n", "[engines.manuals]\nprice = 8\n")
    own_sample.write_text(f"{priced}[routing]\npoint_value = 1\n")
    assert Router.from_config(own_sample).route(SENT[0])["reason"] == "best_value"
    assert Router.from_config(taught(own_sample, {"manuals": 12})).route(SENT[0])["engine"] == "manuals"


def test_a_measurement_counts_only_for_the_bundle_that_it_is_of(own_sample, tmp_path):
    decisions = routed_file(own_sample, SENT[:1], tmp_path)
    assert report_of(decisions, "-c", taught(own_sample, {"manuals": -9, "news": 9}))["gain"]["basis"] == "expected"


@pytest.mark.parametrize("is_taught", [False, True])
def test_the_interval_holds_the_true_gain_of_real_engines(real_project, tmp_path, is_taught):
    config = shutil.copytree(real_project("en").parent, tmp_path / "project") / "router.toml"
    text = config.read_text()
    config.write_text(text[: text.index("[engines.subtitles]")] + text[text.index("[engines.general]") :])
    trial, judged = zip(*(one.halves() for one in traffic()), strict=True)
    if is_taught:
        build(load_settings(write_outcomes(config, (row for one in trial for row in one.outcomes()))))
    gain, true = reported_and_true_gain(config, judged, 10, tmp_path)
    assert (gain["basis"], gain["low"] > 0) == (("measured", True) if is_taught else ("expected", False))
    assert gain["low"] < true < gain["high"] < gain["low"] + 1.5
