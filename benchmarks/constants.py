"""The tables in docs/accuracy.md of what other values of the hand-set constants would do. It reads no test file."""

from dataclasses import replace
from functools import cache
from unittest import mock

from harness import decide, router_for, run_sections, table

import numpy as np

from accuracy import fell_back, routed, sentences_right, share
from helpers.shared_data import OPUS, corpus, held_out_split, runs_of
from mt_router import Router
from mt_router.model import novelty, smoothing
from mt_router.model.bundle import Bundle
from mt_router.routing import scoring
from mt_router.text import detection
from mt_router.training import calibration
from mt_router.training import novelty as fitting

LANGUAGES = ("en", "de")
OTHER_VALUES = {
    (fitting, "STYLE_WEIGHT"): (0, 0.8, 1.5),
    (fitting, "PLAIN_GAIN"): (0.1, 0.35),
    (fitting, "DISTINCT_GAIN"): (0.35, 0.7),
    (fitting, "LEAST_CONTENT_SPREAD"): (0, 5),
    (novelty, "CLASSIFIER_WEIGHT"): (1, 3),
    (novelty, "MOST_CREDIT"): (0.5, 100),
    (novelty, "LONG_SENTENCE_WEIGHT"): (0.5, 1.2),
    (novelty, "LEAST_STYLE_SPREAD"): (0, 1),
    (novelty, "MOST_SENTENCES"): (6, 24),
    (scoring, "MIN_KNOWN_SHARE"): (0, 0.6),
}


@cache
def built(language, left_out=None):
    """A router without one domain, and the held-out scores that its novelty was fitted to."""
    corpora = {domain: {language: lines} for domain, lines in held_out_split(language)[0].items() if domain != left_out}
    with mock.patch.object(calibration, "fit_novelty", wraps=fitting.fit_novelty) as fit:
        return router_for(corpora), fit.call_args.args


def refitted(language, left_out):
    router, held = built(language, left_out)
    profile = router.bundle.profiles[language]
    profile = replace(profile, calibration=profile.calibration._replace(novelty=fitting.fit_novelty(*held)))
    return Router(router.settings, Bundle(router.bundle.hash, router.bundle.mask, {language: profile}))


def fallback_rates():
    unknown, known = {1: [], 10: []}, {1: [], 10: []}
    for language in LANGUAGES:
        for left_out in OPUS:
            router = refitted(language, left_out)
            for length in unknown:
                decisions = routed(router, held_out_split(language)[1], length, language)
                unknown[length].append(fell_back(decisions.pop(left_out)))
                known[length].append(fell_back(one for own in decisions.values() for one in own))
    return [" / ".join(f"{np.mean(rates):.1f}" for rates in kind.values()) for kind in (unknown, known)]


def gains():
    rows = []
    for language in LANGUAGES:
        measures, _, labels = built(language)[1]
        rows.append([language, *(f"{gain:.2f}" for gain in fitting.median_gains(measures, labels))])
    table("Median gain over the background, nats a token", ["", *OPUS], rows)


def unknown_domains():
    rows = [["As they are", "", *fallback_rates()]]
    for (module, name), values in OTHER_VALUES.items():
        label = f"`{name}` = {getattr(module, name)}"
        for value in values:
            with mock.patch.object(module, name, value):
                rows.append([label, value, *fallback_rates()])
    table("Fallback, % at 1 / 10 lines", ["Constant", "Tried", "Unknown domain", "Known domains"], rows)


def language_check():
    router, own = built("en")[0], runs_of([line for lines in held_out_split("en")[1].values() for line in lines], 1)
    foreign = runs_of(corpus("europarl-fr-en", "europarl", "train", "fr")[:1000], 1)
    columns = []
    for value in (0.1, scoring.MIN_COMMON_SHARE, 0.3):
        with mock.patch.object(scoring, "MIN_COMMON_SHARE", value):
            caught = share(one["reason"] == "wrong_language" for one in decide(router, foreign, "en"))
            with mock.patch.object(detection, "contradicts", wraps=detection.contradicts) as check:
                decide(router, own, "en")
        columns.append([value, f"{caught:.1f}", f"{100 * check.call_count / len(own):.1f}"])
    header, *rows = zip(
        ["`MIN_COMMON_SHARE`", "French lines caught, %", "English lines checked, %"], *columns, strict=True
    )
    table("Lines declared as English", header, rows)


def sentences():
    router, held = built("en")[0], held_out_split("en")[1]
    values, row = (0.02, smoothing.CHANGE, 0.3, 1.0), ["Sentences right, %"]
    for value in values:
        with mock.patch.object(smoothing, "CHANGE", value):
            row.append(f"{sentences_right(router, held, 'en'):.1f}")
    table("Mixed documents", ["`CHANGE`", *values], [row])


if __name__ == "__main__":
    run_sections([gains, unknown_domains, language_check, sentences])
