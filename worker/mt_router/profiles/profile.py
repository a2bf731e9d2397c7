"""One language's share of a bundle: its tables and what was learnt from held-out text."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.profiles.calibration import SIGNALS, Logit, fit_logit, prior, probabilities
from mt_router.profiles.novelty import FEWEST_DOCUMENTS, Novelty, fit_novelty
from mt_router.scoring.scorer import Measures, Tables

_LONGEST_CALIBRATED = 20  # lines
_WELL_COVERED = 1500  # held-out lines


class HeldOut(NamedTuple):
    """Scores of documents made from training lines that the tables did not see."""

    measures: Measures
    js: Array
    labels: Array
    lines: Array

    def where(self, chosen: Array) -> "HeldOut":
        measures = Measures._make(values[chosen] for values in self.measures)
        return HeldOut(measures, self.js[chosen], self.labels[chosen], self.lines[chosen])


class Baseline(NamedTuple):
    """Held-out means by domain and length, `[domain, length]`, from which drift is measured."""

    log_lengths: Array
    js: Array
    confidence: Array


class Calibration(NamedTuple):
    documents: Logit
    sentences: Logit
    novelty: Novelty | None
    baseline: Baseline | None

    def to_json(self) -> dict[str, Any]:
        return {
            name: part and {field: values.tolist() for field, values in part._asdict().items()}
            for name, part in self._asdict().items()
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Calibration":
        kinds: dict[str, Any] = {"documents": Logit, "sentences": Logit, "novelty": Novelty, "baseline": Baseline}
        return cls._make(
            stored[name] and kind(**{field: np.array(values, float) for field, values in stored[name].items()})
            for name, kind in kinds.items()
        )


@dataclass(frozen=True)
class Profile:
    language: str
    domains: tuple[str, ...]
    split_clitics: bool
    tables: Tables
    calibration: Calibration


def _baseline(held: HeldOut, confidence: Array, domains: int) -> Baseline:
    lengths = np.unique(held.lines)
    table = np.zeros((3, domains, len(lengths)))
    for domain in range(domains):
        for column, length in enumerate(lengths):
            chosen = (held.labels == domain) & (held.lines == length)
            values = (np.log(held.measures.tokens[chosen]), held.js[chosen, domain], confidence[chosen])
            # A small domain has no documents of the greater lengths.
            table[:, domain, column] = np.mean(values, axis=1) if chosen.any() else table[:, domain, column - 1]
    return Baseline(*table.round(5))


def calibrate(held: HeldOut | None, domains: int) -> Calibration:
    if held is None:
        return Calibration(prior(domains, len(SIGNALS)), prior(domains, len(SIGNALS) - 1), None, None)
    usual, single = held.where(held.lines <= _LONGEST_CALIBRATED), held.where(held.lines == 1)
    # Equal, except that a thin profile loses close calls: it fits a little of everyone's text.
    priors = np.sqrt(np.minimum(np.bincount(single.labels), _WELL_COVERED))
    documents = fit_logit(usual.measures, usual.js, usual.labels, priors)
    enough = np.bincount(single.labels).min() >= FEWEST_DOCUMENTS
    return Calibration(
        documents,
        fit_logit(single.measures, None, single.labels, priors),
        fit_novelty(usual.measures, usual.js, usual.labels) if enough else None,
        _baseline(held, probabilities(documents, held.measures, held.js).max(axis=1), domains),
    )
