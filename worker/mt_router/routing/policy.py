"""The choose stage: an ordered list of steps takes a document from its eligible engines to one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pkgutil import resolve_name

from mt_router.messages.decision import Reason
from mt_router.messages.rejection import Cause, Rejection
from mt_router.routing.assessment import Assessment
from mt_router.routing.gains import Estimator, Gains
from mt_router.routing.rulebook import Ruling
from mt_router.routing.step import Shortlist, Step, Unavailable

# Each line is a file in steps/ and its class, and they run in this order. A step that narrows goes after Pin, which
# must overrule it. One that ranks goes after Domain, which makes the first ranking. Availability stays last, so that
# it can divert from whichever engine the others chose.
STEPS: Sequence[type[Step]] = [
    resolve_name(f"mt_router.routing.steps.{name}")
    for name in (
        "pin:Pin",
        "language:Language",
        "length:Length",
        "domain:Domain",
        "evidence:Evidence",
        "price:Price",
        "canary:Canary",
        "availability:Availability",
    )
]


@dataclass(slots=True)
class Choice:
    """The result of the choose stage: a document's engine, and why."""

    assessment: Assessment
    engine: str
    reason: Reason
    preferred: str | None  # the engine that it was diverted from
    gains: Gains  # The assessment's `row` is its own.
    trace: list[tuple[Step, Shortlist]]  # each step that acted, and the shortlist that it made
    ruling: Ruling
    canary_for: str | None  # the engine whose canary this one is


Chosen = Sequence[Choice | Rejection] | Rejection  # Only a document with a list of targets has rejections in the list.


class Policy:
    """Chooses engines for the documents of one language pair, tenant and ruling."""

    def __init__(self, estimator: Estimator, steps: Sequence[type[Step]] = STEPS) -> None:
        eligible = estimator.eligible
        self.eligible, self.estimator, self._allowed = eligible, estimator, frozenset(eligible.names)
        self._start = Shortlist(eligible.fallbacks, Reason.NO_SPECIALIST)
        self.steps = [step(estimator.settings, estimator) for step in steps]
        self._connected = frozenset(estimator.settings.connected)
        self._calls = [(step, step.apply) for step in self.steps if step.is_needed]

    def choose(self, assessment: Assessment, unavailable: Unavailable) -> list[Choice] | Rejection:
        """Choose an engine for the document, or one for each of its parts if they all have one and some differ.

        Parts go either all to connectors or all to engines that read their own topics, or nobody could join them.
        """
        if assessment.parts:
            parts = [self.choose_whole(part, unavailable) for part in assessment.parts]
            choices = [choice for choice in parts if isinstance(choice, Choice)]
            engines = {choice.engine for choice in choices}
            is_joinable = engines <= self._connected or engines.isdisjoint(self._connected)
            if len(choices) == len(parts) and len(engines) > 1 and is_joinable:
                return choices
        choice = self.choose_whole(assessment, unavailable)
        return [choice] if isinstance(choice, Choice) else choice

    def choose_whole(self, assessment: Assessment, unavailable: Unavailable) -> Choice | Rejection:
        """Run the steps on one document. No step can bring in an engine that is not eligible, or was narrowed away."""
        shortlist, allowed, is_final, trace = self._start, self._allowed, False, []
        canary, ruling = None, self.eligible.ruling
        if not allowed and ruling.confining:
            message = f"no engine that serves {self.eligible.language_pair} for this tenant"
            return Rejection(Cause.NO_ENGINE, f"{message} is left by {self.eligible.confined_by}")
        if (ruled_domain := self.eligible.ruled_domain) is not None:
            assessment = assessment.taken_as(ruled_domain, len(self.eligible.domains))
        for step, apply in self._calls:
            if is_final and not step.always_runs:
                continue
            try:
                proposed = apply(assessment, shortlist, unavailable)
            except Rejection as rejection:
                return rejection.detached()
            if proposed is None:
                continue
            shortlist = proposed
            if shortlist.canary_for:  # It stands in for its engine, also where the choice was narrowed to that.
                allowed, canary = self._allowed, shortlist
            if not allowed.issuperset(shortlist.engines):
                shortlist = replace(shortlist, engines=[name for name in shortlist.engines if name in allowed])
            if shortlist.is_final:
                allowed, is_final = frozenset(shortlist.engines), True
            trace.append((step, shortlist))
        if not shortlist.engines:
            message = f"no fallback engine serves {self.eligible.language_pair} for this tenant"
            return Rejection(Cause.NO_ENGINE, f"{message}, and the document needs one ({shortlist.reason})")
        gains = self.estimator.gains(assessment.reading)
        engine = shortlist.engines[0]
        canary_for = canary.canary_for if canary and canary.engines[0] == engine else None
        return Choice(assessment, engine, shortlist.reason, shortlist.preferred, gains, trace, ruling, canary_for)
