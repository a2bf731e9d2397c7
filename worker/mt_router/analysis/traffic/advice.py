"""Words each finding as a next step, with its command."""

import shlex
from collections import defaultdict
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
        like = f"on the subject of '{group.nearest}', but unlike its corpora" if group.nearest else "of no known domain"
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
            finding=f"The domain '{drift.domain}' drifts in {drift.language}: its documents' JS is {drift.excess:+.2f} "
            f"from that of its held-out text, and {drift.novel_share:.0%} of them fall back as unlike its corpora.",
            command=export,
            then=f"Read {next(files)}. If its engine suits that text, add it to the domain's corpora, and run: {build}",
        )


def _figures(gains: Sequence[EngineGain]) -> str:
    template = "'{engine}' has {value:+.1f} points ({low:+.1f} to {high:+.1f}) on {outcomes:,} outcomes"
    measured = dict.fromkeys(template.format_map(one) for one in gains if one["outcomes"])
    others = ", ".join(dict.fromkeys(f"'{one['engine']}'" for one in gains if not one["outcomes"]))
    return "; ".join([*measured, *[f"nothing is measured of {others} on such text"] * bool(others)])


def _about_engines(gains: Sequence[EngineGain], asked: Invocation) -> Iterator[NextStep]:
    """Make a step for the doubtful engines of each language pair, since one trial measures them all."""
    doubtful = defaultdict[tuple[str | None, str | None, bool], list[EngineGain]](list)
    for one in gains:
        if one["is_by_gain"] and not (one["outcomes"] and one["low"] > 0):
            doubtful[one["source_lang"], one["target_lang"], one["high"] < 0].append(one)
    for (source, target, loses), own in doubtful.items():
        pair = f"{source or 'an unknown language'} to {target or 'any language'}"
        yield NextStep(
            kind="measured_loss" if loses else "little_evidence",
            name=", ".join(dict.fromkeys(one["engine"] for one in own)),
            documents=sum(one["documents"] for one in own),
            finding=f"{'Outcomes show a loss' if loses else 'There is too little evidence of a gain'} from {pair}: "
            f"{_figures(own)}.",
            command=asked.command("trial", "MEMORY", "--from", source or "SOURCE", "--to", target or "TARGET"),
            then=f"MEMORY is a bilingual file of text like that traffic. Then run: {asked.command('build')}",
        )


def next_steps(
    groups: Sequence[Group], drifts: Sequence[Drift], gains: Sequence[EngineGain], asked: Invocation
) -> list[NextStep]:
    """List what to do, by the number of documents that each step concerns."""
    steps = [*_about_text(groups, drifts, asked), *_about_engines(gains, asked)]
    return sorted(steps, key=lambda step: -step["documents"])
