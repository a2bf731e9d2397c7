"""The route command."""

import gc
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import orjson
import typer

from mt_router.cli.common import DEFAULT_CONFIG, Config, document_lines, note, printable
from mt_router.config.load import load_settings
from mt_router.messages.rejection import Rejection, each_of

if TYPE_CHECKING:
    from mt_router.routing.json_lines import Lines
    from mt_router.routing.router import Router

GC_THRESHOLD = 100_000  # Neither starting nor routing leaves cycles behind, so to look for them often is a waste.


def write_decisions(router: Router, batches: Iterable[Lines], out: IO[bytes], origin: dict[str, str]) -> int:
    """Write a line for each decision or rejection, and return the number of rejections."""
    rejections = 0
    for lines in batches:
        printed = []
        for line, answer in zip(lines.numbers, router.decide(lines.records), strict=True):
            for one in each_of(answer):
                if isinstance(one, Rejection):
                    rejections += 1
                    printed.append(orjson.dumps({**one.fields(line), **origin}))
                else:
                    printed.append(one.payload)
        out.write(b"\n".join([*printed, b""]))
        out.flush()
    return rejections


def route(
    files: Annotated[list[Path] | None, typer.Argument(help="JSON Lines; standard input by default.")] = None,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Print a decision for each document. Exits 1 if any was rejected."""
    gc.set_threshold(GC_THRESHOLD)
    settings = load_settings(config)
    from mt_router.routing.router import Router

    router, paths, rejections = Router(settings), files or [Path("-")], 0
    gc.freeze()  # Collections would otherwise walk all of Numba's objects.
    for path in paths:
        origin = {"file": printable(path)} if len(paths) > 1 else {}
        rejections += write_decisions(
            router, document_lines(path, settings.limits.max_bytes), sys.stdout.buffer, origin
        )
    if rejections:
        note(f'{rejections} document(s) rejected; see the lines with "error"')
        raise typer.Exit(1)
