import json
import re

import pytest

from helpers.commands import cli, cli_here
from helpers.texts import MANUALS, NEWS, document
from mt_router.routing.policy import STEPS


def explained(config, sent):
    return json.loads(cli_here("explain", "-c", config, "--json", stdin=json.dumps(sent)).stdout)


def test_the_telling_words_are_the_domains_own(sample):
    assert {"valve", "filter", "check"} & {word for word, _ in explained(sample, document())["words"]["manuals"]}


def test_the_trace_has_every_step_in_order_and_what_it_did(own_sample):
    own_sample.write_text(own_sample.read_text().replace("[engines.manuals]", "[engines.manuals]\ndrained = true"))
    found = explained(own_sample, document())
    assert found["eligible"] == ["government", "manuals", "news", "general"]
    assert [step["step"] for step in found["steps"]] == [step.__name__ for step in STEPS]
    assert [list(step.values()) for step in found["steps"] if "why" in step] == [
        [
            "Domain",
            "ranks",
            ["manuals", "general"],
            "matched",
            "manuals has probability 1.00, and min_confidence is 0.6",
        ],
        ["Availability", "ranks", ["general"], "diverted", "manuals is drained"],
    ]
    assert found["rule"] == "manuals is drained"


def test_the_trace_is_printed_even_without_scores(sample):
    shown = cli_here("explain", "-c", sample, "--lang", "fr", "--text", "Fermez la vanne.").stdout
    assert re.search(r"Language +narrows: general +unsupported_language +the bundle has no profiles", shown)
    assert re.findall(r"(?m)^(?:Pin|Domain|Availability) +(\w+)", shown) == ["passes", "skipped", "passes"]


@pytest.mark.parametrize("content", [MANUALS + NEWS, [MANUALS, "Witnesses told reporters that police fled."]])
def test_each_sentence_is_shown_with_its_domain(sample, content):
    assert "news        Witnesses told" in cli_here("explain", "-c", sample, stdin=json.dumps(document(content))).stdout


def test_the_text_cannot_steer_the_terminal(sample):
    shown = cli_here("explain", "-c", sample, "--lang", "en", "--text", f"{MANUALS}[red]\x1b[2J {NEWS}").stdout
    assert "[red]" in shown
    assert "\x1b" not in shown


def test_output_is_utf8_whatever_the_locale(sample):
    done = cli("explain", "-c", sample, "--lang", "en", "--text", "Open 阀门 now", env={"PYTHONIOENCODING": "cp1252"})
    assert "阀门" in done.stdout, done.stderr
