"""What other values of the hand-set constants would do, for docs/results.md. It reads no test file."""

from functools import cache
from unittest import mock

from harness import decide, router_for, run_sections, table

import numpy as np
from sacrebleu.metrics import CHRF

from accuracy import engine_data, engine_router, sentences_right, share
from gain import untaught_router
from helpers.shared_data import OPUS, SHARED, corpus, held_out_split, lines_of, runs_of
from helpers.traffic import ENGINES, SPECIALISTS, gain_over_general, traffic
from mt_router.analysis.evaluate import Evaluation
from mt_router.model import smoothing
from mt_router.routing import verdicts
from mt_router.text import detection


@cache
def built():
    return router_for({domain: {"en": lines} for domain, lines in held_out_split("en")[0].items()})


def _dev_chrf(engine, domain):
    references = corpus("opus-de-en", domain, "train", "de")[4700:]
    return CHRF().corpus_score(lines_of(SHARED / "engines" / engine / f"{domain}.dev.de"), [references]).score


def usual_gains():
    scores = {engine: np.array([_dev_chrf(engine, domain) for domain in OPUS]) for engine in ENGINES}
    rows = [["In its own domain"], ["In the others, on average"]]
    for engine in SPECIALISTS:
        gains, is_own = scores[engine] - scores["general"], np.array(OPUS) == engine
        for row, chosen in zip(rows, (is_own, ~is_own), strict=True):
            row.append(f"{gains[chosen].mean():+.1f}")
    table("chrF over general on the dev sets", ["", *SPECIALISTS], rows)


def short_lines():
    sets, statistics = engine_data("dev")
    halves = [one.halves()[0] for one in traffic()]
    chat = runs_of(next(one for one in halves if one.name.startswith("conversation")).sources, 1)
    values = (0.2, 0.4, verdicts.SHORT_FAMILIARITY, 0.7)
    rows = [["Share of the BLEU gain on familiar lines, %"], ["chrF on traffic"], ["Chat that reaches a specialist, %"]]
    for value in values:
        with mock.patch.object(verdicts, "SHORT_FAMILIARITY", value):
            (found,) = Evaluation(engine_router(), sets, "en", "de").quality(statistics, [1], ["calibrated"])["routing"]
            rows[0].append(f"{100 * found['share_of_gain']:.1f}")
            rows[1].append(f"{gain_over_general(halves, untaught_router(), 1):+.2f}")
            rows[2].append(f"{share(one['engine'] != 'general' for one in decide(untaught_router(), chat, 'en')):.0f}")
    table("Lone lines", ["The familiarity that a short line needs", *values], rows)


def language_check():
    router, own = built(), runs_of([line for lines in held_out_split("en")[1].values() for line in lines], 1)
    foreign = runs_of(corpus("europarl-fr-en", "europarl", "train", "fr")[:1000], 1)
    columns = []
    for value in (0.1, verdicts.MIN_COMMON_SHARE, 0.3):
        with mock.patch.object(verdicts, "MIN_COMMON_SHARE", value):
            caught = share(one["reason"] == "wrong_language" for one in decide(router, foreign, "en"))
            with mock.patch.object(detection, "contradict", wraps=detection.contradict) as check:
                decide(router, own, "en")
        columns.append(
            [value, f"{caught:.1f}", f"{100 * sum(len(call.args[0]) for call in check.call_args_list) / len(own):.1f}"]
        )
    header, *rows = zip(
        ["`MIN_COMMON_SHARE`", "French lines caught, %", "English lines checked, %"], *columns, strict=True
    )
    table("Lines declared as English", header, rows)


def sentences():
    router, held = built(), held_out_split("en")[1]
    values, row = (0.02, smoothing.CHANGE, 0.3, 1.0), ["Sentences right, %"]
    for value in values:
        with mock.patch.object(smoothing, "CHANGE", value):
            row.append(f"{sentences_right(router, held, 'en'):.1f}")
    table("Mixed documents", ["`CHANGE`", *values], [row])


if __name__ == "__main__":
    run_sections([usual_gains, short_lines, language_check, sentences])
