"""What is refused when rules, prices and canaries are loaded."""

import pytest

from helpers.routing import with_settings
from mt_router import RouterError, load_settings

BASE = """
[domains.law.corpora]
en = "law.txt"
[engines.law]
topic = "law"
domains = "law"
target_langs = ["de", "pt-BR"]
[engines.private]
topic = "private"
tenants = "acme"
[engines.general]
topic = "general"
fallback = true
"""
FIRST = '[[rules]]\nwhen = { tenant = ["acme", "globex"] }\nengines = ["law", "general"]\n[[rules]]\n'


def loaded(tmp_path, text):
    (path := tmp_path / "router.toml").write_text(BASE + text)
    return load_settings(path)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('engines = "lawn"', "engines: there is no engine 'lawn'; use one of law, private, general"),
        ('domain = "lawn"', "domain: there is no domain 'lawn'; use one of law"),
        ('engine = "law"', "engine: unknown key; did you mean 'engines'?"),
        ('when = { tennant = "a" }\ndomain = "law"', "when.tennant: unknown key; did you mean 'tenant'?"),
        ('when = { kind = "a" }\ndomain = "law"', "when.kind: unknown key; use one of tenant, source_lang"),
        ('when = { metadata = "a" }\ndomain = "law"', "when: name a key of the metadata"),
        ('when = { "metadata." = "a" }\ndomain = "law"', "when: name a key of the metadata"),
        ('when = { metadata = {} }\ndomain = "law"', "when: name a key of the metadata"),
        ('when = { "metadata.a" = 1, metadata.a = 2 }\ndomain = "law"', "when: metadata.a is written twice"),
        ('when = { "metadata.a" = [[1]] }\ndomain = "law"', "when.metadata.a: should be a string, a number"),
        ('when = "acme"\ndomain = "law"', "when: should be a table"),
        ('when = { tenant = [] }\ndomain = "law"', "when.tenant: an empty list can never match"),
        ('when = { tenant = "" }\ndomain = "law"', "when.tenant: an empty value counts as absent"),
        ('when = { source_lang = "und" }\ndomain = "law"', "when.source_lang: 'und' counts as absent"),
        ('when = { source_lang = "German" }\ndomain = "law"', "when.source_lang: 'German' is not a language tag"),
        ('when = { format = "pdf" }\ndomain = "law"', "when.format: should be 'text', 'html' or 'markdown'"),
        ('when = { tenant = "a" }', "it does nothing"),
        ("engines = []", "engines: an empty list leaves no engine"),
        ('when = { tenant = "b" }\nengines = "private"', "it leaves no engine for tenant b"),
        ('when = { target_lang = ["de", "fr"] }\nengines = "law"', "it leaves no engine for target_lang fr"),
        (
            'when = { tenant = "acme", format = "html" }\nengines = "private"',
            "it leaves no engine for tenant acme and format html: rules 1 and 2",
        ),
        (
            'when = { tenant = ["acme", "b"] }\nengines = "private"',
            "it leaves no engine for tenant acme: rules 1 and 2",
        ),
        ('when = { tenant = "acme*" }\ndomain = "law"', "when.tenant: there are no wildcards"),
        ('when = { target_lang = "jp" }\ndomain = "law"', "when.target_lang: 'jp' is no language's tag"),
    ],
)
def test_a_mistake_names_its_rule(tmp_path, rule, message):
    with pytest.raises(RouterError) as error:
        loaded(tmp_path, FIRST + rule)
    assert f"router.toml: rule 2 of [[rules]]: {message}" in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[rules]\ndomain = "law"', "rules: begin each rule with [[rules]]"),
        ("price = -1", "engines.general.price: should be greater than or equal to 0"),
        ("[routing]\npoint_value = 0", "routing.point_value: should be greater than 0"),
        ('canary = { engine = "general", share = 0.1 }', "engines.general.canary.engine: name another"),
        ('canary = { engine = "new", share = 0.1 }', "engines.general.canary.engine: name another"),
        ('canary = { engine = "law", share = 5 }', "engines.general.canary.share: should be less than or equal to 1"),
    ],
)
def test_other_mistakes_name_their_key(tmp_path, text, message):
    with pytest.raises(RouterError) as error:
        loaded(tmp_path, text)
    assert message in str(error.value)


@pytest.mark.parametrize(
    "rule",
    [
        'when = { format = "HTML" }\nengines = "private"',  # It clashes with the first for only some documents.
        'when = { target_lang = "pt" }\nengines = "law"',
        'when = { tenant = 42 }\ndomain = "law"',
    ],
)
def test_a_rule_that_can_leave_an_engine_is_accepted(tmp_path, rule):
    assert len(loaded(tmp_path, FIRST + rule).rules) == 2


def test_a_key_of_metadata_needs_no_quotes(tmp_path):
    quoted, bare = (
        loaded(tmp_path, f'[[rules]]\nwhen.{key} = 1\ndomain = "law"') for key in ('"metadata.a.b"', "metadata.a.b")
    )
    assert quoted.rules[0].when.conditions == bare.rules[0].when.conditions == {"metadata.a.b": {"1"}}


def test_without_corpora_the_domain_must_be_the_bundles(router):
    with pytest.raises(RouterError, match=r"rule 1 of \[\[rules\]\]: domain: the bundle has no 'law'"):
        with_settings(router, rules=[{"domain": "law"}])
