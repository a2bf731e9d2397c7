"""The step for a document of no known domain."""

from mt_router.messages.decision import Reason
from mt_router.routing.assessment import Assessment
from mt_router.routing.step import Shortlist, Step, Unavailable


class Novelty(Step):
    """Falls back if the document is unlike held-out text of its best domain, or too few of its words are known."""

    def apply(self, assessment: Assessment, shortlist: Shortlist, unavailable: Unavailable) -> Shortlist | None:
        if not assessment.is_novel:
            return None
        if assessment.novelty > 1:
            why = "it is unlike its best domain: its novelty is {:.2f}, which is above 1"
            return self.fall_back(Reason.UNKNOWN_DOMAIN, why, assessment.novelty)
        why = "only {} of its {} words occur in any corpus"
        return self.fall_back(Reason.UNKNOWN_DOMAIN, why, assessment.known_words, assessment.words)
