"""Real Apertium. Its server listens on every interface, so it runs in a network namespace of its own."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from helpers.commands import COMMAND
from helpers.engines import connected_copy
from helpers.needs import missing, program
from helpers.texts import document

MODES = Path("/usr/share/apertium/modes")
pytestmark = [pytest.mark.server, pytest.mark.xdist_group("apertium")]


@pytest.fixture(scope="module")
def translate(sample, tmp_path_factory):
    server, unshare, nsenter, ip = map(program, ("apertium-apy", "unshare", "nsenter", "ip"))
    if not (MODES / "eng-spa.mode").exists():
        missing("apertium-eng-spa is not installed")
    as_root = os.geteuid() == 0
    script = f"{ip} link set lo up && echo up && exec {server} -p 2737 {MODES} >/dev/null 2>&1"
    connector = {"kind": "apertium", "url": "http://127.0.0.1:2737"}
    names = ("manuals", "government", "news", "general")
    config = connected_copy(sample, tmp_path_factory.mktemp("apertium"), **dict.fromkeys(names, connector))
    command = [unshare, "-n" if as_root else "-rn", "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as apy:
        if not apy.stdout.readline():
            missing("no network namespace can be made")
        inside = [nsenter, "-t", str(apy.pid), "-n", *([] if as_root else ["-U", "--preserve-credentials"])]

        def run(*documents):
            """The first run also waits for the server to start."""
            sent = "".join(json.dumps({"target_lang": "es"} | one) + "\n" for one in documents)
            done = subprocess.run(
                [*inside, *COMMAND, "translate", "-c", config], input=sent, capture_output=True, text=True
            )
            return [one.get("error") or one["translation"] for one in map(json.loads, done.stdout.splitlines())]

        try:
            yield run
        finally:
            os.killpg(apy.pid, signal.SIGKILL)


def test_each_format_comes_back_in_spanish_with_its_markup(translate):
    assert translate(
        document("Take two tablets a day with water.\n\nThe dog of {name} eats."),
        document('<p class="dog">The <a href="/house">red dog</a> &amp; <code>the dog</code></p>', format="html"),
        document("# The house\n\n- The **red dog** eats `water`.\n", format="markdown"),
        document(["The dog", "", "The house"], source_lang="en-GB", target_lang="es-MX"),
        document("The dog", target_lang="de"),
        document("Dog", source_lang=None),
    ) == [
        "Toma dos pastillas un día con agua.\n\nEl perro de {name} come.",
        '<p class="dog">El <a href="/house">perro rojo</a> &amp; <code>the dog</code></p>',
        "# La casa\n\n- El **perro rojo** come `water`.\n",
        ["El perro", "", "La casa"],
        "language_refused",
        "language_needed",
    ]


@pytest.mark.parametrize("ending", [". ", " "])
def test_a_document_of_90_kb_comes_back_whole(translate, ending):
    text = "".join(f"The dog eats {number} tablets with water in the red house{ending}" for number in range(1000, 2750))
    (translation,) = translate(document(text))
    assert len(text) > 90_000
    assert [int(word) for word in translation.split() if word.isdigit()] == list(range(1000, 2750))
    assert translation.lower().count("perro") == 1750
