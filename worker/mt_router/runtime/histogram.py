"""A Prometheus histogram that takes a batch at a time: one `observe` a document costs a tenth of scoring."""

from collections.abc import Iterator, Sequence

import numpy as np
from prometheus_client import CollectorRegistry
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from mt_router.compiled.jit import Array


class BatchHistogram(Collector):
    """A histogram with labels, which Prometheus's registry collects."""

    def __init__(
        self, name: str, description: str, labels: Sequence[str], bounds: Sequence[float], registry: CollectorRegistry
    ) -> None:
        self._name, self._documentation, self._labelnames = name, description, labels
        self._bounds = np.array([*bounds, np.inf])
        self._series: dict[tuple[str, ...], tuple[Array, float]] = {}
        if not labels:
            self.observe([])
        registry.register(self)

    def observe(self, values: Array | Sequence[float], *labels: str) -> None:
        """Count a batch of values under these labels."""
        counts, total = self._series.get(labels, (0, 0.0))
        added = np.bincount(np.searchsorted(self._bounds, values), minlength=len(self._bounds))
        self._series[labels] = (counts + added, total + float(np.sum(values)))  # One store, so scrapes see both.

    def collect(self) -> Iterator[HistogramMetricFamily]:
        """Give the registry the present counts."""
        family = HistogramMetricFamily(self._name, self._documentation, labels=self._labelnames)
        names = [floatToGoString(bound) for bound in self._bounds]  # type: ignore[no-untyped-call]
        for labels, (counts, total) in list(self._series.items()):
            family.add_metric(labels, list(zip(names, counts.cumsum().tolist(), strict=True)), total)
        yield family
