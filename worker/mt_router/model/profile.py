"""One language's share of a bundle: its tables, and what was learnt from held-out text."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.model.novelty import Novelty
from mt_router.model.probabilities import Logit
from mt_router.model.scorer import Tables
from mt_router.text.tokeniser import Tokeniser


class Baseline(NamedTuple):
    """Held-out means by domain and length, `[domain, length]`, from which drift is measured."""

    log_lengths: Array
    js: Array
    confidence: Array


class Calibration(NamedTuple):
    """The models that were fitted on held-out text. Corpora that are too small give no novelty or baseline."""

    documents: Logit
    sentences: Logit
    novelty: Novelty | None
    baseline: Baseline | None

    def to_json(self) -> dict[str, Any]:
        """Convert the models to nested lists."""
        return {
            name: part and {field: values.tolist() for field, values in part._asdict().items()}
            for name, part in self._asdict().items()
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Calibration":
        """Restore the models from the result of `to_json`."""
        kinds: dict[str, Any] = {"documents": Logit, "sentences": Logit, "novelty": Novelty, "baseline": Baseline}
        return cls._make(
            stored[name] and kind(**{field: np.array(values, float) for field, values in stored[name].items()})
            for name, kind in kinds.items()
        )


@dataclass(frozen=True)
class Profile:
    """Everything needed to score text of one language against the domains."""

    language: str
    domains: tuple[str, ...]
    tokeniser: Tokeniser
    tables: Tables
    calibration: Calibration
