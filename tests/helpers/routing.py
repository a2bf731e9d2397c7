"""Settings, assessments and policies made by hand, for testing the policy without any scores."""

from pathlib import Path

import numpy as np

from mt_router import Router
from mt_router.config.load import parse_settings
from mt_router.messages.decision import Reason
from mt_router.messages.document import Document
from mt_router.model.fit import Fit
from mt_router.model.learnt import GainTables, LearntGains
from mt_router.routing.assessment import Assessment
from mt_router.routing.eligibility import EligibleEngines
from mt_router.routing.gains import Estimator, Reading
from mt_router.routing.policy import STEPS, Policy
from mt_router.routing.step import Shortlist, Unavailable
from mt_router.text.rules import TextRules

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


def assessed(probabilities=(1, 0, 0), content="", pin=None, familiarity=1.0, **facts):
    """An ordinary English document for translation into German, unless `facts` say otherwise."""
    document = Document(b'{"id":1}', content, source_lang="en", target_lang="de", pin_engine=pin)
    own, familiarity = np.array([probabilities], float), 0 if facts.get("is_novel") else familiarity
    fit = Fit(familiarity * own, (1 - familiarity) * own, own)
    reading = Reading(None, fit, np.array([facts.get("is_blend", False)]))
    usual = {"words": 50, "domain": int(own.argmax()), "probabilities": probabilities, "reading": reading}
    return Assessment(document, **usual | facts)


def learnt_levels(**surpluses):
    """As if outcomes had shown that each of these engines does so much better than the prior expects, on any text."""
    levels = np.zeros((2 + 3 * len(DOMAINS), len(surpluses)))
    levels[0] = [surpluses[name] for name in sorted(surpluses)]
    return LearntGains("en", "de", dict.fromkeys(sorted(surpluses), 100), TextRules(), GainTables(levels))


def estimator_of(engines=SPECIALISTS | GENERAL, learnt=None, tenant=None, **sections):
    settings = settings_with(engines, **sections)
    return Estimator(settings, EligibleEngines(settings.engines, DOMAINS, "en", "de", tenant), learnt)


def policy_of(engines=SPECIALISTS | GENERAL, steps=STEPS, **sections):
    return Policy(estimator_of(engines, **sections), steps)


def run_step(step, assessment, engines=SPECIALISTS | GENERAL, before=None, unavailable=None, **sections):
    """What one step alone makes of the shortlist `before`, which by default is the general engine."""
    before, estimator = before or Shortlist(["general"], Reason.NO_SPECIALIST), estimator_of(engines, **sections)
    return step(estimator.settings, estimator).apply(assessment, before, unavailable or Unavailable())
