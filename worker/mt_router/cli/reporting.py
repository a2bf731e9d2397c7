"""The report command."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mt_router.cli.common import DEFAULT_CONFIG, Json, document_lines, note, print_json, print_table, printable, say
from mt_router.config.load import load_settings
from mt_router.config.settings import Settings
from mt_router.errors import ConfigError, CorpusError

if TYPE_CHECKING:
    from mt_router.analysis.traffic.messages import Seen
    from mt_router.analysis.traffic.report import TrafficReport
    from mt_router.analysis.traffic.sources import Reader

_ROWS_SHOWN, _STEPS_SHOWN = 10, 5
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_TIME = "A date, a time in ISO 8601 (UTC by default), or an age such as 12h or 7d."


def _time(option: str, written: str | None, now: datetime) -> datetime | None:
    from mt_router.analysis.traffic.messages import as_utc

    if written is None:
        return None
    if age := re.fullmatch(r"(\d{1,4}) ?([mhdw])", written.strip().lower()):
        return now - timedelta(**{_UNITS[age[2]]: int(age[1])})
    try:
        return as_utc(datetime.fromisoformat(written.strip()))
    except ValueError:
        raise ConfigError(
            f"{option}: write a date such as 2027-01-31, a time in ISO 8601, or an age such as 7d"
        ) from None


def _messages(reader: Reader, files: list[Path], settings: Settings | None) -> Iterator[Seen]:
    from mt_router.analysis.traffic.sources import LONGEST_LINE

    if files or not settings:
        return chain.from_iterable(reader.file(printable(path), document_lines(path, LONGEST_LINE)) for path in files)
    from mt_router.stream.kafka_python import KafkaPython

    return reader.topics(KafkaPython(settings.kafka), settings)


def _print_summary(found: TrafficReport, shows_words: bool) -> None:
    from mt_router.analysis.traffic import wording

    for line in (wording.scope(found), *wording.gain_sentences(found["gain"], found["total"]["spend"])):
        say(line)
    for table in wording.tables(found, _ROWS_SHOWN, is_brief=True):
        print_table(*table)
    steps = found["next_steps"]
    say(
        "\nWhat to do next"
        + f" (the first {_STEPS_SHOWN} of {len(steps)}; --json has all)" * (len(steps) > _STEPS_SHOWN)
    )
    for rank, step in enumerate(steps[:_STEPS_SHOWN], 1):
        words = [f"Telling words: {' '.join(step['words'])}"] if "words" in step else []
        finding = f"{rank}. {wording.volume(step)} {step['finding']}"
        say("\n   ".join([finding, *words, f"$ {step['command']}", step["then"]]))
    if not steps:
        say("Nothing was found.")
    elif not shows_words and any(step["kind"] == "new_domain" for step in steps):
        say("--words shows each group's telling words.")


def _export(samples: dict[str, list[str]], folder: Path) -> None:
    """Write each sample as a corpus. None replaces a file, which may by now be one of a domain's."""
    if taken := [name for name in samples if (folder / name).exists()]:
        raise ConfigError(f"{folder / taken[0]} exists; give --export another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for name, texts in samples.items():
        (folder / name).write_text("".join(f"{text}\n" for text in texts), encoding="utf-8", newline="\n")
    note(f"Wrote {len(samples)} file(s) of documents' text to {folder}")


def report(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Decisions and results as JSON Lines; - is standard input.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option("--config", "-c", envvar="MT_ROUTER_CONFIG", help="By default router.toml, if any.")
    ] = None,
    since: Annotated[str | None, typer.Option(help=_TIME)] = None,
    until: Annotated[str | None, typer.Option(help="Likewise; the range stops short of it.")] = None,
    tenant: Annotated[str | None, typer.Option(help="Only this tenant's traffic.")] = None,
    words: Annotated[bool, typer.Option("--words", help="Show words from documents.")] = False,
    export: Annotated[Path | None, typer.Option(help="Write the text behind the next steps to this folder.")] = None,
    html: Annotated[Path | None, typer.Option(help="Also write a self-contained page here.")] = None,
    as_json: Json = False,
) -> None:
    """Report what traffic did, and what to do next. Without files, read the topics. Exits 1 if any was unreadable."""
    paths, now = list(dict.fromkeys(files or [])), datetime.now(UTC).replace(microsecond=0)
    settings = load_settings(config or DEFAULT_CONFIG) if config or not paths or DEFAULT_CONFIG.exists() else None
    first, last = _time("--since", since, now), _time("--until", until, now)
    if first and first >= (last or datetime.max.replace(tzinfo=UTC)):
        raise ConfigError("--since must come before --until")
    if html and not html.parent.is_dir():
        raise ConfigError(f"--html: the folder of {html} does not exist")
    if html and html.is_file() and html.suffix.lower() not in (".html", ".htm"):
        raise ConfigError(f"--html: {html} exists and is no page; name the page to write, as in --html report.html")
    from mt_router.analysis.traffic.advice import Invocation
    from mt_router.analysis.traffic.gathering import Gathered
    from mt_router.analysis.traffic.making import make_report
    from mt_router.analysis.traffic.sources import Reader, Selection

    since_ms, until_ms = (max(1, int(1000 * time.timestamp())) if time else None for time in (first, last))
    reader = Reader(Selection(since_ms, until_ms, tenant))
    gathered = Gathered(_messages(reader, paths, settings))
    if reader.unreadable and not (reader.unselected or any(gathered.counts.values())):
        raise CorpusError(reader.first_unreadable)
    # The end is fixed, so that later traffic does not change the sample that the command draws.
    last = last or (None if paths else now + timedelta(seconds=1))
    options = {"--since": first and first.isoformat(), "--until": last and last.isoformat(), "--tenant": tenant}
    selection = [*map(printable, paths), *(f"{name}={value}" for name, value in options.items() if value)]
    asked = Invocation(selection, ["-c", printable(config)] if config else [], words)
    found, samples = make_report(gathered, reader, settings, asked)
    if export:
        _export(samples, export)
    if html:
        from mt_router.analysis.traffic.page import render

        html.write_text(render(found), encoding="utf-8", errors="replace")
    if as_json:
        print_json(found)
    else:
        _print_summary(found, words)
    for line in found["notes"]:
        note(f"note: {line}")
    raise typer.Exit(bool(reader.unreadable))
