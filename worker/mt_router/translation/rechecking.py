"""Holds a decision to today's rules, since it may have waited on its topic from before they were written."""

from dataclasses import replace

import orjson

from mt_router.config.rules import place_of
from mt_router.messages.rejection import Cause, Rejection
from mt_router.messages.result import Failure
from mt_router.routing.router import Router
from mt_router.text import detection
from mt_router.translation.assignments import Assignment


def check_rules(router: Router, assignment: Assignment) -> None:
    """Raise `Failure` unless the rules let the decision's document reach its engine."""
    document = assignment.document
    if router.field_names:  # `[fields]` may be as new as the rule.
        try:
            found = router.field_names.missing(orjson.loads(document.raw))
        except Rejection as rejection:
            raise Failure(rejection.cause, rejection.message) from None
        tenant = found.get("tenant", document.tenant)
        document = replace(document, tenant=tenant and str(tenant), metadata=found.get("metadata", document.metadata))
    if document.source_lang and "detected_lang" in assignment.fields:  # The router's rules saw the script too.
        words = detection.sample(document.content) or ""
        document = replace(document, source_lang=detection.with_script(document.source_lang, words))
    if not (ruling := router.ruling_for(document)).allows(assignment.engine):
        message = f"engine {assignment.engine} is now barred by {place_of(ruling.confining)}; send it again"
        raise Failure(Cause.NO_ENGINE, message)
