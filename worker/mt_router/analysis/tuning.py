"""`tune`: decodes dev text at several strengths of the mixture, and finds the best."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import Any, NamedTuple, TypedDict

import orjson
from sacrebleu.metrics import BLEU, CHRF

from mt_router.analysis.bleu import tokeniser_for
from mt_router.analysis.paired import scored
from mt_router.analysis.report import Estimate
from mt_router.analysis.sampling import Candidate
from mt_router.analysis.trial import pinning_router
from mt_router.config.settings import Settings
from mt_router.errors import CorpusError
from mt_router.messages.outcome import joined
from mt_router.runtime.metrics import Metrics
from mt_router.translation.connectors.transformers import Transformers
from mt_router.translation.in_order import translate_in_order
from mt_router.translation.logits import trust_in
from mt_router.translation.translator import Translator

_LINES = 10  # of a bilingual file that make one document
_IN_BULK = {"batch_size": 1000, "timeout_s": 86_400}  # Lengths are then more alike in a batch.
_MOSTLY_FAMILIAR = 0.8  # of the full strength, on average; `foreign_strength` then matters too little to tune


class DevDocument(NamedTuple):
    """A document with a reference for each of its segments, or one for all of it."""

    fields: dict[str, Any]
    references: list[str]

    def hypotheses(self, result: dict[str, Any]) -> list[str]:
        """Line a result up with the references. A failure counts as empty."""
        translation = result.get("translation", [""] * len(self.references))
        return translation if isinstance(translation, list) and len(self.references) > 1 else [joined(translation)]


class Run(TypedDict):
    """One decoding of the dev text, with its gains over plain decoding."""

    strength: float
    foreign_strength: float
    bleu: float
    chrf: float
    bleu_gain: Estimate
    chrf_gain: Estimate
    failed: int  # documents


class Tuning(TypedDict):
    """What `tune --json` prints."""

    texts: int
    seen: int  # texts that were left out, since the target models were made from them
    familiar: float  # the mean share of `strength` that the documents get
    runs: list[Run]
    best: Run


def translator_with(settings: Settings, engine: str, **changes: object) -> Translator:
    """Connect one engine under other settings, for documents that are pinned to it."""
    own = settings.engines[engine]
    assert own.connector is not None
    changed = own.model_copy(
        update={"connector": own.connector.model_copy(update=_IN_BULK | changes), "drained": False}
    )
    router = pinning_router(settings.model_copy(update={"engines": settings.engines | {engine: changed}}))
    return Translator(router, Metrics(), 0, [engine])


def results_of(translator: Translator, documents: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Translate documents with the translator's one engine, and close it."""
    (engine,), results = translator.dispatchers, list[dict[str, Any]]()
    records = [orjson.dumps(fields | {"pin_engine": engine}) for fields in documents]
    routed = zip(records, records, translator.router.decide(records), strict=True)
    translate_in_order(translator, routed, lambda _origin, own, _is_last: results.extend(own))
    return results


def _documents(sample: Iterable[Candidate]) -> Iterator[DevDocument]:
    """Join neighbouring lines of bilingual files, since the weights and the familiarity are a document's."""

    def origin(one: Candidate) -> tuple[object, ...]:
        is_line = "format" not in one.fields
        return is_line, one.place.rpartition(", ")[0], one.document, one.fields["target_lang"]

    for (is_line, *_), own in groupby(sample, origin):
        while run := list(islice(own, _LINES if is_line else 1)):
            fields = {name: value for name, value in run[0].fields.items() if name != "text" or not is_line}
            fields |= {"segments": [one.source for one in run]} if is_line else {}
            yield DevDocument(fields, [joined(one.reference or "") for one in run])


def _merit(run: Run) -> float:
    return run["bleu"] + run["chrf"]


class Tuner:
    """Tunes one engine on one sample."""

    def __init__(
        self, settings: Settings, engine: str, sample: Sequence[Candidate], progress: Callable[[str], None]
    ) -> None:
        """Load the engine, and keep the texts that can be tuned on. Raises `RouterError`."""
        self._settings, self._engine, self._progress = settings, engine, progress
        if not (sample := [one for one in sample if one.reference]):
            raise CorpusError(
                "no text has a reference; give a bilingual file, or a source file such as dev.en with dev.de beside it"
            )
        if len(targets := sorted({one.fields["target_lang"] for one in sample})) > 1:
            raise CorpusError(f"the texts have the targets {', '.join(targets)}; tune on one at a time")
        self._plain = translator_with(settings, engine, strength=0, foreign_strength=0)  # It keeps the model loaded.
        connector = self._plain.dispatchers[engine].connector
        assert isinstance(connector, Transformers)
        if not (mixture := connector.mixture_for(targets[0])):
            raise CorpusError(
                f"engine {engine} has target models for {', '.join(connector.mixtures)}, not {targets[0]}"
            )
        unseen = [one for one in sample if not mixture.has_seen(joined(one.reference or ""))]
        if 2 * len(unseen) < len(sample):
            raise CorpusError("most of these texts are in the corpora, which flatters the mixture; give held-out text")
        self._mixture, self._seen, self._documents = mixture, len(sample) - len(unseen), list(_documents(unseen))
        self._metrics = BLEU(tokenize=tokeniser_for(targets[0]), force=True), CHRF()

    def _decode_plainly(self, warn: Callable[[str], None]) -> Run:
        """Make the run that the others are compared with, and drop the documents that fail in it."""
        self._progress(f"decoding {sum(len(one.references) for one in self._documents):,} text(s) without the mixture")
        results = results_of(self._plain, (one.fields for one in self._documents))
        if failed := [one for one in results if "error" in one]:
            cause = "{error}: {message}".format_map(failed[0])
            if len(failed) == len(results):
                raise CorpusError(f"every document failed; the first with {cause}")
            warn(f"left out {len(failed):,} document(s) that failed; the first with {cause}")
        self._documents = [one for one, result in zip(self._documents, results, strict=True) if "error" not in result]
        self._base: list[Any] = []
        return self._judged(0, 0, [one for one in results if "error" not in one])

    def _judged(self, strength: float, foreign_strength: float, results: list[dict[str, Any]]) -> Run:
        lines = [line for one, result in zip(self._documents, results, strict=True) for line in one.hypotheses(result)]
        references = [line for one in self._documents for line in one.references]
        bleu, chrf = scores = [scored(metric, lines, references) for metric in self._metrics]
        self._base = self._base or scores
        return Run(
            strength=strength,
            foreign_strength=foreign_strength,
            bleu=bleu.value,
            chrf=chrf.value,
            bleu_gain=bleu.over(self._base[0]),
            chrf_gain=chrf.over(self._base[1]),
            failed=sum("error" in one for one in results),
        )

    def _decode(self, strength: float, foreign_strength: float) -> Run:
        self._progress(f"decoding with strength = {strength:g} and foreign_strength = {foreign_strength:g}")
        translator = translator_with(self._settings, self._engine, strength=strength, foreign_strength=foreign_strength)
        return self._judged(strength, foreign_strength, results_of(translator, (one.fields for one in self._documents)))

    def _familiar(self) -> float:
        texts = (
            (one.fields.get("segments") or [one.fields["text"]], one.fields["source_lang"]) for one in self._documents
        )
        return sum(float(trust_in(self._mixture.weigh(*text).familiarity)[0]) for text in texts) / len(self._documents)

    def tune(self, strengths: Sequence[float], warn: Callable[[str], None]) -> Tuning:
        """Try each strength, and some for foreign text if there is much. The best has most BLEU and chrF together."""
        runs, familiar = [self._decode_plainly(warn)], self._familiar()
        runs += [self._decode(strength, 0) for strength in strengths]
        if familiar < _MOSTLY_FAMILIAR:
            strength = max(runs[1:], key=_merit)["strength"]
            runs += [self._decode(strength, round(strength * share, 3)) for share in (0.25, 0.5, 1)]
        texts = sum(len(one.references) for one in self._documents)
        return Tuning(texts=texts, seen=self._seen, familiar=familiar, runs=runs, best=max(runs, key=_merit))
