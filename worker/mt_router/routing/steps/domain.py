"""The step that gives a document to a specialist, if the prior expects that to gain."""

from functools import lru_cache, partial
from itertools import compress

from mt_router.config.rules import place_of
from mt_router.config.settings import Settings
from mt_router.messages.decision import Reason
from mt_router.routing.assessment import Assessment
from mt_router.routing.eligibility import EligibleEngines
from mt_router.routing.gains import Estimator
from mt_router.routing.prior import BLEND_SHARE
from mt_router.routing.step import Shortlist, Step, Unavailable

_PROBABILITY = "{0} has probability {1:.2f}, and min_confidence is {2}"
_SHARE = f"it blends domains: {{0}} has {{1:.0%}} of its familiar tokens, and {BLEND_SHARE:.0%} is needed"
_BY_RULE = {
    "likelihood": "the model of {0} gives the text the highest likelihood",
    "js": "{0} has the lowest JS at equal profile sizes",
    "weight": "{0} has the heaviest mixture weight",
}
_MATCHED, _UNKNOWN = Reason.MATCHED, Reason.UNKNOWN_DOMAIN  # An enum is slow to look a member up in.


def _ranked(eligible: EligibleEngines, is_gaining: bytes, best: int) -> list[str]:
    """List the engines that gain, those of the best domain first, and then the fallbacks, unless none gains."""
    gaining = sorted(compress(eligible.names, is_gaining), key=lambda name: name not in eligible.specialists[best])
    return gaining and gaining + eligible.fallbacks


class Domain(Step):
    """Ranks first a specialist whose prior gain is positive, and otherwise the fallbacks.

    An engine's probability is the sum over its domains, so it need not be clear which of them the text is.
    """

    def __init__(self, settings: Settings, estimator: Estimator) -> None:
        super().__init__(settings, estimator)
        eligible, self._needed = self.eligible, settings.routing.min_confidence
        self._is_calibrated = settings.routing.rule == "calibrated"
        self._why = _BY_RULE.get(settings.routing.rule, _PROBABILITY)
        if eligible.ruled_domain is not None:
            self._why = place_of([eligible.ruling.domain_rule]) + " sets its domain to {0}"
        self._unserved = [domain for domain, specialists in enumerate(eligible.specialists) if not specialists]
        self._engines, self._ranked = len(eligible.names), lru_cache(maxsize=1024)(partial(_ranked, eligible))

    def apply(self, assessment: Assessment, shortlist: Shortlist, unavailable: Unavailable) -> Shortlist | None:
        if assessment.language_problem:
            return None
        best, first = assessment.domain, assessment.row * self._engines
        gaining = self._ranked(self.estimator.gains(assessment.reading).is_gaining[first : first + self._engines], best)
        if assessment.is_novel and not gaining:
            return self._unknown(assessment)
        why = _SHARE if assessment.is_blend else self._why
        values = (self.eligible.domains[best], assessment.probabilities[best], self._needed)
        if not gaining:
            return self._without_gain(assessment, why, values)
        return Shortlist(gaining, _MATCHED, why, values)

    def _unknown(self, assessment: Assessment) -> Shortlist:
        if assessment.novelty > 1:
            why = "it is unlike the corpora: its novelty is {:.2f}, which is above 1"
            return Shortlist(self.eligible.fallbacks, _UNKNOWN, why, (assessment.novelty,))
        why = "only {} of its {} words occur in any corpus"
        return Shortlist(self.eligible.fallbacks, _UNKNOWN, why, (assessment.known_words, assessment.words))

    def _without_gain(self, assessment: Assessment, why: str, values: tuple[object, ...]) -> Shortlist:
        needed = max(self._needed, BLEND_SHARE) if assessment.is_blend else self._needed
        if not self._is_calibrated or sum(map(assessment.probabilities.__getitem__, self._unserved)) >= needed:
            why += "; no eligible engine lists the likely domains"
            return Shortlist(self.eligible.fallbacks, Reason.NO_SPECIALIST, why, values)
        return Shortlist(self.eligible.fallbacks, Reason.AMBIGUOUS, why + "; no specialist is expected to gain", values)
