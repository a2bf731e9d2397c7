"""Finds the mixture weights that make a run of tokens most likely.

EM gets close in a few rounds and then crawls, so it only starts the search. After that, each step
moves weight from the worst component in use to the best one, as far as Newton's method says. With
g the gradient of the mean log-likelihood, no weights can gain more than log(max g) nats a token,
which is the stopping rule.

Tokens lie across the SIMD lanes: `columns[component, token]`, with each sentence padded to whole
vectors by tokens whose `present` is 0.
"""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, inline, kernel
from mt_router.compiled.simd import LANES, load, splat, store, total

LIKELIHOOD_GAP = 5e-4  # nats a token: half of the 1e-3 that the manual promises, which leaves room for rounding
_MOST_STEPS = 5000  # only a guard against a search that never ends
# These were set by hand for speed. They shape the path, and the stopping rule alone bounds where it ends.
_EM_ROUNDS = 2
_NEGLIGIBLE, _SHRINKING = 0.25, 0.9  # a share of the heaviest weight, and a gradient, below which one is dropped
_DAMPED_FROM = 0.5  # a Newton decrement, and a share of the loser's weight, above which a step is damped
_IMPRECISE_FROM = 0.25  # a share of the loser's weight, above which updating `mixed` cancels too many digits
_TOKENS_PER_SUM = 2048  # float32 sums stay exact enough up to about here


class Workspace(NamedTuple):
    """The float32 scratch arrays of `maximise`, with one element or column for each padded token."""

    columns: Array
    present: Array
    mixed: Array  # each token's probability under the current weights
    inverse: Array  # present / mixed
    gradient: Array


@inline
def _mix(space: Workspace, first: int, last: int, weights: Array) -> None:
    """Compute each token's probability under `weights`, and its inverse."""
    stride = space.columns.shape[1]
    for token in range(first, last, LANES):
        mixed = splat(0.0)
        for component in range(len(weights)):
            mixed += splat(weights[component]) * load(space.columns, component * stride + token)
        store(space.mixed, token, mixed)
        store(space.inverse, token, load(space.present, token) / mixed)


@inline
def _slope(space: Workspace, first: int, last: int, component: int) -> float:
    """Sum p_component / p_mixed over the tokens, which is the log-likelihood's slope in that weight."""
    column, slope = component * space.columns.shape[1], 0.0
    while first < last:
        stop, lanes = min(first + _TOKENS_PER_SUM, last), splat(0.0)
        while first < stop:
            lanes += load(space.columns, column + first) * load(space.inverse, first)
            first += LANES
        slope += total(lanes)
    return slope


@inline
def _exchange(space: Workspace, first: int, last: int, weights: Array, gainer: int, loser: int) -> bool:
    """Move weight from `loser` to `gainer` by one Newton step. Returns True if `mixed` must be computed afresh.

    amount = (g_gainer - g_loser) / sum over tokens of ((p_gainer - p_loser) / p_mixed) ** 2
    """
    gaining, losing = gainer * space.columns.shape[1], loser * space.columns.shape[1]
    curvature = splat(0.0)
    for token in range(first, last, LANES):
        change = load(space.columns, gaining + token) - load(space.columns, losing + token)
        change *= load(space.inverse, token)
        curvature += change * change
    slope, held = space.gradient[gainer] - space.gradient[loser], weights[loser]
    amount = slope / total(curvature)
    decrement = np.sqrt(amount * slope)
    if decrement > _DAMPED_FROM and amount > _DAMPED_FROM * held:
        # Far from the optimum a full step may strand a token that only `loser` explains. The
        # damped step of self-concordant functions cannot.
        amount = max(amount / (1 + decrement), _DAMPED_FROM * held)
    amount = min(amount, held)
    weights[gainer] += amount
    weights[loser] -= amount
    for token in range(first, last, LANES):
        change = load(space.columns, gaining + token) - load(space.columns, losing + token)
        mixed = load(space.mixed, token) + splat(amount) * change
        store(space.mixed, token, mixed)
        store(space.inverse, token, load(space.present, token) / mixed)
    return bool(amount > _IMPRECISE_FROM * held)


@inline
def _start_with_em(space: Workspace, first: int, last: int, tokens: int, weights: Array) -> None:
    """Set `weights` to a first guess, by a few rounds of EM from equal weights: weight_i *= g_i."""
    weights[:] = 1 / len(weights)
    for _ in range(_EM_ROUNDS):
        _mix(space, first, last, weights)
        for component in range(len(weights)):
            space.gradient[component] = _slope(space, first, last, component) / tokens
            weights[component] *= space.gradient[component]
    # Drop the small and shrinking at once: the exchange would spend a step on each.
    kept, heaviest = 0.0, 0.0
    for component in range(len(weights)):
        heaviest = max(heaviest, weights[component])
    for component in range(len(weights)):
        if space.gradient[component] < _SHRINKING and weights[component] < _NEGLIGIBLE * heaviest:
            weights[component] = 0
        weights[component] *= space.gradient[component] ** 2
        kept += weights[component]
    for component in range(len(weights)):
        weights[component] /= kept


@kernel
def maximise(space: Workspace, first: int, last: int, tokens: int, weights: Array) -> None:
    """Set `weights` to the optimum for the `tokens` real tokens between `first` and `last`.

    Requires `first` and `last` to be multiples of `LANES`, `tokens` to be at least 1, and every probability
    between them to be positive, padding included.
    """
    _start_with_em(space, first, last, tokens, weights)
    _mix(space, first, last, weights)
    enough = tokens * (1 + LIKELIHOOD_GAP)
    for _ in range(_MOST_STEPS):
        gainer, loser, highest, lowest = 0, 0, 0.0, np.inf
        for component in range(len(weights)):
            slope = space.gradient[component] = _slope(space, first, last, component)
            if slope > highest:
                gainer, highest = component, slope
            in_use = slope if weights[component] > 0 else np.inf
            if in_use < lowest:
                loser, lowest = component, in_use
        if highest <= enough or gainer == loser:
            return
        if _exchange(space, first, last, weights, gainer, loser):
            _mix(space, first, last, weights)
