"""Runs py3langid's model on many samples at once. A test holds its probabilities to the library's own.

The model is an automaton that finds byte n-grams, and a naive Bayes classifier on the logarithms of their counts.
"""

import threading
import unicodedata
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from mt_router.compiled.cache import kept_array
from mt_router.compiled.jit import Array, inline, kernel, offsets_of
from mt_router.compiled.memory import flat
from mt_router.compiled.rows import fetch_row
from mt_router.compiled.simd import WIDE, exp, highest, larger, load, splat, store
from mt_router.compiled.writing import as_array

VARIETIES = {"yue": "zh", "wuu": "zh", "ary": "ar", "arz": "ar", "nb": "no", "nn": "no", "pcm": "en"}  # counted as one
_SCALE = 1024  # The weights are float16 between -32 and -1, so times this they are exact as int16.
_TOGETHER = 32  # samples that take their steps in turn, so that none waits for memory alone
_NEVER = -1e30
_loading = threading.Lock()


class Model(NamedTuple):
    """The model's arrays."""

    moves: Array  # [row, byte] -> state
    states: Array  # [state, its row | the feature that it finds, or -1]
    weights: Array  # [feature, class], times `_SCALE`
    priors: Array  # [class]
    languages: Array  # class -> language


def _packed() -> Array:
    """Read the library's model into one record, which is far quicker to load again."""
    from py3langid.langid import MODEL_DIR, MODEL_FILE
    from py3langid.modelio import load_model

    weights, priors, classes, moves, rows, features = load_model(MODEL_DIR / MODEL_FILE)
    names, spare = [VARIETIES.get(name, name) for name in classes], -len(classes) % WIDE
    languages = list(dict.fromkeys(names))
    parts = {
        "moves": np.asarray(moves, np.uint32).reshape(-1, 256),
        "weights": np.pad((weights * np.float16(_SCALE)).astype(np.int16), ((0, 0), (0, spare))),
        "states": np.column_stack([rows, features]).astype(np.int32),
        "priors": np.pad(priors, (0, spare), constant_values=_NEVER),
        "languages": np.array(list(map(languages.index, names)), np.int32),
        "names": np.array(languages),
    }
    return np.array(tuple(parts.values()), [(name, part.dtype, part.shape) for name, part in parts.items()])


@cache
def _load() -> tuple[Model, list[str]]:
    record = kept_array(_packed, version("py3langid"))
    return Model._make(record[name] for name in Model._fields), record["names"].tolist()


def languages() -> list[str]:
    """Return the languages, in the order of their probabilities. The first call loads the model."""
    with _loading:  # Threads that start together would each read it.
        return _load()[1]


@inline
def _find_features(model: Model, text: Array, offsets: Array, states: Array, out: Array) -> None:
    """Run the automaton over some samples, and note the feature that each byte completes, or -1."""
    longest = 0
    for sample in range(len(offsets) - 1):
        states[sample], longest = model.states[0, 0], max(longest, offsets[sample + 1] - offsets[sample])
    for step in range(longest):
        for sample in range(len(offsets) - 1):
            at = flat(offsets)[sample] + step
            if at < flat(offsets)[sample + 1]:
                state = np.int64(flat(model.moves)[256 * flat(states)[sample] + flat(text)[at]])
                flat(states)[sample], flat(out)[at] = flat(model.states)[2 * state], flat(model.states)[2 * state + 1]


@inline
def _tally(model: Model, features: Array, counts: Array) -> int:
    """Count a sample's features, move the distinct ones to the front, and return how many there are."""
    own, count, found = flat(features), flat(counts[1:]), 0
    for index in range(len(features)):
        count[own[index]] = 0
    for index in range(len(features)):
        feature = own[found] = own[index]
        count[feature] += 1
        found += (count[feature] == 1) & (feature >= 0)
    for index in range(found):
        fetch_row(model.weights, own[index])
    return found


@inline
def _classify(model: Model, features: Array, counts: Array, length: int, scores: Array, out: Array) -> None:
    """Add to `out[language]` the softmax of the scores, over the square root of the length as the library has it."""
    width, most, mass = len(model.priors), splat(_NEVER, WIDE), 0.0
    factors = flat(scores[width:])
    for index in range(len(features)):
        count = counts[features[index] + 1]
        factors[index] = (np.log(2) if count == 1 else np.log(1 + count)) / _SCALE
    for lane in range(0, width, WIDE):
        sums = load(model.priors, lane, WIDE) * min(len(features), 1)
        for index in range(len(features)):
            sums += factors[index] * load(model.weights, flat(features)[index] * width + lane, WIDE)
        store(scores, lane, sums)
        most = larger(most, sums)
    for lane in range(0, width, WIDE):
        store(scores, lane, exp((load(scores, lane, WIDE) - highest(most)) * (1 / np.sqrt(max(length, 1)))))
    for index in range(len(model.languages)):
        mass += flat(scores)[index]
    for index in range(len(model.languages)):
        flat(out)[flat(model.languages)[index]] += flat(scores)[index] * (1 / mass)


@kernel
def _identify(
    model: Model, text: Array, offsets: Array, features: Array, counts: Array, scores: Array, out: Array
) -> None:
    for first in range(0, len(out), _TOGETHER):
        _find_features(model, text, offsets[first : first + _TOGETHER + 1], counts, features)
        for sample in range(first, min(first + _TOGETHER, len(out))):
            own = features[offsets[sample] : offsets[sample + 1]]
            _classify(model, own[: _tally(model, own, counts)], counts, len(own), scores, out[sample])


def probabilities(samples: Sequence[str]) -> Array:
    """Return the probability of each language, as `[sample, language]`."""
    out, model = np.zeros((len(samples), len(languages()))), _load()[0]
    encoded = [
        unicodedata.normalize("NFC", one.lower() if one.isupper() else one).encode(errors="surrogatepass")
        for one in samples
    ]
    text, offsets = as_array(b"".join(encoded)), offsets_of(list(map(len, encoded)))
    features, counts = np.empty(len(text), np.int32), np.empty(len(model.weights) + 1, np.int32)
    _identify(model, text, offsets, features, counts, np.empty(len(model.priors) + len(text), np.float32), out)
    return out
