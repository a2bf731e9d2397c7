"""`explain`: why one document went where it did."""

from collections import Counter
from itertools import pairwise
from typing import Literal, NotRequired, TypedDict

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.compiled.rows import row_count, sum_runs
from mt_router.config.settings import Settings
from mt_router.messages.decision import Decision
from mt_router.messages.document import Document
from mt_router.messages.rejection import Rejection
from mt_router.model.lookup import look_up, token_probabilities
from mt_router.model.markers import BEGIN, END, UNKNOWN
from mt_router.model.measures import LIKELIHOODS
from mt_router.model.probabilities import LENGTH_TERMS, Signals, inputs_of
from mt_router.model.spelling import character_grams
from mt_router.routing.policy import Choice, Policy
from mt_router.routing.router import Router
from mt_router.routing.scoring import ScoredBatch

_WORDS_SHOWN = 10
TellingWords = dict[str, list[tuple[str, float]]]  # domain -> words, each with its log-odds


class TracedStep(TypedDict):
    """What one step of the policy did. One that left the shortlist as it was has no `why`."""

    step: str
    action: Literal["narrows", "ranks", "passes", "skipped"]
    engines: NotRequired[list[str]]
    reason: NotRequired[str]
    why: NotRequired[str]


class ExpectedGain(TypedDict):
    """What one engine is expected to gain over the first fallback, in points."""

    prior: float
    expected: float
    rests_on: str
    price: float


class AppliedRule(TypedDict):
    """A rule that applied to the document, as router.toml has it."""

    number: int
    when: dict[str, list[str]]
    engines: list[str] | None
    domain: str | None


class Explanation(TypedDict):
    """A decision with its trace. The last four fields are absent if its language has no profile."""

    decision: Decision
    rules: list[AppliedRule]
    eligible: list[str]
    steps: list[TracedStep]
    gains: dict[str, ExpectedGain]
    rule: str  # why the last step that acted did so
    probabilities: NotRequired[dict[str, float]]
    perplexities: NotRequired[dict[str, float]]
    novelty: NotRequired[float]
    words: NotRequired[TellingWords]


def _applied_rule(settings: Settings, number: int) -> AppliedRule:
    rule = settings.rules[number - 1]
    when = {key: sorted(values) for key, values in rule.when.conditions.items()}
    return AppliedRule(number=number, when=when, engines=rule.engines, domain=rule.domain)


def _traced_steps(policy: Policy, choice: Choice) -> list[TracedStep]:
    made, traced = dict(choice.trace), []
    is_final = False
    for step in policy.steps:
        entry = TracedStep(
            step=type(step).__name__, action="skipped" if is_final and not step.always_runs else "passes"
        )
        if shortlist := made.get(step):
            is_final |= shortlist.is_final
            entry["action"] = "narrows" if shortlist.is_final else "ranks"
            entry["engines"] = list(dict.fromkeys(shortlist.engines))
            entry["reason"], entry["why"] = shortlist.reason.value, shortlist.explanation()
        traced.append(entry)
    return traced


def _gains(policy: Policy, choice: Choice, expected: dict[str, float]) -> dict[str, ExpectedGain]:
    estimator, prior = policy.estimator, choice.gains.prior[choice.assessment.row]
    prior = prior - sum(prior[estimator.columns[name]] for name in policy.eligible.bases[:1])
    found = {}
    for name, column in estimator.columns.items():
        engine = estimator.settings.engines[name]
        grounds = [f"its domains and {engine.reach} reach" if engine.domains else "being a general engine"]
        grounds += ["the quality table"] * (name in estimator.rated)
        grounds += [f"{estimator.measured[name]:,} outcomes"] if name in estimator.measured else []
        found[name] = ExpectedGain(
            prior=round(float(prior[column]), 2) + 0.0,
            expected=expected[name],
            rests_on=", ".join(grounds),
            price=engine.price,
        )
    return found


def _token_logits(batch: ScoredBatch) -> Array:
    """Return each token's part in the two signals that add up over tokens, as `[token, domain]`.

    What a token adds to all domains alike is left out.
    """
    tokens, tables, inputs = batch.text.tokens, batch.profile.tables, inputs_of(batch.documents)
    arrays, features = tables.arrays, tables.arrays.features
    ngrams = look_up(arrays.models, tokens.hashes, tokens.sentence_offsets, tables.order)
    positions = np.flatnonzero(~np.isin(ngrams.rows[0], (BEGIN, END)))
    likelihoods = np.log(token_probabilities(arrays.models, ngrams)[: tables.domains, positions]).T
    terms = ngrams.rows[: tables.term_order, positions].T
    evidence = sum_runs(features.terms, terms.ravel(), np.arange(len(terms) + 1) * tables.term_order)
    unknown = np.flatnonzero(terms[:, 0] == UNKNOWN)
    spans = tokens.letter_offsets[unknown], tokens.letter_offsets[unknown + 1]
    grams = character_grams(tokens.letters, *spans, row_count(features.grams))
    evidence[unknown] += sum_runs(features.grams, *grams)[:, -tables.width :]
    slopes = Signals._make(batch.profile.calibration.documents.slopes @ inputs.terms[0, :LENGTH_TERMS])
    margins = evidence[:, : tables.domains] / inputs.feature_norms[0]
    return np.asarray(slopes.likelihood * likelihoods / max(batch.documents.tokens[0], 1) + slopes.classifier * margins)


def _telling_words(batch: ScoredBatch) -> TellingWords:
    """Find the words that most favour the best domain over the runner-up, and the reverse."""
    best, probabilities = int(batch.verdicts.domains[0]), batch.verdicts.fit.confidences[0]
    if (rival := next((d for d in np.argsort(-probabilities).tolist() if d != best), None)) is None:
        return {}
    logits, sums = _token_logits(batch), Counter[str]()
    for word, lead in zip(batch.text.tokens.spell(), (logits[:, best] - logits[:, rival]).tolist(), strict=True):
        sums[word] += lead
    return {
        batch.profile.domains[domain]: [(word, round(lead, 3)) for word, lead in favouring.most_common(_WORDS_SHOWN)]
        for domain, favouring in ((best, +sums), (rival, -sums))
    }


def explain(router: Router, document: Document | Rejection) -> Explanation:
    """Route the document whole, and gather what led to its decision. Raises `Rejection`."""
    choice = router.choose_one(document)
    decision = router.decision_of(choice)
    policy = router.policy_for(choice.assessment.document)
    steps = _traced_steps(policy, choice)
    acted = [step for step in steps if "why" in step]
    # A step that only agreed with the one before says less about the choice than that one did.
    agreed = [new for old, new in pairwise(acted) if new["step"] == "Price" and new["engines"][0] == old["engines"][0]]
    rule = next(step["why"] for step in reversed(acted) if step not in agreed)
    gains = _gains(policy, choice, decision["mt_router"]["gains"])
    rules = [_applied_rule(router.settings, number) for number in choice.ruling.numbers]
    explanation = Explanation(
        decision=decision, rules=rules, eligible=policy.eligible.names, steps=steps, gains=gains, rule=rule
    )
    if batch := choice.assessment.batch:
        domains, whole = batch.profile.domains, batch.documents
        perplexities = np.exp(-whole.by_domain(LIKELIHOODS)[0] / max(whole.tokens[0], 1), dtype=float)
        explanation["probabilities"] = dict(zip(domains, batch.verdicts.fit.confidences[0].tolist(), strict=True))
        explanation["perplexities"] = dict(zip(domains, perplexities.tolist(), strict=True))
        explanation["novelty"], explanation["words"] = choice.assessment.novelty, _telling_words(batch)
    return explanation
