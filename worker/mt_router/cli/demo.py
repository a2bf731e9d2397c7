"""The demo command."""

import json
import os
import re
import tempfile
import uuid
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

import mt_router
from mt_router.cli.common import language, print_table, progress, say
from mt_router.config.load import PREFIX, load_settings
from mt_router.config.template import router_toml
from mt_router.errors import CorpusError, StreamError

_LINES, _DOCUMENTS, _ROWS_SHOWN = 10, 20, 4
_CONNECTION = tuple(f"{PREFIX}KAFKA__{name}" for name in ("TLS__", "SASL__", "OPTIONS__", "REPLICATION_FACTOR"))
_STAND_IN = '{ kind = "python", callable = "mt_router.translation.stand_in:capitals" }'
Material = tuple[dict[str, Path], list[bytes]]  # each domain's corpus, and the documents to send


def _sample() -> Material:
    package = Path(mt_router.__file__).parent
    folder = package / "sample" if (package / "sample").is_dir() else package.parents[1] / "profiles"
    corpora = {path.name.partition(".")[0]: path for path in sorted(folder.glob("*.train.en"))}
    return corpora, (folder / "documents.jsonl").read_bytes().splitlines()


def _own_corpora(folder: Path, tag: str) -> Material:
    from mt_router.corpora.reading import read_aligned

    corpora = {path.name.partition(".")[0]: path.absolute() for path in sorted(folder.glob(f"*.train.{tag}"))}
    documents = []
    for path in sorted(folder.glob(f"*.test.{tag}")):
        lines = list(filter(str.strip, read_aligned(path, tag)))
        for number, first in enumerate(range(0, min(len(lines), _LINES * _DOCUMENTS), _LINES), 1):
            name = f"{path.name.partition('.')[0]}-{number}"
            fields = {"id": name, "source_lang": tag, "target_lang": "de" if tag == "en" else "en"}
            documents.append(json.dumps(fields | {"segments": lines[first : first + _LINES]}).encode())
    if not corpora or not documents:
        raise CorpusError(f"{folder}: expected files named DOMAIN.train.{tag} and DOMAIN.test.{tag}")
    return corpora, documents


def _configuration(corpora: dict[str, Path], tag: str, bootstrap: str, prefix: str) -> str:
    text = router_toml({domain: {tag: [str(path)]} for domain, path in corpora.items()})
    text = re.sub(r'(?m)^topic = "mt\.', f'topic = "{prefix}.', text).replace('"localhost:9092"', json.dumps(bootstrap))
    text = re.sub(r"(?m)^topic = .*", rf"\g<0>\nconnector = {_STAND_IN}", text)
    kafka = {
        "input_topic": f"{prefix}.documents",
        "dead_letter_topic": f"{prefix}.dead-letters",
        "result_topic": f"{prefix}.translations",
        "group_id": prefix,
        "partitions": 1,
    }
    text += "".join(f"{key} = {json.dumps(value)}\n" for key, value in kafka.items())
    return text + "[http]\nport = 0\n[watch]\nsettle_s = 0\n"


def _show(topic: str, records: list[Any]) -> None:
    from mt_router.stream.dead_letters import ERROR, MESSAGE

    if records and ERROR in dict(records[0].headers):
        rows = [[dict(record.headers)[name].decode() for name in (ERROR, MESSAGE)] for record in records]
        return print_table(f"{topic} received {len(records)}", ["Error", "Message"], rows)
    decisions = [json.loads(record.value) for record in records]
    origins = Counter(f"{str(one['id']).rpartition('-')[0]} ({one['reason']})" for one in decisions)
    title = f"{topic} received {len(records)}" + "".join(
        f"; {count} {origin}" for origin, count in origins.most_common()
    )
    rows = [
        [
            one["id"],
            one["reason"],
            one["domain"] or "-",
            f"{one['confidence']:.2f}",
            (one.get("text") or one["segments"][0])[:36],
        ]
        for one in decisions[: len(decisions) if len(decisions) < 2 * _ROWS_SHOWN else _ROWS_SHOWN]
    ]
    print_table(title, ["Id", "Reason", "Best domain", "Confidence", "Begins"], rows) if rows else say(f"\n{title}")


def _show_results(topic: str, records: list[Any]) -> None:
    rows = []
    for result in sorted((json.loads(record.value) for record in records), key=lambda result: str(result["id"])):
        text = result.get("translation") or result.get("message") or ""
        rows.append([result["id"], result["engine"], (text if isinstance(text, str) else text[0])[:72]])
    shown = rows[:: -(-len(rows) // (3 * _ROWS_SHOWN)) or 1]
    print_table(f"{topic} has {len(records)} results", ["Id", "Engine", "Translation begins"], shown)
    say("\nThese are not translations: each engine here is a stand-in, which only writes the text in capitals.")


def demo(
    bootstrap: Annotated[str | None, typer.Option(help="Use this cluster, with temporary topics and group.")] = None,
    corpora: Annotated[Path | None, typer.Option(help="A folder of DOMAIN.train.LANG and DOMAIN.test.LANG.")] = None,
    lang: Annotated[str, typer.Option(help="LANG, with --corpora.")] = "en",
) -> None:
    """Run the whole pipeline on an embedded broker, with stand-in engines, and show what each topic received."""
    from mt_router.engine.rehearsal import rehearse
    from mt_router.stream.embedded import embedded_broker
    from mt_router.stream.kafka_python import KafkaPython
    from mt_router.stream.topics import all_topics
    from mt_router.training.build import build

    # The environment may name the user's real topics and bundle, which the demo must never touch.
    for variable in [name for name in os.environ if name.startswith(PREFIX)]:
        if not (bootstrap and variable.startswith(_CONNECTION)):
            del os.environ[variable]
    tag = language(lang) if corpora else "en"
    files, documents = _own_corpora(corpora, lang) if corpora else _sample()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mt-router-demo-")))
        prefix = f"mt-demo-{uuid.uuid4().hex[:8]}" if bootstrap else "mt"
        address, config = (bootstrap or stack.enter_context(embedded_broker(folder)), folder / "router.toml")
        config.write_text(_configuration(files, tag, address, prefix), encoding="utf-8")
        settings = load_settings(config)
        say(f"Building {', '.join(files)}{'' if corpora else ' from the model-written sample'}. A first run compiles.")
        with progress() as step:
            report = build(settings, progress=step)
        say(f"Sending {len(documents)} documents to stand-in engines, with bundle {report.hash}, on {address}.")
        try:
            received = rehearse(config, documents)
        finally:
            with suppress(StreamError), closing(KafkaPython(settings.kafka).admin()) as admin:
                if bootstrap:
                    admin.delete(all_topics(settings))
    results = received.pop(settings.kafka.result_topic)
    for topic, records in received.items():
        _show(topic, records)
    _show_results(settings.kafka.result_topic, results)
    say("Read every topic with isolation.level=read_committed. Next: mt-router init --help")
