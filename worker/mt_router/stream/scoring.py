"""Decides a batch's records, so that a fault of ours on one of them costs only that one."""

from collections.abc import Sequence

from mt_router.messages.rejection import Cause, Rejection
from mt_router.routing.encoding import Answer
from mt_router.routing.router import Router
from mt_router.routing.step import Unavailable
from mt_router.runtime.faults import ErrorRun
from mt_router.stream.backend import Flaw, Record

_FLAWS = {
    Flaw.TOO_LARGE: (Cause.TOO_LARGE, "far larger than limits.max_bytes once uncompressed; send it in parts"),
    Flaw.DAMAGED: (Cause.UNREADABLE, "its Kafka batch is damaged"),
}


def flaw_rejection(flaw: Flaw) -> Rejection:
    """Return the rejection of a record that could not be read."""
    return Rejection(*_FLAWS[flaw])


def _decide_alone(router: Router, record: Record, unavailable: Unavailable, errors: ErrorRun) -> Answer:
    if record.flaw:
        return flaw_rejection(record.flaw)
    try:
        (answer,) = router.decide([record.value], unavailable)
    except Exception as error:
        limit = router.settings.watch.max_internal_errors
        errors.add("scoring_failed", error, limit, partition=record.partition.number, offset=record.offset)
        return Rejection(Cause.INTERNAL_ERROR, f"scoring failed with {type(error).__name__}; see the log")
    if not isinstance(answer, Rejection):
        errors.end()
    return answer


def decide(router: Router, records: Sequence[Record], unavailable: Unavailable, errors: ErrorRun) -> list[Answer]:
    """Answer each record. Raises `InternalError` when too many have failed with no decision between them."""
    if not any(record.flaw for record in records):
        try:
            answers = list(router.decide([record.value for record in records], unavailable))
        except Exception:
            pass  # Each is tried alone, which finds and logs the ones at fault.
        else:
            if not all(isinstance(answer, Rejection) for answer in answers):
                errors.end()
            return answers
    return [_decide_alone(router, record, unavailable, errors) for record in records]
