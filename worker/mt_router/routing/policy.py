"""Chooses the engine from the domains' probabilities."""

from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

from mt_router.config.settings import Settings
from mt_router.routing.documents import Rejection
from mt_router.routing.eligibility import eligible_engines
from mt_router.routing.messages import Cause, Reason

_BLEND_SHARE = 0.8  # of a blended document's tokens, for one specialist to have it whole
_SCORED = (Reason.MATCHED, Reason.BEST_QUALITY)


class Choice(NamedTuple):
    engine: str
    reason: Reason
    preferred: str | None = None


class Unavailable(NamedTuple):
    """The engines that are in trouble now. No document is diverted to any of them."""

    diverted: frozenset[str] = frozenset()  # Their documents go elsewhere.
    closed: frozenset[str] = frozenset()  # Their topics take nothing.


class Verdict(NamedTuple):
    """A document as the policy sees it."""

    doubt: Reason | None
    domain: int = 0
    chances: Sequence[float] = ()
    is_blend: bool = False  # `chances` are then shares of its tokens


class Policy:
    """The choices open to documents of one language pair and tenant."""

    def __init__(
        self, settings: Settings, domains: Sequence[str], source: str | None, target: str | None, tenant: str | None
    ) -> None:
        self._settings, self._pair = (settings, f"{source or 'an unknown language'} to {target or 'any language'}")
        self._eligible = eligible_engines(settings.engines, source, target, tenant)
        engines = {name: settings.engines[name] for name in self._eligible}
        self._fallbacks = [name for name, engine in engines.items() if engine.fallback]
        self._specialists = [[name for name in engines if domain in engines[name].domains] for domain in domains]
        self._served = {name: [i for i, names in enumerate(self._specialists) if name in names] for name in engines}
        self._is_calibrated = settings.routing.rule == "calibrated"
        rated = [name for name in engines if name in settings.quality and self._is_calibrated]
        self._quality = {name: [settings.quality[name].get(domain, 0.0) for domain in domains] for name in rated}
        self._is_rated = [any(domain in settings.quality[name] for name in rated) for domain in domains]

    def engine_for(self, domain: int) -> str | None:
        return next(iter(self._specialists[domain] or self._fallbacks), None)

    def choose(self, verdict: Verdict, pin: str | None, unavailable: Unavailable) -> Choice:
        if pin is not None:
            return self._pinned(pin)
        engine, reason = (None, verdict.doubt) if verdict.doubt else self._by_domain(verdict)
        engine = engine or next(iter(self._fallbacks), None)
        if self._quality and not verdict.doubt and engine in self._quality and self._is_rated[verdict.domain]:
            best = self._by_quality(verdict)[0]
            if best != engine:
                engine, reason = (best, Reason.MATCHED if verdict.domain in self._served[best] else Reason.BEST_QUALITY)
        if engine is None:
            message = f"no fallback engine serves {self._pair} for this tenant, and the document needs one ({reason})"
            raise Rejection(Cause.NO_ENGINE, message)
        if engine in unavailable.diverted:
            return self._diverted(engine, reason, verdict, unavailable)
        return Choice(engine, reason)

    def _pinned(self, pin: str) -> Choice:
        if pin not in self._settings.engines:
            raise Rejection(Cause.INVALID_PIN, "pin_engine names no configured engine")
        if pin not in self._eligible:
            raise Rejection(Cause.INVALID_PIN, f"pin_engine: {pin} does not serve {self._pair} for this tenant")
        return Choice(pin, Reason.PINNED)

    def _by_domain(self, verdict: Verdict) -> tuple[str | None, Reason]:
        """An engine's chance is the sum over its domains, so doubt among them is no doubt."""
        specialists, chances = self._specialists[verdict.domain], verdict.chances
        needed = self._settings.routing.min_confidence if self._is_calibrated else 0.0
        needed = max(needed, _BLEND_SHARE) if verdict.is_blend else needed
        if chances[verdict.domain] >= needed:
            return (specialists[0], Reason.MATCHED) if specialists else (None, Reason.NO_SPECIALIST)
        for engine in (*specialists, *self._eligible):
            if self._served[engine] and sum(chances[domain] for domain in self._served[engine]) >= needed:
                return engine, Reason.MATCHED
        unserved = sum(chance for chance, names in zip(chances, self._specialists, strict=True) if not names)
        return None, Reason.NO_SPECIALIST if unserved >= needed else Reason.AMBIGUOUS

    def _by_quality(self, verdict: Verdict) -> list[str]:
        return sorted(self._quality, key=lambda name: -sum(map(mul, self._quality[name], verdict.chances)))

    def _diverted(self, engine: str, reason: Reason, verdict: Verdict, unavailable: Unavailable) -> Choice:
        """With nowhere else to go, the document waits on its own engine's topic."""
        others = self._fallbacks
        if reason in _SCORED:
            rated = self._by_quality(verdict) if self._is_rated[verdict.domain] and engine in self._quality else []
            others = [*rated, *self._specialists[verdict.domain], *others]
        other = next((name for name in others if name not in unavailable.diverted | unavailable.closed), None)
        return Choice(other, Reason.DIVERTED, engine) if other else Choice(engine, reason)
