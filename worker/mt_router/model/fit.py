"""Says how a text fits each domain: as familiar text, like its corpora, or as foreign text on its subject."""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, first_highest, kernel
from mt_router.compiled.simd import LANES
from mt_router.model import familiarity, subjects
from mt_router.model.familiarity import Network
from mt_router.model.measures import Measures
from mt_router.model.norms import SIGNALS, Norms
from mt_router.model.profile import Calibration
from mt_router.model.subjects import SubjectLogit

# The network was fitted to as much foreign text as familiar, and to many small corpora. Confidence must also hold on
# a large corpus's own text, so it takes the log-odds as surer and higher. Both were chosen on held-out training text.
_SHARPNESS, _TRUST = 2.0, 3.3
_LEAST_SHIFT = 0.15  # Text that shares a few words with some corrections gets about this much, which is ignored.


class Fit(NamedTuple):
    """Probabilities, as `[row, domain]`. What the first two lack of 1 is for text of no domain's subject."""

    familiar: Array
    foreign: Array
    confidences: Array  # that the text is of the domain, from whatever source

    @property
    def familiarity(self) -> Array:
        """The probability that each row is like the corpora."""
        return self.familiar.sum(axis=1)

    @classmethod
    def all_familiar(cls, probabilities: Array) -> Fit:
        """Take the text to be like the corpora."""
        return cls(probabilities.astype(float, "C"), np.zeros(probabilities.shape), probabilities.astype(float, "C"))


@kernel
def _fit_rows(
    norms: Norms,
    network: Network,
    logit: SubjectLogit,
    caution: float,
    values: Array,
    among_domains: Array,
    scratch: Array,
    units: Array,
    out: Array,
) -> None:
    domains = len(norms.means)
    for index in range(len(values)):
        row, among, foreign = values[index], among_domains[index], out[1, index]
        familiarity.describe(norms, row, among, scratch[0], scratch[1])
        log_odds = familiarity.log_odds(network, scratch[1], units) - np.log(caution)
        subjects.describe(norms, row, among, scratch)
        subjects.predict(logit, norms, row, scratch, foreign)
        # A thin corpus tells its own text poorly from any other. So the odds go with its size, not just the root.
        thinness = norms.log_priors[first_highest(among, domains)]
        share = 1 / (1 + np.exp(-log_odds - 2 * thinness))
        trusted = 1 / (1 + np.exp(-_SHARPNESS * log_odds - _TRUST - thinness))
        for domain in range(domains):
            out[0, index, domain] = share * among[domain]
            out[2, index, domain] = trusted * among[domain] + (1 - trusted) * foreign[domain]
            foreign[domain] *= 1 - share


def fit_of(calibration: Calibration, measures: Measures, among_domains: Array, caution: float = 1.0) -> Fit:
    """Work out the fit, from the probabilities that the domains would have if the text were familiar.

    `caution` multiplies the odds that it is foreign. Without norms, all text counts as familiar.
    """
    norms, network, logit, domains = calibration.norms, calibration.familiarity, calibration.subjects, measures.domains
    if not (norms and network and logit and caution):
        return Fit.all_familiar(among_domains[:, :domains])
    scratch = np.empty((subjects.FEATURES, max(domains, 3 * SIGNALS, familiarity.FEATURES)))
    units, out = np.zeros(len(network.output) + LANES, np.float32), np.empty((3, len(among_domains), domains))
    _fit_rows(norms, network, logit, caution, measures.values, among_domains, scratch, units, out)
    return Fit(out[0], out[1], out[2])


def shifted(fit: Fit, shifts: Array) -> Fit:
    """Add what corrections taught, as `[row, domain]`. What owners have claimed for a domain counts as familiar."""
    shifts = (shifts - shifts.clip(-_LEAST_SHIFT, _LEAST_SHIFT)) / (1 - _LEAST_SHIFT)
    kept, claimed = (1 + np.minimum(shifts, 0) / np.maximum(fit.confidences, 1e-9)).clip(0), np.maximum(shifts, 0)
    familiar, foreign, confidences = kept * fit.familiar + claimed, kept * fit.foreign, kept * fit.confidences + claimed
    total = np.maximum((familiar + foreign).sum(axis=1, keepdims=True), 1)
    return Fit(familiar / total, foreign / total, confidences / np.maximum(confidences.sum(axis=1, keepdims=True), 1))
