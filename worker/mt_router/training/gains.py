"""Learns the engines' gains for one language pair, and keeps only what beats the prior on held-out documents."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.config.settings import Settings
from mt_router.messages.document import Content
from mt_router.model.learnt import LearntGains, points_per_unit
from mt_router.model.profile import Profile
from mt_router.routing.eligibility import EligibleEngines
from mt_router.routing.gains import Estimator
from mt_router.text.rules import rules_for
from mt_router.training.gain_models import Fitted, Measurements
from mt_router.training.outcomes import Example
from mt_router.training.reading import read_texts
from mt_router.training.ridge import centred
from mt_router.training.validation import (
    FEWEST_DOCUMENTS,
    FEWEST_OUTCOMES,
    Interval,
    Lesson,
    MeasuredGain,
    documents_of,
    held_out,
    interval,
    passages_of,
)

_TYPICAL_TOKENS, _MOST_WEIGHT = 20, 3  # A longer text has a steadier score, and more to gain.
# In standard errors. A held-out error pays for every slope that was fitted to noise, so it rarely falls by even this.
_CLOSER, _BETTER = 0.75, 0.5


class _Trial(NamedTuple):
    """How a model fares on each example when that is held out."""

    chosen: Array  # the figure of the engine that it chooses: the mean for the example alone, and within its passage
    errors: Array  # squared
    choices: Array  # those engines, as [example, alone | within its passage]
    expected: Array  # the gains that it expects, likewise and by engine
    name: str = ""
    fit: Callable[[Array], Fitted] | None = None


def _measured_engines(examples: Sequence[Example]) -> dict[str, int]:
    """Count the examples in which each engine is compared with another, for those that have enough."""
    counts = Counter(name for example in examples if len(example.figures) > 1 for name in example.figures)
    return {name: count for name, count in sorted(counts.items()) if count >= FEWEST_OUTCOMES}


def _figures(examples: Sequence[Example], engines: Sequence[str]) -> Array:
    """Return each engine's mean figure in points, as `[example, engine]`, with NaN where it was not measured."""
    rows = ([example.figures.get(name, (np.nan,)) for name in engines] for example in examples)
    figures = np.array([[sum(own) / len(own) for own in row] for row in rows])
    if (is_scored := np.array([example.is_scored for example in examples])).any():
        figures[is_scored] *= points_per_unit(float(np.nanquantile(abs(figures[is_scored]), 0.99)))
    return figures


def _estimator(settings: Settings, profile: Profile | None) -> Estimator:
    """Make the prior for all the engines at once. Those that any tenant may use come first."""
    ordered = sorted(settings.engines.items(), key=lambda item: item[1].tenants is not None)
    open_to_all = {"tenants": None, "source_langs": None, "target_langs": None}
    engines = {name: engine.model_copy(update=open_to_all) for name, engine in ordered}
    calibrated = settings.model_copy(update={"routing": settings.routing.model_copy(update={"rule": "calibrated"})})
    return Estimator(calibrated, EligibleEngines(engines, profile.domains if profile else (), None, None, None))


def _with_passages(texts: list[str], passages: Array) -> list[Content]:
    joined: list[list[str]] = [[] for _ in range(passages.max() + 1)]
    for text, passage in zip(texts, passages.tolist(), strict=True):
        joined[passage].append(text)
    return [*texts, *joined]


def _choose(measured: Measurements, usual_order: Array, is_priced: bool) -> tuple[_Trial, Interval]:
    """Return the model to keep, or else the prior, and the held-out gain over the prior of the best one.

    Whether there is anything to learn is tested on the errors of prediction, to which every engine contributes on
    every example. A gain comes only from the choices that change, and is too noisy to demand as much of. Against prices
    the size of a gain counts too, so a model is then also kept if it only predicts better than the prior.
    """
    count = len(measured.figures)

    def both_ways(expected: Array) -> Array:
        """Give each example the gains that are expected of it alone, and of its passage as one document."""
        return np.stack([expected[:count], expected[count + measured.passages]], axis=1)

    def judge(expected: Array) -> _Trial:
        best = np.where(measured.present[:, None], expected - 1e-9 * usual_order, -np.inf).argmax(axis=2)
        errors = centred(expected[:, 0] - measured.figures, measured.present) ** 2
        return _Trial(
            np.take_along_axis(measured.figures, best, axis=1).mean(axis=1), errors.sum(axis=1), best, expected
        )

    def trial(name: str, fit: Callable[[Array], Fitted]) -> _Trial:
        expected = held_out(measured.documents, lambda seen, unseen: both_ways(fit(seen).expected)[unseen])
        return judge(expected)._replace(name=name, fit=fit)

    def gain(one: _Trial, other: _Trial) -> Interval:
        return interval(one.chosen - other.chosen, measured.weights, measured.documents)

    def is_closer(one: _Trial, other: _Trial) -> bool:
        return interval(other.errors - one.errors, measured.weights, measured.documents).exceeds(_CLOSER)

    prior, all_equal = judge(both_ways(measured.prior)), judge(both_ways(np.zeros_like(measured.prior)))
    best = trial("levels", measured.levels)
    for richer in (trial("levels, words and clusters", measured.clusters), trial("levels and words", measured.words)):
        best = richer if is_closer(richer, best) and gain(richer, best).exceeds(_BETTER) else best
    found = gain(best, prior)
    is_useful = found.exceeds(_BETTER) or (is_priced and is_closer(best, prior))
    return best if is_closer(best, all_equal) and is_useful else prior, found


def _gains_when_chosen(measured: Measurements, kept: _Trial, engines: Sequence[str]) -> dict[str, MeasuredGain]:
    """Measure each engine against the base on the examples that it would get, for `report` to weigh by traffic."""
    found, base = {}, measured.base
    for column, name in enumerate(engines):
        is_chosen = (kept.choices == column) & measured.present[:, [base]]
        shares = is_chosen.mean(axis=1)
        rows = np.flatnonzero(shares)
        names, documents = np.unique(measured.documents[rows], return_inverse=True)
        if column != base and len(rows) >= FEWEST_OUTCOMES and len(names) >= FEWEST_DOCUMENTS // 2:
            gains = measured.figures[rows, column] - measured.figures[rows, base]
            leads, weights = (
                kept.expected[..., column] - kept.expected[..., base],
                is_chosen * measured.weights[:, None],
            )
            expected = [
                float(np.average(lead, weights=own)) for lead, own in zip(leads.T, weights.T, strict=True) if own.any()
            ]
            found[name] = MeasuredGain(
                len(rows), interval(gains, (measured.weights * shares)[rows], documents), expected
            )
    return found


def learn_gains(
    settings: Settings,
    pair: tuple[str, str],
    examples: Sequence[Example],
    profile: Profile | None,
    samples: Sequence[Sequence[str]],
) -> tuple[LearntGains | None, Lesson, list[str]]:
    """Learn what can be shown to beat the prior, and return any warnings. `samples` has lines of each domain."""
    counts, lesson, warnings = _measured_engines(examples), Lesson(*pair, 0), []
    if alone := sum(len(example.figures) < 2 for example in examples):
        warnings.append(f"skipped {alone} outcome(s) that measure only one engine; a gain needs two on the same text")
    examples = [example for example in examples if len(example.figures.keys() & counts.keys()) > 1]
    lesson.outcomes = len(examples)
    if len({example.text for example in examples}) < FEWEST_OUTCOMES:
        return None, lesson, warnings
    usual = EligibleEngines(settings.engines, (), *pair, None)
    if lacking := [name for name in usual.names if name not in counts]:
        warnings.append(f"{', '.join(lacking)}: compared in fewer than {FEWEST_OUTCOMES} outcomes, so the prior stands")
    rules = profile.tokeniser.rules if profile else rules_for(pair[0], settings.profiles.split_clitics)
    engines, estimator, documents = list(counts), _estimator(settings, profile), documents_of(examples)
    texts = _with_passages([example.text for example in examples], passages := passages_of(documents))
    reading, tokens = read_texts(texts, rules, profile, settings.routing)
    figures = _figures(examples, engines)
    figures, present = centred(np.nan_to_num(figures), ~np.isnan(figures)), ~np.isnan(figures)
    order = list(dict.fromkeys(usual.fallbacks + estimator.eligible.fallbacks + estimator.eligible.names))
    # Gains are over the first fallback, or failing that over the engine that did best.
    fallbacks = (engines.index(name) for name in order if name in counts and settings.engines[name].fallback)
    measured = Measurements(
        texts,
        rules,
        samples,
        reading.fit,
        prior=estimator.gains(reading).expected[:, [estimator.columns[name] for name in engines]],
        figures=figures,
        present=present,
        weights=np.minimum((tokens[: len(examples)] + 1) / _TYPICAL_TOKENS, _MOST_WEIGHT),
        documents=documents,
        passages=passages,
        is_general=np.array([not estimator.eligible.domains_of[name] for name in engines]),
        base=next(fallbacks, int((figures.sum(axis=0) / np.maximum(present.sum(axis=0), 1)).argmax())),
    )
    usual_order = np.array([order.index(name) for name in engines])
    best, lesson.gain = _choose(measured, usual_order, settings.routing.point_value is not None)
    if engines[measured.base] in usual.fallbacks[:1]:
        lesson.over, lesson.engines = engines[measured.base], _gains_when_chosen(measured, best, engines)
    if not best.fit:
        return None, lesson, warnings
    lesson.learnt = best.name
    return LearntGains(*pair, counts, rules, best.fit(np.arange(len(examples))).tables), lesson, warnings
