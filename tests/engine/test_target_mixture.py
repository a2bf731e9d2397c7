import pytest

from helpers.bilingual import mirrored
from helpers.texts import MANUALS, NEWS, document
from mt_router import Router
from mt_router.engine import TargetMixture

RIGHT, WRONG = mirrored(["Check the filter and close the valve.", "The Committee shall report to the Council."])


@pytest.fixture(scope="module")
def mixture(bilingual):
    return TargetMixture(bilingual.parent / "bundle", "de-AT")


@pytest.fixture(scope="module")
def decision(bilingual):
    return Router.from_config(bilingual).route(document(MANUALS + NEWS))


def test_source_weights_fit_the_target_better_than_the_background(mixture, decision):
    hybrid, background = (mixture.weights(decision, 0, weighting) for weighting in ("hybrid", "background"))
    assert mixture.score(RIGHT, hybrid) > mixture.score(RIGHT, background)


def test_reranking_prefers_the_hypothesis_of_the_domain(mixture, decision):
    assert mixture.rerank([(WRONG, -1.0), (RIGHT, -1.0)], mixture.weights(decision))[0][0] == RIGHT


def test_a_domain_without_a_target_model_gives_its_weight_to_the_background(mixture):
    decision = {"components": ["news", "other", "background"], "weights": [0.5, 0.3, 0.2], "sentences": []}
    assert mixture.weights(decision).tolist() == [0, 0, 0.5, 0.5]
