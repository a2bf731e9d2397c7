"""Which engines a document may reach. Every choice, pins and diversions too, is made among these."""

from collections.abc import Sequence

from mt_router.config.engine import Engine
from mt_router.config.rules import place_of
from mt_router.messages import languages
from mt_router.routing.rulebook import NO_RULING, Ruling


def _closeness(ranges: list[str] | None, tag: str) -> int | None:
    """Measure how narrowly the closest range covers `tag`: 0 for an engine open to all, None if none does."""
    if ranges is None:
        return 0
    return max(filter(None, (languages.closeness(served, tag) for served in ranges)), default=None)


def eligible_engines(
    engines: dict[str, Engine], source: str | None, target: str | None, tenant: str | None
) -> list[str]:
    """List the engines that serve these languages and this tenant, the most specific first.

    That is a tenant's own, then the closest target, the closest source, and the order in the file.
    An unknown source language suits only engines open to any. An unstated target suits all.
    """
    ranks = {}
    for name, engine in engines.items():
        to_source = _closeness(engine.source_langs, source or "und")
        to_target = _closeness(engine.target_langs, target) if target else 0
        if to_source is not None and to_target is not None and (engine.tenants is None or tenant in engine.tenants):
            ranks[name] = (engine.tenants is None, -to_target, -to_source)
    return sorted(ranks, key=ranks.__getitem__)


class EligibleEngines:
    """The engines open to one language pair, tenant and ruling, by role. Each list has the most specific first."""

    def __init__(
        self,
        engines: dict[str, Engine],
        domains: Sequence[str],
        source: str | None,
        target: str | None,
        tenant: str | None,
        ruling: Ruling = NO_RULING,
    ) -> None:
        """List the engines. `domains` are the profile's, and a ruled domain that it lacks takes their place."""
        self.ruling, self.has_profiles_domains = ruling, ruling.domain is None or ruling.domain in domains
        domains = domains if self.has_profiles_domains else [ruling.domain or ""]
        self.domains = domains  # which `specialists` and `domains_of` refer to by index
        self.ruled_domain = domains.index(ruling.domain) if ruling.domain else None
        self.language_pair = f"{source or 'an unknown language'} to {target or 'any language'}"
        serving = eligible_engines(engines, source, target, tenant)
        self.names = list(filter(ruling.allows, serving))
        self.fallbacks = self.bases = [name for name in self.names if engines[name].fallback]
        # Gains count from the first base. Where the rules bar every fallback, they still count from a general engine.
        self.general = next((name for name in (*self.bases, *serving) if engines[name].fallback), None)
        if ruling.engines and not self.fallbacks:  # The owner chose these for all of the text, whatever its domain.
            left = (name for name in ruling.engines if name in self.names)
            canaries = {canary.engine for name in self.names if (canary := engines[name].canary)}
            self.fallbacks = sorted(left, key=lambda name: (name in canaries, bool(engines[name].domains)))
        self.specialists = [[name for name in self.names if domain in engines[name].domains] for domain in domains]
        self.domains_of = {
            name: [domain for domain, specialists in enumerate(self.specialists) if name in specialists]
            for name in self.names
        }

    @property
    def confined_by(self) -> str:
        """Where the rules that confine these documents stand. Requires that some do."""
        return place_of(self.ruling.confining)

    def usual_engine(self, domain: int) -> str | None:
        """Return the engine for text that is surely of this domain: its first specialist, or else a fallback."""
        return next(iter(self.specialists[domain] or self.fallbacks), None)
