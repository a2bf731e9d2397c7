"""`explain`: why one document went where it did."""

from collections import Counter
from typing import Any

import numpy as np

from mt_router.analysis.engine_check import profile_for
from mt_router.compiled.jit import Array, ragged_sum
from mt_router.config.settings import Routing
from mt_router.profiles.calibration import TYPICAL_TOKENS, length_terms
from mt_router.profiles.profile import Profile
from mt_router.routing.assessment import Assessment
from mt_router.routing.documents import Rejection, decode
from mt_router.routing.messages import Reason
from mt_router.routing.router import Router
from mt_router.scoring.lookup import ModelTables, find_rows, token_probabilities
from mt_router.scoring.ngrams import BEGIN, END, with_markers
from mt_router.scoring.scorer import word_ids
from mt_router.scoring.spelling import character_grams

_WORDS_SHOWN = 10
_BY_RULE = {
    "calibrated": "the engine's domains together reach min_confidence = {routing.min_confidence}",
    "likelihood": "its domain's model gives the text the highest likelihood",
    "js": "its domain has the lowest JS at equal profile sizes",
    "weight": "its domain has the heaviest mixture weight",
}
_BY_REASON = {
    Reason.BEST_QUALITY: "the quality table expects more of this engine than of the domain's own",
    Reason.PINNED: "the document names this engine in pin_engine",
    Reason.DIVERTED: "the preferred engine is drained",
    Reason.AMBIGUOUS: "no engine reaches min_confidence = {routing.min_confidence}, or the text mixes domains",
    Reason.UNKNOWN_DOMAIN: "the text is unlike held-out text of its best domain, or most of its words are unknown",
    Reason.TOO_SHORT: "it has fewer than min_words = {routing.min_words} words, or too few to tell its language",
    Reason.NO_SPECIALIST: "no engine that it may reach lists its domain",
    Reason.WRONG_LANGUAGE: "the text is not in its source_lang",
    Reason.UNSUPPORTED_LANGUAGE: "the bundle has no profiles for its language",
    Reason.UNDETECTED_LANGUAGE: "it has no source_lang, and its language is not clear",
}


def _rule(reason: Reason, routing: Routing) -> str:
    return _BY_REASON.get(reason, _BY_RULE[routing.rule]).format(routing=routing)


def _token_logits(profile: Profile, assessment: Assessment) -> Array:
    """`[token, domain]`: each token's part in the two signals that add up over tokens."""
    tokens, arrays, whole = assessment.text.tokens, profile.tables.arrays, assessment.scores.documents
    ids = word_ids(profile.tables, tokens)
    marked = with_markers(ids, tokens.sentence_offsets)
    rows = find_rows(arrays.ngrams, marked.ids, profile.tables.order)
    is_token = ~np.isin(marked.ids, (BEGIN, END))
    likelihoods = np.log(
        token_probabilities(ModelTables(arrays.ngrams, arrays.probabilities, arrays.backoffs), rows)[is_token]
    )
    evidence = arrays.term_evidence[np.maximum(rows[:2, is_token], 0)].sum(axis=0)
    starts, ends = tokens.letter_offsets[:-1][ids < 0], tokens.letter_offsets[1:][ids < 0]
    grams, offsets = character_grams(tokens.letters, starts, ends, len(arrays.gram_evidence))
    evidence[ids < 0] += ragged_sum(arrays.gram_evidence[grams], offsets)
    slopes = profile.calibration.documents.slopes @ length_terms(whole.tokens)[0]
    length = max(whole.tokens[0], 1)
    norm = np.sqrt(max(whole.evidence[0, -1], 1e-9) * length / TYPICAL_TOKENS)
    return np.asarray(slopes[0] * likelihoods / length + slopes[1] * evidence / norm)


def _telling_words(profile: Profile, assessment: Assessment) -> dict[str, list[tuple[str, float]]]:
    """The words that most favour the best domain over the runner-up, and the reverse, in log-odds."""
    best = int(assessment.domains[0])
    if (rival := next((d for d in np.argsort(-assessment.chances[0]).tolist() if d != best), None)) is None:
        return {}
    logits, sums = _token_logits(profile, assessment), Counter[str]()
    for word, lead in zip(assessment.text.tokens.spell(), (logits[:, best] - logits[:, rival]).tolist(), strict=True):
        sums[word] += lead
    return {
        profile.domains[domain]: [(word, round(lead, 3)) for word, lead in favouring.most_common(_WORDS_SHOWN)]
        for domain, favouring in ((best, +sums), (rival, -sums))
    }


def explain(router: Router, record: bytes) -> dict[str, Any]:
    """`router` must take documents whole. Raises `Rejection`."""
    outcome = next(router.decide([record]))
    if isinstance(outcome, Rejection):
        raise outcome
    decision = outcome[0]
    explanation = {"decision": decision.fields(), "rule": _rule(decision.reason, router.settings.routing)}
    if not decision.summary or not (assessment := router.assess(decode(record, router.settings.limits))):
        return explanation
    profile, whole = profile_for(router.bundle, decision.summary.language), assessment.scores.documents
    perplexities = np.exp(-whole.log_likelihoods[0] / max(whole.tokens[0], 1))
    return explanation | {
        "probabilities": dict(zip(profile.domains, assessment.chances[0].tolist(), strict=True)),
        "perplexities": dict(zip(profile.domains, perplexities.tolist(), strict=False)),
        "novelty": float(assessment.novelty[0]),
        "words": _telling_words(profile, assessment),
    }
