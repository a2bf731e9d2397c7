"""What `build` learns from outcomes, on made-up scores whose truth is known."""

import json
import re

import numpy as np
import pytest

from helpers.commands import cli, cli_here
from helpers.shared_data import ROOT, lines_of, runs_of
from helpers.texts import MANUALS, NEWS, document
from helpers.traffic import write_outcomes
from mt_router import Router, build, load_settings
from mt_router.model.terms import effects
from mt_router.text.batch import analyse
from mt_router.text.rules import rules_for
from mt_router.training.outcomes import Example
from mt_router.training.terms import terms_of
from mt_router.training.validation import documents_of, held_out, interval

TOPICS = {
    "cooking": "whisk butter flour oven simmer garlic onion dough saucepan season bake stir",
    "sailing": "mast keel harbour anchor tide rudder jib mooring gust hull starboard winch",
}
GENERALS = "".join(f'[engines.{name}]\ntopic = "{name}"\nfallback = true\n' for name in ("first", "second", "third"))


def lines(topic, count, seed=0):
    random, words = np.random.default_rng(seed), [*TOPICS[topic].split(), "the", "and", "with", "of", "to", "a"]
    return [" ".join(random.choice(words, 12)) + "." for _ in range(count)]


def scored(texts, means, noise=5.0, seed=0, scale=1, **fields):
    random = np.random.default_rng(seed)
    for text in texts:
        difficulty = random.normal(50, 10)
        scores = {name: scale * (difficulty + mean + random.normal(0, noise)) for name, mean in means.items()}
        yield {"source_lang": "en", "target_lang": "de", "source": text, "scores": scores, **fields}


def taught(config, *outcomes):
    report = build(load_settings(write_outcomes(config, [one for own in outcomes for one in own])))
    return Router.from_config(config), report


def engines(router, texts, length=1, **fields):
    documents = (document(run, **{"target_lang": "de"} | fields) for run in runs_of(texts, length))
    return {decision["engine"] for decision in router.route_many(documents)}


@pytest.fixture
def generals(tmp_path):
    """Three general engines, and no domain."""
    (config := tmp_path / "router.toml").write_text(GENERALS)
    return config


@pytest.mark.parametrize("scale", [1, 0.01])
def test_the_best_general_engine_is_found_for_its_own_pair_alone(generals, scale):
    router, report = taught(generals, scored(lines("cooking", 200), {"first": 0, "second": 4, "third": 1}, scale=scale))
    assert report.lessons[0].gain.low < 4 < report.lessons[0].gain.high < 6
    assert engines(router, lines("sailing", 20), target_lang="de-AT", source_lang="en-GB") == {"second"}
    assert engines(router, lines("sailing", 20), target_lang=None) == {"second"}
    assert engines(router, lines("sailing", 20), target_lang="fr") == {"first"}
    assert engines(router, lines("sailing", 20), source_lang="fr") == {"first"}


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_each_kind_of_text_gets_the_engine_that_is_best_for_it(generals, is_shuffled):
    outcomes = [
        *scored(lines("cooking", 150), {"first": 0, "second": 6}),
        *scored(lines("sailing", 150), {"first": 6, "second": 0}, seed=1),
    ]
    router, _ = taught(generals, np.random.default_rng(0).permutation(outcomes) if is_shuffled else outcomes)
    for topic, best in zip(TOPICS, ("second", "first"), strict=True):
        assert engines(router, texts := lines(topic, 30, seed=9), 10) == {best}
        assert np.mean([engines(router, [text]) == {best} for text in texts]) >= 0.9


@pytest.mark.parametrize("seed", range(5))
def test_noise_changes_nothing(generals, seed):
    texts = lines("cooking", 150) + lines("sailing", 150)
    router, report = taught(generals, scored(texts, {"first": 0, "second": 0, "third": 0}, seed=seed))
    assert (report.lessons[0].learnt, router.bundle.gains) == ("", {})


def test_a_target_is_pooled_with_its_only_variety_but_two_varieties_stay_apart(generals):
    means = {"first": 0, "second": 9}
    tags = enumerate([("en-US", "de-DE", 15), ("en", "de", 15), ("en", "pt-BR", 30), ("en", "pt-PT", 5)])
    router, report = taught(
        generals,
        *(scored(lines("cooking", n, seed), means, source_lang=own, target_lang=to) for seed, (own, to, n) in tags),
    )
    assert [(one.source, one.target, one.outcomes) for one in report.lessons[:2]] == [
        ("en", "de", 30),
        ("en", "pt-BR", 30),
    ]
    chosen = [engines(router, [NEWS], target_lang=tag) for tag in ("de-DE", "pt-BR", "pt-PT")]
    assert chosen == [{"second"}, {"second"}, {"first"}]


def test_ten_outcomes_change_nothing(generals):
    router, report = taught(generals, scored(lines("cooking", 10), {"first": 0, "second": 30}))
    assert (report.lessons[0].gain, engines(router, lines("cooking", 10))) == (None, {"first"})


def test_engines_that_were_never_compared_directly_are_ranked_through_others(generals):
    router, _ = taught(
        generals,
        scored(lines("cooking", 150), {"first": 0, "second": 3}, noise=2),
        scored(
            lines("cooking", 150, seed=1), {"second": -20, "third": -17}, noise=2, seed=1
        ),  # These texts are harder.
    )
    gains = router.route(document(lines("cooking", 5, seed=2), target_lang="de"))["mt_router"]["gains"]
    assert gains == pytest.approx({"first": 0, "second": 3, "third": 6}, abs=1.5)


def test_one_texts_outcomes_are_joined_and_a_lone_one_says_nothing(generals):
    texts = lines("cooking", 100)
    first, second = (list(scored(texts, {name: mean}, noise=1)) for name, mean in (("first", 0), ("Second", 5)))
    router, report = taught(generals, first, scored(lines("sailing", 100), {"second": 5}))
    assert (engines(router, texts), "skipped 200 outcome(s) that measure only one" in report.warnings[0]) == (
        {"first"},
        True,
    )
    assert engines(taught(generals, first, second)[0], texts) == {"second"}


def test_translations_are_scored_against_the_reference(generals):
    texts = {"first": "Rühren Sie das Mehl um.", "second": "Die Butter gut verrühren.", "third": None}
    fields = {"source_lang": "en", "target_lang": "de", "reference": "Die Butter verrühren.", "translations": texts}
    router, report = taught(generals, [fields | {"source": text} for text in lines("cooking", 40)])
    assert engines(router, lines("cooking", 5)) == {"second"}
    assert report.warnings == ["en to de: third: compared in fewer than 20 outcomes, so the prior stands"]


def test_foreign_text_goes_to_a_specialist_that_gains_on_it_and_familiar_text_stays(own_sample):
    worse = {"general": 0, "government": -3, "manuals": -3, "news": -3}
    router, _ = taught(
        own_sample, scored(lines("cooking", 150), worse | {"news": 6}), scored(lines("sailing", 150), worse)
    )
    assert [engines(router, lines(topic, 30, seed=9), 5) for topic in TOPICS] == [{"news"}, {"general"}]
    assert [engines(router, [text]) for text in (MANUALS, NEWS)] == [{"manuals"}, {"news"}]
    sent = document(lines("cooking", 5, seed=9), target_lang="de")
    (printed,) = next(router.decide([json.dumps(sent).encode()]))
    assert json.loads(printed.payload) == router.route(sent)
    assert router.route(sent)["mt_router"]["outcomes"] == dict.fromkeys(worse, 300)
    shown = cli_here("explain", "-c", own_sample, stdin=json.dumps(sent)).stdout
    assert re.search(r"news +-1\.2 +\+[3-7]\.\d +its domains and narrow reach, 300 outcomes", shown)


def test_a_specialist_that_loses_in_its_own_domain_is_passed_over(own_sample):
    texts = lines_of(ROOT / "profiles/manuals.train.en")
    router, _ = taught(own_sample, scored(texts, {"general": 0, "manuals": -6}))
    assert [engines(router, [text]) for text in (MANUALS, NEWS)] == [{"general"}, {"news"}]


def corrections(topic, domain, count=80):
    return [{"source_lang": "en", "source": text, "domain": domain} for text in lines(topic, count)]


def test_corrections_claim_text_like_theirs_and_no_other(own_sample, router):
    cooking, sailing = (document(lines(topic, 5, seed=9)) for topic in TOPICS)
    assert router.route(cooking)["engine"] == router.route(sailing)["engine"] == "general"
    corrected, report = taught(own_sample, corrections("cooking", "News"))
    decision = corrected.route(cooking)
    assert (decision["engine"], decision["domain"], decision["mt_router"]["basis"]) == (
        "news",
        "news",
        ["prior", "corrections"],
    )
    assert (corrected.route(sailing)["engine"], corrected.route(document())["engine"]) == ("general", "manuals")
    assert report.lessons[0].gain.low > 0


def test_corrections_that_contradict_each_other_teach_nothing(own_sample):
    domains = np.random.default_rng(0).choice(["government", "manuals", "news", None], 120)
    own = [one | {"domain": domain} for one, domain in zip(corrections("cooking", None, 120), domains, strict=True)]
    assert taught(own_sample, own)[0].route(document())["mt_router"]["basis"] == ["prior"]


def test_a_bundle_holds_no_outcomes_text_and_is_the_same_from_any_process(own_sample):
    means = {"general": 0, "news": 6}
    write_outcomes(
        own_sample,
        [
            *scored(lines("cooking", 100), means),
            *scored(lines("sailing", 100), means | {"news": -6}),
            *corrections("sailing", "manuals"),
        ],
    )
    printed = [cli("build", "-c", own_sample, env={"PYTHONHASHSEED": seed}).stdout for seed in "12"]
    assert printed[0] == printed[1]
    assert re.search(r"en to de +200 +\+\d\.\d\d \(\+\d\.\d\d to \+\d\.\d\d\) points +levels", printed[0])
    stored = b"".join(path.read_bytes() for path in own_sample.with_name("bundle").rglob("*.*"))
    assert not [
        word for word in ("saucepan", "starboard") for code in ("utf-8", "utf-32-le") if word.encode(code) in stored
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"source_lang": "en", "source": "SECRET', "truncated or malformed JSON"),
        ('["SECRET"]', "expected an object"),
        ('{"source_lang": "en", "source": "SECRET"}', "an outcome needs translations and a reference, or scores"),
        ('{"source_lang": "en", "source": "SECRET", "scores": {"a": 1}}', "target_lang is required"),
        (
            '{"source_lang": "SECRET!", "target_lang": "de", "source": "a", "scores": {}}',
            "source_lang is not a language",
        ),
        (
            '{"source_lang": "en", "target_lang": "de", "source": "a", "scores": {"a": "SECRET"}}',
            "each value of scores should",
        ),
        ('{"source_lang": "en", "source": "a", "domain": "SECRET"}', "there is no such domain; use one of government"),
    ],
)
def test_a_bad_outcome_is_named_by_its_line_and_leaves_the_bundle(own_sample, router, line, message):
    write_outcomes(own_sample, []).with_name("outcomes.jsonl").write_text(f"\n{line}\n")
    result = cli_here("build", "-c", own_sample)
    assert (result.returncode, f"outcomes.jsonl, line 2: {message}" in result.stderr) == (2, True)
    assert "SECRET" not in result.stderr
    assert Router.from_config(own_sample).bundle.hash == router.bundle.hash


def test_what_cannot_be_used_is_counted(generals):
    usual = {"source_lang": "en", "target_lang": "de", "source": "Stir."}
    generals.write_text(f'{GENERALS}[learning]\noutcomes = ["outcomes.jsonl", "later/*.jsonl"]\n')
    _, report = taught(
        generals, [usual | {"translations": {"first": "a"}}, usual | {"scores": {"first": 1, "gone": 2}}]
    )
    assert report.warnings[:3] == [
        "learning.outcomes: no file matches later/*.jsonl; nothing is learnt from it",
        "outcomes: skipped 1 with neither a reference nor scores",
        "outcomes: ignored the figures of gone, since router.toml has no such engine",
    ]


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("by_rarity", [False, True])
def test_routing_reads_a_table_of_terms_as_it_was_fitted(language, by_rarity):
    text = analyse([MANUALS, "", ["关闭阀门。", "", NEWS], "关闭阀门。"], rules := rules_for(language))
    terms = terms_of(text, rules, by_rarity)
    slopes = np.random.default_rng(0).normal(size=(len(terms.used), 9))
    assert effects(terms.table(slopes), text, rules, 9) == pytest.approx(terms.matrix @ slopes, abs=1e-4)


def test_no_example_is_predicted_from_its_own_document_or_a_copy_of_it(tmp_path):
    examples = [Example(f"text {min(index, 58)}", (tmp_path, str(index % 20))) for index in range(60)]
    documents = documents_of(examples)
    assert (documents[0], documents[59]) == (documents[20], documents[58]) != (documents[1], documents[58])
    seen = held_out(
        documents, lambda seen, unseen: np.column_stack([unseen, np.isin(documents[unseen], documents[seen])])
    )
    assert seen.tolist() == [[index, False] for index in range(60)]


def test_an_interval_counts_documents_and_not_their_lines():
    values = np.random.default_rng(0).normal(size=30)
    by_line = interval(np.repeat(values, 10), np.ones(300), np.repeat(np.arange(30), 10))
    assert by_line.high - by_line.mean == pytest.approx(2.045 * values.std(ddof=1) / np.sqrt(30), rel=1e-3)
