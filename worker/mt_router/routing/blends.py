"""Tells a blend of known domains from a document of no known domain."""

from collections.abc import Callable

import numpy as np

from mt_router.compiled.jit import Array, lengths_of, ragged_take
from mt_router.model.measures import Measures, Selection

FAMILIAR_SHARE = 0.5  # of a blend's tokens; the rest may be foreign, as a footer or a quotation is


def familiar_shares(
    rows: Array, bounds: Array, sentences: Measures, domains: Array, familiarity_of: Callable[[Selection], Array]
) -> Array:
    """Group some documents' sentences by their domains, and judge each group apart from the others.

    Returns the share of each document's tokens that are familiar text of each domain. One with a single group has none.
    """
    members, offsets = ragged_take(bounds, rows)
    keys = np.repeat(np.arange(len(rows)) * sentences.domains, lengths_of(offsets)) + domains[members]
    tokens = np.bincount(keys, sentences.tokens[members], len(rows) * sentences.domains).reshape(len(rows), -1)
    shares: Array = tokens / tokens.sum(axis=1, keepdims=True)
    shares[shares == 1] = 0
    order = np.argsort(keys, kind="stable")
    order = order[shares.ravel()[keys[order]] > 0]
    if len(groups := np.flatnonzero(shares)):
        ends = np.append(0, np.searchsorted(keys[order], groups, "right"))
        shares.ravel()[groups] *= familiarity_of(Selection(members[order], ends))
    return shares
