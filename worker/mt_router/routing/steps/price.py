"""The step that weighs what an engine gains against what it costs."""

from math import inf

from mt_router.config.settings import Settings
from mt_router.messages.decision import Reason
from mt_router.routing.assessment import Assessment
from mt_router.routing.gains import Estimator
from mt_router.routing.prior import LOSS
from mt_router.routing.step import Shortlist, Step, Unavailable

_WORST_LOSS = 5.5  # chrF points; see docs/results.md#the-prior
_PLACES = 6  # Gains that agree to so many are a tie.
_TIE = "{0} is expected to gain as much as {3}, and its price is {2:g} against {5:g}"
_NET = "less its cost, {0} is expected to gain {1:.1f}, and {3} {4:.1f}"


class Price(Step):
    """Ranks by expected gain less cost. Without `routing.point_value`, it only puts the cheaper of equals first.

    A cheap engine may join the shortlist if there is evidence of it, or if it is a specialist. One without evidence
    must then pay for the worst that a specialist has been seen to lose outside its domains.
    """

    always_runs = True

    def __init__(self, settings: Settings, estimator: Estimator) -> None:
        super().__init__(settings, estimator)
        engines, self._point_value = settings.engines, settings.routing.point_value
        self._prices = {name: engines[name].price for name in self.eligible.names}
        self._risks = self._outsiders(self._point_value) if self._point_value and self._prices else {}
        self._is_shared = {name: engines[name].tenants is None for name in self.eligible.names}
        self.is_needed = len(set(self._prices.values())) > 1

    def _outsiders(self, point_value: float) -> dict[str, float]:
        """List the engines that their price could bring into a shortlist, with what each might lose beyond its gain."""
        dearest = max(self._prices.values())
        risks = dict.fromkeys([*self.estimator.measured, *self.estimator.rated], 0.0)
        for name, price in self._prices.items():
            if self.settings.engines[name].domains and (dearest - price) / point_value > _WORST_LOSS - LOSS:
                risks.setdefault(name, _WORST_LOSS - LOSS)
        return risks

    def apply(self, assessment: Assessment, shortlist: Shortlist, unavailable: Unavailable) -> Shortlist | None:
        names = list(dict.fromkeys(shortlist.engines if shortlist.is_final else (*shortlist.engines, *self._risks)))
        if len(names) < 2 or not shortlist.engines:
            return None
        expected = self.estimator.gains(assessment.reading).expected[assessment.row].tolist()
        columns, prices, leader = self.estimator.columns, self._prices, names[0]
        if point_value := self._point_value:
            values = {name: round(expected[columns[name]] - prices[name] / point_value, _PLACES) for name in names}
            values |= {name: values[name] - self._risks[name] for name in names if name not in shortlist.engines}
            floor = max((values[name] for name in self.eligible.fallbacks if name in values), default=-inf)
            names = [name for name in names if name in shortlist.engines or values[name] > floor]
            nearest = self.eligible.specialists[assessment.domain] if self.eligible.domains else ()
            ranking = sorted(names, key=lambda name: (-values[name], prices[name], name not in nearest))
        else:
            values = {name: round(expected[columns[name]], _PLACES) for name in names}
            ties = [(values[name], self._is_shared[name]) for name in names]  # A tenant's own engine stays ahead.
            places = {name: ties.index(tie) for name, tie in zip(names, ties, strict=True)}
            ranking = sorted(names, key=lambda name: (places[name], prices[name]))
        if (best := ranking[0]) == leader:
            return Shortlist(ranking, shortlist.reason, "{} leads at its price too", (best,), shortlist.is_final)
        figures = (best, values[best], prices[best], leader, values[leader], prices[leader])
        reason = self._reason(assessment, shortlist, best)
        return Shortlist(ranking, reason, _NET if point_value else _TIE, figures, shortlist.is_final)

    def _reason(self, assessment: Assessment, shortlist: Shortlist, best: str) -> Reason:
        """Keep the reason if it is as true of the new engine, since it says what the text is."""
        if shortlist.reason is Reason.MATCHED:
            is_alike = best in self.eligible.specialists[assessment.domain]
        else:
            is_alike = shortlist.reason is not Reason.BEST_QUALITY and best in self.eligible.fallbacks
        return shortlist.reason if is_alike else Reason.BEST_VALUE
