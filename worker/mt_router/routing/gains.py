"""Estimates what each eligible engine gains on each document: the prior, and all the evidence that there is."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import orjson

from mt_router.compiled.jit import Array
from mt_router.config.settings import Settings
from mt_router.messages.decision import Expectation
from mt_router.model.fit import Fit
from mt_router.model.learnt import LearntGains
from mt_router.routing.eligibility import EligibleEngines
from mt_router.routing.prior import Prior
from mt_router.text.batch import TextBatch

_PLACES = 2


@dataclass(frozen=True, eq=False)
class Reading:
    """What is known of a batch of documents, whatever the engines. It keeps the gains that are made from it."""

    text: TextBatch | None
    fit: Fit
    is_blend: Array
    gains: dict["Estimator", "Gains"] = field(default_factory=dict)

    @classmethod
    def of_text(cls, text: TextBatch | None) -> Self:
        """Read documents of a language that has no profile. Without `text`, one row stands for them all."""
        rows = len(text.is_running_text) if text else 1
        return cls(text, Fit.all_familiar(np.zeros((rows, 0))), np.zeros(rows, bool))


UNREAD = Reading.of_text(None)


@dataclass(frozen=True, eq=False)
class Gains:
    """The expected gains for a batch, as `[document, engine]`, in the order of the eligible engines."""

    prior: Array  # by domains and reach alone
    expected: Array  # with the evidence
    _printed: Array  # those, counted from the first fallback's and rounded
    _names: list[str]
    _basis: dict[str, Any]
    _template: bytes

    def fields(self, row: int) -> Expectation:
        """Return one document's `mt_router` field."""
        basis: Any = {name: value.copy() for name, value in self._basis.items()}
        return {"gains": dict(zip(self._names, self._printed[row].tolist(), strict=True)), **basis}  # type: ignore[typeddict-item]

    def json(self, row: int) -> bytes:
        """Return the same as JSON, to follow other fields."""
        return self._template % tuple(self._printed[row].tolist())


class Estimator:
    """Estimates the gains of the engines that are open to one language pair and tenant."""

    def __init__(
        self,
        settings: Settings,
        eligible: EligibleEngines,
        learnt: LearntGains | None = None,
        is_corrected: bool = False,
    ) -> None:
        self.settings, self.eligible, self.prior = settings, eligible, Prior(settings, eligible)
        self.columns = {name: column for column, name in enumerate(eligible.names)}
        self._learnt = learnt if settings.routing.rule == "calibrated" else None
        outcomes = self._learnt.outcomes if self._learnt else {}
        self.measured = {name: count for name, count in outcomes.items() if name in self.columns}
        self._learnt_columns = [column for column, name in enumerate(outcomes) if name in self.columns]
        # The first fallback is the measure of the others. If it was not tried, none is known to be better than it.
        bases = eligible.fallbacks[:1] if self.measured.keys() & eligible.fallbacks[:1] else eligible.fallbacks
        self._base_columns = [column for column, name in enumerate(self.measured) if name in bases]
        self.rated = [name for name, own in zip(eligible.names, self.prior.is_rated.T, strict=True) if own.any()]
        sources = {"prior": True, "corrections": is_corrected, "quality": self.rated, "outcomes": self.measured}
        self._basis: dict[str, Any] = {"basis": [name for name, is_used in sources.items() if is_used]}
        self._basis |= {"outcomes": self.measured} if self.measured else {}
        gains = ",".join(f'"{name}":%.{_PLACES}f' for name in eligible.names)  # No name needs escaping.
        start = f',"mt_router":{{"gains":{{{gains}}},'
        self._template = start.encode() + orjson.dumps(self._basis)[1:]
        self._unread: Gains | None = None

    def _with_outcomes(self, learnt: LearntGains, reading: Reading, before: Array) -> Array:
        """Add what the outcomes taught. They say nothing of an engine that they lack."""
        own, prior = [self.columns[name] for name in self.measured], np.zeros((len(before), len(learnt.outcomes)))
        prior[:, self._learnt_columns] = before[:, own]
        surplus = (learnt.expected(prior, reading.fit, reading.text) - prior)[:, self._learnt_columns]
        if self._base_columns:
            surplus -= surplus[:, self._base_columns].max(axis=1, keepdims=True)
        expected = before.copy()
        expected[:, own] += surplus
        return expected

    def _estimate(self, reading: Reading) -> Gains:
        prior = self.prior.usual(reading.fit, reading.is_blend)
        expected = self.prior.with_quality(reading.fit, prior)
        if self._learnt and self.measured:
            expected = self._with_outcomes(self._learnt, reading, expected)
        base = expected[:, [self.columns[self.eligible.fallbacks[0]]]] if self.eligible.fallbacks else 0
        printed = (expected - base).round(_PLACES) + 0.0  # never -0.0
        return Gains(prior, expected, printed, self.eligible.names, self._basis, self._template)

    def gains(self, reading: Reading) -> Gains:
        """Return the gains for a batch, which are worked out once."""
        if reading is UNREAD:  # It outlives every router, so it must keep nothing.
            self._unread = self._unread or self._estimate(reading)
            return self._unread
        if (gains := reading.gains.get(self)) is None:
            gains = reading.gains[self] = self._estimate(reading)
        return gains
