"""Floors under the figures in docs/results.md for text from other sources than the corpora."""

import numpy as np
import pytest

from helpers.routing import GENERAL, with_settings
from helpers.shared_data import corpus, runs_of, training_files, write_project
from helpers.texts import document
from helpers.traffic import (
    SPECIALISTS,
    awkward_documents,
    chrf,
    gain_over_general,
    genre_runs,
    online_engines,
    reach_and_strays,
    traffic,
    write_outcomes,
)
from mt_router import Router, build, load_settings
from mt_router.analysis.evaluate import calibration


def with_specialists(config, reach="narrow"):
    engines = {name: {"domains": name, "reach": reach} for name in SPECIALISTS}
    return with_settings(Router.from_config(config), engines | GENERAL)


def engines_of(router, runs):
    return np.array([one["engine"] for one in router.route_many(map(document, runs))])


def test_untaught_it_gains_on_documents_and_loses_little_on_lone_lines(real_project):
    router = with_specialists(real_project("en"))
    assert gain_over_general(traffic(), router, 1) > -0.15
    assert gain_over_general(traffic(), router, 10) > 0.15


def test_a_broad_engine_gets_most_of_its_subject(real_project):
    router = with_specialists(real_project("en"), "broad")
    reach, strays = reach_and_strays({name: engines_of(router, runs) for name, runs in genre_runs("en").items()})
    assert reach >= 65
    assert strays <= 5


def test_confidence_is_calibrated_on_known_subjects_and_low_on_others(real_project):
    router, known, others = Router.from_config(real_project("en")), [], []
    for name, runs in genre_runs("en").items():
        subject = name.partition(".")[0]
        own = [(one["confidence"], one["domain"] == subject) for one in router.route_many(map(document, runs))]
        (known if subject in SPECIALISTS else others).extend(own)
    assert calibration(*map(np.array, zip(*known, strict=True)))["error"] < 0.12
    assert np.mean([confidence for confidence, _ in others]) < 0.5


def test_awkward_familiar_documents_reach_their_engines(real_project):
    router = with_specialists(real_project("en"))
    kinds = awkward_documents(*(corpus("opus-de-en", domain, "test", "en") for domain in ("law", "medical")))
    missed = {name: (engines_of(router, runs) != engine).sum() for name, (engine, runs) in kinds.items()}
    assert max(missed.values()) <= 3, missed


def test_few_lines_of_chat_reach_a_specialist(real_project):
    lines = runs_of(corpus("wmt22-en", "conversation", "test", "en"), 1)
    assert np.mean(engines_of(with_specialists(real_project("en")), lines) != "general") < 0.15


@pytest.mark.parametrize("size", [1, 40])
def test_a_thin_domain_takes_no_foreign_text_and_spoils_no_other(shared, tmp_path, size):
    corpora = {domain: training_files("en")[domain] for domain in SPECIALISTS}
    config = write_project(tmp_path, corpora | {"thin": {"en": corpus("opus-de-en", "ted", "train", "en")[:size]}})
    build(load_settings(config))
    router = Router.from_config(config)
    assert np.mean(engines_of(router, runs_of(corpus("wmt22-en", "news", "test", "en"), 6)) != "general") < 0.05
    assert np.mean(engines_of(router, runs_of(corpus("opus-de-en", "law", "test", "en"), 6)) == "law") > 0.95


def test_taught_the_first_halves_it_gains_on_the_second(shared, tmp_path):
    first, second = zip(*(one.halves() for one in traffic()), strict=True)
    config = write_project(tmp_path, training_files("en"), SPECIALISTS)
    build(load_settings(write_outcomes(config, [outcome for one in first for outcome in one.outcomes()])))
    assert min(gain_over_general(second, Router.from_config(config), length) for length in (1, 10)) > 0.25


def test_in_japanese_it_beats_the_best_single_online_engine(shared, tmp_path):
    seen, unseen = online_engines("ja")
    (config := tmp_path / "router.toml").write_text(
        "".join(f'[engines.{name}]\ntopic = "{name}"\nfallback = true\n' for name in seen.translations)
    )
    build(load_settings(write_outcomes(config, seen.outcomes())))
    best = max(chrf([unseen], lambda _, name=name: name) for name in seen.translations)
    assert chrf([unseen], lambda one: one.routed(Router.from_config(config), 10)) > best
