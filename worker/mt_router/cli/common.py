"""Options and output that the commands share."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any

import typer

from mt_router.corpora.opening import open_bytes
from mt_router.errors import ConfigError
from mt_router.messages import languages

if TYPE_CHECKING:
    from rich.console import Console

    from mt_router.routing.json_lines import Lines

Config = Annotated[Path, typer.Option("--config", "-c", envvar="MT_ROUTER_CONFIG", help="The configuration file.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
DEFAULT_CONFIG = Path("router.toml")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def language(tag: str) -> str:
    """Normalise a language tag from the command line."""
    if (canonical := languages.canonical(tag)) is None:
        raise ConfigError(f"{tag!r} is not a language tag; write one such as en or pt-BR")
    return canonical


def whole_numbers(option: str, written: str) -> list[int]:
    """Parse an option such as `1,3,10` or `10k,50k`."""
    parts = [part.strip().lower() for part in written.split(",") if part.strip()]
    if not all(re.fullmatch(r"[1-9]\d{0,8}k?", part) for part in parts):
        raise ConfigError(f"{option}: write positive numbers with commas between them, as in 1,3,10")
    return [int(part.replace("k", "000")) for part in parts]


def printable(text: object) -> str:
    """Replace control characters, so that users' text cannot steer the terminal."""
    return _CONTROLS.sub("\ufffd", str(text))


def console(stderr: bool = False) -> Console:
    """Make a console that prints text as it is, with no markup."""
    from rich.console import Console

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 160
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def say(text: object) -> None:
    """Print a line on standard output."""
    print(printable(text), flush=True)


def note(text: object) -> None:
    """Print a line on standard error."""
    print(printable(text), file=sys.stderr, flush=True)


def print_json(value: Any) -> None:
    """Print a value as one line of JSON."""
    print(json.dumps(value))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table under its title."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(printable(name), overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    say(f"\n{title}")
    console().print(table)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Yield a function that reports a step: as a spinner on a terminal, and as a line elsewhere."""
    if not sys.stderr.isatty():
        yield note
        return
    with console(stderr=True).status("starting") as status:
        yield status.update


def open_input(path: Path) -> AbstractContextManager[IO[bytes]]:
    """Open a file for reading bytes. `-` is standard input."""
    return nullcontext(sys.stdin.buffer) if str(path) == "-" else open_bytes(path)


def document_lines(path: Path, max_bytes: int) -> Iterator[Lines]:
    """Read a file of JSON Lines as it arrives."""
    from mt_router.routing.json_lines import blocks_of, split_lines

    with open_input(path) as file:
        yield from split_lines(blocks_of(file), max_bytes)  # type: ignore[arg-type]
