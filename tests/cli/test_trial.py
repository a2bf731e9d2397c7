"""`mt-router trial`, against engines on loopback."""

import json
import re
import signal
import subprocess
import time

import pytest

from helpers.commands import COMMAND, cli_here
from helpers.engines import failing, inline_table
from helpers.shared_data import ROOT, lines_of
from helpers.texts import document
from mt_router import Router
from mt_router.corpora.finding import expand

LINES = lines_of(ROOT / "profiles/manuals.train.en")[:60]
LINES = [line for line in LINES if line.count(".") == 1 and not re.search(r"[\d?!:]", line)]


@pytest.fixture
def engines(new_engine):
    return {"plain": new_engine(str.lower), "loud": new_engine(str.upper), "private": new_engine(str.title)}


@pytest.fixture
def config(tmp_path, engines):
    """No bundle is built. The references are in capitals, so `loud` is the best."""
    text = '[learning]\noutcomes = ["measured/*.jsonl"]\n'
    for name, engine in engines.items():
        text += f'[engines.{name}]\ntopic = "{name}"\nfallback = true\nconnector = {inline_table(engine.connector())}\n'
    (path := tmp_path / "router.toml").write_text(f'{text}tenants = ["acme"]\n')
    (tmp_path / "memory.tsv").write_text("en\tde\n" + "".join(f"{line}\tDE {line.upper()}\n" for line in LINES))
    return path


def trial(config, *arguments, file="memory.tsv"):
    return cli_here("trial", "-c", config, config.with_name(file), *arguments)


def outcomes(config):
    return list(map(json.loads, lines_of(config.parent / "measured/trial.jsonl")))


def test_a_trial_and_a_build_find_the_better_engine(config, engines):
    result = trial(config)
    assert result.returncode == 0, result.stderr
    assert re.search(rf"loud +libretranslate at 127.0.0.1 +{len(LINES)} +{len(''.join(LINES)):,}", result.stdout)
    assert outcomes(config)[0] == {
        "source_lang": "en",
        "target_lang": "de",
        "source": LINES[0],
        "reference": f"DE {LINES[0].upper()}",
        "translations": {"plain": LINES[0].lower(), "loud": LINES[0].upper()},
    }
    assert not engines["private"].calls
    assert cli_here("build", "-c", config).returncode == 0
    assert Router.from_config(config).route(document(target_lang="de"))["engine"] == "loud"


def test_a_dry_run_sends_nothing(config, engines):
    assert "Characters" in trial(config, "--dry-run").stdout
    assert not any(engine.calls for engine in engines.values())
    assert not config.with_name("measured").exists()


def test_only_a_tenants_own_text_reaches_its_engine_and_a_pinned_document_reaches_none(config, engines):
    sent = [
        document(LINES[0], tenant="acme"),
        document(LINES[1], tenant="other"),
        document(LINES[2], pin_engine="loud"),
    ]
    config.with_name("sent.jsonl").write_text("".join(json.dumps(one | {"reference": "x"}) + "\n" for one in sent))
    assert "left out 1 text(s) that are pinned" in trial(config, "--to", "de", file="sent.jsonl").stderr
    assert (engines["private"].texts, sorted(engines["loud"].texts)) == ([LINES[0]], sorted(LINES[:2]))
    trial(config, "--tenant", "acme")
    assert set(engines["private"].texts) == set(LINES)


def test_a_documents_markup_is_kept_and_build_reads_its_outcome(config):
    sent = document("<p>Close <b>it</b>.</p>", format="text/html", target_lang="de", reference="<p>Zu.</p>")
    config.with_name("sent.jsonl").write_text(json.dumps(sent))
    trial(config, file="sent.jsonl")
    assert outcomes(config)[0]["translations"]["loud"] == "<p>CLOSE <b>IT</b>.</p>"
    assert cli_here("build", "-c", config).returncode == 0


@pytest.mark.parametrize("pattern", ["measured", "measured/*", "measured/**/*.jsonl", "measured/trial.jsonl"])
def test_the_outcomes_go_where_build_looks(config, pattern):
    config.write_text(config.read_text().replace("measured/*.jsonl", pattern))
    trial(config, "--sample", 1)
    assert expand(pattern, config.parent) == [config.parent / "measured/trial.jsonl"]


def test_a_larger_sample_sends_only_what_is_new(config, engines):
    trial(config, "--sample", 15)
    assert len(outcomes(config)) == 15
    trial(config, "--sample", 25)
    assert len(outcomes(config)) == len(engines["loud"].texts) == len(set(engines["loud"].texts)) == 25
    assert "All 25 outcome(s)" in trial(config, "--sample", 25).stdout


def test_failed_translations_are_sent_again_and_join_their_outcomes(config, engines):
    engines["loud"].script = lambda _: failing(403)
    result = trial(config, "--wait", 0)
    assert (result.returncode, "memory.tsv, segment 1: " in result.stderr, LINES[0] in result.stderr) == (
        1,
        True,
        False,
    )
    engines["loud"].script = lambda _: None
    assert trial(config).returncode == 0
    assert [sorted(one["translations"]) for one in outcomes(config)] == [["loud", "plain"]] * len(LINES)
    assert sorted(engines["plain"].texts) == sorted(LINES)


def test_a_killed_trial_resumes(config, engines):
    engines["loud"].delay_s = lambda call: 60 * (LINES[-1] in call.texts)
    config.write_text(config.read_text().replace('url = "', 'batch_size = 5, url = "'))
    process = subprocess.Popen(
        [*COMMAND, "trial", "-c", config, config.with_name("memory.tsv")], stdin=subprocess.DEVNULL
    )
    written = config.parent / "measured/trial.jsonl"
    while not (written.exists() and written.read_text().count("\n") >= 10) and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(signal.SIGKILL)
    assert process.wait() == -signal.SIGKILL
    done = [one["source"] for one in outcomes(config)]
    written.write_text(written.read_text() + '{"source_lang":"en","targ')
    engines["loud"].delay_s, engines["loud"].calls = 0, []
    assert trial(config).returncode == 0
    assert [one["source"] for one in outcomes(config)] == LINES
    assert sorted(engines["loud"].texts + done) == sorted(LINES)


def test_aligned_files_give_the_references_and_the_documents(config):
    for ending, lines in {"en": LINES[:3], "de": ["eins", "zwei", "drei"], "docs": "aab"}.items():
        config.with_name(f"held.{ending}").write_text("\n".join(lines))
    assert trial(config, config.with_name("held.de"), file="held.en").returncode == 0
    assert [(one["reference"], one["document"]) for one in outcomes(config)] == [
        ("eins", "held.en/a"), ("zwei", "held.en/a"), ("drei", "held.en/b"),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("notes.txt", "Close the valve.", "notes.txt: name its languages"),
        ("sent.jsonl", '{"id": 1, "text": "Close it.", "source_lang": "en"}', "line 1: no target_lang"),
        ("sent.jsonl", '{"id": 1, "text": 2}', "line 1: text"),
    ],
)
def test_bad_input_is_refused_before_anything_is_sent(config, engines, name, content, message):
    config.with_name(name).write_text(content)
    result = trial(config, config.with_name(name))
    assert (result.returncode, message in result.stderr, engines["loud"].calls) == (2, True, [])
