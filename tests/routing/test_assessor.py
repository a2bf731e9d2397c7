"""What the assess stage says about a document, before any engine is considered."""

from functools import partial

import numpy as np
import pytest

from helpers.routing import with_settings
from helpers.shared_data import ROOT, lines_of
from helpers.texts import GOVERNMENT, MANUALS, NEWS, document
from mt_router import Router, tokenise
from mt_router.model.measures import JS, LIKELIHOODS, WEIGHTS, Selection
from mt_router.model.scorer import ScoredSentences
from mt_router.routing import blends, scoring
from mt_router.routing.decoding import decode_fields
from mt_router.text import detection

WORDS = (ROOT / "profiles/manuals.train.en").read_text().split() + (ROOT / "profiles/news.train.en").read_text().split()
SCRAPS = [" ".join(np.random.default_rng(seed).choice(WORDS, 4)) for seed in range(300)]  # Rules disagree on these.
GIBBERISH = "xkq zzvb wprt qqj mmnbv lkjh"


def assess(router, *texts, **fields):
    return router.assess([decode_fields(document(text, **fields), router.settings.limits) for text in texts])


@pytest.fixture
def novelty_is(monkeypatch):
    judge = scoring.judge
    return lambda value: monkeypatch.setattr(
        scoring, "judge", lambda *given: judge(*given[:-2], np.full(len(given[-3]), float(value)), given[-1])
    )


@pytest.fixture
def language_checks(monkeypatch):
    """The samples whose language was checked. None is found to be wrong."""
    checked = []
    monkeypatch.setattr(detection, "contradict", lambda samples, _: checked.extend(samples) or [False] * len(samples))
    return checked


def test_words_are_counted_without_numbers_or_marks(router):
    (assessment,) = assess(router, "Close the xkq valve, 12 times!")
    assert (assessment.words, assessment.known_words) == (5, 4)


def test_the_best_domain_has_the_decisions_figures(router):
    best, decision = assess(router, NEWS)[0].best, router.route(document(NEWS))
    assert (best.language, best.domain) == ("en", "news")
    assert [best.confidence, best.js] == pytest.approx([decision["confidence"], decision["js"]["news"]], abs=1e-6)
    assert best.tokens == len(tokenise(NEWS)) + 2  # with each sentence's end marker


@pytest.mark.parametrize(("novelty", "is_novel"), [(1.0, False), (1.001, True)])
def test_a_document_is_novel_above_one(router, novelty_is, novelty, is_novel):
    novelty_is(novelty)
    assert assess(router, "Close the valve and wait")[0].is_novel is is_novel


@pytest.mark.parametrize(("known", "is_novel"), [(34, True), (35, False)])
def test_a_document_with_few_known_words_is_novel_whatever_its_scores(router, novelty_is, known, is_novel):
    novelty_is(0)
    assert assess(router, "the " * known + "xkq " * (100 - known))[0].is_novel is is_novel


def test_a_higher_unknown_rate_finds_more_documents_novel(router):
    rates = (0, 0.03, 0.5)
    routers = [with_settings(router, routing={"unknown_rate": rate}) for rate in rates]
    none, usual, most = (sum(one.novelty > 1 for one in assess(own, *SCRAPS, MANUALS * 9)) for own in routers)
    assert none == 0 < usual < most


@pytest.mark.parametrize(("common", "checks"), [(19, 1), (20, 0)])
def test_the_language_is_checked_only_when_common_words_are_few(router, language_checks, common, checks):
    assess(router, "the " * common + "xkq " * (100 - common))
    assert len(language_checks) == checks


def test_a_document_in_the_wrong_language_is_not_also_novel(router):
    (assessment,) = assess(router, "Schließen Sie das Ventil, bevor Sie die Abdeckung entfernen.")
    assert (assessment.language_problem, assessment.is_novel) == ("wrong_language", False)


@pytest.mark.parametrize(("least", "is_judged"), [(6, True), (7, False)])
def test_a_document_under_min_words_is_not_judged(router, language_checks, least, is_judged):
    assert assess(with_settings(router, routing={"min_words": least}), GIBBERISH)[0].is_novel is is_judged
    assert bool(language_checks) is is_judged


def test_a_language_that_cannot_be_detected_is_named_as_such(router, monkeypatch):
    monkeypatch.setattr(detection, "detect", lambda _: [None])
    assert assess(router, MANUALS, source_lang=None)[0].language_problem == "undetected_language"


def merits_by_rule(batch):
    scored = ScoredSentences(batch.profile.tables, batch.text.tokens)
    return {
        "calibrated": batch.verdicts.fit.confidences,
        "likelihood": batch.documents.by_domain(LIKELIHOODS),
        "weight": batch.documents.by_domain(WEIGHTS),
        "js": -scored.js_at_equal_sizes(batch.documents, batch.text.document_offsets),
    }


@pytest.mark.parametrize("rule", ["calibrated", "likelihood", "weight", "js"])
def test_each_rule_takes_the_domain_that_is_best_by_its_own_measure(router, rule):
    batch = assess(with_settings(router, routing={"rule": rule}), *SCRAPS)[0].batch
    merits = merits_by_rule(batch)
    own = merits.pop(rule)
    assert (own[np.arange(len(own)), batch.verdicts.domains] == own.max(axis=1)).all()
    assert all(
        (batch.verdicts.domains != other.argmax(axis=1)).any()
        for other in [*merits.values(), -batch.documents.by_domain(JS)]
    )


def test_the_weight_rule_follows_the_probabilities_when_the_background_has_it_all(router):
    batch = assess(with_settings(router, routing={"rule": "weight"}), [])[0].batch
    assert not batch.documents.by_domain(WEIGHTS).any()
    assert batch.verdicts.domains[0] == batch.verdicts.fit.confidences[0].argmax()


def test_a_lone_sentence_has_its_documents_domain(router):
    decisions = with_settings(router, routing={"rule": "js"}).route_many(document([scrap]) for scrap in SCRAPS)
    assert all(decision["sentences"][0]["domain"] == decision["domain"] for decision in decisions)


def shares_of(router, segments, familiarity_of=None):
    """Each domain's share of familiar tokens in a document that was found novel."""
    scorer, batch = (
        scoring.ProfileScorer(router.bundle.profiles["en"], router.settings.routing),
        assess(router, segments)[0].batch,
    )
    scored = ScoredSentences(batch.profile.tables, batch.text.tokens)
    familiarity_of = familiarity_of or partial(scorer._familiarity, batch.text, [segments], scored)
    rows, bounds = np.array([0]), batch.text.document_offsets
    return blends.familiar_shares(rows, bounds, batch.sentences, batch.sentence_domains, familiarity_of)[0]


def test_a_blend_has_each_domains_share_of_the_tokens_as_far_as_they_are_familiar(router):
    tokens = np.array([2 * (len(tokenise(GOVERNMENT)) + 1), len(tokenise(MANUALS)) + 1, 0])
    familiarity = assess(router, [GOVERNMENT] * 2, [MANUALS], [NEWS])[0].reading.fit.familiarity
    assert shares_of(router, [GOVERNMENT, GOVERNMENT, MANUALS]) == pytest.approx(familiarity * tokens / tokens.sum())


def test_each_domains_sentences_are_judged_apart_from_the_others(router):
    judged = []
    shares_of(router, [NEWS, GOVERNMENT, MANUALS, NEWS], lambda parts: judged.extend(np.split(*parts)[1:-1]) or 1)
    assert [part.tolist() for part in judged] == [[1], [2], [0, 3]]


def test_a_part_of_a_document_measures_as_it_would_alone(router):
    profile, sentences = router.bundle.profiles["en"], [NEWS, "Close it.", GOVERNMENT, MANUALS, NEWS]
    part, alone = (
        ScoredSentences(profile.tables, profile.tokeniser.tokenise(own)).measure(
            Selection(np.array(chosen), np.array([0, 3]))
        )
        for own, chosen in ((sentences, [0, 2, 4]), (sentences[::2], [0, 1, 2]))
    )
    assert part.values == pytest.approx(alone.values, abs=1e-4)


def test_text_of_one_domain_is_no_blend(router):
    assert not shares_of(router, [MANUALS, MANUALS]).any()


def test_a_document_is_no_blend_if_most_of_it_is_foreign(router):
    segments = [GOVERNMENT, GOVERNMENT, MANUALS, f"Rinse the filter {GIBBERISH * 9}"]
    assert 0 < shares_of(router, segments).sum() < blends.FAMILIAR_SHARE
    assert not assess(router, segments)[0].is_blend


def test_a_blend_is_routed_by_its_heaviest_domain(router, monkeypatch):
    monkeypatch.setattr(blends, "familiar_shares", lambda *_: np.array([[0.1, 0, 0.9], [0.1, 0, 0.3]]))
    blend, other = assess(router, *[["xkq zzvb wprt", "qqj mmnbv lkjh the the"]] * 2)
    assert (blend.is_blend, blend.is_novel, blend.domain, blend.probabilities) == (True, False, 2, [0.1, 0, 0.9])
    assert (other.is_blend, other.is_novel) == (False, True)


def test_documents_of_several_languages_keep_their_order(bilingual):
    german = lines_of(bilingual.with_name("news.de"))[0]
    sent = [document(german, source_lang="de", id=0), document(id=1), document(source_lang="fr", id=2), {"id": 3}] * 2
    router = Router.from_config(bilingual)
    assert [(one.get("id"), one.get("domain")) for one in router.route_many(sent)] == [
        (0, "news"), (1, "manuals"), (2, None), (None, None),
    ] * 2  # fmt: skip


FIGURES = [f"{2000 + row} {row * 731:,} {row}.5%" for row in range(9)]


@pytest.mark.parametrize("segments", [[MANUALS, NEWS, *FIGURES], [MANUALS, NEWS] * 4])
def test_rows_of_figures_and_repeats_change_the_scores_and_not_the_judgement(router, segments):
    plain, diluted = (router.route(document(own)) for own in ([MANUALS, NEWS], segments))
    assert [diluted[name] for name in ("domain", "confidence")] == [plain["domain"], pytest.approx(plain["confidence"])]
    assert len(diluted["sentences"]) == len(segments)
    assert (diluted["js"] == plain["js"]) is (FIGURES[0] not in segments)


def test_a_sentence_is_no_repeat_of_another_documents(router):
    alone, (together, _) = assess(router, [MANUALS, NEWS])[0], assess(router, [MANUALS, NEWS], [MANUALS, GOVERNMENT])
    assert together.probabilities == pytest.approx(alone.probabilities)


def test_confidence_allows_for_text_of_no_domain_unless_the_unknown_rate_is_zero(router):
    sent = document(
        "Our cat adores warm laundry, cardboard boxes and sleepy afternoons. She purrs whenever anyone sings."
    )
    trusting = with_settings(router, routing={"unknown_rate": 0})
    assert router.route(sent)["confidence"] < 0.5 < trusting.route(sent)["confidence"]
