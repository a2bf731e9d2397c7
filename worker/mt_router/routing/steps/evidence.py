"""The step that lets the evidence overrule the prior: the `[quality]` table, and what outcomes taught."""

from mt_router.config.settings import Settings
from mt_router.messages.decision import Reason
from mt_router.routing.assessment import Assessment
from mt_router.routing.gains import Estimator
from mt_router.routing.step import Shortlist, Step, Unavailable

# These say what the text is, which stays true whichever fallback takes it.
_KEPT_REASONS = (Reason.UNKNOWN_DOMAIN, Reason.TOO_SHORT)
_ALONE = "with the evidence, {} is expected to gain {:.1f}"
_OVERRULES = _ALONE + ", and {} {:.1f}"
_UNSURE_OF_LANGUAGE = (Reason.WRONG_LANGUAGE, Reason.UNDETECTED_LANGUAGE)


class Evidence(Step):
    """Ranks by expected gain the shortlist and the engines that there is evidence of.

    It also runs on a narrowed shortlist, and so chooses among the fallbacks for text that is too short to judge.
    """

    always_runs = True

    def __init__(self, settings: Settings, estimator: Estimator) -> None:
        super().__init__(settings, estimator)
        self.is_needed = bool(estimator.measured or estimator.rated)

    def apply(self, assessment: Assessment, shortlist: Shortlist, unavailable: Unavailable) -> Shortlist | None:
        gains, row = self.estimator.gains(assessment.reading), assessment.row
        ranking = self.estimator.engines_in(gains.rankings[row])
        if shortlist.is_final:
            if assessment.language_problem in _UNSURE_OF_LANGUAGE or len(shortlist.engines) < 2:
                return None
            ranking = [name for name in ranking if name in shortlist.engines]
        if not ranking:
            return None
        best, leader = ranking[0], next(iter(shortlist.engines), None)
        if best != leader:
            own, other = self.estimator.columns[best], self.estimator.columns[leader or best]
            expected, prior = gains.expected[row].tolist(), gains.prior[row].tolist()
            # The prior's order stands between engines that the evidence does not tell apart.
            if not leader or (
                expected[own] > expected[other] and expected[own] - prior[own] > expected[other] - prior[other]
            ):
                why, values = _OVERRULES if leader else _ALONE, (best, expected[own], leader, expected[other])
                return Shortlist(ranking, self._reason(assessment, shortlist, best), why, values, shortlist.is_final)
            ranking = [leader, *(name for name in ranking if name != leader)]
        return Shortlist(
            ranking, shortlist.reason, "the evidence too expects the most of {}", (leader,), shortlist.is_final
        )

    def _reason(self, assessment: Assessment, shortlist: Shortlist, best: str) -> Reason:
        if best in self.eligible.fallbacks and shortlist.reason in _KEPT_REASONS:
            return shortlist.reason
        is_own = (
            self.eligible.domains and not assessment.is_novel and best in self.eligible.specialists[assessment.domain]
        )
        return Reason.MATCHED if is_own else Reason.BEST_QUALITY
