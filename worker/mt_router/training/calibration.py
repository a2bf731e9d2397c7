"""Fits all that a profile learns from held-out text: probabilities, norms and the baseline for drift."""

import json
from importlib.resources import files

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.model.fit import fit_of
from mt_router.model.measures import JS
from mt_router.model.probabilities import domain_probabilities
from mt_router.model.profile import Baseline, Calibration, models_from
from mt_router.training.folds import HeldOut
from mt_router.training.logit import fit_logit, prior
from mt_router.training.norms import fit_norms

TRANSFER = files(__package__) / "transfer.json"  # what benchmarks/transfer.py fitted
LONGEST_CALIBRATED = 20  # lines; longer documents are nearly all classed right, so they teach the fit nothing
_WELL_COVERED = 1500  # held-out lines from which a domain has its full prior; set by hand


def _baseline(held: HeldOut, confidence: Array, domains: int) -> Baseline:
    """Average the held-out documents' length, JS and confidence, for each domain and number of lines."""
    lengths, js = np.unique(held.lines), held.measures.by_domain(JS)
    table = np.zeros((len(Baseline._fields), domains, len(lengths)))
    for domain in range(domains):
        for column, length in enumerate(lengths):
            chosen = (held.labels == domain) & (held.lines == length)
            values = Baseline(np.log(held.measures.tokens[chosen]), js[chosen, domain], confidence[chosen])
            # A small domain has no documents of the greater lengths.
            table[:, domain, column] = np.mean(values, axis=1) if chosen.any() else table[:, domain, column - 1]
    return Baseline(*table.round(5))


def calibrate(held: HeldOut | None, domains: int, with_style: bool) -> Calibration:
    """Fit the calibration to held-out documents. Unless every domain has some, the probabilities are the prior's."""
    calibration = Calibration(prior(domains, with_js=True), prior(domains, with_js=False))
    if held is None:
        return calibration
    usual, single = held.where(held.lines <= LONGEST_CALIBRATED), held.where(held.lines == 1)
    counts = np.bincount(single.labels, minlength=domains)
    # Equal, except that a thin profile loses close calls: it fits a little of everyone's text.
    priors = np.sqrt(counts.clip(1, _WELL_COVERED))
    if norms := fit_norms(usual, priors):
        calibration = calibration._replace(norms=norms, **models_from(json.loads(TRANSFER.read_text())))
    if not counts.all():
        return calibration
    calibration = calibration._replace(
        documents=fit_logit(usual.measures, usual.labels, priors, True, with_style),
        sentences=fit_logit(single.measures, single.labels, priors, False, with_style),
    )
    fit = fit_of(calibration, held.measures, domain_probabilities(calibration.documents, held.measures))
    return calibration._replace(baseline=_baseline(held, fit.confidences.max(axis=1), domains))
