"""What `[[rules]]` do to a document. test_confinement.py holds them under random configurations."""

import json

import jsonschema
import pytest

from helpers.commands import cli_here
from helpers.routing import with_settings
from helpers.shared_data import ROOT
from helpers.texts import GOVERNMENT, MANUALS, NEWS, document

DECISION = jsonschema.Draft202012Validator(json.loads((ROOT / "schemas/decision.schema.json").read_text()))
ENGINES = {name: {"domains": name} for name in ("government", "manuals", "news")} | {"general": {"fallback": True}}


def decide(router, rules, sent, engines=None, **sections):
    answers = list(with_settings(router, ENGINES | (engines or {}), rules=rules, **sections).route_many([sent]))
    for answer in answers:
        if "error" not in answer:
            DECISION.validate(answer)
    return answers[0] if len(answers) == 1 else answers


@pytest.mark.parametrize(
    ("when", "matching", "other"),
    [
        ({"tenant": ["a", "b"]}, {"tenant": "b"}, {"tenant": "c"}),
        ({"tenant": "a"}, {"tenant": "a"}, {}),
        ({"tenant": "Acme "}, {"tenant": " ACME"}, {"tenant": "acme-2"}),
        ({"metadata.kind": "ui"}, {"metadata": '{"kind": "UI"}'}, {"metadata": '{"kind": "ui"'}),
        ({"source_lang": "en"}, {"source_lang": "EN_gb"}, {"source_lang": "de"}),
        ({"source_lang": "en"}, {"source_lang": None}, {"source_lang": None, "text": "Hi"}),
        ({"target_lang": "pt-BR"}, {"target_lang": "pt-BR"}, {"target_lang": "pt-PT"}),
        ({"format": "html"}, {"format": "text/html"}, {}),
        ({"format": "text"}, {}, {"format": "markdown"}),
        ({"metadata.kind": "ui"}, {"metadata": {"kind": "ui"}}, {"metadata": "ui"}),
        ({"metadata.kind": "ui"}, {"metadata": {"kind": ["help", "ui"]}}, {"metadata": {"kind": {"a": "ui"}}}),
        ({"metadata.a.b": 42}, {"metadata": {"a": {"b": "42"}}}, {"metadata": {"a": 42}}),
        ({"metadata.a.b": "42"}, {"metadata": {"a.b": 42.0}}, {"metadata": {"b": 42}}),
        ({"metadata.secret": True}, {"metadata": {"secret": True}}, {"metadata": {"secret": 1}}),
        ({"tenant": "a", "format": "html"}, {"tenant": "a", "format": "html"}, {"tenant": "a"}),
    ],
)
def test_a_rule_matches_on_every_key(router, when, matching, other):
    rules = [{"when": when, "engines": "news"}]
    confined, free = (decide(router, rules, document() | fields) for fields in (matching, other))
    assert (confined["engine"], confined["mt_router"]["rules"]) == ("news", [1])
    assert free == decide(router, [], document() | other)


CLASHING = [
    {"when": {"tenant": "a"}, "engines": ["manuals", "news", "general"]},
    {"when": {"format": "html"}, "engines": ["government", "general"]},
    {"when": {"metadata.secret": True}, "engines": "government"},
]


def test_the_lists_of_all_matching_rules_intersect(router):
    decision = decide(router, CLASHING, document(tenant="a", format="html"))
    assert (decision["engine"], decision["mt_router"]["gains"]) == ("general", {"general": 0})


@pytest.mark.parametrize("pin", [None, "general"])
def test_a_document_with_no_engine_left_is_rejected_with_the_rules_place(router, pin):
    rejection = decide(router, CLASHING, document(tenant="a", metadata={"secret": True}, pin_engine=pin))
    assert rejection["error"] == "no_engine"
    assert rejection["message"].endswith("is left by rules 1 and 3 of [[rules]]")


def test_a_pin_cannot_leave_the_rules(router):
    rejection = decide(router, CLASHING, document(tenant="a", pin_engine="government"))
    assert (rejection["error"], rejection["message"]) == (
        "invalid_pin",
        "pin_engine: government is barred by rule 1 of [[rules]]",
    )


def test_a_document_waits_for_its_only_engine(router):
    decision = decide(
        router, [{"engines": "manuals"}], document(), {"manuals": {"domains": "manuals", "drained": True}}
    )
    assert (decision["engine"], decision["reason"]) == ("manuals", "matched")


def test_without_a_fallback_a_general_engine_stands_in_before_a_specialist(router):
    rules, own = [{"engines": ["news", "manuals", "own"]}], {"own": {}}
    assert [decide(router, rules, document(text), own)["engine"] for text in (MANUALS, "Hi")] == ["manuals", "own"]


def test_a_canary_does_not_stand_in_ahead_of_its_engine(router):
    engines = {"manuals": {"domains": "manuals", "canary": {"engine": "new", "share": 0}}, "new": {}}
    assert decide(router, [{"engines": ["new", "manuals"]}], document("Hi"), engines)["engine"] == "manuals"


def test_the_gain_of_a_specialist_that_stands_in_still_counts_from_the_general_engine(router):
    ours = decide(router, [{"engines": ["news", "manuals"]}], document("Hi"))["mt_router"]
    assert (ours["gains"], ours["over"]) == ({"manuals": -1.25, "news": -1.25}, "general")


def test_each_target_is_judged_alone(router):
    rules = [{"when": {"target_lang": "fr"}, "engines": "general"}]
    assert [one["engine"] for one in decide(router, rules, document(target_lang=["de", "fr"]))] == [
        "manuals",
        "general",
    ]


def test_an_unstated_target_does_not_slip_through_an_engine_that_has_only_one(router):
    rules, french = (
        [{"when": {"target_lang": "fr"}, "engines": "general"}],
        {"domains": "manuals", "target_langs": "fr"},
    )
    assert decide(router, rules, document(), {"manuals": french})["engine"] == "general"


@pytest.mark.parametrize(
    ("when", "sent"), [({"tenant": "a"}, {"tenantId": "a"}), ({"metadata.k": 1}, {"Metadata": {"k": 1}})]
)
def test_a_look_alike_field_does_not_slip_through(router, when, sent):
    rules = [{"when": when, "engines": "news"}]
    assert decide(router, rules, document(**sent))["error"] == "misnamed_field"
    mapped = {next(iter(sent)): next(iter(when)).partition(".")[0]}
    assert decide(router, rules, document(**sent), fields=mapped)["engine"] == "news"


@pytest.mark.parametrize(
    "sent",
    [
        document(),
        document("OK"),
        document(""),
        document("OK", source_lang=None),
        document("Schalten Sie die Pumpe aus und schließen Sie das Ventil.", source_lang="de"),
        document("Schalten Sie die Pumpe aus und schließen Sie das Ventil."),
        document(MANUALS + GOVERNMENT + NEWS),
    ],
)
def test_a_rule_sets_the_domain_whatever_the_scores(router, sent):
    ruled, usual = decide(router, [{"domain": "news"}], sent, routing={"split": True}), decide(router, [], sent)
    assert [ruled[name] for name in ("engine", "reason", "domain", "confidence")] == ["news", "matched", "news", 1]
    assert (ruled["mt_router"]["gains"]["news"], ruled["mt_router"]["scored_domain"]) == (5, usual["domain"])
    assert (ruled["js"], ruled["sentences"]) == (usual["js"], usual["sentences"])


def test_a_ruled_domain_leaves_the_rest_of_its_batch_alone(router):
    ruled = with_settings(router, rules=[{"when": {"tenant": "a"}, "domain": "news"}])
    first, second, third = ruled.route_many([document(), document(tenant="a"), document()])
    assert (first, second["engine"], third) == (router.route(document()), "news", first)


def test_the_first_domain_wins_and_confinement_and_pins_beat_it(router):
    rules = [{"domain": "news"}, {"domain": "government"}, {"when": {"tenant": "a"}, "engines": ["manuals", "general"]}]
    found = [decide(router, rules, document(**own)) for own in ({}, {"tenant": "a"}, {"pin_engine": "manuals"})]
    assert [(one["engine"], one["reason"], one["domain"]) for one in found] == [
        ("news", "matched", "news"),
        ("general", "no_specialist", "news"),
        ("manuals", "pinned", "news"),
    ]


def test_the_quality_table_is_read_for_the_ruled_domain(router):
    quality = {"news": {"news": 10}, "government": {"news": 30}, "general": {"news": 20}}
    assert decide(router, [{"domain": "news"}], document("OK"), quality=quality)["engine"] == "government"


def test_explain_names_the_rules_that_applied(own_sample):
    rules = ['when.tenant = "b"\ndomain = "manuals"', 'when.tenant = "a"\ndomain = "news"', 'engines = ["news"]']
    own_sample.write_text(own_sample.read_text() + "".join(f"[[rules]]\n{rule}\n" for rule in rules))
    arguments = "explain", "-c", own_sample, "--text", "OK", "--tenant", "a"
    rows = [line.split() for line in cli_here(*arguments).stdout.splitlines()]
    assert " ".join(rows[0]) == "Engine news, reason matched: rule 2 of [[rules]] sets its domain to news."
    assert ["2", "tenant", "=", "a", "news"] in rows
    assert [rule["number"] for rule in json.loads(cli_here(*arguments, "--json").stdout)["rules"]] == [2, 3]


def test_many_tenants_engines_do_not_multiply_a_batchs_gains(router):
    engines = {f"own{number}": {"fallback": True, "tenants": f"t{number}"} for number in range(100)}
    records = [json.dumps(document(tenant=f"t{number % 100}")).encode() for number in range(300)]
    choices = [choice for (choice,) in with_settings(router, engines).choose_records(records)]
    assert [choice.engine for choice in choices] == 3 * list(engines)
    assert max(choice.gains.expected.shape[0] for choice in choices) < 30
