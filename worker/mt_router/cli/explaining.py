"""explain."""

import json
from itertools import cycle
from pathlib import Path
from typing import Annotated, Any

import typer

from mt_router.cli.common import (
    DEFAULT_CONFIG,
    Config,
    Json,
    console,
    note,
    open_input,
    print_json,
    print_table,
    printable,
    say,
)
from mt_router.config.load import load_settings

_COLOURS = ("cyan", "green", "yellow", "magenta", "blue", "red")


def _record(file: Path, text: str | None, given: dict[str, str], most: int) -> bytes:
    """A JSON document as it is; any other content as the text of one."""
    if text is None:
        from mt_router.corpora.opening import marked_encoding

        with open_input(file) as stream:
            content = stream.read(most + 1)
        text = content.decode(marked_encoding(content) or "utf-8", "surrogateescape").replace("\r\n", "\n")
        if text.lstrip().startswith("{") and '"id"' in text:
            extra = "".join(
                f'"{name}":{json.dumps(value)},' for name, value in given.items() if f'"{name}"' not in text
            )
            return text.replace("{", "{" + extra, 1).encode(errors="surrogateescape")
    return json.dumps({"id": "explain", "text": text, **given}, ensure_ascii=False).encode(errors="surrogateescape")


def _print_details(found: dict[str, Any]) -> None:
    from rich.text import Text

    decision, chances = found["decision"], found["probabilities"]
    weights = dict(zip(decision["components"], decision["weights"], strict=True))
    rows = [
        (
            name,
            f"{chances[name]:.3f}",
            f"{decision['js'][name]:.3f}",
            f"{found['perplexities'][name]:.0f}",
            f"{weights[name]:.3f}",
        )
        for name in sorted(chances, key=lambda name: -chances[name])
    ]
    print_table("Scores", ["Domain", "Probability", "JS", "Perplexity", "Weight"], rows)
    say(f"Novelty {found['novelty']:.2f} (above 1 is an unknown domain)\n\nSentences")
    colours, width, out = (dict(zip((row[0] for row in rows), cycle(_COLOURS))), max(map(len, chances)), console())
    for place, sentence in enumerate(decision["sentences"]):
        words = (
            decision["text"][sentence["start"] : sentence["end"]]
            if "start" in sentence
            else decision["segments"][place]
        )
        out.print(
            Text(f"{sentence['domain']:{width}}  {printable(' '.join(words.split()))}", colours[sentence["domain"]])
        )
    say("\nWords that weighed most, in log-odds between the two best domains")
    for domain, words in found["words"].items():
        say(f"{domain:{width}}  " + "  ".join(f"{word} {lead:.2f}" for word, lead in words))


def explain(
    file: Annotated[Path, typer.Argument(help="One JSON document, or plain text; - is standard input.")] = Path("-"),
    config: Config = DEFAULT_CONFIG,
    text: Annotated[str | None, typer.Option(help="The text itself, in place of a file.")] = None,
    lang: Annotated[str | None, typer.Option("--lang", "--source-lang", help="Detected by default.")] = None,
    target_lang: Annotated[str | None, typer.Option(help="Limits the engines.")] = None,
    as_json: Json = False,
) -> None:
    """Show the scores, rule, sentences and words behind one decision."""
    from mt_router.analysis.explain import explain as explain_record
    from mt_router.routing.documents import Rejection
    from mt_router.routing.router import Router

    settings = load_settings(config)
    whole = settings.model_copy(update={"routing": settings.routing.model_copy(update={"split": False})})
    given = {name: tag for name, tag in (("source_lang", lang), ("target_lang", target_lang)) if tag}
    try:
        found = explain_record(Router(whole), _record(file, text, given, settings.limits.max_bytes))
    except Rejection as rejection:
        note(f"rejected: {rejection.cause}: {rejection.message}")
        raise typer.Exit(1) from None
    if as_json:
        return print_json(found)
    say("Engine {engine}, reason {reason}: ".format(**found["decision"]) + found["rule"] + ".")
    if "probabilities" in found:
        _print_details(found)
