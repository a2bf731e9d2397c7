"""`evaluate`: how well each rule routes labelled text, by document length."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np
import orjson
from scipy.stats import binomtest

from mt_router.analysis import bleu
from mt_router.analysis.engine_check import require_profile, whole_text_scores
from mt_router.analysis.labelled import Labelled
from mt_router.analysis.report import (
    BleuReport,
    CalibrationBin,
    CalibrationError,
    Estimate,
    JsAndBleu,
    RoutedBleu,
    RuleResult,
)
from mt_router.compiled.jit import Array
from mt_router.config.settings import Rule
from mt_router.errors import CorpusError
from mt_router.messages.decision import Reason
from mt_router.messages.rejection import Rejection, each_of
from mt_router.routing.assessment import BestDomain
from mt_router.routing.eligibility import eligible_engines
from mt_router.routing.router import Router

_BINS = 10


class _Routed(NamedTuple):
    """What an evaluation keeps of a choice, without the batch's arrays."""

    label: str
    engine: str
    reason: Reason
    best: BestDomain | None


def rate(hits: Sequence[bool]) -> Estimate | None:
    """Return the share of hits, with its 95% Wilson interval."""
    if not hits:
        return None
    interval = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    return Estimate(value=sum(hits) / len(hits), low=float(interval.low), high=float(interval.high))


def calibration(confidences: Array, right: Array) -> CalibrationError:
    """Measure the expected calibration error over ten equal bins."""
    bins = np.minimum(confidences * _BINS, _BINS - 1).astype(int)
    curve = [
        CalibrationBin(
            confidence=float(confidences[member].mean()),
            accuracy=float(right[member].mean()),
            documents=int(member.sum()),
        )
        for member in (bins == index for index in np.unique(bins))
    ]
    error = sum(point["documents"] * abs(point["confidence"] - point["accuracy"]) for point in curve)
    return CalibrationError(error=error / len(right) if len(right) else None, curve=curve)


def with_rule(router: Router, rule: str) -> Router:
    """Return a router with the same bundle and engines that uses `rule`, with no splits, drains or canaries."""
    settings = router.settings
    routing = settings.routing.model_copy(update={"rule": rule, "split": False})
    as_usual = {"drained": False, "canary": None}
    engines = {name: engine.model_copy(update=as_usual) for name, engine in settings.engines.items()}
    return Router(settings.model_copy(update={"routing": routing, "engines": engines}), router.bundle)


@dataclass(frozen=True)
class Evaluation:
    """Labelled text of one language pair, and the router to measure on it."""

    router: Router
    sets: Sequence[Labelled]
    source: str
    target: str | None = None

    def _route(self, router: Router, labelled: Labelled, documents: Sequence[Sequence[str]]) -> list[_Routed]:
        fields = {"id": 0, "source_lang": self.source, "target_lang": self.target}
        routed = []
        for choices in router.choose_records(orjson.dumps(fields | {"segments": lines}) for lines in documents):
            for one in each_of(choices):
                if isinstance(one, Rejection):
                    raise CorpusError(f"{labelled.path}: cannot route its text: {one.message}")
                routed.append(_Routed(labelled.domain, one.engine, one.reason, one.assessment.best))
        return routed

    def _result(self, rule: str, length: int, seen: Collection[str]) -> RuleResult:
        router, engines = with_rule(self.router, rule), self.router.settings.engines
        domains = require_profile(router.bundle, self.source).domains
        routed = []
        for labelled in self.sets:
            lines = labelled.unseen_lines(seen)
            documents = [lines[first : first + length] for first in range(0, len(lines) - length + 1, length)]
            routed += self._route(router, labelled, documents)
        known = [(one.label, one.best) for one in routed if one.label in domains and one.best]
        right = [label == best.domain for label, best in known]
        reached = [(one.label, engines[one.engine]) for one in routed]
        fell_back = [(label in domains, engine.fallback and label not in engine.domains) for label, engine in reached]
        confusion = Counter((one.label, one.best.domain) for one in routed if one.best)
        return RuleResult(
            rule=rule,
            lines=length,
            documents=len(routed),
            accuracy=rate(right),
            wrong_specialist=rate([not engine.fallback and label not in engine.domains for label, engine in reached]),
            fallback=rate([fell for is_known, fell in fell_back if is_known]),
            unknown_fallback=rate([fell for is_known, fell in fell_back if not is_known]),
            reasons=dict(Counter(one.reason.value for one in routed)),
            calibration=calibration(np.array([best.confidence for _, best in known]), np.array(right)),
            confusion={one.domain: {domain: confusion[one.domain, domain] for domain in domains} for one in self.sets},
        )

    def accuracy(
        self, lengths: Sequence[int], seen: Collection[str] = (), rules: Sequence[str] = get_args(Rule)
    ) -> list[RuleResult]:
        """Measure each rule at each length. A document is that many consecutive lines that are not in `seen`."""
        return [self._result(rule, length, seen) for rule in rules for length in lengths]

    def _routed_bleu(self, statistics: bleu.Statistics, rule: str, length: int) -> Estimate:
        router, rows = with_rule(self.router, rule), []
        for index, labelled in enumerate(self.sets):
            spans = [slice(first, first + length) for first in range(0, len(labelled.lines), length)]
            routed = self._route(router, labelled, [list(filter(str.strip, labelled.lines[span])) for span in spans])
            rows += [statistics[one.engine][index][span].sum(axis=0) for one, span in zip(routed, spans, strict=True)]
        return bleu.with_interval(np.array(rows))

    def quality(
        self, statistics: bleu.Statistics, lengths: Sequence[int], rules: Sequence[str] = get_args(Rule)
    ) -> BleuReport:
        """Measure the BLEU of routing. Every line counts, so the figures compare with each engine's own."""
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
                routed.append(RoutedBleu(rule=rule, lines=length, bleu=score, share_of_gain=share))
        return BleuReport(
            signature=bleu.signature(self.target or ""),
            engines=singles,
            true_labels=best,
            routing=routed,
            table=bleu.quality_table(self.sets, statistics),
            js=self._js_and_bleu(statistics),
        )

    def _js_and_bleu(self, statistics: bleu.Statistics) -> list[JsAndBleu]:
        """Return a point for each specialist and labelled set."""
        profile, points = require_profile(self.router.bundle, self.source), []
        for index, labelled in enumerate(self.sets):
            js = whole_text_scores(profile, labelled.lines)["js"]
            for engine, rows in statistics.items():
                if own := [js[domain] for domain in self.router.settings.engines[engine].domains if domain in js]:
                    points.append(
                        JsAndBleu(engine=engine, text=labelled.domain, js=min(own), bleu=bleu.bleu(rows[index]))
                    )
        return points
