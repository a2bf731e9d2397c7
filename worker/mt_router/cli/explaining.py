"""The explain command."""

import json
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
from mt_router.messages.document import Document
from mt_router.messages.rejection import Rejection

if TYPE_CHECKING:
    from mt_router.analysis.explain import Explanation
    from mt_router.routing.router import Router

_COLOURS = ("cyan", "green", "yellow", "magenta", "blue", "red")


def _document(file: Path, text: str | None, given: dict[str, str], router: Router) -> Document | Rejection:
    """Read a JSON document as it is, and any other content as the text of one."""
    from mt_router.corpora.opening import marked_encoding
    from mt_router.routing.decoding import SHORTEST_JSON, decode

    limits = router.settings.limits
    if text is None:
        with open_input(file) as stream:
            content = stream.read(limits.max_bytes + 1)
        text = content.decode(marked_encoding(content) or "utf-8", "surrogateescape").replace("\r\n", "\n")
        if text.lstrip().startswith("{") and '"id"' in text:
            extra = "".join(
                f'"{name}":{json.dumps(value)},' for name, value in given.items() if f'"{name}"' not in text
            )
            return decode(
                text.replace("{", "{" + extra, 1).encode(errors="surrogateescape"), limits, router.field_names
            )
    record = SHORTEST_JSON.encode({"id": "explain", "text": text, **given})
    return decode(record.encode(errors="surrogateescape"), limits)  # Bytes that are not UTF-8 are refused as such.


def _print_rules(found: Explanation) -> None:
    rows = []
    for rule in found["rules"]:
        when = " and ".join(f"{key} = {' or '.join(values)}" for key, values in rule["when"].items())
        is_overruled = rule["domain"] not in (None, found["decision"]["domain"])
        domain = (rule["domain"] or "") + " (an earlier rule wins)" * is_overruled
        rows.append([rule["number"], when or "always", ", ".join(rule["engines"] or ()), domain])
    print_table("Rules that applied", ["Rule", "When", "Only these engines", "Domain"], rows)


def _print_steps(found: Explanation) -> None:
    is_confined = any(rule["engines"] for rule in found["rules"])
    why = "they serve its languages and tenant" + ", and the rules allow them" * is_confined
    rows = [["(eligible)", ", ".join(found["eligible"]), "", why]]
    for step in found["steps"]:
        engines = f": {', '.join(step['engines']) or 'no engine'}" if "engines" in step else ""
        rows.append([step["step"], step["action"] + engines, step.get("reason", ""), step.get("why", "")])
    print_table("Steps", ["Step", "Effect", "Reason", "Why"], rows)


def _print_gains(found: Explanation) -> None:
    ranked = sorted(found["gains"].items(), key=lambda item: -item[1]["expected"])
    rows = [[name, f"{one['prior']:+.1f}", f"{one['expected']:+.1f}", one["rests_on"]] for name, one in ranked]
    header = ["Engine", "Prior", "Expected", "It rests on"]
    if any(one["price"] for _, one in ranked):
        header, rows = [*header, "Price"], [[*row, f"{found['gains'][row[0]]['price']:g}"] for row in rows]
    print_table("Gain over the first fallback, in chrF points", header, rows)
    if "corrections" in found["decision"]["mt_router"]["basis"]:
        say("The domains' probabilities include what corrections taught.")


def _print_scores(found: Explanation) -> None:
    from rich.text import Text

    decision, probabilities = found["decision"], found["probabilities"]
    weights = dict(zip(decision["components"], decision["weights"], strict=True))
    domains = sorted(probabilities, key=lambda name: -probabilities[name])
    rows = [
        (
            name,
            f"{probabilities[name]:.3f}",
            f"{decision['js'][name]:.3f}",
            f"{found['perplexities'][name]:.0f}",
            f"{weights[name]:.3f}",
        )
        for name in domains
    ]
    print_table("Scores", ["Domain", "Probability", "JS", "Perplexity", "Weight"], rows)
    say(f"Novelty {found['novelty']:.2f} (above 1 is an unknown domain)\n\nSentences")
    colours, width, out = dict(zip(domains, cycle(_COLOURS))), max(map(len, domains)), console()
    text, sentences = decision.get("text") or "", decision["sentences"]
    sources = decision.get("segments") or [text[one["start"] : one["end"]] for one in sentences]
    for sentence, source in zip(sentences, sources, strict=True):
        domain = sentence["domain"]
        out.print(Text(f"{domain:{width}}  {printable(' '.join(source.split()))}", colours[domain]))
    if found["words"]:  # A lone domain has no rival.
        say("\nWords that weighed most, in log-odds between the two best domains")
    for domain, words in found["words"].items():
        say(f"{domain:{width}}  " + "  ".join(f"{word} {lead:.2f}" for word, lead in words))


def explain(
    file: Annotated[Path, typer.Argument(help="One JSON document, or plain text; - is standard input.")] = Path("-"),
    config: Config = DEFAULT_CONFIG,
    text: Annotated[str | None, typer.Option(help="The text itself, in place of a file.")] = None,
    lang: Annotated[str | None, typer.Option("--lang", "--source-lang", help="Detected by default.")] = None,
    target_lang: Annotated[str | None, typer.Option(help="Limits the engines.")] = None,
    text_format: Annotated[str | None, typer.Option("--format", help="text, html or markdown.")] = None,
    tenant: Annotated[str | None, typer.Option(help="Whose text it is, if not stated.")] = None,
    as_json: Json = False,
) -> None:
    """Show the rules, steps, gains, scores, sentences and words behind one decision."""
    from mt_router.analysis.explain import explain as explain_document
    from mt_router.routing.router import Router

    router = Router(load_settings(config))
    options = {"source_lang": lang, "target_lang": target_lang, "format": text_format, "tenant": tenant}
    given = {name: value for name, value in options.items() if value}
    try:
        found = explain_document(router, _document(file, text, given, router))
    except Rejection as rejection:
        note(f"rejected: {rejection.cause}: {rejection.message}")
        raise typer.Exit(1) from None
    if as_json:
        return print_json(found)
    say(f"Engine {found['decision']['engine']}, reason {found['decision']['reason']}: {found['rule']}.")
    if found["rules"]:
        _print_rules(found)
    _print_steps(found)
    _print_gains(found)
    if "probabilities" in found:
        _print_scores(found)
