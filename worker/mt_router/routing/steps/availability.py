"""The step that diverts a document from an engine in trouble."""

from mt_router.config.settings import Settings
from mt_router.messages.decision import Reason
from mt_router.routing.assessment import Assessment
from mt_router.routing.gains import Estimator
from mt_router.routing.step import Shortlist, Step, Unavailable


class Availability(Step):
    """Passes over a leading engine that is drained or diverted. With no other to go to, the document waits for it."""

    always_runs = True

    def __init__(self, settings: Settings, estimator: Estimator) -> None:
        super().__init__(settings, estimator)
        self._drained = frozenset(name for name, engine in settings.engines.items() if engine.drained)

    def apply(self, assessment: Assessment, shortlist: Shortlist, unavailable: Unavailable) -> Shortlist | None:
        if not shortlist.engines:
            return None
        leader = shortlist.engines[0]
        if leader not in self._drained and leader not in unavailable.diverted:
            return None
        state = (leader, "drained" if leader in self._drained else "unavailable")
        troubled = self._drained | unavailable.diverted | unavailable.closed
        if others := [name for name in shortlist.engines if name not in troubled]:
            return Shortlist(others, Reason.DIVERTED, "{} is {}", state, preferred=leader)
        return Shortlist(shortlist.engines, shortlist.reason, "{} is {}, but no other engine can take it", state)
