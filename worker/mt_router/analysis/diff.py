"""`diff`: which documents a candidate bundle or configuration would send elsewhere."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypedDict

from mt_router.messages.rejection import Rejection, each_of
from mt_router.routing.json_lines import Lines
from mt_router.routing.policy import Choice
from mt_router.routing.router import Router

Move = TypedDict("Move", {"from": str, "to": str, "documents": int})


class Destination(TypedDict):
    """Where a document goes, and why. The values for a split document are its parts', joined with `+`."""

    engine: str
    reason: str


class MovedDocument(TypedDict):
    """A document that the candidate sends elsewhere."""

    id: str | int | float
    line: int
    before: Destination
    after: Destination


class Diff(TypedDict):
    """How two routers differ on a sample. `current` and `candidate` are their bundles' hashes."""

    current: str
    candidate: str
    documents: int
    rejected_by_both: int
    moves: list[Move]
    moved: list[MovedDocument]


def _destination(choices: Sequence[Choice | Rejection]) -> Destination:
    places = (("(rejected)", one.cause) if isinstance(one, Rejection) else (one.engine, one.reason) for one in choices)
    engines, reasons = zip(*places, strict=True)
    return Destination(engine="+".join(engines), reason="+".join(reasons))


def diff(current: Router, candidate: Router, batches: Iterable[Lines]) -> Diff:
    """Route a sample with both routers, and list the documents whose engines differ."""
    documents = rejected = 0
    moved = []
    for numbers, records in batches:
        for line, old, new in zip(
            numbers, current.choose_records(records), candidate.choose_records(records), strict=True
        ):
            documents += 1
            old, new = each_of(old), each_of(new)
            before, after = _destination(old), _destination(new)
            routed = [one.assessment.document for one in (*old, *new) if isinstance(one, Choice)]
            rejected += not routed
            if before["engine"] != after["engine"]:
                moved.append(MovedDocument(id=routed[0].fields()["id"], line=line, before=before, after=after))
    moves = Counter((one["before"]["engine"], one["after"]["engine"]) for one in moved)
    return Diff(
        current=current.bundle.hash,
        candidate=candidate.bundle.hash,
        documents=documents,
        rejected_by_both=rejected,
        moves=[{"from": old, "to": new, "documents": count} for (old, new), count in moves.most_common()],
        moved=moved,
    )
