"""What router.toml says that each engine gains: by its domains and reach, and by the `[quality]` table."""

from itertools import chain

import numpy as np

from mt_router.compiled.jit import Array, kernel, offsets_of
from mt_router.config.settings import Settings
from mt_router.model.fit import Fit
from mt_router.model.learnt import points_per_unit
from mt_router.model.probabilities import product
from mt_router.routing.eligibility import EligibleEngines

# What a specialist is expected to gain over a general engine before any is measured, in chrF points.
# docs/results.md#the-prior says how they were chosen.
OWN_GAIN = 5.0  # on text like its domains' corpora
BROAD_GAIN = 0.625  # on their subjects from other sources, if its reach is broad
LOSS = 1.25  # what it loses on anything else
BREAK_EVEN = LOSS / (OWN_GAIN + LOSS)  # the familiarity at which a narrow specialist neither gains nor loses
# The share of a blend's familiar tokens that one specialist must serve to get it whole. Set by hand: a specialist can
# lose more on another's text than the prior allows for, so a bare majority is not enough.
BLEND_SHARE = 0.8


@kernel
def _usual_gains(
    fit: Fit, is_blend: Array, needed: float, served: Array, offsets: Array, is_broad: Array, floors: Array, out: Array
) -> None:
    """Fill `out[document, engine]`. `offsets` marks each engine's domains in `served`."""
    for document in range(len(out)):
        for engine in range(len(floors)):
            own = foreign = confidence = 0.0
            for domain in served[offsets[engine] : offsets[engine + 1]]:
                own, foreign = own + fit.familiar[document, domain], foreign + fit.foreign[document, domain]
                confidence += fit.confidences[document, domain]
            gain = (OWN_GAIN + LOSS) * own + (BROAD_GAIN + LOSS) * is_broad[engine] * foreign
            is_probable = confidence >= max(needed, is_blend[document] * BLEND_SHARE)
            out[document, engine] = max(gain * is_probable - LOSS, floors[engine])


class Prior:
    """The expected gains of the eligible engines over a general one, before any outcome."""

    def __init__(self, settings: Settings, eligible: EligibleEngines) -> None:
        engines = [settings.engines[name] for name in eligible.names]
        self._needed = settings.routing.min_confidence
        self._serves = np.zeros((len(eligible.domains), len(engines)))  # [domain, engine]
        for column, name in enumerate(eligible.names):
            self._serves[eligible.domains_of[name], column] = 1
        self._is_broad = np.array([engine.reach == "broad" for engine in engines], bool)
        self._is_specialist = np.array([bool(engine.domains) and not engine.fallback for engine in engines], bool)
        self._floors = -LOSS * self._is_specialist  # on text that is not an engine's own
        served = [eligible.domains_of[name] for name in eligible.names]
        self._served = np.array([*chain.from_iterable(served)], np.int64), offsets_of(list(map(len, served)))
        self._table = np.where(self._serves, OWN_GAIN, self._floors)  # on familiar text, as [domain, engine]
        self.is_rated = np.zeros(self._table.shape, bool)
        if settings.routing.rule == "calibrated" and settings.quality:
            self._rate(settings.quality, eligible)

    def _rate(self, quality: dict[str, dict[str, float]], eligible: EligibleEngines) -> None:
        """Put the quality table's figures in place of the usual gains.

        They count from the first fallback's, or else from those of the domain's usual engine. A domain in which
        neither is rated is left as it is.
        """
        scale = points_per_unit(max((abs(figure) for row in quality.values() for figure in row.values()), default=0))
        rated = [column for column, name in enumerate(eligible.names) if name in quality]
        for row, domain in enumerate(eligible.domains):
            candidates = (*eligible.fallbacks[:1], eligible.usual_engine(row) or "")
            if anchor := next((name for name in candidates if domain in quality.get(name, ())), None):
                figures = np.array([quality[eligible.names[column]][domain] for column in rated])
                level = self._table[row, eligible.names.index(anchor)]
                self._table[row, rated] = level + scale * (figures - quality[anchor][domain])
                self.is_rated[row, rated] = True

    def usual(self, fit: Fit, is_blend: Array) -> Array:
        """Return the gains by domains and reach alone, as `[document, engine]`.

        An engine whose domains are not probable enough is taken to have none of the text.
        """
        out = np.empty((len(is_blend), len(self._floors)))
        _usual_gains(fit, is_blend, self._needed, *self._served, self._is_broad, self._floors, out)
        return out

    def with_quality(self, fit: Fit, usual: Array) -> Array:
        """Replace the usual gains of the rated engines, for the documents that are mostly of rated domains."""
        on_subject = np.where(self._serves * self._is_broad, self._table * BROAD_GAIN / OWN_GAIN, self._floors)
        gains = product(fit.familiar, self._table - self._floors) + product(fit.foreign, on_subject - self._floors)
        probabilities = fit.familiar + fit.foreign
        applies = 2 * product(probabilities, self.is_rated.astype(float)) > probabilities.sum(axis=1, keepdims=True)
        return np.where(applies, gains + self._floors, usual)
