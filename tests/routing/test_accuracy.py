"""Floors under the figures in docs/results.md, on the public corpora."""

import numpy as np
import pytest

from helpers.shared_data import OPUS, corpus, genre_split, runs_of, training_files, unseen_test_lines, write_project
from helpers.texts import document
from mt_router import Router, build, load_settings
from mt_router.analysis.evaluate import calibration


def decisions(router, lines, length, language="en"):
    return list(router.route_many(document(run, source_lang=language) for run in runs_of(lines, length)))


@pytest.mark.parametrize(
    ("language", "length", "floor", "most_error"),
    [
        ("en", 1, 91.6, 0.03),
        ("en", 3, 97.8, 0.03),
        ("ar", 1, 86.4, 0.05),
        ("ar", 3, 92.2, 0.05),
        ("zh", 1, 86.8, 0.05),
        ("zh", 3, 91.5, 0.05),
    ],
)
def test_accuracy_and_calibration(real_project, language, length, floor, most_error):
    router = Router.from_config(real_project(language))
    found = [
        (domain, one)
        for domain, lines in unseen_test_lines(language).items()
        for one in decisions(router, lines, length, language)
    ]
    right = np.array([one["domain"] == domain for domain, one in found])
    assert 100 * right.mean() > floor
    assert calibration(np.array([one["confidence"] for _, one in found]), right)["error"] < most_error


def test_japanese_is_ahead_of_the_linear_svm_at_one_line(shared, tmp_path):
    training, test = genre_split("ja")
    build(load_settings(config := write_project(tmp_path, {name: {"ja": lines} for name, lines in training.items()})))
    router = Router.from_config(config)
    right = [one["domain"] == name for name, lines in test.items() for one in decisions(router, lines, 1, "ja")]
    assert 100 * np.mean(right) > 84.8


def test_an_unknown_domain_falls_back_and_known_ones_do_not(shared, tmp_path):
    config = write_project(
        tmp_path, {domain: files for domain, files in training_files("en").items() if domain != "medical"}
    )
    build(load_settings(config))
    router = Router.from_config(config)
    fell = {
        domain: np.mean([one["engine"] == "general" for one in decisions(router, lines, 10)])
        for domain, lines in unseen_test_lines("en").items()
    }
    assert fell.pop("medical") >= 0.9
    assert np.mean(list(fell.values())) <= 0.05


def test_a_whole_test_file_still_matches(real_project):
    router = Router.from_config(real_project("en"))
    assert [router.route(document(corpus("opus-de-en", domain, "test", "en")))["engine"] for domain in OPUS] == list(
        OPUS
    )


def test_a_blend_is_ambiguous_unless_one_engine_serves_all_of_it(real_project):
    router, test = Router.from_config(real_project("en")), unseen_test_lines("en")
    engines = dict(router.settings.engines)
    engines["law"] = engines["law"].model_copy(update={"domains": ["law", "koran"]})
    joint = Router(router.settings.model_copy(update={"engines": engines}), router.bundle)
    blends = [document(a + b) for a, b in zip(runs_of(test["law"], 6)[:40], runs_of(test["koran"], 8), strict=False)]
    apart, together = list(router.route_many(blends)), list(joint.route_many(blends))
    assert np.mean([one["reason"] == "ambiguous" for one in apart]) > 0.7
    assert np.mean([one["engine"] == "law" for one in together]) > 0.8
    assert (
        np.mean([[s["domain"] for s in one["sentences"]] == np.repeat(["law", "koran"], [6, 8]) for one in apart])
        > 0.96
    )
