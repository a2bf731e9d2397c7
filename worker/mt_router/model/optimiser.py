"""Finds the mixture weights that make some tokens most likely.

EM gets close in a few rounds and then crawls, so it only starts the search. After that, each step
moves weight from the worst component in use to the best one, as far as Newton's method says. With
g the gradient of the mean log-likelihood, no weights can gain more than log(max g) nats a token,
which is the stopping rule. Components that have no weight and want none are set aside, and the rule is checked
on all of them at the end.

Tokens lie across the SIMD lanes. A text is a list of vectors, each at some position of `probabilities[component]`,
and with a mask of the tokens that belong to it.
"""

from typing import Any, NamedTuple

import numpy as np

from mt_router.compiled.blocks import add_products, load_block, totals, weighted_sum, zero_block
from mt_router.compiled.jit import Array, inline, kernel
from mt_router.compiled.memory import aligned, flat, pick
from mt_router.compiled.simd import (
    LANES,
    WIDE,
    exceeds,
    first_set,
    highest,
    lane_of,
    lanes_below,
    larger,
    load,
    lowest,
    set_lanes,
    splat,
    store,
    total,
)

LIKELIHOOD_GAP = 5e-4  # nats a token: half of the 1e-3 that the manual promises, which leaves room for rounding
_MOST_STEPS = 5000  # only a guard against a search that never ends
# These were set by hand for speed. They shape the path, and the stopping rule alone bounds where it ends.
_NEGLIGIBLE, _SHRINKING = 0.25, 0.9  # a share of the heaviest weight, and a gradient, below which one is dropped
_HOPELESS = 0.08  # the same share, for the rounds before the last
_DAMPED_FROM = 0.5  # a Newton decrement, and a share of the loser's weight, above which a step is damped
_VECTORS_PER_SUM = 256  # float32 sums stay exact enough up to about here
_NEVER = 1e30
# What is kept for each vector: its mask, and that over its tokens' probabilities under the weights.
_PRESENT, _INVERSE, _PER_VECTOR = range(0, 3 * WIDE, WIDE)


class Workspace(NamedTuple):
    """The tokens' probabilities, and the scratch arrays of `maximise`."""

    probabilities: Array  # [component, position], with any spare components all zeros
    integers: Array  # each member's start in `probabilities`, each one's component, and each vector's position
    floats: Array  # each member's weight, each one's slope, and what is kept for each vector
    takes_shortcuts: bool  # Where the likelihood is flat, they end at other weights than a bundle of format 1 gave.

    @classmethod
    def of(cls, probabilities: Array, takes_shortcuts: bool = True) -> Workspace:
        """Make room to weigh any of these tokens."""
        width, vectors = len(probabilities), probabilities.shape[1] // WIDE
        floats = np.empty(2 * width + (vectors + 1) * _PER_VECTOR, np.float32)
        return cls(probabilities, np.empty(2 * width + vectors, np.int64), floats, takes_shortcuts)


class _Search(NamedTuple):
    """Pointers into a workspace. The members are the components that are not set aside."""

    probabilities: Any
    starts: Any
    components: Any
    positions: Any
    weights: Any
    slopes: Any
    kept: Any


@inline
def _search_in(space: Workspace) -> _Search:
    width, integers, floats = len(space.probabilities), space.integers, space.floats
    starts, components, positions = flat(integers), flat(integers[width:]), flat(integers[2 * width :])
    weights, slopes, kept = flat(floats), flat(floats[width:]), aligned(floats[2 * width :])
    return _Search(flat(space.probabilities), starts, components, positions, weights, slopes, kept)


@inline
def add_tokens(space: Workspace, vectors: int, first: int, last: int) -> int:
    """Add the tokens between two positions to a text of so many vectors, and return how many it has then.

    Requires them to lie after those that it has.
    """
    search = _search_in(space)
    position = search.positions[vectors - 1] if vectors else first - WIDE
    if first < position + WIDE:
        at, own = (vectors - 1) * _PER_VECTOR, lanes_below(last - position, WIDE) - lanes_below(first - position, WIDE)
        store(search.kept, at + _PRESENT, load(search.kept, at + _PRESENT, WIDE) + own)
        first = position + WIDE
    for position in range(first, last, WIDE):
        search.positions[vectors] = position
        store(search.kept, vectors * _PER_VECTOR + _PRESENT, lanes_below(last - position, WIDE))
        vectors += 1
    return vectors


@inline
def _sum_ratios(search: _Search, vectors: int, member: int, is_mixing: bool) -> None:
    """Sum p_member / p_mixed over the tokens for one vector of members. It is the log-likelihood's slope in each.

    With `is_mixing`, these members are first added to what `_INVERSE` has of the others, and that is inverted.
    """
    slopes, weights = splat(0, LANES), load(search.weights, member, LANES)
    for first in range(0, vectors, _VECTORS_PER_SUM):
        sums = zero_block()
        for vector in range(first, min(first + _VECTORS_PER_SUM, vectors)):
            block = load_block(search.probabilities, search.starts, member, search.positions[vector])
            at = vector * _PER_VECTOR
            inverse = load(search.kept, at + _INVERSE, WIDE)
            if is_mixing:
                mixed = weighted_sum(block, weights) + inverse if member else weighted_sum(block, weights)
                inverse = load(search.kept, at + _PRESENT, WIDE) / mixed
                store(search.kept, at + _INVERSE, inverse)
            sums = add_products(sums, block, inverse)
        slopes += totals(sums)
    store(search.slopes, member, slopes)


@inline
def _find_slopes(search: _Search, vectors: int, members: int) -> None:
    """Mix the members by their weights, and find their slopes. The last vector of them is read once for both."""
    for member in range(0, members - LANES, LANES):
        for vector in range(vectors):
            block = load_block(search.probabilities, search.starts, member, search.positions[vector])
            at = vector * _PER_VECTOR
            mixed = weighted_sum(block, load(search.weights, member, LANES))
            store(search.kept, at + _INVERSE, mixed + load(search.kept, at + _INVERSE, WIDE) if member else mixed)
    _sum_ratios(search, vectors, members - LANES, True)
    for member in range(0, members - LANES, LANES):
        _sum_ratios(search, vectors, member, False)


@inline
def _extremes(search: _Search, members: int) -> tuple[int, int, float, float]:
    """Find the member with the highest slope, and the one in use with the lowest. Returns both, and their slopes."""
    gainer, loser, most, least = 0, 0, np.float32(0), np.float32(_NEVER)
    for member in range(0, members, LANES):
        slopes = load(search.slopes, member, LANES)
        in_use = slopes + _NEVER * (1 - exceeds(load(search.weights, member, LANES), 0))
        high, low = highest(slopes), lowest(in_use)
        gainer, most = pick(high > most, member + lane_of(slopes, high), gainer), max(most, high)
        loser, least = pick(low < least, member + lane_of(in_use, low), loser), min(least, low)
    return gainer, loser, most, least  # type: ignore[return-value]


@inline
def _exchange(search: _Search, vectors: int, gainer: int, loser: int, slope: float) -> None:
    """Move weight from `loser` to `gainer` by one Newton step.

    amount = (g_gainer - g_loser) / sum over tokens of ((p_gainer - p_loser) / p_mixed) ** 2
    """
    gaining, losing, curvature = search.starts[gainer], search.starts[loser], splat(0, WIDE)
    for vector in range(vectors):
        at = search.positions[vector]
        change = load(search.probabilities, gaining + at, WIDE) - load(search.probabilities, losing + at, WIDE)
        change *= load(search.kept, vector * _PER_VECTOR + _INVERSE, WIDE)
        curvature += change * change
    amount, held = slope / total(curvature), search.weights[loser]
    if (amount * slope > _DAMPED_FROM**2) & (amount > _DAMPED_FROM * held):
        # Far from the optimum a full step may strand a token that only `loser` explains. The
        # damped step of self-concordant functions cannot.
        amount = np.float32(max(amount / (1 + np.sqrt(amount * slope)), _DAMPED_FROM * held))
    amount = min(amount, held)
    search.weights[gainer] += amount
    search.weights[loser] -= amount


@inline
def _take_all(search: _Search, weights: Array, stride: int) -> None:
    """Make every component a member, with these weights."""
    for member in range(0, len(weights), LANES):
        store(search.weights, member, load(weights, member, LANES))
    for member in range(len(weights)):
        search.starts[member], search.components[member] = member * stride, member


@inline
def _set_aside(search: _Search, members: int, enough: float) -> int:
    """Keep the members that have weight or a slope above `enough`. Returns their number, in whole vectors."""
    if members == LANES:
        return members
    count = 0
    for first in range(0, members, LANES):
        wanted = set_lanes(load(search.weights, first, LANES) + exceeds(load(search.slopes, first, LANES), enough))
        while wanted:
            member, wanted = first + first_set(wanted), wanted & (wanted - 1)
            search.starts[count], search.components[count] = search.starts[member], search.components[member]
            search.weights[count] = search.weights[member]
            count += 1
    while count % LANES:  # Weightless copies of the first fill the last vector.
        search.starts[count], search.components[count] = search.starts[0], search.components[0]
        search.weights[count] = 0
        count += 1
    return count


@inline
def _reweigh(search: _Search, members: int, tokens: int, negligible: float, is_bold: bool) -> None:
    """Take a round of EM: weight_i *= g_i. A bold one does so three times, and drops the small and shrinking."""
    per_token, heaviest, kept = np.float32(1 / tokens), splat(0, LANES), splat(0, LANES)
    for member in range(0, members, LANES):
        heaviest = larger(heaviest, load(search.weights, member, LANES) * load(search.slopes, member, LANES))
    least = negligible * highest(heaviest) * per_token
    for member in range(0, members, LANES):
        gradient = load(search.slopes, member, LANES) * per_token
        weights = load(search.weights, member, LANES) * gradient
        if is_bold:
            weights *= gradient * gradient * (1 - exceeds(_SHRINKING, gradient) * exceeds(least, weights))
        store(search.weights, member, weights)
        kept += weights
    for member in range(0, members, LANES):
        store(search.weights, member, load(search.weights, member, LANES) * (1 / total(kept)))


@inline
def _copy_out(search: _Search, members: int, out: Array) -> None:
    for lane in range(0, len(out), LANES):
        store(out, lane, splat(0, LANES))
    for member in range(members):
        flat(out)[search.components[member]] += search.weights[member]


@kernel
def maximise(space: Workspace, vectors: int, tokens: int, rounds: int, out: Array) -> None:
    """Take the weights in `out` to the optimum for the text in the workspace, starting with some rounds of EM.

    Requires at least one token, weights that sum to 1, and positive probabilities wherever the vectors reach.
    """
    search, (width, stride) = _search_in(space), space.probabilities.shape
    enough = tokens * (1 + LIKELIHOOD_GAP)
    _take_all(search, out, stride)
    members = width if out[width - 1] else _set_aside(search, width, np.inf)  # Equal weights set none aside.
    for step in range(_MOST_STEPS):
        _find_slopes(search, vectors, members)
        if step < rounds:
            is_last = step == rounds - 1
            _reweigh(search, members, tokens, _NEGLIGIBLE if is_last else _HOPELESS, is_last or space.takes_shortcuts)
            members = _set_aside(search, members, np.inf)
            continue
        gainer, loser, most, least = _extremes(search, members)
        if most > enough and gainer != loser:
            _exchange(search, vectors, gainer, loser, most - least)
            continue
        if width == LANES:
            break
        _copy_out(search, members, out)
        _take_all(search, out, stride)
        for member in range(0, width, LANES):
            _sum_ratios(search, vectors, member, False)
        if _extremes(search, width)[2] <= max(enough, most):
            return
        members = _set_aside(search, width, enough)
    _copy_out(search, members, out)
