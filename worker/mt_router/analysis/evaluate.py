"""`evaluate`: how well each rule routes labelled text, by document length."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import orjson
from scipy.stats import binomtest

from mt_router.analysis import bleu
from mt_router.analysis.engine_check import profile_for, whole_text_scores
from mt_router.analysis.labelled import Labelled
from mt_router.compiled.jit import Array
from mt_router.config.settings import Rule
from mt_router.errors import CorpusError
from mt_router.routing.decision import Decision
from mt_router.routing.documents import Rejection
from mt_router.routing.eligibility import eligible_engines
from mt_router.routing.router import Router

Report = dict[str, Any]
_BINS = 10


def rate(hits: Sequence[bool]) -> dict[str, float] | None:
    """With its 95% Wilson interval."""
    if not hits:
        return None
    interval = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    return {"value": sum(hits) / len(hits), "low": float(interval.low), "high": float(interval.high)}


def calibration(confidences: Array, right: Array) -> Report:
    """The expected calibration error over ten equal bins, and the curve behind it."""
    bins = np.minimum(confidences * _BINS, _BINS - 1).astype(int)
    members = [bins == index for index in np.unique(bins)]
    curve = [
        {"confidence": float(confidences[m].mean()), "accuracy": float(right[m].mean()), "documents": int(m.sum())}
        for m in members
    ]
    error = sum(point["documents"] * abs(point["confidence"] - point["accuracy"]) for point in curve)
    return {"error": error / len(right) if len(right) else None, "curve": curve}


def with_rule(router: Router, rule: str) -> Router:
    """The same bundle and engines, with documents taken whole and no engine drained."""
    settings = router.settings
    routing = settings.routing.model_copy(update={"rule": rule, "split": False})
    engines = {name: engine.model_copy(update={"drained": False}) for name, engine in settings.engines.items()}
    return Router(settings.model_copy(update={"routing": routing, "engines": engines}), router.bundle)


@dataclass(frozen=True)
class Evaluation:
    router: Router
    sets: Sequence[Labelled]
    source: str
    target: str | None = None

    def _decide(self, router: Router, labelled: Labelled, documents: Sequence[Sequence[str]]) -> list[Decision]:
        fields = {"id": 0, "source_lang": self.source, "target_lang": self.target}
        decisions = []
        for outcome in router.decide(orjson.dumps(fields | {"segments": lines}) for lines in documents):
            if isinstance(outcome, Rejection):
                raise CorpusError(f"{labelled.path}: cannot route its text: {outcome.message}")
            decisions.append(outcome[0])
        return decisions

    def _row(self, rule: str, length: int, seen: Collection[str]) -> Report:
        router, engines = with_rule(self.router, rule), self.router.settings.engines
        domains = profile_for(router.bundle, self.source).domains
        routed = []
        for labelled in self.sets:
            lines = [line for line in labelled.lines if line.strip() and " ".join(line.split()) not in seen]
            documents = [lines[first : first + length] for first in range(0, len(lines) - length + 1, length)]
            routed += [(labelled.domain, decision) for decision in self._decide(router, labelled, documents)]
        known = [(label, d.summary) for label, d in routed if label in domains and d.summary]
        right = [label == summary.domain for label, summary in known]
        places = [(label, engines[decision.engine]) for label, decision in routed]
        fell_back = [(label in domains, engine.fallback and label not in engine.domains) for label, engine in places]
        confusion = Counter((label, decision.summary.domain) for label, decision in routed if decision.summary)
        return {
            "rule": rule,
            "lines": length,
            "documents": len(routed),
            "accuracy": rate(right),
            "wrong_specialist": rate([not engine.fallback and label not in engine.domains for label, engine in places]),
            "fallback": rate([fell for is_known, fell in fell_back if is_known]),
            "unknown_fallback": rate([fell for is_known, fell in fell_back if not is_known]),
            "reasons": dict(Counter(decision.reason.value for _, decision in routed)),
            "calibration": calibration(np.array([summary.confidence for _, summary in known]), np.array(right)),
            "confusion": {
                one.domain: {domain: confusion[one.domain, domain] for domain in domains} for one in self.sets
            },
        }

    def accuracy(
        self, lengths: Sequence[int], seen: Collection[str] = (), rules: Sequence[str] = get_args(Rule)
    ) -> list[Report]:
        """A document is `length` consecutive lines that are not in `seen`."""
        return [self._row(rule, length, seen) for rule in rules for length in lengths]

    def _routed_bleu(self, statistics: bleu.Statistics, rule: str, length: int) -> dict[str, float]:
        router, rows = with_rule(self.router, rule), []
        for index, labelled in enumerate(self.sets):
            spans = [slice(first, first + length) for first in range(0, len(labelled.lines), length)]
            decisions = self._decide(
                router, labelled, [list(filter(str.strip, labelled.lines[span])) for span in spans]
            )
            rows += [statistics[d.engine][index][span].sum(axis=0) for d, span in zip(decisions, spans, strict=True)]
        return bleu.with_interval(np.array(rows))

    def quality(
        self, statistics: bleu.Statistics, lengths: Sequence[int], rules: Sequence[str] = get_args(Rule)
    ) -> Report:
        """Over every line, so that the figures compare with each engine's own BLEU on the same files."""
        engines = self.router.settings.engines
        eligible = eligible_engines(engines, self.source, self.target, None)
        general = next((name for name in eligible if engines[name].fallback), eligible[0])
        true = [next((name for name in eligible if one.domain in engines[name].domains), general) for one in self.sets]
        singles = {engine: bleu.with_interval(np.concatenate(rows)) for engine, rows in statistics.items()}
        best = bleu.with_interval(np.concatenate([statistics[engine][index] for index, engine in enumerate(true)]))
        floor, routed = singles[general]["value"], []
        for rule in rules:
            for length in lengths:
                score = self._routed_bleu(statistics, rule, length)
                share = (score["value"] - floor) / (best["value"] - floor) if best["value"] > floor else None
                routed.append({"rule": rule, "lines": length, "bleu": score, "share_of_gain": share})
        table = bleu.quality_table(self.sets, statistics)
        return {
            "engines": singles,
            "true_labels": best,
            "routing": routed,
            "table": table,
            "js": self._js_and_bleu(statistics),
        }

    def _js_and_bleu(self, statistics: bleu.Statistics) -> list[Report]:
        """One point per specialist and labelled set: the set's JS to the engine's nearest domain, and its BLEU."""
        profile, points = profile_for(self.router.bundle, self.source), []
        for index, labelled in enumerate(self.sets):
            js = whole_text_scores(profile, labelled.lines)["js"]
            for engine, rows in statistics.items():
                if own := [js[domain] for domain in self.router.settings.engines[engine].domains if domain in js]:
                    points.append(
                        {"engine": engine, "text": labelled.domain, "js": min(own), "bleu": bleu.bleu(rows[index])}
                    )
        return points
