"""The step for a document that is too short to judge."""

from mt_router.config.settings import Settings
from mt_router.messages.decision import Reason
from mt_router.routing.assessment import Assessment
from mt_router.routing.eligibility import EligibleEngines
from mt_router.routing.step import Shortlist, Step, Unavailable


class Length(Step):
    """Falls back if the document has fewer than `routing.min_words` words."""

    def __init__(self, settings: Settings, eligible: EligibleEngines) -> None:
        super().__init__(settings, eligible)
        self._least = settings.routing.min_words

    def apply(self, assessment: Assessment, shortlist: Shortlist, unavailable: Unavailable) -> Shortlist | None:
        if assessment.words >= self._least:
            return None
        return self.fall_back(
            Reason.TOO_SHORT, "it has {} word(s), fewer than min_words = {}", assessment.words, self._least
        )
