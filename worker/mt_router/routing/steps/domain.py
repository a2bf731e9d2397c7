"""The step that gives a document to the specialist for its domain."""

from mt_router.config.settings import Settings
from mt_router.messages.decision import Reason
from mt_router.routing.assessment import Assessment
from mt_router.routing.eligibility import EligibleEngines
from mt_router.routing.step import Shortlist, Step, Unavailable

# The share of a blend's tokens that one specialist must serve to get it whole. Set by hand: a specialist can lose
# more on foreign text than it gains on its own, so a bare majority is not enough.
BLEND_SHARE = 0.8
_PROBABILITY = "{0} has probability {1:.2f}, and min_confidence is {2}"
_SHARE = "it blends domains: {0} has {1:.0%} of its tokens, and {2:.0%} is needed"
_BY_RULE = {
    "likelihood": "the model of {0} gives the text the highest likelihood",
    "js": "{0} has the lowest JS at equal profile sizes",
    "weight": "{0} has the heaviest mixture weight",
}


class Domain(Step):
    """Ranks first the engine whose domains are probable enough, and otherwise the fallbacks.

    An engine's probability is the sum over its domains, so it need not be clear which of them the text is.
    """

    def __init__(self, settings: Settings, eligible: EligibleEngines) -> None:
        super().__init__(settings, eligible)
        self._needed = settings.routing.min_confidence if settings.routing.rule == "calibrated" else 0.0
        self._why = _BY_RULE.get(settings.routing.rule, _PROBABILITY)
        self._rankings = [specialists + eligible.fallbacks for specialists in eligible.specialists]
        self._unserved = [domain for domain, specialists in enumerate(eligible.specialists) if not specialists]

    def apply(self, assessment: Assessment, shortlist: Shortlist, unavailable: Unavailable) -> Shortlist | None:
        best, probability = assessment.domain, assessment.probabilities[assessment.domain]
        needed, why = (max(self._needed, BLEND_SHARE), _SHARE) if assessment.is_blend else (self._needed, self._why)
        values = (self.eligible.domains[best], probability, needed)
        if probability < needed:
            return self._by_sums(assessment, needed, why, values)
        if self.eligible.specialists[best]:
            return Shortlist(self._rankings[best], Reason.MATCHED, why, values)
        why += "; no eligible engine lists that domain"
        return Shortlist(self.eligible.fallbacks, Reason.NO_SPECIALIST, why, values)

    def _by_sums(self, assessment: Assessment, needed: float, why: str, values: tuple[object, ...]) -> Shortlist:
        """Rank the engines for a document whose best domain is not probable enough alone."""
        eligible, probabilities, best = self.eligible, assessment.probabilities, assessment.domain
        for engine in (*eligible.specialists[best], *eligible.names):
            if (total := sum(probabilities[one] for one in eligible.domains_of[engine])) >= needed:
                why += "; the domains of {3} together have {4:.2f}"
                return Shortlist([engine, *self._rankings[best]], Reason.MATCHED, why, (*values, engine, total))
        if (total := sum(probabilities[one] for one in self._unserved)) >= needed:
            why += "; the domains that no eligible engine lists together have {3:.2f}"
            return Shortlist(eligible.fallbacks, Reason.NO_SPECIALIST, why, (*values, total))
        return Shortlist(eligible.fallbacks, Reason.AMBIGUOUS, why + "; no engine's domains reach that", values)
