"""Scores systems' translations of the same lines, with paired bootstrap intervals (Koehn 2004)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mt_router.analysis.report import Estimate

_RESAMPLES = 1000


class Scored(NamedTuple):
    """A system's corpus score, and what it would be on each resample of the lines."""

    value: float
    resampled: list[float]

    def over(self, base: Scored) -> Estimate:
        """Return the difference from another system on the same lines, with its 95% interval."""
        low, high = np.quantile(np.subtract(self.resampled, base.resampled), [0.025, 0.975]).tolist()
        return Estimate(value=self.value - base.value, low=low, high=high)


def scored(metric: Any, hypotheses: Sequence[str], references: Sequence[str]) -> Scored:
    """Score with one of sacreBLEU's metrics. Its own test uses these two methods, but gives no paired interval."""
    statistics, random = np.array(metric._extract_corpus_statistics(hypotheses, [references])), np.random.default_rng(0)
    draws = (random.integers(len(statistics), size=len(statistics)) for _ in range(_RESAMPLES))
    totals = [statistics.sum(axis=0), *(statistics[drawn].sum(axis=0) for drawn in draws)]
    value, *resampled = (float(metric._compute_score_from_stats(total.tolist()).score) for total in totals)
    return Scored(value, resampled)
