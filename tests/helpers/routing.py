"""Settings, assessments and policies made by hand, for testing the policy without any scores."""

from pathlib import Path

from mt_router import Router
from mt_router.config.load import parse_settings
from mt_router.messages.decision import Reason
from mt_router.messages.document import Document
from mt_router.routing.assessment import Assessment
from mt_router.routing.eligibility import EligibleEngines
from mt_router.routing.policy import STEPS, Policy
from mt_router.routing.step import Shortlist, Unavailable

DOMAINS = ("a", "b", "c")
GENERAL = {"general": {"fallback": True}}
SPECIALISTS = {"a": {"domains": "a"}, "b": {"domains": "b"}}


def settings_with(engines, **sections):
    return parse_settings(
        {"engines": {name: {"topic": name, **own} for name, own in engines.items()}, **sections}, Path()
    )


def with_settings(router, engines=None, **sections):
    """A router on the same bundle, with other sections of router.toml, and with other engines if given."""
    own = {name: engine.model_dump() for name, engine in router.settings.engines.items()}
    return Router(settings_with(own if engines is None else engines, **sections), router.bundle)


def assessed(probabilities=(1, 0, 0), content="", pin=None, **facts):
    """An ordinary English document for translation into German, unless `facts` say otherwise."""
    document = Document(b'{"id":1}', content, source_lang="en", target_lang="de", pin_engine=pin)
    best = probabilities.index(max(probabilities))
    return Assessment(document, **{"words": 50, "domain": best, "probabilities": probabilities} | facts)


def _context(engines, sections):
    settings = settings_with(engines, **sections)
    return settings, EligibleEngines(settings.engines, DOMAINS, "en", "de", None)


def policy_of(engines=SPECIALISTS | GENERAL, steps=STEPS, **sections):
    return Policy(*_context(engines, sections), steps)


def run_step(step, assessment, engines=SPECIALISTS | GENERAL, before=None, unavailable=None, **sections):
    """What one step alone makes of the shortlist `before`, which by default is the general engine."""
    before = before or Shortlist(["general"], Reason.NO_SPECIALIST)
    return step(*_context(engines, sections)).apply(assessment, before, unavailable or Unavailable())
