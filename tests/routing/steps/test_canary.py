import json

import pytest

from helpers.commands import cli
from helpers.routing import GENERAL, assessed, policy_of
from helpers.texts import document
from mt_router.routing.step import Unavailable


def engines_with(share=1, **canary):
    own = {"canary": {"engine": "new", "share": share}}
    return {"a": {"domains": "a"} | own, "new": canary, "general": GENERAL["general"] | own}


def chosen(engines, assessment=None, diverted=(), closed=()):
    choice = policy_of(engines).choose_whole(
        assessment or assessed(), Unavailable(frozenset(diverted), frozenset(closed))
    )
    return choice.engine, choice.reason, choice.canary_for


def taken(share, field):
    policy, assessment, numbers = policy_of(engines_with(share)), assessed(), set()
    for number in range(40_000):
        setattr(assessment.document, field, str(number))
        numbers |= {number} if policy.choose_whole(assessment, Unavailable()).engine == "new" else set()
    return numbers


@pytest.mark.parametrize("field", ["id", "content"])
def test_the_share_holds_and_a_larger_one_keeps_its_documents(field):
    small, large = taken(0.05, field), taken(0.25, field)
    assert (len(small), len(large)) == (pytest.approx(2000, rel=0.08), pytest.approx(10_000, rel=0.03))
    assert small < large
    assert taken(0, field) == set()


def test_a_canary_is_marked_and_keeps_the_reason_even_of_a_narrowed_choice():
    assert chosen(engines_with()) == ("new", "matched", "a")
    assert chosen(engines_with(), assessed(words=1)) == ("new", "too_short", "general")


@pytest.mark.parametrize("canary", [{"target_langs": "fr"}, {"tenants": "acme"}, {"drained": True}])
def test_a_canary_that_may_not_take_it_changes_nothing(canary):
    assert chosen(engines_with(**canary)) == ("a", "matched", None)


def test_a_pinned_document_stays():
    assert chosen(engines_with(), assessed(pin="a")) == ("a", "pinned", None)


def test_a_canary_in_trouble_hands_its_documents_back():
    assert chosen(engines_with(), diverted={"new"}, closed={"new"}) == ("a", "diverted", None)
    assert chosen(engines_with(), closed={"new"}) == ("a", "matched", None)


def test_another_process_sends_a_retry_the_same_way(own_sample):
    own_sample.write_text(own_sample.read_text() + '[engines.manuals.canary]\nengine = "news"\nshare = 0.5\n')

    def marks(seed, **fields):
        sent = "".join(json.dumps(document(id=number, **fields)) + "\n" for number in range(40))
        printed = cli("route", "-c", own_sample, stdin=sent, env={"PYTHONHASHSEED": seed}).stdout.splitlines()
        return [(one["engine"], one["mt_router"].get("canary_for")) for one in map(json.loads, printed)]

    first = marks("1")
    assert set(first) == {("manuals", None), ("news", "manuals")}
    assert marks("2", metadata={"attempt": 2}) == first
