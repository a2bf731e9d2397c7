"""The step for a document whose language no specialist can be trusted with."""

from mt_router.messages.decision import Reason
from mt_router.routing.assessment import Assessment
from mt_router.routing.step import Shortlist, Step, Unavailable

_WHY = {
    Reason.TOO_SHORT: "it has no source_lang, and too few words to tell its language",
    Reason.UNDETECTED_LANGUAGE: "it has no source_lang, and its language is not clear",
    Reason.UNSUPPORTED_LANGUAGE: "the bundle has no profiles for its language",
    Reason.WRONG_LANGUAGE: "the text is not in its source_lang",
}


class Language(Step):
    """Falls back if the language is unknown, has no profiles, or is not the declared one."""

    def apply(self, assessment: Assessment, shortlist: Shortlist, unavailable: Unavailable) -> Shortlist | None:
        if (problem := assessment.language_problem) is None:
            return None
        # Outcomes may still know of a better engine for a language that has no profiles.
        is_final = problem is not Reason.UNSUPPORTED_LANGUAGE or not self.estimator.measured
        return Shortlist(self.eligible.fallbacks, problem, _WHY[problem], is_final=is_final)
