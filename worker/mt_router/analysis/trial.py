"""`trial`: sends a sample through every eligible engine, and keeps the translations as outcomes."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from mt_router.analysis.outcome_file import Outcome, OutcomeFile, key_of
from mt_router.analysis.sampling import Candidate
from mt_router.config.settings import Settings
from mt_router.errors import CorpusError
from mt_router.messages.document import characters_in
from mt_router.messages.outcome import joined
from mt_router.messages.rejection import Rejection
from mt_router.model.bundle import Bundle
from mt_router.routing.decoding import decode_fields
from mt_router.routing.encoding import Answer
from mt_router.routing.router import Router
from mt_router.text.markup.masking import mask
from mt_router.translation.in_order import translate_in_order
from mt_router.translation.translator import Translator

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
            characters.update(dict.fromkeys(engines, characters_in(candidate.source)))
        return {name: (count, characters[name]) for name, count in texts.items()}


def pinning_router(settings: Settings) -> Router:
    """Make a router for documents that name their engines, which needs no bundle."""
    engines = {
        name: one.model_copy(update={"domains": [], "reach": "narrow"}) for name, one in settings.engines.items()
    }
    rules = [rule.model_copy(update={"domain": None}) for rule in settings.rules]
    without_domains = settings.model_copy(update={"engines": engines, "rules": rules, "quality": {}})
    return Router(without_domains, Bundle("trial", mask, {}))


def _outcome(candidate: Candidate) -> Outcome:
    own = {name: candidate.fields.get(name) for name in ("source_lang", "target_lang", "tenant", "format")}
    own |= {"document": candidate.document, "source": candidate.source, "reference": candidate.reference}
    return {name: value for name, value in own.items() if value is not None}


def plan(router: Router, sample: Iterable[Candidate], earlier: Sequence[Outcome]) -> Plan:
    """Find the engines for each text: all that it may reach, less those that have already translated it."""
    settings, found, seen = router.settings, Plan(), set[bytes]()
    tried: dict[bytes, set[str]] = {}
    for outcome in earlier:
        if isinstance(own := outcome.get("translations"), dict):
            tried.setdefault(key_of(outcome), set()).update(own)
    for candidate in sample:
        if (key := key_of(_outcome(candidate))) in seen or not joined(candidate.source).strip():
            found.skipped["that are empty or repeat another"] += 1
            continue
        seen.add(key)
        document = decode_fields(candidate.fields, settings.limits)
        if isinstance(document, Rejection):
            raise CorpusError(f"{candidate.place}: {document.message}")
        names = [] if document.pin_engine else router.policy_for(document).eligible.names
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
