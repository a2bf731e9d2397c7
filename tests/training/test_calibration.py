"""The fits to held-out scores, on made-up scores whose right answer is known."""

import numpy as np
import pytest
from scipy.special import softmax

from mt_router.model.novelty import novelty, thresholds
from mt_router.model.probabilities import domain_probabilities
from mt_router.model.scorer import Measures
from mt_router.training.logit import fit_logit
from mt_router.training.novelty import fit_novelty


def made_up(seed, gains, noise=0.05, count=3000):
    """Documents on which each domain's model beats the background by about its gain, and no other model does."""
    random, domains = np.random.default_rng(seed), len(gains)
    labels, tokens = np.arange(count) % domains, random.integers(20, 300, count)
    own = np.eye(domains + 1)[labels] * [*gains, 0]
    likelihoods = (own + random.normal(0, noise, own.shape) * [*[1] * domains, 0] - 5) * tokens[:, None]
    evidence = np.column_stack([random.normal(0, 1, (count, domains)), np.ones(count)])
    counts = np.column_stack([tokens, random.binomial(tokens, 0.9), tokens // 2, 1 + random.binomial(tokens, 0.05)])
    weights, js = random.dirichlet([5] * (domains + 1), count), random.uniform(0.5, 0.6, (count, domains))
    return Measures(tokens, likelihoods, evidence, counts, weights), js, labels


def test_the_logit_finds_the_true_posterior():
    model = fit_logit(*made_up(0, [1, 1], noise=1), priors=np.ones(2))
    measures, js, _ = made_up(1, [1, 1], noise=1)
    truth = softmax(measures.domain_log_likelihoods / measures.tokens[:, None], axis=1)
    assert abs(domain_probabilities(model, measures, js) - truth).mean() < 0.03


def test_a_better_fit_never_counts_against_a_domain():
    assert fit_logit(*made_up(0, [-1, -1], noise=1), priors=np.ones(2)).slopes.min() == 0


@pytest.mark.parametrize("rate", [0.02, 0.1])
def test_the_unknown_rate_is_the_share_of_known_text_that_is_found_novel(rate):
    fitted, fresh = (made_up(seed, [0.1, 1], count=30_000) for seed in (0, 1))  # The tail needs a large sample.
    model = fit_novelty(*fitted)
    assert (novelty(model, thresholds(model, rate), *fresh) > 1).mean() == pytest.approx(rate, rel=0.2)


def test_style_counts_only_for_domains_whose_words_are_plain():
    assert fit_novelty(*made_up(0, [0.1, 0.355, 0.6])).style_weights == pytest.approx([1.15, 0.575, 0], abs=0.02)
