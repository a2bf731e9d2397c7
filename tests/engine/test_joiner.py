import json

import pytest

from helpers.routing import with_settings
from helpers.texts import MANUALS, NEWS, document
from mt_router.engine import Joiner


@pytest.fixture
def parts(router):
    splitting = with_settings(router, routing={"split": True})
    return lambda sent: list(splitting.route_many([sent]))


def test_the_joiner_names_a_missing_part_and_still_takes_it_late(parts):
    now = [0]
    joiner, (first, second) = Joiner(timeout_s=10, clock=lambda: now[0]), parts(document(MANUALS + NEWS))
    joiner.add(json.loads(json.dumps(first)), "Eins.")
    assert joiner.overdue() == []
    now[0] = 11
    assert [str(late) for late in joiner.overdue() + joiner.overdue()] == [
        "document 'd' lacks part 1 (of 2, counted from 0)"
    ]
    assert joiner.add(second, "Zwei.").translation == "Eins. Zwei. "
