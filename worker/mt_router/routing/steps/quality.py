"""The step that applies the `[quality]` table."""

from operator import mul

from mt_router.config.settings import Settings
from mt_router.messages.decision import Reason
from mt_router.routing.assessment import Assessment
from mt_router.routing.eligibility import EligibleEngines
from mt_router.routing.step import Shortlist, Step, Unavailable


class Quality(Step):
    """Ranks the rated engines by expected quality: the table's figures, weighted by the domains' probabilities.

    It acts only if the table rates both the document's domain and the engine that leads so far.
    """

    def __init__(self, settings: Settings, eligible: EligibleEngines) -> None:
        super().__init__(settings, eligible)
        table = settings.quality if settings.routing.rule == "calibrated" else {}
        rows = {name: table[name] for name in eligible.names if name in table}
        self._figures = {name: [row.get(domain, 0.0) for domain in eligible.domains] for name, row in rows.items()}
        self._is_rated = [any(domain in row for row in rows.values()) for domain in eligible.domains]
        self.is_needed = any(self._is_rated)

    def apply(self, assessment: Assessment, shortlist: Shortlist, unavailable: Unavailable) -> Shortlist | None:
        domain = assessment.domain
        if not (self._is_rated[domain] and shortlist.engines and (leader := shortlist.engines[0]) in self._figures):
            return None
        expected = {name: sum(map(mul, row, assessment.probabilities)) for name, row in self._figures.items()}
        by_quality = sorted(expected, key=expected.__getitem__, reverse=True)
        best, specialists = by_quality[0], self.eligible.specialists[domain]
        ranking = by_quality + specialists + self.eligible.fallbacks
        if best != leader:
            reason = Reason.MATCHED if best in specialists else Reason.BEST_QUALITY
            why = "the quality table expects {:.1f} of {}, and {:.1f} of {}"
            return Shortlist(ranking, reason, why, (expected[best], best, expected[leader], leader))
        if shortlist.reason is not Reason.MATCHED:
            return None  # It fell back, and a new ranking could get it diverted to a specialist.
        return Shortlist(ranking, Reason.MATCHED, "the quality table too expects the most of {}", (best,))
