"""The translate command."""

import gc
import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import orjson
import typer

from mt_router.cli.common import DEFAULT_CONFIG, Config, document_lines, language, note, printable, say
from mt_router.config.load import load_settings
from mt_router.errors import ConfigError
from mt_router.messages.document import Document
from mt_router.messages.rejection import Cause
from mt_router.runtime.repeating import repeating

if TYPE_CHECKING:
    from mt_router.routing.encoding import Answer
    from mt_router.routing.router import Router
    from mt_router.translation.files import SourceFile
    from mt_router.translation.translator import Translator

_REPORT_S = 5


@dataclass
class _Line:
    """Where a document of JSON Lines came from."""

    place: dict[str, object]


@dataclass
class _File:
    """A file that is one document, and where each of its translations goes."""

    path: Path
    source: SourceFile
    outputs: list[Path]


def _outputs(path: Path, targets: list[str], out: Path | None, force: bool) -> list[Path]:
    if not targets:
        raise ConfigError(f"{path}: name the language to translate it into, as in --to de")
    if out and not out.is_dir():
        outputs = [out]
    else:
        outputs = [(out or path.parent) / f"{path.stem}.{target}{path.suffix}" for target in targets]
    for output in outputs:
        if not output.parent.is_dir():
            raise ConfigError(f"{output}: its folder does not exist")
        if output.exists() and (not (force or output == out) or output.samefile(path)):
            raise ConfigError(f"{output} exists; give --force to replace it, or another name with --out")
    return outputs


def _planned(paths: list[Path], targets: list[str], written: str | None, force: bool) -> dict[Path, list[Path]]:
    """Find where each file's translations go, before any engine is paid for one."""
    from mt_router.translation.files import format_of

    out = Path(written) if written else None
    if out and written and written.endswith(("/", os.sep)):
        out.mkdir(parents=True, exist_ok=True)
    planned = {path: _outputs(path, targets, out, force) for path in paths if format_of(path)}
    outputs = [output for own in planned.values() for output in own]
    if out and not planned:
        raise ConfigError("--out is for .txt, .html and .md files; results of JSON Lines go to standard output")
    if len(set(outputs)) < len(planned) * len(targets):
        raise ConfigError(
            "--out: several translations would have one name; give a folder, and files of different names"
        )
    return planned


def _with_defaults(router: Router, record: bytes, defaults: dict[str, Any]) -> bytes:
    """Give a document the languages and the tenant from the command line that it does not state itself."""
    from mt_router.routing.decoding import with_fields

    (document,) = router.decode([record])
    if not isinstance(document, Document):
        return record
    stated = {"source_lang": document.source_lang, "target_lang": document.target_lang or document.targets}
    stated["tenant"] = document.tenant
    lacking = {name: value for name, value in defaults.items() if not stated[name]}
    return with_fields(document.raw, **lacking) if lacking else record


def _routed(
    router: Router, paths: list[Path], planned: dict[Path, list[Path]], defaults: dict[str, Any]
) -> Iterator[tuple[_Line | _File, bytes, Answer]]:
    from mt_router.translation.files import format_of, read_file

    max_bytes = router.settings.limits.max_bytes
    for path in paths:
        if text_format := format_of(path):
            source = read_file(path, text_format, max_bytes)
            record = orjson.dumps({"id": printable(path), "format": text_format, "text": source.text} | defaults)
            yield _File(path, source, planned[path]), record, next(router.decide([record]))
            continue
        origin = {"file": printable(path)} if len(paths) > 1 else {}
        for numbers, records in document_lines(path, max_bytes):
            records = [_with_defaults(router, record, defaults) for record in records] if defaults else records
            for number, record, answer in zip(numbers, records, router.decide(records), strict=True):
                yield _Line({"line": number, **origin}), record, answer


class _Printer:
    """Prints results, writes files, and counts both."""

    def __init__(self) -> None:
        self.results = self.failures = self.not_json = 0

    def deliver(self, origin: _Line | _File, results: list[dict[str, Any]], is_last_for_now: bool) -> None:
        self.results += len(results)
        self.failures += sum("error" in result for result in results)
        self.not_json += results[0].get("error") == Cause.INVALID_JSON
        if isinstance(origin, _File):
            self._write(origin, results)
            return
        for result in results:
            fields = result | origin.place if "error" in result else result
            sys.stdout.buffer.write(orjson.dumps(fields, option=orjson.OPT_APPEND_NEWLINE))
        if is_last_for_now:
            sys.stdout.buffer.flush()

    @staticmethod
    def _write(file: _File, results: list[dict[str, Any]]) -> None:
        for result, output in zip(results, file.outputs, strict=False):
            if "error" in result:
                note(f"error: {file.path}: {result['error']}: {result['message']}")
            else:
                output.write_bytes(file.source.encode(result["translation"]))
                say(f"{output}: translated by {result['engine']} ({result['reason']})")


def _report(translator: Translator, printer: _Printer, started: float) -> None:
    sentences = sum(dispatcher.sentences for dispatcher in translator.dispatchers.values())
    outages = [(name, one.outage) for name, one in translator.dispatchers.items()]
    note(
        f"{printer.results:,} result(s), {printer.failures:,} failed; {sentences:,} sentences translated "
        f"in {time.monotonic() - started:.0f} s"
        + "".join(f"; {name} is down: {outage.message}" for name, outage in outages if outage)
    )


def translate(
    files: Annotated[
        list[Path] | None, typer.Argument(help="JSON Lines, or .txt, .html and .md files; standard input by default.")
    ] = None,
    config: Config = DEFAULT_CONFIG,
    to: Annotated[
        list[str] | None, typer.Option("--to", "--target-lang", help="The target, if not stated; may be repeated.")
    ] = None,
    source: Annotated[str | None, typer.Option("--from", "--source-lang", help="The source, if not stated.")] = None,
    tenant: Annotated[str | None, typer.Option(help="Whose text it is, if not stated.")] = None,
    out: Annotated[
        str | None, typer.Option("--out", "-o", help="The translated file, or a folder. By default NAME.LANG.EXT.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace translated files that exist.")] = False,
    wait: Annotated[float, typer.Option(min=0, help="Give an engine up once it has failed for so many seconds.")] = 30,
    times: Annotated[bool, typer.Option("--times", help="Add when each result came, and how long it took.")] = False,
) -> None:
    """Route documents, call their engines, and print a result for each. Exits 1 if any failed."""
    settings, paths = load_settings(config), files or [Path("-")]
    if not settings.connected:
        raise ConfigError(f"{config}: no engine has a connector; add [engines.NAME.connector] with its kind and url")
    from mt_router.routing.router import Router
    from mt_router.runtime import logs
    from mt_router.runtime.metrics import Metrics
    from mt_router.translation.in_order import translate_in_order
    from mt_router.translation.translator import Translator

    targets = list(dict.fromkeys(language(tag) for listed in to or () for tag in listed.split(",")))
    defaults: dict[str, Any] = {"target_lang": targets[0] if len(targets) == 1 else targets} if targets else {}
    defaults |= {"source_lang": language(source)} if source and source.lower() != "auto" else {}
    defaults |= {"tenant": tenant} if tenant else {}
    planned, printer, started = _planned(paths, targets, out, force), _Printer(), time.monotonic()
    translator = Translator(router := Router(settings), Metrics(), wait)
    translator.adds_times = times
    logs.log_to_stderr(only_errors=True)
    gc.freeze()  # Collections would otherwise walk all of Numba's objects.
    with repeating(lambda: _report(translator, printer, started), _REPORT_S):
        translate_in_order(translator, _routed(router, paths, planned, defaults), printer.deliver)
    if printer.failures:
        note(f"{printer.failures} of {printer.results} translation(s) failed")
        if printer.not_json == printer.results:
            note("only .txt, .html and .md files are read as text; any other input must be JSON Lines")
        raise typer.Exit(1)
