"""`diff`: which documents a candidate bundle or configuration would send elsewhere."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from mt_router.routing.documents import Rejection
from mt_router.routing.records import Lines
from mt_router.routing.router import Outcome, Router


def _destination(outcome: Outcome) -> dict[str, str]:
    if isinstance(outcome, Rejection):
        return {"engine": "(rejected)", "reason": outcome.cause.value}
    return {"engine": "+".join(part.engine for part in outcome), "reason": "+".join(part.reason for part in outcome)}


def diff(current: Router, candidate: Router, batches: Iterable[Lines]) -> dict[str, Any]:
    documents = rejected = 0
    moved = []
    for lines in batches:
        for line, old, new in zip(
            lines.numbers, current.decide(lines.records), candidate.decide(lines.records), strict=True
        ):
            documents += 1
            before, after = _destination(old), _destination(new)
            decided = [outcome[0] for outcome in (old, new) if not isinstance(outcome, Rejection)]
            rejected += not decided
            if before["engine"] != after["engine"]:
                moved.append({"id": decided[0].fields()["id"], "line": line, "before": before, "after": after})
    moves = Counter((one["before"]["engine"], one["after"]["engine"]) for one in moved)
    return {
        "current": current.bundle.hash,
        "candidate": candidate.bundle.hash,
        "documents": documents,
        "rejected_by_both": rejected,
        "moves": [{"from": old, "to": new, "documents": count} for (old, new), count in moves.most_common()],
        "moved": moved,
    }
