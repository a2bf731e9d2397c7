"""Runs the manual's examples as they are written, in a folder that has the files they name."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from glob import glob
from pathlib import Path
from types import ModuleType

import pytest
import yaml

import mt_router.engine
from helpers.bilingual import SAMPLE, mirrored, write
from helpers.charts import rendered
from helpers.commands import cli, cli_here
from helpers.engines import connect
from helpers.models import t5_tokenizer
from helpers.needs import program
from helpers.pipeline import WorkerProcess, wait_for
from helpers.shared_data import ROOT, lines_of
from helpers.simulation import Simulation
from helpers.texts import MANUALS, NEWS, document
from mt_router import Router
from mt_router.config.load import parse_settings
from mt_router.corpora.outcomes import read_outcomes
from mt_router.stream.backend import Outgoing, TopicSpec

PAGES = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")
NEED_KAFKA = ("topics", "serve", "run-engines", "dead-letters")
NOT_RUN = ("uv", ".ci/run", "docker", "helm")  # These install or deploy, or run the tests and benchmarks themselves.


def blocks(page, language):
    return [code for own, code in BLOCK.findall(PAGES[page]) if own == language]


def pages_with(language, pattern=""):
    pages = (page for page in PAGES if page != "tutorial.md")  # It has a test of its own.
    return [page for page in pages if any(re.search(pattern, code) for code in blocks(page, language))]


@pytest.fixture
def folder(bilingual, tmp_path, monkeypatch):
    """The working folder of a user who has a clone, a built router.toml, memories and held-out text."""
    folder = shutil.copytree(bilingual.parent, tmp_path / "user")
    shutil.copytree(ROOT / "profiles", folder / "profiles", ignore=shutil.ignore_patterns("bundle*"))
    (folder / "held").rename(folder / "held-out")
    (folder / "engines").rename(folder / "output")
    for path in list(folder.rglob("*.test.*")):
        shutil.copyfile(path, path.with_name(path.name.replace(".test.", ".dev.")))
    for name, lines in SAMPLE.items():
        write(folder / f"memories/{name}/text.en", lines)
    everything = [line for lines in SAMPLE.values() for line in lines[:40]]
    for source, target in (("memory.en", "memory.de"), ("source.txt", "translation.txt")):
        write(folder / source, everything)
        write(folder / target, mirrored(everything))
    for name in ("document.json", "sample.jsonl"):
        write(folder / name, [json.dumps(document())])
    write(folder / "guide.md", ["# The pump", "", MANUALS])
    write(folder / "news.en", SAMPLE["news"][:119])  # so that the next build differs from the live bundle
    monkeypatch.chdir(folder)
    return folder


def run_line(line, monkeypatch, kafka):
    """Run one line of shell. Without `kafka`, a command that needs it is only parsed."""
    words, stdin, appended = shlex.split(line, comments=True), "", None
    if words[0] == "cd":
        return monkeypatch.chdir(words[1])
    if words[0] in NOT_RUN or words[0] == "curl" or words[1] == "api":  # The last two have a test of their own.
        return None
    if words[0] == "echo":
        stdin, words = words[1], words[3:]
    if words[-2:-1] in ([">"], [">>"]):
        appended, words = Path(words[-1]), words[:-2]
    command, *arguments = (found for word in words for found in ("*" in word and sorted(glob(word))) or [word])
    assert command == "mt-router", line
    if arguments[0] not in NEED_KAFKA:
        done = cli_here(*arguments, stdin=stdin)
    elif not kafka:
        done = cli_here(*arguments, "--help")
    elif arguments[0] in ("serve", "run-engines"):
        config = Path(arguments[-1] if "-c" in arguments else "router.toml").absolute()
        worker = WorkerProcess(config, action=arguments[:1])
        worker.ready()
        assert worker.stop() == 0
        return None
    else:
        done = cli(*arguments)
    assert done.returncode == 0, f"{line}\n{done.stderr}"
    if appended:
        with open(appended, "a") as file:
            file.write(done.stdout)
    return done.stdout


def run_shell(page, monkeypatch, kafka=False):
    """The output of each block of shell."""
    return [
        "".join(run_line(line, monkeypatch, kafka) or "" for line in code.splitlines()) for code in blocks(page, "sh")
    ]


def test_every_block_is_of_a_kind_that_is_checked():
    kinds = {kind for text in PAGES.values() for kind, _ in BLOCK.findall(text)}
    assert kinds == {"sh", "python", "toml", "yaml", "json", "text"}


def with_the_shown_engine(folder):
    """Make the engine of decoder.md the only one, with little to decode."""
    t5_tokenizer()
    config = folder / "router.toml"
    config.write_text(config.read_text().partition("[engines.")[0] + blocks("decoder.md", "toml")[0] + "beams = 1\n")
    for path in folder.glob("held-out/*.dev.*"):
        write(path, lines_of(path)[2:4])


def test_the_loop_shown_decodes_with_the_mixture(folder, capsys):
    with_the_shown_engine(folder)
    assert cli_here("build").returncode == 0
    exec(*blocks("decoder.md", "python"), {})
    assert "Ventil" in capsys.readouterr().out


@pytest.mark.parametrize("page", pages_with("sh", "mt-router "))
def test_commands_succeed(page, folder, monkeypatch):
    if page == "learning.md":  # Its reader has been told to add connectors, and its first fragment.
        stand_in = {"kind": "python", "callable": "mt_router.translation.stand_in:capitals"}
        config = connect(folder / "router.toml", general=stand_in, manuals=stand_in)
        config.write_text(config.read_text() + blocks(page, "toml")[0])
    if page == "decoder.md":
        with_the_shown_engine(folder)
    assert any(run_shell(page, monkeypatch))


def test_the_outcomes_shown_are_read(folder):
    (folder / "shown.jsonl").write_text("".join(blocks("learning.md", "json")), encoding="utf-8")
    assert ["domain" in one for _, one in read_outcomes(folder / "shown.jsonl")] == [False, False, True]


@pytest.mark.parametrize("page", pages_with("sh", f"mt-router ({'|'.join(NEED_KAFKA)})"))
def test_commands_succeed_on_kafka(page, folder, monkeypatch, kafka):
    monkeypatch.setenv("MT_ROUTER_KAFKA__BOOTSTRAP_SERVERS", kafka)
    assert cli("topics").returncode == 0  # The runbook is for a router that already runs.
    assert any(run_shell(page, monkeypatch, kafka=True))


@pytest.mark.parametrize("page", ["messages.md", "translating.md"])
def test_the_answer_shown_is_the_one_printed(page, folder, monkeypatch):
    printed = json.loads(run_shell(page, monkeypatch)[0].splitlines()[-1])
    assert printed.items() >= json.loads(blocks(page, "json")[0]).items()


def test_the_api_answers_its_example(folder, monkeypatch):
    run_shell("api.md", monkeypatch)
    _, start, call = blocks("api.md", "sh")[0].splitlines()
    server = WorkerProcess(Path(start.split()[-1]).absolute(), action=("api", "--port", "0"))
    try:
        url = wait_for(lambda: server.ready().events("ready"), "its address")[0]["url"]
        arguments = shlex.split(call.replace("http://127.0.0.1:8080/", url))[1:]
        assert json.loads(subprocess.check_output([program("curl"), *arguments]))["translation"] == "CLOSE THE VALVE."
    finally:
        server.stop()


def test_the_example_function_is_an_engine(folder):
    (code,), shown = blocks("connectors.md", "python"), blocks("connectors.md", "toml")[1]
    Path("my_engine.py").write_text(code)
    Path("router.toml").write_text(Path("router.toml").read_text() + shown)
    done = cli("translate", "--to", "de", stdin=json.dumps(document("Hi")))
    assert json.loads(done.stdout)["translation"] == "HI"


def test_the_trace_shown_is_the_one_printed(folder, monkeypatch):
    *_, printed = (run_line(line, monkeypatch, kafka=False) for line in blocks("analysis.md", "sh")[0].splitlines())
    rows = [line.split() for line in printed.splitlines()]
    assert [line for line in blocks("analysis.md", "text")[0].splitlines() if line.split() not in rows] == []


def merged(base, changes):
    return base | {k: merged(base.get(k, {}), v) if isinstance(v, dict) else v for k, v in changes.items()}


@pytest.mark.parametrize("page", pages_with("toml"))
def test_each_fragment_of_configuration_fits_the_full_example(page):
    full = tomllib.loads(blocks("configuration.md", "toml")[0])
    for code in blocks(page, "toml"):
        assert parse_settings(merged(full, tomllib.loads(code)), Path()).engines


def test_the_charts_example_values_render():
    (values,) = blocks("operations.md", "yaml")
    assert "SCRAM-SHA-512" in rendered(yaml.safe_load(values))["ConfigMap"]["data"]["router.toml"]


def test_the_python_example_prints_its_answers(folder, capsys):
    exec(*blocks("python.md", "python"), {})
    first, *rest = capsys.readouterr().out.splitlines()
    assert first.startswith("manuals matched ")
    assert rest == ["general", "invalid_document"]


@pytest.fixture
def run_engine_example(sample, tmp_path, monkeypatch):
    """Runs a block of engines.md on a cluster in memory, until its client has had these decisions."""
    backend = Simulation(sample, tmp_path).backend

    def run(wanted, decisions, **names):
        class Client(mt_router.engine.EngineClient):
            def __init__(self, topic, **options):
                backend.cluster.create(topic, TopicSpec(1, 1, {}))
                producer = backend.producer("router")
                producer.send([Outgoing(topic, b"key", json.dumps(one).encode(), []) for one in decisions], 1 << 20)
                producer.commit()
                super().__init__(topic, **options, new_backend=lambda _: backend)

            def run(self, work, tick=None):
                def work_then_stop(delivery):
                    work(delivery)
                    if delivery.decision == decisions[-1]:
                        self.stop()

                super().run(work_then_stop, tick)
                if tick:
                    tick()

        monkeypatch.setattr(mt_router.engine, "EngineClient", Client)
        (code,) = (code for code in blocks("engines.md", "python") if wanted in code)
        exec(code, names)
        return names

    return run


def test_the_shortest_engine_prints_its_deliveries(run_engine_example, capsys):
    run_engine_example("delivery.key", [{"id": "m-17"}])
    assert capsys.readouterr().out == "m-17 b'key' []\n"


def test_the_engine_with_holds_translates_in_its_pool(run_engine_example):
    translated, decisions = [], [{"id": number} for number in range(20)]
    run_engine_example("hold()", decisions, translate=translated.append)["pool"].shutdown()
    assert sorted(translated, key=lambda one: one["id"]) == decisions


def test_the_joiner_prints_a_whole_translation(run_engine_example, capsys):
    shown = json.loads(*blocks("engines.md", "json"))["split_part"]
    parts = [{"id": "m-17", "split_part": shown | {"index": n}, "translation": "abc"[n]} for n in (2, 0, 1)]
    run_engine_example("Joiner(", parts)
    assert capsys.readouterr().out == "m-17 abc\n"


def test_the_target_mixture_takes_a_decisions_weights(run_engine_example, folder):
    decision = Router.from_config("router.toml").route(document(MANUALS + NEWS))
    assert run_engine_example("TargetMixture(", [], decision=decision)["weights"].sum() == pytest.approx(1)


def test_no_python_example_is_left_out():
    counts = {page: len(blocks(page, "python")) for page in pages_with("python")}
    assert counts == {"architecture.md": 2, "connectors.md": 1, "decoder.md": 1, "engines.md": 4, "python.md": 1}


def test_the_example_step_passes_its_example_test(monkeypatch):
    (step, test), module, names = blocks("architecture.md", "python"), ModuleType("size"), {}
    exec(step, vars(module))
    monkeypatch.setitem(sys.modules, "mt_router.routing.steps.size", module)
    exec(test, names)
    names["test_a_long_document_falls_back"]()


def test_the_document_that_the_architecture_follows_goes_as_described(router):
    ((choice,),) = router.choose_records([blocks("architecture.md", "json")[0].encode()])
    assert list(map(len, choice.assessment.batch.text.tokens.sentences())) == [5, 8]
    assert [(type(step).__name__, shortlist.engines[0]) for step, shortlist in choice.trace] == [("Domain", "manuals")]
