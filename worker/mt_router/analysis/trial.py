"""`trial`: sends a sample through every eligible engine, and keeps the translations as outcomes."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from mt_router.analysis.sampling import Candidate
from mt_router.config.settings import Settings
from mt_router.corpora.jsonl import read_objects
from mt_router.messages.outcome import joined
from mt_router.messages.rejection import Rejection
from mt_router.model.bundle import Bundle
from mt_router.routing.decoding import decode_fields
from mt_router.routing.encoding import Answer
from mt_router.routing.router import Router
from mt_router.text.markup.masking import mask
from mt_router.translation.in_order import translate_in_order
from mt_router.translation.translator import Translator

Outcome = dict[str, Any]
Failures = dict[str, list[str]]  # a message, and the places of the texts that got it
_IN_FLIGHT_BYTES = 1 << 20  # An interruption loses what is in flight: some 500 short translations at most.


class Task(NamedTuple):
    """A text, and the engines that have yet to translate it."""

    candidate: Candidate
    engines: list[str]


@dataclass
class Plan:
    """What a trial would send."""

    tasks: list[Task] = field(default_factory=list)
    done: int = 0  # texts that an earlier run finished
    skipped: Counter[str] = field(default_factory=Counter)  # why, and how many texts
    left_out: set[str] = field(default_factory=set)  # eligible engines that are drained or have no connector

    def characters(self) -> dict[str, tuple[int, int]]:
        """Count each engine's texts, and their characters with any markup."""
        texts, characters = Counter[str](), Counter[str]()
        for candidate, engines in self.tasks:
            texts.update(engines)
            characters.update(dict.fromkeys(engines, sum(map(len, _pieces(candidate)))))
        return {name: (count, characters[name]) for name, count in texts.items()}


def _pieces(candidate: Candidate) -> list[str]:
    return source if isinstance(source := candidate.source, list) else [source]


def pinning_router(settings: Settings) -> Router:
    """Make a router for documents that name their engines, which needs no bundle."""
    engines = {
        name: one.model_copy(update={"domains": [], "reach": "narrow"}) for name, one in settings.engines.items()
    }
    return Router(settings.model_copy(update={"engines": engines, "quality": {}}), Bundle("trial", mask, {}))


def default_file(settings: Settings) -> Path:
    """Name a file that `[learning] outcomes` reads, if its first entry allows that."""
    written = Path(
        next(iter(settings.learning.outcomes), "outcomes").replace("\\", "/").replace("**", ".")
    ).expanduser()
    path = settings.folder / str(written).replace("*", "trial")
    return (
        path
        if path.suffix.lower() in (".jsonl", ".ndjson")
        else (path.parent if "*" in written.name else path) / "trial.jsonl"
    )


def _outcome(candidate: Candidate) -> Outcome:
    own = {name: candidate.fields.get(name) for name in ("source_lang", "target_lang", "tenant", "format")}
    own |= {"document": candidate.document, "source": candidate.source, "reference": candidate.reference}
    return {name: value for name, value in own.items() if value is not None}


def _key(outcome: Outcome) -> bytes:
    return orjson.dumps([outcome.get(name) for name in ("source_lang", "target_lang", "tenant", "source", "reference")])


class OutcomeFile:
    """The file that a trial adds to. Each outcome is written as soon as it is whole."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def _mend_end(self) -> None:
        """End the last line, or drop it if a killed trial left it half written."""
        whole, _, last = self.path.read_bytes().rpartition(b"\n")
        try:
            if last.strip():
                orjson.loads(last.removeprefix(b"\xef\xbb\xbf"))
                self.add_line(b"")
        except orjson.JSONDecodeError:
            if last.startswith(b'{"source_lang":'[: len(last)]):
                os.truncate(self.path, len(whole) + bool(whole))

    def read(self) -> list[Outcome]:
        """Read the outcomes. The translations of a text that took several runs are joined in its first line."""
        if not self.path.exists():
            return []
        self._mend_end()
        outcomes, firsts = [], dict[bytes, Outcome]()
        for outcome in filter(None, read_objects(self.path, "those that `mt-router trial` writes")):
            own = outcome.get("translations")
            first = firsts.setdefault(_key(outcome), outcome) if isinstance(own, dict) else outcome
            if first is outcome or "scores" in outcome or not first["translations"].keys().isdisjoint(own):
                outcomes.append(outcome)
            else:
                first["translations"] |= own
        return outcomes

    def add_line(self, line: bytes) -> None:
        """Append a line."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with open(self.path, "ab") as file:
            file.write(line + b"\n")

    def compact(self) -> None:
        """Rewrite the file with one line for each text, in one step."""
        (partial := self.path.with_name(f".{self.path.name}.part")).touch(self.path.stat().st_mode)
        partial.write_bytes(b"".join(orjson.dumps(outcome) + b"\n" for outcome in self.read()))
        partial.replace(self.path)


def plan(router: Router, sample: Iterable[Candidate], earlier: Sequence[Outcome]) -> Plan:
    """Find the engines for each text: all that it may reach, less those that have already translated it."""
    settings, found, seen = router.settings, Plan(), set[bytes]()
    tried: dict[bytes, set[str]] = {}
    for outcome in earlier:
        if isinstance(own := outcome.get("translations"), dict):
            tried.setdefault(_key(outcome), set()).update(own)
    for candidate in sample:
        if (key := _key(_outcome(candidate))) in seen or not joined(candidate.source).strip():
            found.skipped["that are empty or repeat another"] += 1
            continue
        seen.add(key)
        document = decode_fields(candidate.fields, settings.limits)
        names = (
            [] if isinstance(document, Rejection) or document.pin_engine else router.policy_for(document).eligible.names
        )
        usable = [name for name in names if settings.engines[name].connector and not settings.engines[name].drained]
        found.left_out.update(set(names) - set(usable))
        if len(usable) < 2:
            found.skipped["that are pinned, or that fewer than two engines may take"] += 1
        elif engines := [name for name in usable if name not in tried.get(key, ())]:
            found.tasks.append(Task(candidate, engines))
        else:
            found.done += 1
    return found


def _pinned(router: Router, tasks: Iterable[Task]) -> Iterator[tuple[tuple[Task, str], bytes, Answer]]:
    for task in tasks:
        records = [orjson.dumps(task.candidate.fields | {"pin_engine": name}) for name in task.engines]
        for name, record, answer in zip(task.engines, records, router.decide(records), strict=True):
            yield (task, name), record, answer


def run(translator: Translator, tasks: Iterable[Task], file: OutcomeFile, on_text: Callable[[], None]) -> Failures:
    """Translate the tasks, append their outcomes, and return what failed."""
    failures, translations = Failures(), dict[str, object]()

    def deliver(origin: tuple[Task, str], results: list[dict[str, Any]], _is_last_for_now: bool) -> None:
        (task, name), (result,) = origin, results
        if "error" in result:
            failures.setdefault(f"{result['error']}: {result['message']}", []).append(task.candidate.place)
        else:
            translations[name] = result["translation"]
        if name == task.engines[-1]:
            if translations:
                file.add_line(orjson.dumps(_outcome(task.candidate) | {"translations": translations}))
            translations.clear()
            on_text()

    translate_in_order(translator, _pinned(translator.router, tasks), deliver, _IN_FLIGHT_BYTES)
    return failures
