"""The novelty of format 1, and the signals that it shares with later bundles."""

from statistics import NormalDist

import numpy as np
import pytest

from helpers.measures import made_measures
from mt_router.model.norms import Signal, fit_signals
from mt_router.model.novelty import RATES, Novelty, distances, novelty, thresholds

JS, OWN = np.array([[0.5, 0.6, 0.9]]), np.array([0])


def measures(tokens=100):
    """A document of four sentences, and three domains."""
    likelihoods, evidence = np.array([[-4, -6, -7, -5]]) * tokens, np.array([[5, 0, 0, 25]]) * tokens / 25
    counts, keyness = np.array([[80, 60, 30, 4]]), np.array([[[40, 0, 0, 80], [50, 0, 0, 200]]])
    return made_measures([tokens], likelihoods, evidence, [[0.7, 0, 0, 0.3]], JS, counts, keyness)


def model_for(tokens=100, style_weight=0.0, **z_scores):
    """A model with unit spreads, under which the document has these z-scores and no others."""
    values = dict(zip((one.name.lower() for one in Signal), fit_signals(measures(tokens), OWN)[0], strict=True))
    names = ("classifier", "likelihood", "lead", "weight", "known_words", "js", "sentence_length")
    means = np.zeros((1, 3, len(names)))
    means[0, 0] = [values.get(name, -JS[0, 0]) - z_scores.get(name, 0) for name in names]
    quantiles = np.array([np.linspace(8, 1, len(RATES)), np.zeros(len(RATES))])
    return Novelty(means, means[:, :2] * 0, np.array([2.0]), np.array([style_weight]), np.log([10, 1000]), quantiles)


def distance(tokens=100, **given):
    return distances(model_for(tokens, **given), measures(tokens), OWN)[0]


def test_each_signal_is_in_its_own_column():
    assert dict(zip(Signal, fit_signals(measures(), OWN)[0], strict=True)) == pytest.approx(
        {
            Signal.CLASSIFIER: 1,
            Signal.LIKELIHOOD: -4,
            Signal.LEAD: 2,
            Signal.WEIGHT: 0.7,
            Signal.KNOWN_WORDS: 0.75,
            Signal.WORD_KEYNESS: 0.5,
            Signal.SPELLING_KEYNESS: 0.25,
            Signal.SENTENCE_LENGTH: np.log(25),
        }
    )


@pytest.mark.parametrize("signal", ["classifier", "likelihood", "lead", "weight", "known_words", "js"])
def test_each_content_signal_counts_once_and_the_classifier_twice(signal):
    assert distance(**{signal: -3}) == pytest.approx(3 if signal == "classifier" else 1.5)


def test_content_that_fits_well_is_no_distance():
    assert distance(lead=1.5) == 0


def test_one_good_signal_hides_only_two_standard_deviations():
    assert distance(lead=10, weight=-6) == pytest.approx(2)


@pytest.mark.parametrize(("z_score", "expected"), [(-2, 1), (2, 0.9)])
def test_sentences_that_are_too_short_or_too_long_count_by_the_style_weight(z_score, expected):
    assert distance(style_weight=0.5, sentence_length=z_score) == pytest.approx(expected)


def test_content_and_style_are_at_right_angles():
    assert distance(style_weight=1, sentence_length=-4, lead=-6) == pytest.approx(5)


def test_past_the_calibrated_lengths_the_other_signals_stand_in_for_js():
    assert distance(400, js=2, lead=-5) == pytest.approx(1.5)
    assert distance(401, js=2, lead=-5) == pytest.approx(3)


def test_a_threshold_is_the_held_out_quantile_but_never_under_the_normal_one():
    assert thresholds(model_for(), 0.015) == pytest.approx([5.5, NormalDist().inv_cdf(0.985)])


def test_a_rate_of_zero_finds_nothing_novel():
    model = model_for(lead=-1e6)
    assert novelty(model, thresholds(model, 0), measures(), OWN)[0] < 1


def test_the_threshold_is_interpolated_by_log_length():
    assert novelty(model_for(lead=-6), np.array([1, 3]), measures(), OWN)[0] == pytest.approx(3 / 2)
