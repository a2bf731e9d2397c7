"""The second half of a build: learns from the outcomes, once the profiles are made."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from mt_router.compiled.jit import Array
from mt_router.config.settings import Settings
from mt_router.model.learnt import LearntGains
from mt_router.model.profile import Profile
from mt_router.model.terms import NO_TABLE
from mt_router.text.rules import rules_for
from mt_router.training.corrections import learn_corrections
from mt_router.training.gains import learn_gains
from mt_router.training.outcomes import Outcomes
from mt_router.training.reuse import EarlierBuild, Stage, digest_of

Samples = Sequence[Sequence[str]]  # for each domain, some lines of its corpus
Progress = Callable[[str], None]
_ONLY_FOR_SERVING = {"topic", "connector", "consumer_group", "when_stalled", "drained", "price", "canary"}


class Learnt(NamedTuple):
    """What one source language's outcomes taught."""

    stage: Stage
    corrections: Array
    gains: list[LearntGains]


def learning_digest(settings: Settings, outcomes: Outcomes, language: str, profiles: Mapping[str, Stage]) -> str:
    """Hash all that goes into learning from one language's outcomes."""
    engines = [(name, engine.model_dump(exclude=_ONLY_FOR_SERVING)) for name, engine in settings.engines.items()]
    rules = rules_for(language, settings.profiles.split_clitics)
    made_from = profiles[language].digest if language in profiles else rules
    routing = settings.routing.model_dump() | {"point_value": settings.routing.point_value is not None}
    return digest_of(made_from, outcomes.digests[language].hexdigest(), engines, routing, settings.quality)


def learnt_before(earlier: EarlierBuild, language: str, digest: str) -> Learnt | None:
    """Take what an earlier build learnt from the same."""
    if (found := earlier.learning(language, digest)) is None:
        return None
    stage, bundle = found
    corrections = bundle.profiles[language].tables.arrays.corrections if language in bundle.profiles else NO_TABLE
    return Learnt(stage, corrections, list(bundle.gains.get(language, {}).values()))


def learn(
    settings: Settings,
    outcomes: Outcomes,
    language: str,
    stage: Stage,
    profile: Profile | None,
    samples: Samples,
    progress: Progress,
) -> Learnt:
    """Learn from one language's corrections, and then from the measurements of each of its pairs."""
    table, gains = NO_TABLE, list[LearntGains]()
    if profile and (examples := list(outcomes.corrections.get(language, {}).values())):
        progress(f"{language}: learning from {len(examples)} corrections")
        table, lesson = learn_corrections(examples, profile, samples, settings.routing)
        arrays = profile.tables.arrays._replace(corrections=table)
        profile = replace(profile, tables=profile.tables._replace(arrays=arrays))
        stage.lessons.append(lesson)
    for pair in sorted(pair for pair in outcomes.measurements if pair[0] == language):
        examples = list(outcomes.measurements[pair].values())
        progress(f"{' to '.join(pair)}: learning from {len(examples)} outcomes")
        learnt, lesson, warnings = learn_gains(settings, pair, examples, profile, samples)
        gains += [learnt] if learnt else []
        stage.lessons.append(lesson)
        stage.warnings += [f"{' to '.join(pair)}: {warning}" for warning in warnings]
    return Learnt(stage, table, gains)
