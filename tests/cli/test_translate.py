import json
import subprocess

import pytest

from helpers.commands import COMMAND, cli, cli_here
from helpers.engines import connected_copy, failing
from helpers.texts import MANUALS, NEWS, document


@pytest.fixture
def config(sample, tmp_path, engine):
    return connected_copy(sample, tmp_path, **dict.fromkeys(("manuals", "news", "general"), engine.connector()))


def lines(*documents):
    return "".join(f"{json.dumps(one)}\n" for one in documents)


def test_results_come_in_the_inputs_order(config, engine):
    engine.delay_s = lambda call: 0.3 * any("pump" in text for text in call.texts)
    engine.script = lambda call: failing(400) if "No" in call.texts else None
    sent = lines(
        document(id=1), document(NEWS, id=2, target_lang=["fr", "es"]), {"id": 3, "metadata": 4}, document(["No"])
    )
    done = cli_here("translate", "-c", config, "--to", "de", stdin=f"{sent}\n{{\n")
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert [
        (one["id"], one["target_lang"], one.get("translation"), one.get("error"), one.get("line")) for one in results
    ] == [
        (1, "de", MANUALS.upper(), None, None),
        (2, "fr", NEWS.upper(), None, None),
        (2, "es", NEWS.upper(), None, None),
        (3, None, None, "invalid_document", 3),
        ("d", "de", None, "document_refused", 4),
        (None, None, None, "invalid_json", 6),
    ]
    assert results[3]["metadata"] == 4
    assert (done.returncode, done.stderr.splitlines()[-1]) == (1, "3 of 6 translation(s) failed")


def test_a_pipe_gets_each_result_at_once_and_a_long_run_shows_progress(config):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "translate", "-c", config], text=True, bufsize=1, **pipes) as process:
        process.stdin.write(lines(document(target_lang="de")))
        assert json.loads(process.stdout.readline())["translation"] == MANUALS.upper()
        assert any(line.startswith("1 result(s), 0 failed; 2 sentences") for line in process.stderr)
    assert process.returncode == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.txt", "Déjà vu.\r\n\r\nGo {on}", "DÉJÀ VU.\r\n\r\nGO {on}"),
        ("a.HTML", '<p id="a">Go <code>on</code></p>\n', '<p id="a">GO <code>on</code></p>\n'),
        ("a.md", "# Go `on`\r\n\r\n[Here](b.md)\r\n", "# GO `on`\r\n\r\n[HERE](b.md)\r\n"),
        ("empty.txt", "", ""),
    ],
)
def test_a_file_is_written_as_it_was_saved(config, tmp_path, name, text, expected, encoding):
    (source := tmp_path / name).write_bytes(text.encode(encoding))
    assert cli_here("translate", "-c", config, source, "--to", "de,pt_br").returncode == 0
    for target in ("de", "pt-BR"):
        assert source.with_suffix(f".{target}{source.suffix}").read_bytes() == expected.encode(encoding)


def test_a_page_that_declares_another_charset_stays_readable(config, tmp_path, engine):
    engine.translate = lambda text: "Grüße"
    (tmp_path / "a.html").write_text('<meta charset="iso-8859-1"><p>Greetings')
    cli_here("translate", "-c", config, tmp_path / "a.html", "--to", "de", "-o", tmp_path / "b.html")
    assert (tmp_path / "b.html").read_text() == '<meta charset="iso-8859-1"><p>Gr&#252;&#223;e'


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a.txt"], "as in --to de"),
        (["a.txt", "--to", "fr"], "a.fr.txt exists; give --force"),
        (["a.txt", "--to", "de", "-o", "a.txt"], "a.txt exists"),
        (["a.txt", "--to", "de", "--to", "es", "-o", "b.txt"], "several translations would have one name"),
        (["a.txt", "--to", "de", "-o", "no/b.txt"], "its folder does not exist"),
        (["latin.txt", "--to", "de"], "latin.txt, line 2: not UTF-8"),
        (["none.md", "--to", "de"], "none.md: No such file"),
        (["-o", "b.txt"], "--out is for"),
    ],
)
def test_a_mistake_is_named_before_any_engine_is_paid(config, engine, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    for name, content in {"a.txt": b"Hi", "a.fr.txt": b"Salut", "latin.txt": b"Hi\ncaf\xe9"}.items():
        (tmp_path / name).write_bytes(content)
    done = cli_here("translate", "-c", config, *arguments)
    assert (done.returncode, engine.calls, (tmp_path / "a.fr.txt").read_text()) == (2, [], "Salut")
    assert cause in done.stderr


def test_a_file_that_fails_is_not_written(config, engine, tmp_path):
    engine.script = lambda call: failing(456)
    (tmp_path / "a.txt").write_text("Hi")
    done = cli_here("translate", "-c", config, tmp_path / "a.txt", "--to", "de")
    assert (done.returncode, (tmp_path / "a.de.txt").exists()) == (1, False)
    assert "a.txt: quota_spent: engine general" in done.stderr


def test_a_function_beside_router_toml_is_found(sample, tmp_path):
    config = connected_copy(sample, tmp_path, manuals={"kind": "python", "callable": "my_engine:translate"})
    config.with_name("my_engine.py").write_text("def translate(texts, a, b):\n    return [f'{b} {t}' for t in texts]\n")
    done = cli("translate", "-c", config, stdin=lines(document([MANUALS], target_lang="de")))
    assert json.loads(done.stdout)["translation"] == [f"de {MANUALS}"]


def test_without_connectors_it_says_what_to_add(sample):
    for command in ("translate", "run-engines"):
        done = cli(command, "-c", sample, stdin="")
        assert (done.returncode, "add [engines.NAME.connector]" in done.stderr) == (2, True)
