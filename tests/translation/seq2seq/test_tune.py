"""`mt-router tune`, on a scripted model that is right only at chosen strengths."""

import json

import pytest

from helpers.bilingual import SAMPLE, write
from helpers.commands import cli_here
from helpers.models import script_generate
from helpers.shared_data import lines_of

HELD_OUT = SAMPLE["manuals"][120:]


def right_at(monkeypatch, best):
    """Elsewhere it reverses the start of each sentence. Trust is all or none, so that any batch shows the strength."""
    monkeypatch.setattr("mt_router.translation.logits.trust_in", lambda familiarity: familiarity.round())

    def answer(ids, options):
        is_best = options["logits_processor"][1].strengths.max() == pytest.approx(best)
        return ids if is_best else ids[4::-1] + ids[5:]

    return script_generate(monkeypatch, lambda ids, options: answer(ids, options) if len(ids) > 6 else ids)


@pytest.fixture
def tune(tiny, tmp_path):
    def run(*arguments, lines=HELD_OUT, references=HELD_OUT):
        if references:
            write(tmp_path / "dev.de", references)
        return cli_here("tune", write(tmp_path / "dev.en", lines), "-c", tiny, *arguments)

    return run


def test_it_names_the_best_strength(tune, monkeypatch):
    right_at(monkeypatch, 0.3)
    found = json.loads(tune("--json").stdout)
    assert [run["strength"] for run in found["runs"]] == [0, 0.1, 0.2, 0.3]
    assert (found["texts"], found["best"]["strength"], found["best"]["bleu"]) == (
        len(HELD_OUT),
        0.3,
        pytest.approx(100),
    )
    assert 0 < found["best"]["bleu_gain"]["low"] < 100 - found["runs"][0]["bleu"] < found["best"]["bleu_gain"]["high"]
    assert tune().stdout.endswith("[engines.general.connector]:\nstrength = 0.3\nforeign_strength = 0\n")


def test_it_says_when_nothing_gains(tune, monkeypatch):
    right_at(monkeypatch, 0)
    assert 'set mixture = "off"' in tune("--strengths", "0.2").stdout


def test_on_foreign_text_it_tries_the_foreign_strength(tune, monkeypatch):
    right_at(monkeypatch, 0.1)
    lines = [f"lol ur cat sooo cute haha {word} omg btw gotta go ttyl" for word in "abcdef"]
    found = json.loads(tune("--json", "--strengths", "0.2", lines=lines, references=lines).stdout)
    assert (found["familiar"], found["best"]["foreign_strength"]) == (0, 0.1)


def test_text_from_the_corpora_is_not_tuned_on(tiny, tune, monkeypatch):
    right_at(monkeypatch, 0.2)
    lines, references = (lines_of(tiny.parent / f"manuals.{side}") for side in ("en", "de"))
    assert "most of these texts are in the corpora" in tune(lines=lines, references=references).stderr
    done = tune("--strengths", "0.2", lines=HELD_OUT + lines[:3], references=HELD_OUT + references[:3])
    assert "left out 3 text(s)" in done.stderr
    assert "The present strength = 0.2 is the best" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "references", "message"),
    [
        ((), None, "no text has a reference"),
        ((), HELD_OUT[1:], "lines"),
        (("--strengths", "0.2,nan"), HELD_OUT, "--strengths: write"),
        (("--strengths", "2"), HELD_OUT, "--strengths: write"),
        (("--engine", "other"), HELD_OUT, "--engine: name one that has a mixture: general"),
    ],
)
def test_a_mistake_is_named(tune, arguments, references, message):
    done = tune(*arguments, references=references)
    assert done.returncode == 2
    assert message in done.stderr


def test_it_needs_a_mixture(sample):
    assert "no engine has a mixture" in cli_here("tune", "dev.en", "-c", sample).stderr
