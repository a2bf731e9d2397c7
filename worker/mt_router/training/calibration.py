"""Fits all that a profile learns from held-out text: probabilities, novelty and the baseline for drift."""

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.model.probabilities import domain_probabilities
from mt_router.model.profile import Baseline, Calibration
from mt_router.training.folds import HeldOut
from mt_router.training.logit import fit_logit, prior
from mt_router.training.novelty import FEWEST_DOCUMENTS, fit_novelty

LONGEST_CALIBRATED = 20  # lines; longer documents are nearly all classed right, so they teach the fit nothing
_WELL_COVERED = 1500  # held-out lines from which a domain has its full prior; set by hand


def _baseline(held: HeldOut, confidence: Array, domains: int) -> Baseline:
    """Average the held-out documents' length, JS and confidence, for each domain and number of lines."""
    lengths = np.unique(held.lines)
    table = np.zeros((len(Baseline._fields), domains, len(lengths)))
    for domain in range(domains):
        for column, length in enumerate(lengths):
            chosen = (held.labels == domain) & (held.lines == length)
            values = Baseline(np.log(held.measures.tokens[chosen]), held.js[chosen, domain], confidence[chosen])
            # A small domain has no documents of the greater lengths.
            table[:, domain, column] = np.mean(values, axis=1) if chosen.any() else table[:, domain, column - 1]
    return Baseline(*table.round(5))


def calibrate(held: HeldOut | None, domains: int, with_style: bool) -> Calibration:
    """Fit the calibration to held-out documents. Without any, it is the prior."""
    if held is None:
        return Calibration(prior(domains, with_js=True), prior(domains, with_js=False), None, None)
    usual, single = held.where(held.lines <= LONGEST_CALIBRATED), held.where(held.lines == 1)
    # Equal, except that a thin profile loses close calls: it fits a little of everyone's text.
    priors = np.sqrt(np.minimum(np.bincount(single.labels), _WELL_COVERED))
    documents = fit_logit(usual.measures, usual.js, usual.labels, priors, with_style)
    enough = np.bincount(single.labels).min() >= FEWEST_DOCUMENTS
    return Calibration(
        documents,
        fit_logit(single.measures, None, single.labels, priors, with_style),
        fit_novelty(usual.measures, usual.js, usual.labels) if enough else None,
        _baseline(held, domain_probabilities(documents, held.measures, held.js).max(axis=1), domains),
    )
