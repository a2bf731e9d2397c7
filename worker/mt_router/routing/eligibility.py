"""Which engines a document may reach. Every choice, pins and diversions too, is made among these."""

from collections.abc import Sequence

from mt_router.config.settings import Engine
from mt_router.messages import languages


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
    """The engines open to one language pair and tenant, by role. Each list has the most specific first."""

    def __init__(
        self,
        engines: dict[str, Engine],
        domains: Sequence[str],
        source: str | None,
        target: str | None,
        tenant: str | None,
    ) -> None:
        self.domains = domains  # the profile's, which `specialists` and `domains_of` refer to by index
        self.language_pair = f"{source or 'an unknown language'} to {target or 'any language'}"
        self.names = eligible_engines(engines, source, target, tenant)
        self.fallbacks = [name for name in self.names if engines[name].fallback]
        self.specialists = [[name for name in self.names if domain in engines[name].domains] for domain in domains]
        self.domains_of = {
            name: [domain for domain, specialists in enumerate(self.specialists) if name in specialists]
            for name in self.names
        }

    def usual_engine(self, domain: int) -> str | None:
        """Return the engine for text that is surely of this domain: its first specialist, or else a fallback."""
        return next(iter(self.specialists[domain] or self.fallbacks), None)
