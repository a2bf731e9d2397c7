"""The fits to held-out scores, on made-up scores whose right answer is known."""

import numpy as np
import pytest
from scipy.special import softmax

from helpers.measures import made_measures
from mt_router.model.measures import LIKELIHOODS
from mt_router.model.norms import Signal, fit_signals, z_scores
from mt_router.model.probabilities import domain_probabilities
from mt_router.training.folds import HeldOut
from mt_router.training.logit import fit_logit
from mt_router.training.norms import fit_norms


def made_up(seed, gains, noise=0.05, count=3000):
    """Documents on which each domain's model beats the background by about its gain, and no other model does."""
    random, domains = np.random.default_rng(seed), len(gains)
    labels, tokens = np.arange(count) % domains, random.integers(20, 300, count)
    own = np.eye(domains + 1)[labels] * [*gains, 0]
    likelihoods = (own + random.normal(0, noise, own.shape) * [*[1] * domains, 0] - 5) * tokens[:, None]
    evidence = np.column_stack([random.normal(0, 1, (count, domains)), np.ones(count)])
    counts = np.column_stack([tokens, random.binomial(tokens, 0.9), tokens // 2, 1 + random.binomial(tokens, 0.05)])
    weights, js = random.dirichlet([5] * (domains + 1), count), random.uniform(0.5, 0.6, (count, domains))
    keyness = np.dstack([random.normal(0, 1, (count, 2, domains)), np.ones((count, 2))])
    return made_measures(tokens, likelihoods, evidence, weights, js, counts, keyness), labels


def test_the_logit_finds_the_true_posterior():
    model = fit_logit(*made_up(0, [1, 1], noise=1), priors=np.ones(2), with_js=True)
    measures, _ = made_up(1, [1, 1], noise=1)
    truth = softmax(measures.by_domain(LIKELIHOODS) / measures.tokens[:, None], axis=1)
    assert abs(domain_probabilities(model, measures) - truth).mean() < 0.03


def test_a_better_fit_never_counts_against_a_domain():
    assert fit_logit(*made_up(0, [-1, -1], noise=1), priors=np.ones(2), with_js=True).slopes.min() == 0


def held_out(seed, gains, **options):
    measures, labels = made_up(seed, gains, **options)
    return HeldOut(measures, labels, np.ones(len(labels)))


def test_fresh_text_of_a_domain_has_standard_z_scores():
    norms, fresh = fit_norms(held_out(0, [0.1, 1]), np.ones(2)), held_out(1, [0.1, 1])
    values = fit_signals(fresh.measures, fresh.labels)
    z = z_scores(norms.means, norms.spreads, fresh.measures, values, fresh.labels)[:, : Signal.SENTENCE_LENGTH]
    assert z.mean(axis=0) == pytest.approx(0, abs=0.1)
    assert z.std(axis=0) == pytest.approx(1, abs=0.1)


def test_a_domain_with_too_few_lines_is_held_to_the_others_norms():
    held = held_out(0, [1, 1, 0.1])
    norms = fit_norms(held.where((held.labels < 2) | (np.arange(3000) < 30)), np.array([4, 4, 1]))
    assert norms.typical(Signal.LEAD)[2] == pytest.approx(norms.typical(Signal.LEAD)[0], abs=0.05)
    assert norms.log_priors == pytest.approx([0, 0, -np.log(4)], abs=1e-4)


def test_without_enough_lines_of_any_domain_there_are_no_norms():
    assert fit_norms(held_out(0, [1, 1], count=38), np.ones(2)) is None
