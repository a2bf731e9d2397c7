"""The step that lets the evidence overrule the prior: the `[quality]` table, and what outcomes taught."""

from mt_router.config.settings import Settings
from mt_router.messages.decision import Reason
from mt_router.routing.assessment import Assessment
from mt_router.routing.gains import Estimator
from mt_router.routing.step import Shortlist, Step, Unavailable

# These say what the text is, which stays true whichever fallback takes it.
_KEPT_REASONS = (Reason.UNKNOWN_DOMAIN, Reason.UNSUPPORTED_LANGUAGE, Reason.TOO_SHORT)
_UNSURE_OF_LANGUAGE = (Reason.WRONG_LANGUAGE, Reason.UNDETECTED_LANGUAGE)


class Evidence(Step):
    """Ranks by expected gain the shortlist and the engines that there is evidence of.

    It also runs on a narrowed shortlist, and so chooses among the fallbacks for text that is too short to judge.
    """

    always_runs = True

    def __init__(self, settings: Settings, estimator: Estimator) -> None:
        super().__init__(settings, estimator)
        self._known = [name for name in self.eligible.names if name in estimator.measured or name in estimator.rated]
        self.is_needed = bool(self._known)

    def apply(self, assessment: Assessment, shortlist: Shortlist, unavailable: Unavailable) -> Shortlist | None:
        if shortlist.reason is Reason.PINNED or assessment.language_problem in _UNSURE_OF_LANGUAGE:
            return None
        gains, columns = self.estimator.gains(assessment.reading), self.estimator.columns
        expected, prior = gains.expected[assessment.row].tolist(), gains.prior[assessment.row].tolist()
        if expected == prior:
            return None
        # An engine that is not yet listed must be expected to gain, or a diversion could do harm.
        floor = min((expected[columns[name]] for name in shortlist.engines[:1]), default=0)
        floor = min(floor, max((expected[columns[name]] for name in self.eligible.fallbacks), default=0))
        added = () if shortlist.is_final else (name for name in self._known if expected[columns[name]] > floor)
        names = list(dict.fromkeys((*shortlist.engines, *added)))
        if not names:
            return None
        leader, ranking = names[0], sorted(names, key=lambda name: -expected[columns[name]])
        best, was = ranking[0], columns[leader]
        # The prior's order stands between engines that the evidence does not tell apart.
        if shortlist.engines and expected[columns[best]] - prior[columns[best]] <= expected[was] - prior[was]:
            why, values = "the evidence leaves {} first, with {:.1f}", (leader, expected[was])
            return Shortlist([leader, *ranking], shortlist.reason, why, values, shortlist.is_final)
        why = "with the evidence, {} is expected to gain {:.1f}, and {} {:.1f}"
        figures = (best, expected[columns[best]], leader, expected[was])
        return Shortlist(ranking, self._reason(assessment, shortlist, best), why, figures, shortlist.is_final)

    def _reason(self, assessment: Assessment, shortlist: Shortlist, best: str) -> Reason:
        if best in self.eligible.fallbacks and shortlist.reason in _KEPT_REASONS:
            return shortlist.reason
        is_own = (
            self.eligible.domains and not assessment.is_novel and best in self.eligible.specialists[assessment.domain]
        )
        return Reason.MATCHED if is_own else Reason.BEST_QUALITY
