"""Cross-validation of what outcomes teach, split by document, and intervals that allow for documents."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from mt_router.compiled.jit import Array
from mt_router.training.folds import FOLDS
from mt_router.training.outcomes import Example

FEWEST_OUTCOMES = 20  # Fewer cannot be checked, and so teach nothing.
FEWEST_DOCUMENTS = 10
_STRETCHES = 50
_PASSAGE = 10  # the most consecutive outcomes in one


class Interval(NamedTuple):
    """A mean, and its 95% interval."""

    mean: float
    low: float
    high: float

    def exceeds(self, errors: float) -> bool:
        """Tell whether the mean is above 0 by more than about so many standard errors."""
        return self.mean > errors * (self.mean - self.low) / 2


@dataclass
class MeasuredGain:
    """What an engine gained over the first fallback, on the held-out outcomes for which it was the choice."""

    outcomes: int
    gain: Interval
    expected: list[float]  # the mean gain that the router expected of those, each alone and within its passage


@dataclass
class Lesson:
    """What one language pair's measurements, or one language's corrections, taught."""

    source: str
    target: str | None  # None for corrections
    outcomes: int
    learnt: str = ""  # what is in the bundle; empty if the prior was kept
    gain: Interval | None = None  # over the prior, on held-out documents; None if the outcomes are too few
    over: str | None = None  # the first fallback, if it was measured
    engines: dict[str, MeasuredGain] = field(default_factory=dict)  # those that were chosen often enough to tell


def documents_of(examples: Sequence[Example]) -> Array:
    """Return the number of each example's document. Copies of a text share one.

    Where the outcomes name no documents, or too few to split, stretches of consecutive ones stand in for them.
    """
    stretch = -(-len(examples) // _STRETCHES)
    names: list[object] = [example.document or index // stretch for index, example in enumerate(examples)]
    if len(set(names)) < FEWEST_DOCUMENTS:
        names = [index // stretch for index in range(len(examples))]
    numbers, by_text = dict[object, int](), dict[str, int]()
    own = (numbers.setdefault(name, len(numbers)) for name in names)
    found = [by_text.setdefault(example.text, number) for example, number in zip(examples, own, strict=True)]
    return np.unique(found, return_inverse=True)[1]


def passages_of(documents: Array) -> Array:
    """Cut each document into equal passages, and number each example's."""
    order, sizes = np.argsort(documents, kind="stable"), np.bincount(documents)
    places = np.empty(len(documents), np.int64)
    places[order] = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    pieces = -(-sizes // _PASSAGE)
    return (np.cumsum(pieces) - pieces)[documents] + places * pieces[documents] // sizes[documents]  # type: ignore[no-any-return]


def held_out(documents: Array, predict: Callable[[Array, Array], Array]) -> Array:
    """Predict each example without its fold. `predict` gets the examples to learn from, and those to predict."""
    folds = documents % FOLDS
    parts = [predict(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(FOLDS)]
    return np.concatenate(parts)[np.argsort(np.argsort(folds, kind="stable"))]


def interval(values: Array, weights: Array, documents: Array) -> Interval:
    """Return the weighted mean with a t interval, in which each document is one observation."""
    mean, count = float(np.average(values, weights=weights)), int(documents.max()) + 1
    if count < 2:
        return Interval(mean, -np.inf, np.inf)
    deviations = np.bincount(documents, weights * (values - mean)) / weights.sum()
    margin = float(stdtrit(count - 1, 0.975) * np.sqrt((deviations**2).sum() * count / (count - 1)))
    return Interval(mean, mean - margin, mean + margin)
