"""Says how a text fits each domain: as familiar text, like its corpora, or as foreign text on its subject."""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.model import familiarity, subjects
from mt_router.model.profile import Calibration
from mt_router.model.scorer import Measures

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
        return self.familiar.sum(axis=1)  # type: ignore[no-any-return]

    @classmethod
    def all_familiar(cls, probabilities: Array) -> "Fit":
        """Take the text to be like the corpora."""
        return cls(probabilities.copy(), np.zeros_like(probabilities), probabilities.copy())


def fit_of(calibration: Calibration, measures: Measures, among_domains: Array, caution: float = 1) -> Fit:
    """Work out the fit, from the probabilities that the domains would have if the text were familiar.

    `caution` multiplies the odds that it is foreign. Without norms, all text counts as familiar.
    """
    norms, network, logit = calibration.norms, calibration.familiarity, calibration.subjects
    if not (norms and network and logit and caution):
        return Fit.all_familiar(among_domains)
    log_odds = familiarity.log_odds(network, familiarity.features(norms, measures, among_domains))
    log_odds, thinness = log_odds[:, None] - np.log(caution), norms.log_priors[among_domains.argmax(axis=1), None]
    foreign = subjects.predict(logit, norms, measures, subjects.features(norms, measures, among_domains))
    # A thin corpus tells its own text poorly from any other. So the odds go with its size, not just the square root.
    share = 1 / (1 + np.exp(-log_odds - 2 * thinness))
    trusted = 1 / (1 + np.exp(-_SHARPNESS * log_odds - _TRUST - thinness))
    return Fit(share * among_domains, (1 - share) * foreign, trusted * among_domains + (1 - trusted) * foreign)


def shifted(fit: Fit, shifts: Array) -> Fit:
    """Add what corrections taught, as `[row, domain]`. What owners have claimed for a domain counts as familiar."""
    shifts = (shifts - shifts.clip(-_LEAST_SHIFT, _LEAST_SHIFT)) / (1 - _LEAST_SHIFT)
    kept, claimed = (1 + np.minimum(shifts, 0) / np.maximum(fit.confidences, 1e-9)).clip(0), np.maximum(shifts, 0)
    familiar, foreign, confidences = kept * fit.familiar + claimed, kept * fit.foreign, kept * fit.confidences + claimed
    total = np.maximum((familiar + foreign).sum(axis=1, keepdims=True), 1)
    return Fit(familiar / total, foreign / total, confidences / np.maximum(confidences.sum(axis=1, keepdims=True), 1))
