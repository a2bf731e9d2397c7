"""The catalogue of metrics. Label values come from the configuration, the bundle or a closed list."""

import collections
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from mt_router.messages.decision import Reason
from mt_router.messages.document import characters_in
from mt_router.messages.rejection import Cause, Rejection, each_of
from mt_router.messages.result import Error
from mt_router.routing.assessment import BestDomain
from mt_router.routing.encoding import Answer
from mt_router.routing.router import Router
from mt_router.runtime.histogram import BatchHistogram

_SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1.0)
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 3600)
_SCORED = ("language", "domain")


class Entry(NamedTuple):
    """One metric, as the manual lists it."""

    name: str
    kind: str
    labels: Sequence[str]
    description: str


class EngineMeters(NamedTuple):
    """The metrics of the requests to one engine."""

    seconds: Histogram
    characters: Counter
    spend: Counter
    errors: Callable[[str], Counter]
    in_flight: Gauge
    down: Gauge


class Tally:
    """What the metrics need of a batch's answers, without their payloads."""

    def __init__(self) -> None:
        self.routes: collections.Counter[tuple[str, Reason]] = collections.Counter()
        self.scored: dict[tuple[str, str], list[BestDomain]] = collections.defaultdict(list)
        self.causes: collections.Counter[Cause] = collections.Counter()
        self.characters: dict[str, int] = collections.defaultdict(int)
        self.degraded = 0

    def add(self, answer: Answer, degraded: bool) -> None:
        """Count one record's answer."""
        self.degraded += degraded
        for decision in each_of(answer):
            if isinstance(decision, Rejection):
                self.causes[decision.cause] += 1
                continue
            self.routes[decision.engine, decision.reason] += 1
            self.characters[decision.engine] += characters_in(decision.content)
            if best := decision.best:
                self.scored[best.language, best.domain].append(best)


class Metrics:
    """A process's metrics, in a registry of their own."""

    def __init__(self, service: str | None = None) -> None:
        """Make a worker's metrics, or those of another command, whose readiness must not pass for a worker's."""
        self.registry = CollectorRegistry()
        self.catalogue: list[Entry] = []
        ProcessCollector(registry=self.registry)
        counter, gauge, histogram = self._counter, self._gauge, self._histogram
        self.documents = counter("documents", "Decisions committed.", "engine", "reason")
        self.characters = counter("characters", "Source characters in those decisions, with any markup.", "engine")
        self.spend = counter("spend", "What those characters cost at the engine's `price`.", "engine")
        self.dead_letters = counter("dead_letters", "Dead letters committed.", "cause")
        self.degraded = counter("degraded_records", "Decisions without sentences, and pointer dead letters.")
        self.aborted = counter("aborted_transactions", "Batches dropped after an error, to be read again.")
        self.expired = counter("expired_records", "Input offsets that Kafka deleted before they were read.")
        self.stalls = counter("stalls", "Times that lag without progress made the worker replace its clients.")
        self.reloads = counter("reloads", "Changes of bundle or settings, `applied` or `refused`.", "result")
        self.js = histogram("js", "JS against the best domain.", _SHARES, *_SCORED)
        self.confidence = histogram("confidence", "Probability of the best domain.", _SHARES, *_SCORED)
        self.expected_js = counter("expected_js", "Sum of the JS that held-out text of equal length had.", *_SCORED)
        self.expected_confidence = counter(
            "expected_confidence", "Sum of the confidence that held-out text of equal length had.", *_SCORED
        )
        self.scoring = histogram("scoring_seconds", "Time to score one batch.", _SECONDS)
        self.latency = histogram("end_to_end_seconds", "From a record's timestamp to its commit.", _SECONDS)
        self.lag = gauge("consumer_lag", "Input offsets that the group has yet to commit.", "partition")
        self.backlog = gauge(
            "engine_backlog", "Offsets that an engine's group has yet to commit; absent if unknown.", "engine"
        )
        self.engine_stalled = gauge("engine_stalled", "1 while an engine's backlog marks it as stalled.", "engine")
        self.drained = gauge("engine_drained", "1 while an engine is drained by hand.", "engine")
        self.unavailable = gauge("topic_unavailable", "1 while an output topic takes no writes.", "topic")
        self.stalled = gauge("stalled", "1 while input lags without progress, and no other worker owns it.")
        self.bundle = gauge("bundle_info", "1 for the bundle in use.", "bundle")
        self.shadowed = counter(
            "shadow_decisions",
            "Decisions that the shadow's candidate also made, by each one's engine, and `agree` or `disagree`.",
            "engine",
            "candidate_engine",
            "outcome",
        )
        self.shadow_skipped = counter(
            "shadow_skipped", "Sampled documents that the candidate left undecided, being `busy` or `broken`.", "cause"
        )
        self.shadow_state = gauge(
            "shadow_info", "1 for the candidate's state, `loading`, `running` or `broken`.", "state", "bundle"
        )
        self.ready = gauge("ready", "1 while a worker's /readyz succeeds.")
        service_ready = gauge("service_ready", "The same for `run-engines` and `api`.", "command")
        if service:
            self.registry.unregister(self.ready)
            self.ready = service_ready.labels(service)
        self._results = counter("results", "Results, by `translated` or their error.", "engine", "outcome")
        self._requests = self._timer("engine_request_seconds", "Time that a request to an engine took.", "engine")
        self._characters = counter("engine_characters", "Characters that an engine has translated.", "engine")
        self._spend = counter("engine_spend", "What the characters translated cost at the engine's `price`.", "engine")
        self._errors = counter("engine_errors", "Requests that failed, also those then repeated.", "engine", "error")
        self._in_flight = gauge("engine_requests_in_flight", "Requests that await an answer.", "engine")
        self.engine_down = gauge("engine_down", "1 while an engine's connector finds it down.", "engine")
        self.waiting_parts = gauge("waiting_parts", "Translated parts that await the rest of their document.")
        self.api_seconds = self._timer("api_request_seconds", "Time to answer over HTTP.", "path", "status")
        for cause in Cause:  # A counter that is born at 1 shows no increase.
            self.dead_letters.labels(cause.value)
        for result in ("applied", "refused"):
            self.reloads.labels(result)

    def _listed(self, name: str, kind: str, labels: Sequence[str], description: str) -> str:
        self.catalogue.append(Entry(f"mt_router_{name}", kind, labels, description))
        return self.catalogue[-1].name

    def _counter(self, name: str, description: str, *labels: str) -> Counter:
        name = self._listed(f"{name}_total", "counter", labels, description)
        return Counter(name, description, labels, registry=self.registry)

    def _gauge(self, name: str, description: str, *labels: str) -> Gauge:
        return Gauge(self._listed(name, "gauge", labels, description), description, labels, registry=self.registry)

    def _histogram(self, name: str, description: str, bounds: Sequence[float], *labels: str) -> BatchHistogram:
        name = self._listed(name, "histogram", labels, description)
        return BatchHistogram(name, description, labels, bounds, self.registry)

    def _timer(self, name: str, description: str, *labels: str) -> Histogram:
        name = self._listed(name, "histogram", labels, description)
        return Histogram(name, description, labels, buckets=_SECONDS, registry=self.registry)

    def of_engine(self, name: str) -> EngineMeters:
        """Begin the metrics of an engine that this process calls."""
        for error in Error:
            self._results.labels(name, error.value)
            self._errors.labels(name, error.value)
        return EngineMeters(
            self._requests.labels(name),
            self._characters.labels(name),
            self._spend.labels(name),
            lambda error: self._errors.labels(name, error),
            self._in_flight.labels(name),
            self.engine_down.labels(name),
        )

    def count_result(self, engine: str | None, error: str | None) -> None:
        """Count a result. A document that was rejected has no engine."""
        self._results.labels(engine or "", error or "translated").inc()

    def now_serving(self, router: Router) -> None:
        """Export the router's bundle and engines."""
        self.bundle.clear()
        self.bundle.labels(router.bundle.hash).set(1)
        self.drained.clear()
        for name, engine in router.settings.engines.items():
            self.drained.labels(name).set(engine.drained)
            self.characters.labels(name)
            self.spend.labels(name)
            for reason in Reason if engine.fallback else (Reason.MATCHED, Reason.DIVERTED):
                self.documents.labels(name, reason.value)

    def committed(self, router: Router, tally: Tally) -> None:
        """Add a committed batch to the counters and histograms."""
        self.degraded.inc(tally.degraded)
        for cause, count in tally.causes.items():
            self.dead_letters.labels(cause.value).inc(count)
        for (engine, reason), count in tally.routes.items():
            self.documents.labels(engine, reason.value).inc(count)
        for engine, count in tally.characters.items():
            self.characters.labels(engine).inc(count)
            self.spend.labels(engine).inc(router.settings.engines[engine].cost_of(count))
        for (language, domain), scored in tally.scored.items():
            confidence, js, tokens = np.array([(best.confidence, best.js, best.tokens) for best in scored]).T
            self.js.observe(js, language, domain)
            self.confidence.observe(confidence, language, domain)
            profile = router.bundle.profiles[language]
            if baseline := profile.calibration.baseline:
                usual_js, usual_confidence = baseline.at(profile.domains.index(domain), tokens)
                self.expected_js.labels(language, domain).inc(usual_js.sum())
                self.expected_confidence.labels(language, domain).inc(usual_confidence.sum())
