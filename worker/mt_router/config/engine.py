"""The `[engines.NAME]` tables."""

from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mt_router.config.connector import Connector
from mt_router.config.fields import DomainName, Language, Name, OneOrMore, Section, Topic
from mt_router.messages import languages

Languages = Annotated[list[Language], Field(min_length=1), OneOrMore]
PRICED_CHARACTERS = 1_000_000


class Canary(Section):
    """An `[engines.NAME.canary]` table."""

    engine: Name = Field(description="The engine that gets a share of this one's documents, where it is eligible.")
    share: float = Field(ge=0, le=1, description="That share, from 0 to 1.")


class Engine(Section):
    """An `[engines.NAME]` table."""

    topic: Topic = Field(description="The topic that the engine's decisions go to.")
    domains: Annotated[list[DomainName], OneOrMore] = Field(
        [], description="The domains that the engine is trained for."
    )
    reach: Literal["narrow", "broad"] = Field(
        "narrow",
        description="`narrow` if it is good for text like its domains' corpora; `broad` for their whole subject.",
    )
    fallback: bool = Field(False, description="Whether the engine takes what no specialist should.")
    source_langs: Languages | None = Field(
        None, description="The languages that it reads, as BCP 47 ranges; any if absent."
    )
    target_langs: Languages | None = Field(
        None, description="The languages that it writes, as BCP 47 ranges; any if absent."
    )
    tenants: Annotated[list[str], OneOrMore] | None = Field(
        None, description="Only these tenants' documents may reach it; absent means any."
    )
    consumer_group: str | None = Field(
        None,
        description="The engine's own group, whose backlog is watched; with a connector, `<group_id>-engine-NAME`.",
    )
    when_stalled: Literal["wait", "divert"] = Field(
        "wait", description="`wait` or `divert`, for an engine that is stalled or down, or whose topic fails."
    )
    stall_backlog: int = Field(10_000, ge=1, description="The backlog from which the engine counts as stalled.")
    resume_backlog: int | None = Field(
        None, ge=0, description="The backlog at which a stall ends; by default a tenth of `stall_backlog`."
    )
    drained: bool = Field(False, description="Divert its documents now, whatever its backlog.")
    price: float = Field(0, ge=0, le=1e12, description="What a million source characters cost, in any one currency.")
    canary: Canary | None = None
    connector: Connector | None = None

    def cost_of(self, characters: float) -> float:
        """Return what so many source characters cost."""
        return characters * self.price / PRICED_CHARACTERS

    def targets_among(self, available: Collection[str]) -> list[str]:
        """List the languages, among some that text is available in, that suit one of `target_langs`."""
        ranges = self.target_langs or ()
        closest = {languages.closest(tag, available) for tag in ranges}
        return [own for own in available if own in closest or any(languages.covers(tag, own) for tag in ranges)]

    @model_validator(mode="after")
    def _serves_its_prefixs_languages(self) -> Self:
        """Keep documents in other languages from a model that would refuse them."""
        source, target = self.connector.prefix_languages if self.connector else (None, None)
        if source:  # The model takes text of no known language for its own.
            object.__setattr__(self, "source_langs", self.source_langs or [source, "und"])
        if target:
            if other := [tag for tag in self.target_langs or () if not languages.closest(tag, [target])]:
                raise ValueError(f"target_langs has {other[0]}, but connector.prefix asks for {target}; change one")
            object.__setattr__(self, "target_langs", self.target_langs or [target])
        return self

    @model_validator(mode="after")
    def _can_be_watched(self) -> Self:
        if self.when_stalled == "divert" and not (self.consumer_group or self.connector):
            raise ValueError("when_stalled = 'divert' needs consumer_group or a connector, to see the engine's state")
        if self.resume_backlog is not None and self.resume_backlog >= self.stall_backlog:
            raise ValueError("set resume_backlog below stall_backlog")
        return self
