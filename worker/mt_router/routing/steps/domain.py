"""The step that gives a document to a specialist, if the prior expects that to gain."""

from mt_router.config.settings import Settings
from mt_router.messages.decision import Reason
from mt_router.routing.assessment import Assessment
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
_GAINS = "; {3} is expected to gain {4:.1f}"


class Domain(Step):
    """Ranks first a specialist whose prior gain is positive, and otherwise the fallbacks.

    An engine's probability is the sum over its domains, so it need not be clear which of them the text is.
    """

    def __init__(self, settings: Settings, estimator: Estimator) -> None:
        super().__init__(settings, estimator)
        eligible, self._needed = self.eligible, settings.routing.min_confidence
        self._is_calibrated = settings.routing.rule == "calibrated"
        self._why = _BY_RULE.get(settings.routing.rule, _PROBABILITY)
        others = [name for name in eligible.names if eligible.domains_of[name]]
        self._candidates = [
            [(name, estimator.columns[name]) for name in dict.fromkeys(specialists + others)]
            for specialists in eligible.specialists
        ]
        self._unserved = [domain for domain, specialists in enumerate(eligible.specialists) if not specialists]

    def apply(self, assessment: Assessment, shortlist: Shortlist, unavailable: Unavailable) -> Shortlist | None:
        if assessment.language_problem:
            return None
        best, gains = assessment.domain, self.estimator.gains(assessment.reading).prior[assessment.row].tolist()
        why = _SHARE if assessment.is_blend else self._why
        values: tuple[object, ...] = (self.eligible.domains[best], assessment.probabilities[best], self._needed)
        if gaining := [name for name, column in self._candidates[best] if gains[column] > 0]:
            values += (gaining[0], gains[self.estimator.columns[gaining[0]]])
            return Shortlist(gaining + self.eligible.fallbacks, Reason.MATCHED, why + _GAINS, values)
        return Shortlist(self.eligible.fallbacks, *self._why_not(assessment, why, values))

    def _why_not(
        self, assessment: Assessment, why: str, values: tuple[object, ...]
    ) -> tuple[Reason, str, tuple[object, ...]]:
        if assessment.is_novel and assessment.novelty > 1:
            why = "it is unlike the corpora: its novelty is {:.2f}, which is above 1"
            return Reason.UNKNOWN_DOMAIN, why, (assessment.novelty,)
        if assessment.is_novel:
            why = "only {} of its {} words occur in any corpus"
            return Reason.UNKNOWN_DOMAIN, why, (assessment.known_words, assessment.words)
        probabilities = assessment.probabilities
        needed = max(self._needed, BLEND_SHARE) if assessment.is_blend else self._needed
        if not self._is_calibrated or sum(probabilities[one] for one in self._unserved) >= needed:
            return Reason.NO_SPECIALIST, why + "; no eligible engine lists the likely domains", values
        return Reason.AMBIGUOUS, why + "; no specialist is expected to gain", values
