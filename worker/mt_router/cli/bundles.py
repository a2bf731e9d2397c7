"""The commands that make and manage bundles: init, build, diff, publish and rollback."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mt_router.cli.common import (
    DEFAULT_CONFIG,
    Config,
    Json,
    document_lines,
    note,
    print_json,
    print_table,
    progress,
    say,
)
from mt_router.config.load import load_candidate, load_settings
from mt_router.errors import ConfigError

if TYPE_CHECKING:
    from mt_router.training.validation import Lesson

_MOVES_SHOWN = 50


def init(
    folder: Annotated[Path, typer.Argument(help="Holds a subfolder or a file for each domain.")],
    force: Annotated[bool, typer.Option("--force", help="Overwrite its router.toml.")] = False,
) -> None:
    """Write a router.toml into a folder of translation memories."""
    from mt_router.analysis.survey import survey
    from mt_router.config.template import router_toml

    config = folder / DEFAULT_CONFIG
    if config.exists() and not force:
        raise ConfigError(f"{config} exists; pass --force to overwrite it")
    found = survey(folder)
    for reason in found.skipped:
        note(f"skipped {reason}")
    config.write_text(router_toml(found.corpora), encoding="utf-8")
    print_table("Domains", ["Domain", "Languages"], [(name, ", ".join(tags)) for name, tags in found.corpora.items()])
    say(f"\nWrote {config}. Check its engines, then run: mt-router build -c {config}")


def _lesson_row(lesson: Lesson) -> tuple[object, ...]:
    name = f"{lesson.source} to {lesson.target}" if lesson.target else f"{lesson.source}, corrections"
    if lesson.gain is None:
        return name, lesson.outcomes, "", "nothing, from so few: the prior is kept"
    gain = "{:+.2f} ({:+.2f} to {:+.2f})".format(*lesson.gain) + (" points" if lesson.target else " % right")
    if not lesson.learnt:
        return name, lesson.outcomes, gain, "nothing that is shown to beat the prior, which is kept"
    return name, lesson.outcomes, gain, lesson.learnt + "; add outcomes to be sure of the gain" * (lesson.gain.low <= 0)


def build(
    config: Config = DEFAULT_CONFIG,
    out: Annotated[Path | None, typer.Option(help="Write a candidate here and leave the live bundle alone.")] = None,
) -> None:
    """Build the bundle from the corpora and outcomes, and publish it."""
    settings = load_settings(config)
    from mt_router.training.build import build as build_bundle

    with progress() as step:
        report = build_bundle(settings, out, step)
    rows = [(one.language, one.domain, one.lines, one.tokens, one.tally) for one in report.corpora]
    if rows:
        print_table("Corpora", ["Language", "Domain", "Distinct lines", "Tokens", "Read"], rows)
    if report.lessons:
        header = ["Outcomes", "Texts", "Held-out gain over the prior (95% interval)", "Learnt"]
        print_table("Learning", header, map(_lesson_row, report.lessons))
    for warning in report.warnings:
        note(f"warning: {warning}")
    say(f"\nBundle {report.hash} is in {out or settings.bundle}")


def diff(
    candidate: Annotated[Path, typer.Argument(help="A bundle's folder, or another router.toml.")],
    sample: Annotated[Path, typer.Argument(help="Documents as JSON Lines; - is standard input.")] = Path("-"),
    config: Config = DEFAULT_CONFIG,
    as_json: Json = False,
) -> None:
    """Show which of a sample's documents a candidate would move."""
    from mt_router.analysis.diff import diff as compare_routers
    from mt_router.routing.router import Router

    settings = load_settings(config)
    proposed = load_candidate(settings, candidate)
    found = compare_routers(Router(settings), Router(proposed), document_lines(sample, settings.limits.max_bytes))
    if as_json:
        return print_json(found)
    say(f"{found['current']} -> {found['candidate']}: {len(found['moved'])} of {found['documents']} documents move")
    if found["rejected_by_both"]:
        say(f"{found['rejected_by_both']} are rejected either way; `mt-router route` says why")
    if found["moved"]:
        print_table("Moves", ["From", "To", "Documents"], [list(move.values()) for move in found["moves"]])
        rows = [
            (one["line"], one["id"], *("{engine} ({reason})".format(**side) for side in (one["before"], one["after"])))
            for one in found["moved"][:_MOVES_SHOWN]
        ]
        print_table(f"The first {len(rows)}; --json lists all", ["Line", "Id", "Now", "Then"], rows)


def publish(
    candidate: Annotated[Path, typer.Argument(help="A folder from `build --out`.")], config: Config = DEFAULT_CONFIG
) -> None:
    """Make a candidate the live bundle, and keep the previous one."""
    from mt_router.model import publishing

    bundle = load_settings(config).bundle
    say(f"Bundle {publishing.publish(candidate, bundle)} is in {bundle}")


def rollback(config: Config = DEFAULT_CONFIG) -> None:
    """Swap the live bundle with the previous one."""
    from mt_router.model import publishing

    bundle = load_settings(config).bundle
    say(f"Bundle {publishing.roll_back(bundle)} is in {bundle}")
