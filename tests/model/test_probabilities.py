import numpy as np
import pytest
from scipy.special import softmax

from helpers.measures import made_measures
from mt_router.model.probabilities import Logit, Signals, domain_probabilities

JS = np.array([[0.5, 0.6]])


def measures(tokens):
    """Two domains, whose signals are the same at any length."""
    evidence = np.array([[1, -1, 25]]) * tokens / 25
    return made_measures([tokens], np.array([[-4, -6, -5]]) * tokens, evidence, [[0.7, 0.2, 0.1]], JS)


def only(signal, slopes):
    return Logit(np.array(Signals(*[[0, 0, 0]] * 4)._replace(**{signal: slopes})), np.zeros((2, 3)))


@pytest.mark.parametrize(
    ("signal", "logits"),
    [("likelihood", [1, -1]), ("classifier", [0.2, -0.2]), ("weight", [0.7, 0.2]), ("js", [-5, -6])],
)
@pytest.mark.parametrize("tokens", [5, 300])
def test_each_signal_has_its_own_slope_and_does_not_depend_on_length(signal, logits, tokens):
    assert domain_probabilities(only(signal, [1, 0, 0]), measures(tokens))[0] == pytest.approx(softmax(logits))


@pytest.mark.parametrize(("tokens", "slope"), [(25, 0.3), (100, 0.8), (400, 2.4), (4000, 2.4)])
def test_a_slope_grows_with_length_until_it_saturates(tokens, slope):
    found = domain_probabilities(only("likelihood", [0, 0.2, 0.1]), measures(tokens))
    assert found[0] == pytest.approx(softmax([slope, -slope]))


def test_a_bias_favours_its_domain():
    model = only("js", [0, 0, 0])._replace(biases=np.array([[0, 0, 0], [1, 0, 0]]))
    assert domain_probabilities(model, measures(25))[0] == pytest.approx(softmax([0, 1]))
