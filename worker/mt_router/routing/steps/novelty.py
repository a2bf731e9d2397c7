"""The step for a document of no known domain."""

from mt_router.messages.decision import Reason
from mt_router.routing.assessment import Assessment
from mt_router.routing.step import Shortlist, Step, Unavailable


class Novelty(Step):
    """Falls back if the document is unlike held-out text of its best domain, or most of its words are unknown."""

    def apply(self, assessment: Assessment, shortlist: Shortlist, unavailable: Unavailable) -> Shortlist | None:
        if not assessment.is_novel:
            return None
        why = "it is unlike every domain: its novelty is {:.2f}, and {} of its {} words occur in a corpus"
        return self.fall_back(Reason.UNKNOWN_DOMAIN, why, assessment.novelty, assessment.known_words, assessment.words)
