"""Finds whether a text is long enough to judge, whether it is novel, and whether its language is in doubt."""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, kernel
from mt_router.model.fit import Fit
from mt_router.model.measures import COMMON, JS, KNOWN, TOKENS, WORDS, Measures, count_of
from mt_router.routing.prior import BREAK_EVEN

# A document is novel, whatever its other scores, if a smaller share of its words occur in any corpus.
MIN_KNOWN_SHARE = 0.35
# Its language is checked if a smaller share of its words are among the commonest. Both shares were set by hand, below
# what nearly all held-out text has, and benchmarks/constants.py tries others.
MIN_COMMON_SHARE = 0.2
VOUCHED_SHARE = 0.8  # of known words, from which familiar text is spared that check
# A short line can look familiar by a word or two, and has little to gain. So it must be surer, up to these lengths.
SHORT_FAMILIARITY, _SHORT_TOKENS, _LONG_TOKENS = 0.55, 25, 40
TIE_BREAK = 1e-9  # too small to outweigh any weight that a decision prints
_CLAIMED = 0.35  # Where corrections add more than this to a domain, they know the words that the corpora lack.
# The rows of a verdict's two arrays. The counts and the JS are of the whole text.
NOVELTY, CONFIDENCE, BEST_JS, ALL_TOKENS = range(4)
IS_NOVEL, IS_SUSPECT, ALL_WORDS, ALL_KNOWN = range(4)


class Verdicts(NamedTuple):
    """What was found of some texts. The arrays of `fit` are left as the expected gains are made from them."""

    fit: Fit
    domains: Array  # the best one, by routing.rule
    figures: Array  # [NOVELTY | CONFIDENCE | BEST_JS | ALL_TOKENS, text]
    facts: Array  # [IS_NOVEL | IS_SUSPECT | ALL_WORDS | ALL_KNOWN, text]


@kernel
def least_familiarity(tokens: float, when_short: float) -> float:
    """Return the familiarity below which a text of this length is taken to be foreign."""
    progress = min(max((tokens - _SHORT_TOKENS) / (_LONG_TOKENS - _SHORT_TOKENS), 0), 1)
    return when_short + progress * (BREAK_EVEN - when_short)


@kernel
def _find_best(merits: Array, ties: Array, out: Array) -> None:
    for text in range(len(out)):
        most = -np.inf
        for domain in range(merits.shape[1]):
            merit = merits[text, domain] + TIE_BREAK * ties[text, domain]
            if merit > most:
                out[text], most = domain, merit


def best_domains(merits: Array, ties: Array) -> Array:
    """Return each row's domain with the highest merit. Equal merits go by `ties`."""
    out = np.zeros(len(merits), np.int64)
    _find_best(merits, ties, out)
    return out


@kernel
def _judge(
    options: tuple[int, bool, bool, float, float, float],
    whole: Array,
    prose: Array,
    novelties: Array,
    claims: Array,
    out: Verdicts,
) -> None:
    min_words, is_calibrated, may_vouch, short_familiarity, min_common_share, vouched_share = options
    for text in range(len(whole)):
        familiar, foreign, own = out.fit.familiar[text], out.fit.foreign[text], out.domains[text]
        familiarity = on_subject = 0.0
        for domain in range(len(familiar)):
            familiarity, on_subject = familiarity + familiar[domain], on_subject + foreign[domain]
        least = least_familiarity(count_of(prose[text], TOKENS), short_familiarity)
        novelty = novelties[text] if len(novelties) else max(1 - familiarity, 0) / (1 - least)
        words, known = count_of(prose[text], WORDS, 0), count_of(prose[text], KNOWN, 0)
        is_known = known >= MIN_KNOWN_SHARE * words or (len(claims) > 0 and claims[text] > _CLAIMED)
        is_vouched = may_vouch and novelty <= 1 and known >= vouched_share * words
        is_long_enough = count_of(whole[text], WORDS, 0) >= min_words
        is_judged = is_long_enough and is_calibrated  # The papers' rules always name a domain.
        is_novel = is_judged and (novelty > 1 or not is_known)
        is_suspect = is_judged and not is_vouched and count_of(prose[text], COMMON, 0) < min_common_share * words
        for domain in range(len(familiar)):
            if not is_calibrated:
                familiar[domain], foreign[domain] = domain == own, 0
            # A novel text is wholly foreign, though without norms nothing is known of such text.
            foreign[domain] = (foreign[domain] + familiar[domain] * (is_novel and on_subject > 0)) * is_long_enough
            familiar[domain] *= is_long_enough and not is_novel
        out.figures[NOVELTY, text], out.figures[CONFIDENCE, text] = novelty, out.fit.confidences[text, own]
        out.figures[BEST_JS, text] = whole[text, JS, own]
        out.figures[ALL_TOKENS, text] = count_of(whole[text], TOKENS, 0)
        out.facts[IS_NOVEL, text], out.facts[IS_SUSPECT, text] = is_novel, is_suspect
        out.facts[ALL_WORDS, text] = count_of(whole[text], WORDS, 0)
        out.facts[ALL_KNOWN, text] = count_of(whole[text], KNOWN, 0)


def judge(
    options: tuple[int, bool, bool],
    whole: Measures,
    prose: Measures,
    fit: Fit,
    domains: Array,
    novelties: Array,
    claims: Array,
) -> Verdicts:
    """Judge texts by their prose, and change their fit to suit.

    The options are `min_words`, whether the rule is the calibrated one, and whether familiar text vouches for its
    language. `novelties` is empty unless a bundle of format 1 has its own, and `claims` unless there are corrections.
    """
    out = Verdicts(fit, domains, np.empty((4, len(domains))), np.empty((4, len(domains)), np.int64))
    shares = float(SHORT_FAMILIARITY), float(MIN_COMMON_SHARE), float(VOUCHED_SHARE)
    _judge(options + shares, whole.values, prose.values, novelties, claims, out)
    return out
