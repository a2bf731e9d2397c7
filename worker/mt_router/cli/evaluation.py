"""The commands that measure routing and engines: evaluate, quality and check-engine."""

import json
from pathlib import Path
from typing import Annotated

import typer

from mt_router.cli.common import (
    DEFAULT_CONFIG,
    Config,
    Json,
    language,
    note,
    print_json,
    print_table,
    say,
    whole_numbers,
)
from mt_router.config.load import load_settings
from mt_router.errors import ConfigError, CorpusError

Sources = Annotated[list[str], typer.Argument(help="DOMAIN=FILE, or a folder of files such as law.test.en.")]
Split = Annotated[str, typer.Option(help="Which of a folder's files to take.")]
SourceLang = typer.Option("--lang", "--source-lang", help="The text's language.")
Translations = typer.Option(help="A folder with ENGINE/law.test.de for each engine and labelled file.")
TargetLang = typer.Option(help="The language of the translations and references.")


def evaluate(
    sources: Sources,
    config: Config = DEFAULT_CONFIG,
    lang: Annotated[str | None, SourceLang] = None,
    lines: Annotated[str, typer.Option(help="Lines to a document.")] = "1,3,10",
    split: Split = "test",
    translations: Annotated[Path | None, Translations] = None,
    target_lang: Annotated[str | None, TargetLang] = None,
    html: Annotated[Path | None, typer.Option(help="Also write a self-contained report here.")] = None,
    as_json: Json = False,
) -> None:
    """Measure routing on labelled text, for each rule and length."""
    from mt_router.analysis import bleu, labelled, tables
    from mt_router.analysis.engine_check import require_profile
    from mt_router.analysis.evaluate import Evaluation
    from mt_router.analysis.report import EvaluationReport
    from mt_router.routing.router import Router

    router, lengths = Router(load_settings(config)), whole_numbers("--lines", lines)
    if not lang and len(router.bundle.profiles) > 1:
        raise ConfigError(f"the bundle has {', '.join(router.bundle.profiles)}; choose one with --lang")
    if translations and not target_lang:
        raise ConfigError("--translations needs --target-lang")
    source, target = (language(lang or next(iter(router.bundle.profiles))), target_lang and language(target_lang))
    profile = require_profile(router.bundle, source)
    sets = labelled.find_labelled(sources, source, split, router.settings.profiles.po_source_lang)
    for unknown in sorted({one.domain for one in sets} - set(profile.domains)):
        note(f"note: the bundle has no domain {unknown}, so its documents should fall back")
    try:
        seen = labelled.training_lines(router.settings, profile.language)
    except CorpusError as error:
        seen = set()
        note(f"warning: lines seen in training cannot be left out: {error}")
    evaluation = Evaluation(router, sets, source, target)
    report: EvaluationReport = {
        "bundle": router.bundle.hash,
        "language": source,
        "rule": router.settings.routing.rule,
        "files": [one.path.name for one in sets],
        "seen_lines": sum(len(one.unseen_lines(())) - len(one.unseen_lines(seen)) for one in sets),
        "results": evaluation.accuracy(lengths, seen),
    }
    if not any(row["documents"] for row in report["results"]):
        raise CorpusError(
            "no document is left: the lines occur in training, or are fewer than --lines; use held-out text"
        )
    if translations and target:
        report["bleu"] = evaluation.quality(
            bleu.engine_statistics(router.settings, sets, translations, source, target), lengths
        )
    if html:
        from mt_router.analysis.html_report import render

        html.write_text(render(report), encoding="utf-8")
    if as_json:
        return print_json(report)
    say(f"Bundle {router.bundle.hash}; {report['seen_lines']} lines that occur in training are left out of the rates.")
    for table in tables.evaluation_tables(report):
        print_table(*table)


def quality(
    sources: Sources,
    lang: Annotated[str, SourceLang],
    translations: Annotated[Path, Translations],
    target_lang: Annotated[str, TargetLang],
    config: Config = DEFAULT_CONFIG,
    split: Split = "dev",
) -> None:
    """Print the engine-by-domain BLEU table, to append to router.toml."""
    from mt_router.analysis import bleu, labelled

    settings, source, target = load_settings(config), language(lang), language(target_lang)
    sets = labelled.find_labelled(sources, source, split, settings.profiles.po_source_lang)
    sets = [one for one in sets if one.domain in settings.domains or not settings.domains]
    if not sets:
        raise ConfigError(f"no file is labelled with a configured domain; use {', '.join(settings.domains)}")
    table = bleu.quality_table(sets, bleu.engine_statistics(settings, sets, translations, source, target))
    say(f"\n# sacreBLEU, {source} to {target}: {bleu.signature(target)}")
    for engine, scores in table.items():
        say(f"[quality.{json.dumps(engine)}]")
        say("".join(f"{json.dumps(domain)} = {score:.2f}\n" for domain, score in scores.items()))


def check_engine(
    source: Path,
    translation: Path,
    lang: Annotated[str, SourceLang],
    target_lang: Annotated[str, TargetLang],
    config: Config = DEFAULT_CONFIG,
    as_json: Json = False,
) -> None:
    """Set a source text's scores beside those of its translation."""
    from mt_router.analysis.engine_check import check_translation
    from mt_router.analysis.tables import number
    from mt_router.corpora.reading import Tally, read_texts
    from mt_router.model.bundle import load_bundle

    given = ((language(lang), source), (language(target_lang), translation))
    found = check_translation(
        load_bundle(load_settings(config).bundle),
        *((tag, list(read_texts([path], tag, Tally()))) for tag, path in given),
    )
    if as_json:
        return print_json(found)
    sides = found["source"], found["translation"]
    columns = [*(side["js"] for side in sides), *(side["weights"] for side in sides)]
    rows = [[domain, *(number(column.get(domain)) for column in columns)] for domain in found["source"]["js"]]
    print_table("Scores", ["Domain", "JS, source", "JS, translation", "Weight, source", "Weight, translation"], rows)
    say("\nNearest domain: {} and {}.".format(*(side["nearest"] for side in sides)))
    say("Words in no corpus: {:.1%} and {:.1%}.".format(*(side["unknown_words"] for side in sides)))
