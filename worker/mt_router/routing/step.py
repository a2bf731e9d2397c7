"""What a step of the policy is: it reads an assessment and the shortlist, and may narrow or rank the engines."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mt_router.config.settings import Settings
from mt_router.messages.decision import Reason
from mt_router.routing.assessment import Assessment
from mt_router.routing.gains import Estimator


class Unavailable(NamedTuple):
    """The engines that are in trouble now. No document is diverted to any of them."""

    diverted: frozenset[str] = frozenset()  # Their owners want their documents sent to another engine.
    closed: frozenset[str] = frozenset()  # Their topics take no writes, but their own documents still wait.


@dataclass(slots=True)
class Shortlist:
    """The engines that a document should go to, best first, and why. A step ranks them by returning a new one."""

    engines: Sequence[str]
    reason: Reason
    why: str = ""  # a template for `str.format`, filled in only when someone asks
    values: tuple[object, ...] = ()
    is_final: bool = False  # Narrows the choice: only `always_runs` steps follow, and they can add no engine.
    preferred: str | None = None  # the engine that the document was diverted from
    canary_for: str | None = None  # the engine whose canary leads

    def explanation(self) -> str:
        """Say why the step made this shortlist."""
        return self.why.format(*self.values)


class Step(ABC):
    """One consideration in the choice of an engine.

    An instance serves all documents of one language pair, tenant and ruling, from any thread. So it may work things
    out in `__init__`, and must keep nothing between calls.
    """

    always_runs = False  # even after a step has narrowed the shortlist
    is_needed = True  # `__init__` may clear it, if the settings give the step nothing to do.

    def __init__(self, settings: Settings, estimator: Estimator) -> None:
        self.settings, self.estimator, self.eligible = settings, estimator, estimator.eligible

    @abstractmethod
    def apply(self, assessment: Assessment, shortlist: Shortlist, unavailable: Unavailable) -> Shortlist | None:
        """Return a new shortlist, or None to leave this one as it is. May raise `Rejection`."""

    def fall_back(self, reason: Reason, why: str, *values: object) -> Shortlist:
        """Narrow the shortlist to the fallback engines."""
        return Shortlist(self.eligible.fallbacks, reason, why, values, is_final=True)
