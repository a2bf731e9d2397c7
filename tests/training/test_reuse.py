"""A build redoes only what has changed, and gives the bundle that a full build would."""

import shutil

import numpy as np
import pytest

from helpers.bilingual import SAMPLE, mirrored, write
from helpers.commands import cli_here
from helpers.shared_data import write_project
from helpers.traffic import write_outcomes
from mt_router import build, load_settings
from mt_router.training import reuse

WORDS = "whisk butter flour oven simmer garlic onion dough saucepan season bake stir the and with"
COOKING = [" ".join(np.random.default_rng(seed).choice(WORDS.split(), 12)) for seed in range(80)]
EVERYTHING = {"de profiles", "en profiles", "de outcomes", "en outcomes"}


def outcomes(english=80, german=80):
    for language, target, texts in (("en", "de", COOKING[:english]), ("de", "en", mirrored(COOKING[:german]))):
        for text in texts:
            translations = {"general": text[::-1], "news": text}
            yield {
                "source_lang": language,
                "target_lang": target,
                "source": text,
                "reference": text,
                "translations": translations,
            }
    yield from ({"source_lang": "en", "source": text, "domain": "manuals"} for text in COOKING[:english])


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    corpora = {name: {"en": lines[:120], "de": mirrored(lines[:120])} for name, lines in SAMPLE.items()}
    config = write_outcomes(write_project(tmp_path_factory.mktemp("first"), corpora), outcomes())
    assert all(lesson.learnt for lesson in build(load_settings(config)).lessons)
    return config


@pytest.fixture
def project(first, tmp_path):
    """A copy of the first build's project, in another folder."""
    return shutil.copytree(first.parent, tmp_path / "project") / first.name


def rebuilt(config, out=None):
    """Build, and return the report and the stages that were done."""
    steps = []
    report = build(load_settings(config), out, steps.append)
    marks = {"calibrating": "profiles", "learning from": "outcomes"}
    return report, {f"{step[:2]} {stage}" for step in steps for mark, stage in marks.items() if mark in step}


def add(config, text):
    config.write_text(config.read_text() + text)


CHANGES = {
    "nothing": (lambda config: None, set()),
    "an engine's topic": (lambda config: config.write_text(config.read_text().replace("mt.news", "mt.press")), set()),
    "German corpora": (
        lambda config: write(config.with_name("news.de"), mirrored(SAMPLE["news"][:110])),
        {"de profiles", "de outcomes"},
    ),
    "the names of documents": (
        lambda config: write(config.with_name("news.docs"), [number % 7 for number in range(120)]),
        EVERYTHING,
    ),
    "English outcomes": (lambda config: write_outcomes(config, outcomes(english=70)), {"en outcomes"}),
    "no more English outcomes": (lambda config: write_outcomes(config, outcomes(english=0)), set()),
    "a rule of routing": (lambda config: add(config, "[routing]\nmin_words = 4\n"), {"de outcomes", "en outcomes"}),
    "the order": (lambda config: add(config, "[profiles]\norder = 2\n"), EVERYTHING),
    "a damaged file": (
        lambda config: write(config.parent / "bundle/de/news.arpa", ["junk"]),
        EVERYTHING - {"en profiles"},
    ),
    "a damaged record": (lambda config: write(config.parent / "bundle/made-from.json", ["[1"]), EVERYTHING),
}


@pytest.mark.parametrize("name", CHANGES)
def test_only_what_changed_is_redone_and_the_result_is_that_of_a_full_build(project, name):
    change, expected = CHANGES[name]
    change(project)
    report, done = rebuilt(project)
    assert done == expected
    shutil.rmtree(project.with_name("bundle"))
    assert report == rebuilt(project)[0]


def test_another_release_builds_everything(project, monkeypatch):
    monkeypatch.setattr(reuse, "_maker", lambda: ("another",))
    assert rebuilt(project)[1] == EVERYTHING


def test_a_candidate_starts_from_the_live_bundle_and_keeps_its_record_when_published(project):
    write_outcomes(project, outcomes(german=70))
    assert rebuilt(project, project.with_name("candidate"))[1] == {"de outcomes"}
    cli_here("publish", project.with_name("candidate"), "-c", project)
    assert rebuilt(project)[1] == set()
