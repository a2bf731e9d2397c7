"""One language's share of a bundle: its tables, and what was learnt from held-out text."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.model.familiarity import Network
from mt_router.model.norms import Norms
from mt_router.model.novelty import Novelty
from mt_router.model.probabilities import Logit
from mt_router.model.scorer import Tables
from mt_router.model.subjects import SubjectLogit
from mt_router.text.tokeniser import Tokeniser


class Baseline(NamedTuple):
    """Held-out means by domain and length, `[domain, length]`, from which drift is measured."""

    log_lengths: Array
    js: Array
    confidence: Array

    def at(self, domain: int, tokens: Array) -> tuple[Array, Array]:
        """Return the JS and the confidence that a domain's held-out texts had at these lengths."""
        lengths, known = np.log(np.maximum(tokens, 1)), self.log_lengths[domain]
        return np.interp(lengths, known, self.js[domain]), np.interp(lengths, known, self.confidence[domain])


class Calibration(NamedTuple):
    """The models that were fitted on held-out text. Corpora that are too small give only the first two."""

    documents: Logit
    sentences: Logit
    baseline: Baseline | None = None
    norms: Norms | None = None
    familiarity: Network | None = None  # These two come with the norms, and were fitted across many bundles.
    subjects: SubjectLogit | None = None
    novelty: Novelty | None = None  # Format 1 has this in place of the three before.

    def to_json(self) -> dict[str, Any]:
        """Convert the models to nested lists."""
        return {name: as_lists(part) for name, part in self._asdict().items() if part}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Calibration:
        """Restore the models from the result of `to_json`."""
        return cls(**models_from(stored))


_KINDS = dict(zip(Calibration._fields, (Logit, Logit, Baseline, Norms, Network, SubjectLogit, Novelty), strict=True))


def as_lists(model: Any) -> dict[str, Any]:
    """Convert one of a calibration's models to nested lists."""
    return {field: values.tolist() for field, values in model._asdict().items()}


def models_from(stored: dict[str, Any]) -> dict[str, Any]:
    """Restore the models that `stored` has, each under the name of its field in a calibration."""
    return {
        name: _KINDS[name](**{field: np.array(values, float) for field, values in model.items()})
        for name, model in stored.items()
        if model
    }


@dataclass(frozen=True)
class Profile:
    """Everything needed to score text of one language against the domains."""

    language: str
    domains: tuple[str, ...]
    tokeniser: Tokeniser
    tables: Tables
    calibration: Calibration
