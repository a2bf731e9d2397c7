"""Which engines a document may reach. Every choice, pins and diversions too, is made among these."""

from mt_router import languages
from mt_router.config.settings import Engine


def _closeness(ranges: list[str] | None, tag: str) -> int | None:
    """The length of the longest range that covers `tag`; 0 for an engine open to all; None if barred."""
    if ranges is None:
        return 0
    return max((len(served) for served in ranges if languages.covers(served, tag)), default=None)


def eligible_engines(
    engines: dict[str, Engine], source: str | None, target: str | None, tenant: str | None
) -> list[str]:
    """The most specific first: a tenant's own, the closest target, the closest source, then file order.

    An unknown source language suits only engines open to any. An unstated target suits all.
    """
    ranks = {}
    for name, engine in engines.items():
        to_source = _closeness(engine.source_langs, source or "und")
        to_target = _closeness(engine.target_langs, target) if target else 0
        if to_source is not None and to_target is not None and (engine.tenants is None or tenant in engine.tenants):
            ranks[name] = (engine.tenants is None, -to_target, -to_source)
    return sorted(ranks, key=ranks.__getitem__)
