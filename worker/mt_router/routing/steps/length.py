"""The step for a document that is too short to judge."""

from mt_router.config.settings import Settings
from mt_router.messages.decision import Reason
from mt_router.routing.assessment import Assessment
from mt_router.routing.gains import Estimator
from mt_router.routing.step import Shortlist, Step, Unavailable


class Length(Step):
    """Falls back if the document has fewer than `routing.min_words` words, and no rule sets its domain."""

    def __init__(self, settings: Settings, estimator: Estimator) -> None:
        super().__init__(settings, estimator)
        self._least = settings.routing.min_words
        self.is_needed = self.eligible.ruled_domain is None

    def apply(self, assessment: Assessment, shortlist: Shortlist, unavailable: Unavailable) -> Shortlist | None:
        if assessment.words >= self._least or assessment.language_problem:
            return None
        return self.fall_back(
            Reason.TOO_SHORT, "it has {} word(s), fewer than min_words = {}", assessment.words, self._least
        )
