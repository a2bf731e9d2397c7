"""Turns scores into a probability for each domain, with a multinomial logit whose terms vary with length."""

from typing import Any, NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, inline, kernel
from mt_router.compiled.simd import LANES, exp, highest, larger, load, splat, store, total
from mt_router.model.measures import EVIDENCE, JS, LIKELIHOODS, STOPS, TOKENS, WEIGHTS, Measures, count_of

# A bundle's slopes are fitted with these four constants, so they are part of its format.
TYPICAL_TOKENS = 25  # A unit of length, about one sentence. The fitted slopes absorb it.
_JS_SCALE = 10  # Likewise. JS differs between domains by tenths, and the other signals by ones.
_TYPICAL_NATS = 5  # Likewise: what the background model spends on a token of ordinary text.
SATURATION = 400  # Longer texts count as this many tokens: about 20 lines, the longest that the fit sees.
LENGTH_TERMS, TERMS = 3, 5  # The others are for style.
_NEVER = -1e30


class Signals(NamedTuple):
    """What speaks for each domain. Higher is better, and the order is that of `Logit.slopes`."""

    likelihood: Any  # nats a token by which the domain's n-gram model beats the background
    classifier: Any  # the SVM's margin, for a feature vector of unit length
    weight: Any  # the domain's mixture weight
    js: Any  # the negated divergence; a model for sentences has no slopes for it


_SIGNALS = len(Signals._fields)


class Logit(NamedTuple):
    """A multinomial logit.

    logit[domain] = biases[domain] . terms + sum over length terms of term * slopes[:, term] . signals
    """

    slopes: Array  # [signal, length term]
    biases: Array  # [domain, length term and then any style term]

    def packed(self, width: int) -> Array:
        """Lay the model out for `predict_row`: each term's biases in lanes, and then each signal's slopes."""
        (domains, terms), out = self.biases.shape, np.zeros((TERMS + _SIGNALS, width), np.float32)
        out[:terms, :domains], out[0, domains:] = self.biases.T, _NEVER
        out[TERMS : TERMS + len(self.slopes), :LENGTH_TERMS] = self.slopes
        return out


@inline
def length_terms(row: Array) -> tuple[float, float, float]:
    """Return 1, the square root of the length, and the length.

    Noise shrinks with the square root, and evidence adds up with the length.
    """
    length = min(count_of(row, TOKENS, 0), SATURATION) / TYPICAL_TOKENS
    return 1.0, np.sqrt(length), length


@inline
def _style_terms(row: Array, domains: int) -> tuple[float, float]:
    """Return the length of the sentences, and how well the background model predicts them.

    These do not add up with the length, so they sway only short texts.
    """
    tokens = count_of(row, TOKENS)
    sentence_length = min(tokens / count_of(row, STOPS), SATURATION) / TYPICAL_TOKENS
    return np.log(sentence_length), row[LIKELIHOODS, domains] / tokens + _TYPICAL_NATS


@inline
def feature_norm(row: Array, domains: int) -> float:
    """Return what divides a row's margins so that they do not grow with its length."""
    return np.sqrt(max(row[EVIDENCE, domains], 1e-9) * count_of(row, TOKENS) / TYPICAL_TOKENS)  # type: ignore[no-any-return]


@inline
def _signals(row: Array, domains: int, lane: int) -> Signals:
    """Scale one vector of each score, so that it does not depend on the text's length."""
    return Signals(
        (load(row[LIKELIHOODS], lane, LANES) - row[LIKELIHOODS, domains]) * (1 / count_of(row, TOKENS)),
        load(row[EVIDENCE], lane, LANES) * (1 / feature_norm(row, domains)),
        load(row[WEIGHTS], lane, LANES),
        load(row[JS], lane, LANES) * -_JS_SCALE if len(row) > JS else splat(0, LANES),
    )


@inline
def _slope(model: Array, signal: int, terms: tuple[float, ...]) -> float:
    slopes = model[TERMS + signal]
    return slopes[0] * terms[0] + slopes[1] * terms[1] + slopes[2] * terms[2]  # type: ignore[no-any-return]


@kernel
def predict_row(model: Array, row: Array, domains: int, out: Array) -> None:
    """Set `out` to the softmax of the logits. The lanes after the domains get next to nothing."""
    terms, most, mass = length_terms(row) + _style_terms(row, domains), splat(_NEVER, LANES), splat(0, LANES)
    for lane in range(0, len(out), LANES):
        logits, signals = splat(0, LANES), _signals(row, domains, lane)
        for term in range(TERMS):
            logits += terms[term] * load(model[term], lane, LANES)
        logits += _slope(model, 0, terms) * signals.likelihood + _slope(model, 1, terms) * signals.classifier
        logits += _slope(model, 2, terms) * signals.weight + _slope(model, 3, terms) * signals.js
        store(out, lane, logits)
        most = larger(most, logits)
    for lane in range(0, len(out), LANES):
        odds = exp(load(out, lane, LANES) - highest(most))
        store(out, lane, odds)
        mass += odds
    for lane in range(0, len(out), LANES):
        store(out, lane, load(out, lane, LANES) / total(mass))


@kernel
def _predict(model: Array, values: Array, domains: int, out: Array) -> None:
    for index in range(len(values)):
        predict_row(model, values[index], domains, out[index])


def predict(model: Array, measures: Measures) -> Array:
    """Return the probabilities under a packed model, as float32 `[row, lane]`."""
    out = np.empty((len(measures.values), model.shape[1]), np.float32)
    _predict(model, *measures, out)
    return out


def domain_probabilities(model: Logit, measures: Measures) -> Array:
    """Return the probability of each domain, as float32 `[row, domain]`."""
    return predict(model.packed(measures.values.shape[2]), measures)[:, : measures.domains].copy()


@kernel
def _describe(values: Array, domains: int, terms: Array, norms: Array, signals: Array) -> None:
    for index in range(len(values)):
        row = values[index]
        norms[index] = feature_norm(row, domains)
        for term, value in enumerate(length_terms(row) + _style_terms(row, domains)):
            terms[index, term] = value
        for lane in range(0, values.shape[2], LANES):
            for signal, vector in enumerate(_signals(row, domains, lane)):
                store(signals[signal, index], lane, vector)


class Inputs(NamedTuple):
    """What the logit reads, for fitting and explaining it."""

    terms: Array  # [row, term]
    feature_norms: Array  # [row]
    signals: Array  # [signal, row, domain]


def inputs_of(measures: Measures) -> Inputs:
    """Return the inputs of every row."""
    rows, _, width = measures.values.shape
    inputs = Inputs(np.empty((rows, TERMS)), np.empty(rows), np.empty((_SIGNALS, rows, width), np.float32))
    _describe(*measures, *inputs)
    return inputs._replace(signals=inputs.signals[:, :, : measures.domains])


def product(rows: Array, table: Array) -> Array:
    """Multiply two matrices without BLAS, whose threads would spin beside every small batch."""
    return np.einsum("ri,io->ro", rows, table)  # type: ignore[no-any-return]
