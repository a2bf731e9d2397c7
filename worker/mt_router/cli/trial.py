"""The trial command."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

import typer

from mt_router.cli.common import DEFAULT_CONFIG, Config, language, note, print_table, say
from mt_router.config.load import load_settings
from mt_router.config.settings import Settings
from mt_router.errors import ConfigError, CorpusError
from mt_router.runtime.repeating import repeating

if TYPE_CHECKING:
    from mt_router.analysis.trial import Plan

_REPORT_S, _FAILURES_SHOWN = 5, 10


def _recipient(settings: Settings, name: str) -> str:
    """Say where an engine's text goes, without any key that its address may hold."""
    connector = settings.engines[name].connector
    assert connector is not None
    return f"{connector.kind} at {urlsplit(connector.url).hostname}" if connector.url else connector.kind


def _announce(settings: Settings, plan: Plan, total: int, out: Path) -> None:
    pairs = {"{source_lang} to {target_lang}".format_map(task.candidate.fields) for task in plan.tasks}
    say(f"{len(plan.tasks):,} of {total:,} text(s) to translate, {', '.join(sorted(pairs))}. Outcomes go to {out}")
    if plan.done:
        say(f"{plan.done:,} more are there already, and are not sent again.")
    rows = [
        (
            name,
            _recipient(settings, name),
            f"{texts:,}",
            f"{characters:,}",
            f"{settings.engines[name].cost_of(characters):,.2f}",
        )
        for name, (texts, characters) in plan.characters().items()
    ]
    columns = 5 if any(engine.price for engine in settings.engines.values()) else 4
    header = ["Engine", "Connector", "Texts", "Characters", "Cost"]
    print_table("To be sent", header[:columns], [row[:columns] for row in rows])
    if plan.left_out:
        note(f"warning: left out, being drained or without a connector: {', '.join(sorted(plan.left_out))}")
    for reason, count in plan.skipped.items():
        note(f"warning: left out {count:,} text(s) {reason}")
    nameless = sum(not task.candidate.fields.get("tenant") for task in plan.tasks)
    if nameless and any(rule.engines and rule.when.tenant for rule in settings.rules):
        note(f"warning: {nameless:,} text(s) have no tenant, so no tenant's rule confines them; --tenant gives one")
    if lacking := sum(not task.candidate.reference for task in plan.tasks):
        note(f"warning: {lacking:,} text(s) have no reference; add one or scores to each outcome, or `build` skips it")


def trial(
    files: Annotated[
        list[Path], typer.Argument(help="Bilingual files, aligned text files, or documents as JSON Lines.")
    ],
    config: Config = DEFAULT_CONFIG,
    source: Annotated[str | None, typer.Option("--from", "--source-lang", help="The source, if not stated.")] = None,
    to: Annotated[str | None, typer.Option("--to", "--target-lang", help="The target, if not stated.")] = None,
    tenant: Annotated[str | None, typer.Option(help="Whose text it is, if not stated.")] = None,
    sample: Annotated[int, typer.Option(min=1, help="The most texts to send to each engine.")] = 2000,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="By default a file that `build` reads.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be sent.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask on a terminal.")] = False,
    wait: Annotated[float, typer.Option(min=0, help="Give an engine up once it has failed for so many seconds.")] = 30,
) -> None:
    """Send a sample through every eligible engine, and write outcomes. Exits 1 if any failed; rerun to resume."""
    settings = load_settings(config)
    if len(settings.connected) < 2:
        raise ConfigError(f"{config}: a trial needs two engines with connectors; add [engines.NAME.connector]")
    from mt_router.analysis import sampling, trial
    from mt_router.analysis.outcome_file import OutcomeFile, default_file
    from mt_router.runtime import logs
    from mt_router.runtime.metrics import Metrics
    from mt_router.translation.translator import Translator

    router, file = trial.pinning_router(settings), OutcomeFile(out or default_file(settings))
    if file.path.exists() and any(path.exists() and path.samefile(file.path) for path in files):
        raise ConfigError(f"{file.path} is both read and written; give another file with --out")
    defaults = sampling.Defaults(source and language(source), to and language(to), tenant)
    (drawn, total), earlier = sampling.draw(files, defaults, router, sample), file.read()
    plan = trial.plan(router, drawn, earlier)
    if not (plan.tasks or plan.done):
        raise CorpusError(
            "no text may go to two engines that have connectors; "
            "check --from, --to and --tenant against the engines and the rules"
        )
    if not plan.tasks:
        return say(f"All {plan.done:,} outcome(s) are in {file.path} already.")
    _announce(settings, plan, total, file.path)
    if dry_run or (sys.stdin.isatty() and not yes and not typer.confirm("\nSend them?")):
        return say("Nothing was sent.")
    translator, finished = Translator(router, Metrics(), wait, plan.characters()), list[None]()
    logs.log_to_stderr(only_errors=True)
    note("\nEach outcome is saved as it comes. If this is interrupted, run it again to resume.")
    with repeating(lambda: note(f"{len(finished):,} of {len(plan.tasks):,} text(s) done"), _REPORT_S):
        failures = trial.run(translator, plan.tasks, file, lambda: finished.append(None))
    if earlier:
        file.compact()
    for message, places in list(failures.items())[:_FAILURES_SHOWN]:
        note(f"error: {len(places):,} translation(s) failed, first at {places[0]}: {message}")
    if failures:
        note("`build` can use the rest. Run the same command again to send only those.")
        raise typer.Exit(1)
    step = "" if settings.learning.outcomes and not out else "See that [learning] outcomes names it, and then "
    say(f"\nWrote {len(finished):,} outcome(s) to {file.path}. {step}{'run' if step else 'Now run'}: mt-router build")
