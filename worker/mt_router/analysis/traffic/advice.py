"""Words each finding as a next step, with its command."""

import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mt_router.analysis.traffic.drift import Drift
from mt_router.analysis.traffic.groups import Group
from mt_router.analysis.traffic.report import EngineGain, NextStep

_FOLDER = "samples"


class Invocation(NamedTuple):
    """How the report was asked for, so that its commands work from the same folder."""

    selection: Sequence[str]  # the arguments that choose its messages
    config: Sequence[str]  # those that name router.toml, if any
    shows_words: bool

    def command(self, *words: str) -> str:
        """Write one of our commands for a shell."""
        return shlex.join(["mt-router", *words, *self.config])


def samples_by_file(groups: Sequence[Group], drifts: Sequence[Drift]) -> dict[str, list[str]]:
    """Name a corpus file for the sampled texts of each group, and then of each drifting domain."""
    files = {f"group-{number}.{one.language}.txt": one.texts for number, one in enumerate(groups, 1)}
    return files | {f"drift-{one.domain}.{one.language}.txt": one.texts for one in drifts}


def _about_text(groups: Sequence[Group], drifts: Sequence[Drift], asked: Invocation) -> Iterator[NextStep]:
    export, build = asked.command("report", *asked.selection, "--export", _FOLDER), asked.command("build")
    files = (f"{_FOLDER}/{name}" for name in samples_by_file(groups, drifts))
    for number, group in enumerate(groups, 1):
        like = f"on the subject of {group.nearest}, but unlike its corpora" if group.nearest else "of no known domain"
        step = NextStep(
            kind="new_domain",
            name=f"group {number}",
            documents=group.documents,
            finding=f"A group of like documents in {group.language} fell back. They are {like}.",
            command=export,
            then=f"Read {next(files)}. If it is one kind of text, make it a new domain's corpus, and run: {build}",
        )
        yield step | {"words": group.words} if asked.shows_words else step
    for drift in drifts:
        yield NextStep(
            kind="drift",
            name=drift.domain,
            documents=drift.documents,
            finding=f"The domain {drift.domain} drifts in {drift.language}: its documents average {drift.excess:.2f} "
            "more JS than its own held-out text.",
            command=export,
            then=f"Read {next(files)}. If its engine suits that text, add it to the domain's corpora, and run: {build}",
        )


def _about_engine(one: EngineGain, asked: Invocation) -> NextStep | None:
    if not one["is_by_gain"] or (one["outcomes"] and one["low"] > 0):
        return None
    pair = f"{one['source_lang'] or 'an unknown language'} to {one['target_lang'] or 'any language'}"
    figures = "{value:+.1f} points ({low:+.1f} to {high:+.1f}) on {outcomes:,} outcomes".format_map(one)
    languages = ["--from", one["source_lang"] or "SOURCE", "--to", one["target_lang"] or "TARGET"]
    step = NextStep(
        kind="little_evidence",
        name=one["engine"],
        documents=one["documents"],
        finding=f"Too few outcomes show what {one['engine']} gains from {pair}: "
        + (f"it has {figures}." if one["outcomes"] else "its gain is only expected."),
        command=asked.command("trial", "MEMORY", *languages),
        then=f"MEMORY is a bilingual file of text like this engine's traffic. Then run: {asked.command('build')}",
    )
    if one["outcomes"] and one["high"] < 0:
        step["kind"], step["finding"] = "measured_loss", f"The engine {one['engine']} loses from {pair}: {figures}."
    return step


def next_steps(
    groups: Sequence[Group], drifts: Sequence[Drift], gains: Sequence[EngineGain], asked: Invocation
) -> list[NextStep]:
    """List what to do, by the number of documents that each step concerns."""
    steps = [*_about_text(groups, drifts, asked), *filter(None, (_about_engine(one, asked) for one in gains))]
    return sorted(steps, key=lambda step: -step["documents"])
