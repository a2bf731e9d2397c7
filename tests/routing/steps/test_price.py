import pytest

from helpers.routing import assessed, learnt_levels, policy_of
from mt_router.routing.step import Unavailable


def chosen(engines, assessment=None, point_value=None, diverted=(), **sections):
    policy = policy_of(engines, routing={"point_value": point_value}, **sections)
    choice = policy.choose_whole(assessment or assessed(), Unavailable(frozenset(diverted)))
    assert all(shortlist.explanation() for _, shortlist in choice.trace)
    return choice.engine, choice.reason


def paid_specialist(price):
    return {"a": {"domains": "a", "price": price}, "general": {"fallback": True}}


@pytest.mark.parametrize(
    ("price", "point_value", "expected"),
    [(19, 4, ("a", "matched")), (21, 4, ("general", "best_value")), (10**6, None, ("a", "matched"))],
)
def test_a_specialists_five_points_are_weighed_against_its_price(price, point_value, expected):
    assert chosen(paid_specialist(price), point_value=point_value) == expected


def test_a_doubtful_gain_buys_less():
    assert chosen(paid_specialist(15), assessed(familiarity=0.6), 4) == ("general", "best_value")


FALLBACKS = {"dear": {"fallback": True, "price": 20}, "cheap": {"fallback": True, "price": 4}}


@pytest.mark.parametrize(("facts", "reason"), [({"is_novel": True}, "unknown_domain"), ({"words": 1}, "too_short")])
def test_price_breaks_a_tie_and_the_reason_stays(facts, reason):
    assert chosen(FALLBACKS, assessed(**facts)) == ("cheap", reason)


def test_the_cheaper_of_two_like_specialists_is_still_a_match():
    engines = {"first": {"domains": "a", "price": 2}, "second": {"domains": "a", "price": 1}, **FALLBACKS}
    assert chosen(engines) == ("second", "matched")
    assert chosen(engines, diverted={"first", "second"}) == ("cheap", "diverted")


def test_a_tie_in_the_quality_table_goes_to_the_cheaper():
    assert chosen(paid_specialist(1), quality={"a": {"a": 30}, "general": {"a": 30}}) == ("general", "best_value")


@pytest.mark.parametrize(("point_value", "engine"), [(None, "dear"), (9, "dear"), (7, "cheap")])
def test_a_measured_lead_holds_until_it_costs_too_much(point_value, engine):
    assert chosen(FALLBACKS, point_value=point_value, learnt=learnt_levels(dear=2, cheap=0))[0] == engine


def test_a_tenants_own_engine_is_not_left_for_a_tie():
    engines = FALLBACKS | {"own": {"fallback": True, "tenants": "acme", "price": 50}}
    assert chosen(engines, tenant="acme")[0] == "own"


def test_a_free_specialist_gets_other_text_sooner_once_it_is_measured():
    engines = {"unused": {}, "b": {"domains": "b"}, "general": {"fallback": True, "price": 10}}
    assert [chosen(engines, point_value=value)[0] for value in (1.8, 1.9)] == ["b", "general"]
    assert chosen(engines, point_value=7, learnt=learnt_levels(b=0, general=0)) == ("b", "best_value")
    assert chosen(engines, point_value=1, learnt=learnt_levels(b=-20, general=0))[0] == "general"


def test_a_pin_is_paid_for():
    assert chosen(paid_specialist(100), assessed(pin="a"), 1) == ("a", "pinned")
