"""Finds another engine for a decision whose own is down. The router's policy chooses it, as it chose the first."""

from collections.abc import Set

import orjson

from mt_router.messages.decision import RESERVED
from mt_router.messages.document import Document
from mt_router.messages.rejection import each_of
from mt_router.routing.decoding import fields_as_written
from mt_router.routing.encoding import EncodedDecision
from mt_router.routing.policy import Choice
from mt_router.routing.router import Router
from mt_router.routing.step import Unavailable
from mt_router.translation.assignments import Assignment

_DECIDED = RESERVED - {"split_part"}


def divert(router: Router, assignment: Assignment, closed: Set[str]) -> EncodedDecision | None:
    """Decide again without the assigned engine and those in `closed`. Returns None if no other may take it.

    A document only ever moves down its shortlist, so two engines that are down cannot pass it back and forth.
    """
    fields = {name: value for name, value in fields_as_written(assignment.document.raw).items() if name not in _DECIDED}
    (document,) = router.decode([orjson.dumps({name: value for name, value in fields.items() if name != "split_part"})])
    if not isinstance(document, Document):
        return None
    document.raw = orjson.dumps(fields)
    assessments = router.assess([document], whole=True)
    (usual,) = router.choose(assessments)
    if not isinstance(first := each_of(usual)[0], Choice):
        return None
    ranked = list(first.trace[-1][1].engines) if first.trace else [first.engine]
    passed = {assignment.engine, *ranked[: ranked.index(assignment.engine) if assignment.engine in ranked else 0]}
    passed.update(filter(None, [first.preferred, first.engine if first.engine in closed else None]))
    (chosen,) = router.choose(assessments, Unavailable(frozenset(passed), frozenset(closed)))
    if not isinstance(choice := each_of(chosen)[0], Choice) or choice.engine in passed:
        return None
    (answer,) = router.encode([chosen])
    return decision if isinstance(decision := each_of(answer)[0], EncodedDecision) else None
