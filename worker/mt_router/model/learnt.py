"""What outcomes taught about the engines of one language pair, and how it changes their expected gains."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.model.fit import Fit
from mt_router.model.probabilities import product
from mt_router.model.terms import NO_TABLE, effects
from mt_router.text.batch import TextBatch
from mt_router.text.rules import TextRules

_SURENESS = 8  # A familiarity of 0.9 is about half sure.
_LEAST_DOUBT = 0.002
_CLUSTER_SHARE = 0.5  # The mean of the two estimates is better than either.


def level_features(fit: Fit) -> Array:
    """Return 1, how foreign the text is, and its fit to each domain as surely familiar, doubtful and foreign text.

    Foreign text often looks a little familiar, and what it teaches must not spread to text that surely is.
    """
    sure = fit.familiar * fit.familiarity[:, None] ** _SURENESS
    return np.column_stack([np.ones(len(sure)), 1 - fit.familiarity, sure, fit.familiar - sure, fit.foreign])


class GainTables(NamedTuple):
    """What a bundle stores for a language pair, one file each. Engines are in the order of their names.

    Beside the levels it may have words, and then clusters too. A cluster is a group of like documents among the
    outcomes, such as those of one source.
    """

    levels: Array  # [feature of `level_features`, engine]
    words: Array = NO_TABLE  # a table of `terms.py`: what they add to each engine's gain
    cluster_words: Array = NO_TABLE  # likewise: the logits of the clusters, and then of some domains' corpora
    cluster_priors: Array = NO_TABLE  # [logit]
    cluster_gains: Array = NO_TABLE  # [cluster, engine]

    def blend(self, expected: Array, logits: Array, fit: Fit) -> Array:
        """Draw the expected gains towards the clusters', as far as the text is like those and not like the corpora."""
        logits, familiarity = logits + self.cluster_priors, fit.familiarity.clip(_LEAST_DOUBT, 1 - _LEAST_DOUBT)
        logits[:, len(self.cluster_gains) :] += np.log(familiarity / (1 - familiarity))[:, None]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        shares = _CLUSTER_SHARE * odds[:, : len(self.cluster_gains)] / odds.sum(axis=1, keepdims=True)
        return (1 - shares.sum(axis=1, keepdims=True)) * expected + product(shares, self.cluster_gains)


@dataclass(frozen=True, eq=False)
class LearntGains:
    """What was learnt for one language pair."""

    source: str
    target: str
    outcomes: dict[str, int]  # engine -> how many measured it
    rules: TextRules  # those of the source's profile, if it has one
    tables: GainTables

    def expected(self, prior: Array, fit: Fit, text: TextBatch | None) -> Array:
        """Turn the measured engines' prior gains into those that the outcomes lead to, as `[document, engine]`."""
        tables = self.tables
        expected: Array = prior + product(level_features(fit), tables.levels)
        if text and len(tables.words):
            expected += effects(tables.words, text, self.rules, len(self.outcomes))
        if text and len(tables.cluster_words):
            return tables.blend(
                expected, effects(tables.cluster_words, text, self.rules, len(tables.cluster_priors)), fit
            )
        return expected


def points_per_unit(largest: float) -> float:
    """Return what brings figures of quality to a scale of 100, from the largest of their magnitudes."""
    return 100 if largest <= 2 else 10 if largest <= 10 else 1
