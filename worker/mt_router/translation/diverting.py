"""Finds another engine for a decision whose own is down. The router's policy chooses it, as it chose the first."""

from collections.abc import Set

from mt_router.messages.document import Document
from mt_router.messages.rejection import Rejection
from mt_router.routing.encoding import EncodedDecision
from mt_router.routing.policy import Choice
from mt_router.routing.router import Router
from mt_router.routing.step import Unavailable
from mt_router.translation.assignments import Assignment


def divert(router: Router, assignment: Assignment, closed: Set[str]) -> EncodedDecision | None:
    """Decide again without the assigned engine and those in `closed`. Returns None if no other may take it.

    A document only ever moves down its shortlist, so two engines that are down cannot pass it back and forth.
    """
    (document,) = router.decode([assignment.as_sent()])
    if not isinstance(document, Document):
        return None
    document.raw = assignment.as_sent(with_part=True)
    assessments = router.assess([document], whole=True)
    (usual,) = router.choose(assessments)
    if isinstance(usual, Rejection) or not isinstance(first := usual[0], Choice):
        return None
    ranked = list(first.trace[-1][1].engines) if first.trace else [first.engine]
    passed = {assignment.engine, *ranked[: ranked.index(assignment.engine) if assignment.engine in ranked else 0]}
    passed.update(filter(None, [first.preferred, first.engine if first.engine in closed else None]))
    (chosen,) = router.choose(assessments, Unavailable(frozenset(passed), frozenset(closed)))
    if isinstance(chosen, Rejection) or not isinstance(choice := chosen[0], Choice) or choice.engine in passed:
        return None
    (answer,) = router.encode([chosen])
    return None if isinstance(answer, Rejection) or isinstance(answer[0], Rejection) else answer[0]
