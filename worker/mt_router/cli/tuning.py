"""The tune command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mt_router.cli.common import DEFAULT_CONFIG, Config, Json, language, note, print_json, print_table, progress, say
from mt_router.config.connector import Connector
from mt_router.config.load import load_settings
from mt_router.config.settings import Settings
from mt_router.errors import ConfigError

if TYPE_CHECKING:
    from mt_router.analysis.tuning import Tuning

_GAIN = "{value:+.2f} ({low:+.2f} to {high:+.2f})"
_MOST_STRENGTHS = 20


def _mixing_engine(settings: Settings, named: str | None) -> tuple[str, Connector]:
    mixing = {name: own for name, engine in settings.engines.items() if (own := engine.connector) and own.has_mixture}
    if not mixing:
        raise ConfigError('no engine has a mixture; give a transformers connector mixture = "hybrid", and build')
    if (name := named or (min(mixing) if len(mixing) == 1 else "")) not in mixing:
        raise ConfigError(f"--engine: name one that has a mixture: {', '.join(mixing)}")
    return name, mixing[name]


def _strengths(written: str) -> list[float]:
    try:
        strengths = sorted({float(part) for part in written.split(",") if part.strip()} - {0})
    except ValueError:
        strengths = []
    if not (0 < len(strengths) <= _MOST_STRENGTHS and all(0 < strength <= 1 for strength in strengths)):
        raise ConfigError(f"--strengths: write up to {_MOST_STRENGTHS} numbers above 0 and up to 1, as in 0.1,0.2")
    return strengths


def _advise(found: Tuning, name: str, present: Connector) -> None:
    best = found["best"]
    if not best["strength"]:
        return say('\nNo strength beats plain decoding on this text. For traffic like it, set mixture = "off".')
    if min(best["bleu_gain"]["low"], best["chrf_gain"]["low"]) <= 0:
        return say("\nNo gain is shown in both scores, so change nothing on this evidence. Try more text.")
    if (best["strength"], best["foreign_strength"]) == (present.strength, present.foreign_strength):
        return say(f"\nThe present strength = {present.strength:g} is the best of these.")
    say(f"\nThe best of these, for [engines.{name}.connector]:\nstrength = {best['strength']:g}")
    say(f"foreign_strength = {best['foreign_strength']:g}")


def tune(
    files: Annotated[
        list[Path], typer.Argument(help="Held-out text with its translations, in any form that trial reads.")
    ],
    config: Config = DEFAULT_CONFIG,
    engine: Annotated[str | None, typer.Option(help="The engine, if several have a mixture.")] = None,
    source: Annotated[str | None, typer.Option("--from", "--source-lang", help="The source, if not stated.")] = None,
    to: Annotated[str | None, typer.Option("--to", "--target-lang", help="The target, if not stated.")] = None,
    tenant: Annotated[str | None, typer.Option(help="Whose text it is, if not stated.")] = None,
    strengths: Annotated[str, typer.Option(help="Those to try, beside 0.")] = "0.1,0.2,0.3",
    sample: Annotated[int, typer.Option(min=1, help="The most texts to decode at each strength.")] = 500,
    as_json: Json = False,
) -> None:
    """Find the strength at which an engine's mixture gains most on your dev text."""
    settings = load_settings(config)
    (name, present), tried = _mixing_engine(settings, engine), _strengths(strengths)
    from mt_router.analysis import sampling
    from mt_router.analysis.trial import pinning_router
    from mt_router.analysis.tuning import Tuner
    from mt_router.runtime import logs

    logs.log_to_stderr(only_errors=True)
    own = settings.engines[name].target_langs or []
    defaults = sampling.Defaults(
        source and language(source), language(to) if to else own[0] if len(own) == 1 else None, tenant
    )
    drawn, _ = sampling.draw(files, defaults, pinning_router(settings), sample)
    with progress() as step:
        found = Tuner(settings, name, drawn, step).tune(tried, lambda warning: note(f"warning: {warning}"))
    if as_json:
        return print_json(found)
    if found["seen"]:
        note(f"warning: left out {found['seen']:,} text(s) whose translations are in the corpora")
    rows = [
        (
            *(f"{run['strength']:g}", f"{run['foreign_strength']:g}"),
            *(f"{run['bleu']:.2f}", _GAIN.format_map(run["bleu_gain"]) if run["strength"] else ""),
            *(f"{run['chrf']:.2f}", _GAIN.format_map(run["chrf_gain"]) if run["strength"] else ""),
            run["failed"] or "",
        )
        for run in found["runs"]
    ]
    header = ["strength", "foreign_strength", "BLEU", "Gain (95% interval)", "chrF", "Gain (95% interval)", "Failed"]
    print_table(f"{name} on {found['texts']:,} text(s), {found['familiar']:.0%} familiar", header, rows)
    _advise(found, name, present)
