"""Under any configuration, no way to an engine takes a document outside its rules."""

import json
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.routing import settings_with
from helpers.texts import GOVERNMENT, MANUALS, NEWS
from mt_router import Rejection, Router, RouterError
from mt_router.analysis import trial
from mt_router.analysis.sampling import Candidate
from mt_router.api.access import Caller
from mt_router.messages.rejection import each_of
from mt_router.routing.step import Unavailable
from mt_router.translation.assignments import Assignment
from mt_router.translation.diverting import divert

NAMES, DOMAINS = ("e0", "e1", "e2", "e3", "e4"), ("government", "manuals", "news")
CONNECTOR = {"kind": "python", "callable": "mt_router.translation.stand_in:capitals"}
VALUES = {"tenant": ["a", "b"], "target_lang": ["de", "fr"], "format": ["text", "html"], "metadata.kind": ["x", "y"]}
MIXED = 2 * MANUALS + 2 * GOVERNMENT + 2 * NEWS
TEXTS = [MANUALS, NEWS, MIXED, MIXED, MIXED, "Hi", "Zebras graze quietly beneath violet moons."]


def maybe(chance, value):
    return value if chance.random() < 0.4 else None


def random_sections(chance):
    engines = {
        name: {
            "domains": chance.sample(DOMAINS, chance.randrange(3)),
            "fallback": chance.random() < 0.4,
            "drained": chance.random() < 0.15,
            "target_langs": maybe(chance, maybe(chance, [chance.choice(["de", "fr"])])),
            "tenants": maybe(chance, maybe(chance, ["a"])),
            "price": chance.choice([0, 0, 10, 100]),
            "canary": maybe(
                chance, {"engine": chance.choice([other for other in NAMES if other != name]), "share": 0.7}
            ),
            "connector": CONNECTOR,
        }
        for name in NAMES
    }
    rules = [
        {
            "when": {key: chance.choice(VALUES[key]) for key in chance.sample(list(VALUES), chance.choice([1, 1, 2]))},
            "engines": chance.sample(NAMES, chance.randint(1, 4)),
            "domain": maybe(chance, maybe(chance, chance.choice(DOMAINS))),
        }
        for _ in range(chance.randint(1, 4))
    ]
    quality = {name: {domain: chance.randrange(40) for domain in DOMAINS} for name in maybe(chance, NAMES) or ()}
    routing = {"split": chance.random() < 0.7, "point_value": maybe(chance, 2)}
    return engines, {"rules": rules, "quality": quality, "routing": routing}


def random_document(chance, number):
    return {
        "id": number,
        "text": chance.choice(TEXTS),
        "source_lang": chance.choice(["en", "en", "en", "es", None]),
        "target_lang": chance.choice(["de", "fr", ["de", "fr"], None]),
        "tenant": chance.choice(["a", "b", None]),
        "format": chance.choice(["text", "text", "html"]),
        "metadata": {"kind": chance.choice(["x", "y", "z"])},
        "pin_engine": maybe(chance, maybe(chance, chance.choice(NAMES))),
    }


def is_allowed(engines, rules, fields, engine):
    """The rules as the manual states them, written without the router."""
    targets = engines[engine]["target_langs"]
    facts = fields | {"metadata.kind": fields["metadata"]["kind"]}
    facts["target_lang"] = fields["target_lang"] or (targets and targets[0])
    matching = (rule for rule in rules if all(facts[key] == value for key, value in rule["when"].items()))
    return all(engine in rule["engines"] for rule in matching)


def ways_to_engines(router, sent, chance):
    """Yield each way, with the fields that an engine would get, and that engine."""
    unavailable = Unavailable(*(frozenset(chance.sample(NAMES, chance.randrange(3))) for _ in range(2)))
    (by_key,) = router.decode([json.dumps(sent | {"tenant": None}).encode()])
    Caller(True, sent["tenant"]).confine(by_key)
    answers = {
        "routed": router.decide([json.dumps(sent).encode()], unavailable),
        "api": router.decide_documents([by_key]),
    }
    for way, (answer,) in answers.items():
        for decision in each_of(answer):
            while decision and not isinstance(decision, Rejection):
                fields = decision.fields()
                marks = [name for name in ("split_part", "canary_for") if name in fields | fields["mt_router"]]
                for name in (way, fields["reason"], *marks):
                    yield name, fields | {"tenant": sent["tenant"]}, decision.engine
                decision = divert(router, Assignment.read(decision.payload), {decision.engine})
                way = "diverted again"
                if chance.random() < 0.5:
                    break
    if isinstance(sent["target_lang"], str):
        pinning = trial.pinning_router(router.settings)
        for task in trial.plan(pinning, [Candidate(sent, None, None, "")], []).tasks:
            yield from (("trial", sent, name) for name in task.engines)


def test_no_document_leaves_its_rules(router):
    confined = Counter()

    @settings(max_examples=300)
    @given(st.randoms(use_true_random=True))
    def check(chance):
        engines, sections = random_sections(chance)
        try:
            own = Router(settings_with(engines, **sections), router.bundle)
        except RouterError as error:
            assert "leaves no engine" in str(error)  # noqa: PT017
            return
        for number in range(12):
            for way, fields, engine in ways_to_engines(own, random_document(chance, number), chance):
                assert is_allowed(engines, sections["rules"], fields, engine), way
                confined[way] += not all(is_allowed(engines, sections["rules"], fields, name) for name in NAMES)

    check()
    ways = ["routed", "api", "trial", "diverted again", "split_part", "canary_for", "matched", "pinned", "diverted"]
    ways += ["best_quality", "best_value", "too_short", "unknown_domain", "unsupported_language"]
    assert [way for way in ways if confined[way] < 10] == []  # Each was tried on documents that a rule confines.
