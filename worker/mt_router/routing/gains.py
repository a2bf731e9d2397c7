"""Estimates what each eligible engine gains on each document: the prior, and all the evidence that there is."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from itertools import compress
from typing import Any, Self

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.config.settings import Settings
from mt_router.model.fit import Fit
from mt_router.model.learnt import LearntGains
from mt_router.routing.eligibility import EligibleEngines
from mt_router.routing.gain_writer import GainWriter
from mt_router.routing.prior import Prior
from mt_router.text.batch import TextBatch


@dataclass(slots=True, eq=False)
class Reading:
    """What is known of a batch of documents, whatever the engines. It keeps the gains that are made from it."""

    text: TextBatch | None
    fit: Fit
    is_blend: Array
    gains: dict[str, Gains] = field(default_factory=dict)  # by `Estimator.key`

    @classmethod
    def of_text(cls, text: TextBatch | None) -> Self:
        """Read documents of a language that has no profile. Without `text`, one row stands for them all."""
        rows = len(text.is_running_text) if text else 1
        return cls(text, Fit.all_familiar(np.zeros((rows, 0))), np.zeros(rows, bool))

    def taken_as(self, domain: int, domains: int) -> Reading:
        """Return a reading in which every document is familiar text of one among so many domains."""
        certain = np.zeros((len(self.is_blend), domains))
        certain[:, domain] = 1
        return Reading(self.text, Fit.all_familiar(certain), np.zeros(len(certain), bool))

    def with_blends(self, rows: Array, shares: Array) -> Reading:
        """Return a reading in which these rows are blends, with `[row, domain]` shares of familiar tokens."""
        fit, is_blend = Fit._make(map(np.copy, self.fit)), self.is_blend.copy()
        fit.familiar[rows], fit.confidences[rows] = shares, shares / shares.sum(axis=1, keepdims=True)
        fit.foreign[rows], is_blend[rows] = 0, True
        return Reading(self.text, fit, is_blend)


UNREAD = Reading.of_text(None)


def _row_keys(values: Array) -> list[bytes]:
    """Return each row as bytes, so that what follows from a row can be worked out once for all that are like it."""
    values = np.column_stack([values, np.full(len(values), -1)]).astype(np.int16)
    return values.view(f"V{values.itemsize * values.shape[1]}").ravel().tolist()  # type: ignore[no-any-return]


class Gains:
    """The expected gains for a batch, as `[document, engine]`, in the order of the eligible engines."""

    def __init__(self, estimator: Estimator, prior: Array, expected: Array) -> None:
        self.prior, self.expected = prior, expected  # by domains and reach alone, and with the evidence
        self._sources = estimator.settings, estimator.learnt  # kept, so that their ids stay theirs
        self._fallbacks, self._known = estimator.fallback_columns, estimator.known_columns
        self.is_gaining = (prior > 0).tobytes()  # a byte for each prior gain, which is 1 if that is positive
        self.json = estimator.writer.write(expected)  # each document's `mt_router` field, to follow other fields

    @cached_property
    def rankings(self) -> list[bytes]:
        """Each document's engines, best first by the evidence, as `Estimator.engines_in` reads them.

        They are those whose prior gain is positive, the fallbacks, and any that beats all the fallbacks.
        """
        floor = self.expected[:, self._fallbacks].max(axis=1, keepdims=True) if self._fallbacks else 0
        is_listed = self.prior > 0
        is_listed[:, self._known] |= self.expected[:, self._known] > floor
        is_listed[:, self._fallbacks] = True
        order = np.argsort(np.where(is_listed, -self.expected, np.inf), axis=1, kind="stable")
        return _row_keys(np.where(np.take_along_axis(is_listed, order, axis=1), order, -1))


def _engines_in(names: list[str], key: bytes) -> list[str]:
    return [names[column] for column in np.frombuffer(key, np.int16).tolist() if column >= 0]


class Estimator:
    """Estimates the gains of the engines that are open to one language pair, tenant and ruling."""

    def __init__(
        self,
        settings: Settings,
        eligible: EligibleEngines,
        learnt: LearntGains | None = None,
        is_corrected: bool = False,
    ) -> None:
        learnt = learnt if settings.routing.rule == "calibrated" else None
        self.settings, self.eligible, self.learnt = settings, eligible, learnt
        # Many language tags and tenants come to the same engines, and can then share a batch's gains.
        self.key = str(
            (id(settings), id(learnt), eligible.names, eligible.fallbacks, eligible.general, eligible.ruling.domain)
        )
        self.columns = {name: column for column, name in enumerate(eligible.names)}
        outcomes = learnt.outcomes if learnt else {}
        self.measured = {name: count for name, count in outcomes.items() if name in self.columns}
        self._learnt_columns = [column for column, name in enumerate(outcomes) if name in self.columns]
        # The first fallback is the measure of the others. If it was not tried, none is known to be better than it.
        bases = eligible.bases[:1] if self.measured.keys() & eligible.bases[:1] else eligible.bases
        self._base_columns = [column for column, name in enumerate(self.measured) if name in bases]
        is_rated = [column.any() for column in self._prior.is_rated.T] if settings.quality else []
        self.rated = list(compress(eligible.names, is_rated))
        sources = {"prior": True, "corrections": is_corrected, "quality": self.rated, "outcomes": self.measured}
        self.basis: dict[str, Any] = {"over": eligible.general} if eligible.general else {}
        self.basis |= {"basis": [name for name, is_used in sources.items() if is_used]}
        self.basis |= {"outcomes": self.measured} if self.measured else {}
        self.fallback_columns = [self.columns[name] for name in eligible.fallbacks]
        self.known_columns = [self.columns[name] for name in (*self.measured, *self.rated)]
        self.writer = GainWriter(eligible.names, self.columns.get(eligible.general or ""), self.basis)
        self.engines_in = lru_cache(maxsize=1024)(partial(_engines_in, eligible.names))
        self._unread: Gains | None = None

    @cached_property
    def _prior(self) -> Prior:
        return Prior(self.settings, self.eligible)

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
        eligible = self.eligible
        ruled = (
            reading if eligible.ruled_domain is None else reading.taken_as(eligible.ruled_domain, len(eligible.domains))
        )
        prior = self._prior.usual(ruled.fit, ruled.is_blend)
        expected = self._prior.with_quality(ruled.fit, prior) if self.rated else prior
        if self.learnt and self.measured:  # Its tables have the profile's domains.
            expected = self._with_outcomes(self.learnt, ruled if eligible.has_profiles_domains else reading, expected)
        return Gains(self, prior, expected)

    def gains(self, reading: Reading) -> Gains:
        """Return the gains for a batch, which are worked out once."""
        if gains := reading.gains.get(self.key):
            return gains
        if reading is UNREAD:  # It outlives every router, so it must keep nothing.
            self._unread = self._unread or self._estimate(reading)
            return self._unread
        return reading.gains.setdefault(self.key, self._estimate(reading))
