"""The `read` command: shows what `build` would learn from a corpus."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from mt_router.cli.common import language, note


def read(
    files: Annotated[list[str], typer.Argument(help="Corpus files, folders or quoted globs.")],
    lang: Annotated[str, typer.Option(help="The language to read.")],
    po_source_lang: Annotated[
        str, typer.Option(help="The language of msgid, in PO files that do not state it.")
    ] = "en",
) -> None:
    """Print the visible text that build would learn from, a segment a line."""
    from mt_router.corpora.finding import find_files
    from mt_router.corpora.reading import Tally, read_texts

    tag, tally = language(lang), Tally(warnings=[])
    for text in read_texts(find_files(files, Path(), tag, tally), tag, tally, language(po_source_lang)):
        sys.stdout.write(f"{text}\n")
    sys.stdout.flush()
    note(tally)
    for warning in tally.warnings or ():
        note(f"warning: {warning}")
