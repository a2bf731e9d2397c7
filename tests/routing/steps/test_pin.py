import pytest

from helpers.routing import GENERAL, assessed, run_step
from mt_router import Rejection
from mt_router.routing.steps.pin import Pin


def test_a_document_without_a_pin_is_left_alone():
    assert run_step(Pin, assessed()) is None


def test_a_pin_narrows_to_its_engine():
    shortlist = run_step(Pin, assessed(pin="b"))
    assert (shortlist.engines, shortlist.reason, shortlist.is_final) == (["b"], "pinned", True)


@pytest.mark.parametrize(("pin", "message"), [("secret", "names no configured"), ("french", "does not serve en to de")])
def test_a_pin_to_an_engine_that_is_not_eligible_is_rejected(pin, message):
    with pytest.raises(Rejection, match=message) as raised:
        run_step(Pin, assessed(pin=pin), {"french": {"target_langs": "fr"}} | GENERAL)
    assert raised.value.cause == "invalid_pin"
    assert "secret" not in raised.value.message
